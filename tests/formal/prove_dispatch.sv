// No instruction reaches a queue unless every token that it takes was given earlier in the program, and the tokens
// outstanding stay within their limit. So the oldest unfinished instruction can always start.
module prove_dispatch (
    input logic                               clk_i,
    input logic                               clear_i,
    input logic                               valid_i,
    input logic [8*weft_pkg::INSTR_BYTES-1:0] instr_i,
    input logic                               error_i,
    input logic [  weft_pkg::QUEUE_COUNT-1:0] full_i
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;

  logic pop;
  logic [QUEUES-1:0] push;
  logic [weft_pkg::FAULT_BITS-1:0] fault;
  weft_dispatch dut (
      .clk_i, .clear_i, .valid_i, .instr_i, .error_i, .pop_o(pop), .full_i, .push_o(push), .index_o(), .fault_o(fault)
  );

  wire [8*QUEUES*QUEUES-1:0] balance;  // probe dut.balance_q
  wire [QUEUES-1:0] passed;  // probe dut.queue_q

  wire [QUEUES-1:0] take = instr_i[`WEFT_HEADER_TAKE], give = instr_i[`WEFT_HEADER_GIVE];
  logic begun_q = 1'b0, offered_q;
  logic [2*QUEUES-1:0] tokens_q;

  always_ff @(posedge clk_i) begin
    begun_q   <= 1'b1;
    offered_q <= valid_i && !pop && !clear_i;
    tokens_q  <= {take, give};
  end

  always_comb begin
    assume (begun_q || clear_i);
    if (begun_q) begin
      assume (!offered_q || (valid_i && tokens_q == {take, give}));  // as prove_fifo shows of a head
      assert ((passed & (passed - 1'b1)) == 0 && (passed == 0 || offered_q));
      assert ((push & full_i) == 0 && (fault == weft_pkg::FAULT_NONE || push == 0));
      cover (fault == weft_pkg::FAULT_DEADLOCK);
      cover (pop && take != 0 && give != 0);
    end
  end

  for (genvar giver = 0; giver < QUEUES; giver = giver + 1) begin : givers
    for (genvar taker = 0; taker < QUEUES; taker = taker + 1) begin : takers
      logic signed [10:0] outstanding_q;
      always_ff @(posedge clk_i) begin
        if (clear_i) outstanding_q <= '0;
        else outstanding_q <= outstanding_q + 11'(push[giver] && give[taker]) - 11'(push[taker] && take[giver]);
      end

      always_comb begin
        if (begun_q) begin
          assert (outstanding_q >= 0 && outstanding_q <= weft_pkg::TOKEN_LIMIT);
          assert (outstanding_q == (giver == taker ? 8'd0 : balance[8*(QUEUES*giver+taker)+:8]));
          if (fault == weft_pkg::FAULT_NONE) begin
            assert (!(passed[taker] && take[giver]) || outstanding_q > 0);
            assert (!(passed[giver] && give[taker]) || (giver != taker && outstanding_q < weft_pkg::TOKEN_LIMIT));
          end
        end
      end
    end
  end
endmodule
