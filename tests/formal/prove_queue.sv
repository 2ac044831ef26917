// A queue starts its k-th take only after the k-th give, starts whenever it may, and gives only as it retires.
module prove_queue (
    input logic                             clk_i,
    input logic                             clear_i,
    input logic                             halt_i,
    input logic                             push_i,
    input weft_header_t                     header_i,
    input logic [weft_pkg::QUEUE_COUNT-1:0] given_i,
    input weft_status_t                     unit_i
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer OWN = 2;

  logic full, started, retired;
  logic [QUEUES-1:0] give;
  weft_queue #(.QUEUE(OWN)) dut (
      .clk_i, .clear_i, .halt_i, .push_i, .header_i, .instr_i(1'b0), .index_i(24'd0), .full_o(full), .given_i,
      .give_o(give), .unit_i, .start_o(started), .retire_o(retired)
  );

  wire start;  // probe dut.start
  wire head_valid;  // probe dut.head_valid
  wire started_full;  // probe dut.started_full
  wire [QUEUES-1:0] flags;  // probe dut.held_q
  weft_header_t head;  // probe dut.head
  wire [9*QUEUES-1:0] counts;  // probe dut.tokens[0].count_q dut.tokens[1].count_q dut.tokens[2].count_q dut.tokens[3].count_q dut.tokens[4].count_q

  logic begun_q = 1'b0;
  logic [QUEUES-1:0] held;
  wire [QUEUES-1:0] take = head.take;

  always_ff @(posedge clk_i) begun_q <= 1'b1;

  for (genvar peer = 0; peer < QUEUES; peer = peer + 1) begin : peers
    logic signed [11:0] untaken_q;
    assign held[peer] = untaken_q > 0;

    always_ff @(posedge clk_i) begin
      if (clear_i) untaken_q <= '0;
      else untaken_q <= untaken_q + 12'(given_i[peer]) - 12'(start && take[peer]);
    end

    always_comb begin
      if (begun_q) begin
        // prove_dispatch bounds the tokens in program order, and at most a queue's worth of takes still wait.
        assume (!given_i[peer] || (peer != OWN && untaken_q < weft_pkg::TOKEN_LIMIT + weft_pkg::QUEUE_DEPTH));
        assert (untaken_q >= 0 && untaken_q == counts[9*peer+:9] && (peer != OWN || untaken_q == 0));
      end
    end
  end

  always_comb begin
    assume (begun_q || clear_i);
    assume (!(push_i && full));
    if (begun_q) begin
      assert (flags == held);
      assert (start == (head_valid && (take & ~held) == 0 && unit_i.idle && !started && !started_full && !halt_i));
      assert (give == 0 || retired);
      cover (start && take == 5'b11011);
      cover (give == 5'b11010 && head_valid && (take & ~held) != 0);
    end
  end
endmodule
