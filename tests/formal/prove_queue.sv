// A queue starts its k-th take only after the k-th give, starts whenever it may, and gives only as it retires.
module prove_queue (
    input logic        clk_i,
    input logic        clear_i,
    input logic        halt_i,
    input logic        push_i,
    input logic [27:0] instr_i,
    input logic [ 2:0] given_i,
    input logic        unit_idle_i,
    input logic        unit_retire_i
);
  logic full, started, retired;
  logic [2:0] give;
  weft_queue #(.BITS(28)) dut (
      .clk_i, .clear_i, .halt_i, .push_i, .instr_i, .index_i(24'd0), .full_o(full), .given_i, .give_o(give),
      .unit_idle_i, .unit_state_i(3'd0), .unit_retire_i, .start_o(started), .retire_o(retired)
  );

  wire start;  // probe dut.start
  wire head_valid;  // probe dut.head_valid
  wire oldest_valid;  // probe dut.oldest_valid
  wire started_full;  // probe dut.started_full
  wire [27:0] head;  // probe dut.head
  wire [26:0] counts;  // probe dut.tokens[0].count_q dut.tokens[1].count_q dut.tokens[2].count_q

  logic begun_q = 1'b0;
  logic [2:0] held;
  wire [2:0] take = head[`WEFT_HEADER_TAKE];

  always_ff @(posedge clk_i) begun_q <= 1'b1;

  for (genvar peer = 0; peer < 3; peer = peer + 1) begin : peers
    logic signed [11:0] untaken_q;
    assign held[peer] = untaken_q > 0;

    always_ff @(posedge clk_i) begin
      if (clear_i) untaken_q <= '0;
      else untaken_q <= untaken_q + 12'(given_i[peer]) - 12'(start && take[peer]);
    end

    always_comb begin
      if (begun_q) begin
        // prove_dispatch bounds the tokens in program order, and at most a queue's worth of takes still wait.
        assume (!given_i[peer] || untaken_q < weft_pkg::TOKEN_LIMIT + weft_pkg::QUEUE_DEPTH);
        assert (untaken_q >= 0 && untaken_q == counts[9*peer+:9]);
      end
    end
  end

  always_comb begin
    assume (begun_q || clear_i);
    assume (!(push_i && full) && !(unit_retire_i && !oldest_valid));
    if (begun_q) begin
      assert (start == (head_valid && (take & ~held) == 0 && unit_idle_i && !started && !started_full && !halt_i));
      assert (give == 0 || retired);
      cover (start && take == 3'b011);
      cover (give == 3'b110 && head_valid && (take & ~held) != 0);
    end
  end
endmodule
