// One instruction queue. It starts its head when the unit is idle and the tokens are there, holds that instruction
// until the next start, and gives tokens as the unit retires instructions in order.
module weft_queue #(
    parameter integer BITS = 32
) (
    input logic clk_i,
    input logic clear_i,
    input logic halt_i,

    input  logic            push_i,
    input  logic [BITS-1:0] instr_i,
    input  logic [    23:0] index_i,
    output logic            full_o,

    input  logic [2:0] given_i,  // a pulse from each queue
    output logic [2:0] give_o,   // a pulse to each queue

    input logic       unit_idle_i,    // must fall the cycle after start_o
    input logic [2:0] unit_state_i,
    input logic       unit_retire_i,

    output logic                              start_o,
    output logic [BITS-1:weft_pkg::HEADER_BITS] instr_o,
    output logic [                       3:0] opcode_o,
    output logic [                      23:0] index_o,
    output logic [                      15:0] layer_o,
    output logic [                      23:0] oldest_index_o,  // of the started instructions
    output logic [                       2:0] state_o,
    output logic                              retire_o,
    output logic [                      23:0] retire_index_o,
    output logic [                      15:0] retire_layer_o
);
  // Dispatch bounds the balance in program order; the takes that it has counted may still wait here.
  localparam integer TOKEN_BITS = $clog2(weft_pkg::TOKEN_LIMIT + weft_pkg::QUEUE_DEPTH + 1);

  logic head_valid, started_full, oldest_valid, none_started, unused_empty;
  logic [BITS-1:0] head;
  logic [23:0] head_index;
  logic [15:0] oldest_layer;
  logic [2:0] oldest_give, held;

  wire [2:0] missing = head_valid ? head[`WEFT_HEADER_TAKE] & ~held : 3'b000;
  wire start = head_valid && missing == 0 && unit_idle_i && !start_o && !started_full && !halt_i;
  wire retire = unit_retire_i && !halt_i;

  weft_fifo #(.WIDTH(24 + BITS), .DEPTH(weft_pkg::QUEUE_DEPTH)) waiting (
      .clk_i, .clear_i, .push_i, .data_i({index_i, instr_i}), .full_o,
      .valid_o(head_valid), .head_o({head_index, head}), .pop_i(start), .empty_o(unused_empty)
  );

  weft_fifo #(.WIDTH(24 + 16 + 3), .DEPTH(weft_pkg::STARTED_DEPTH)) started (
      .clk_i, .clear_i, .push_i(start), .data_i({head_index, head[`WEFT_HEADER_LAYER], head[`WEFT_HEADER_GIVE]}),
      .full_o(started_full), .valid_o(oldest_valid), .head_o({oldest_index_o, oldest_layer, oldest_give}),
      .pop_i(retire), .empty_o(none_started)
  );
  wire unused_outside_assertions = oldest_valid;

  wire [2:0] taken = start ? head[`WEFT_HEADER_TAKE] : 3'b000;

  for (genvar peer = 0; peer < 3; peer = peer + 1) begin : tokens
    logic [TOKEN_BITS-1:0] count_q;
    assign held[peer] = count_q != 0;

    always_ff @(posedge clk_i) begin
      if (clear_i) count_q <= '0;
      else if (start || given_i != 0) count_q <= count_q + TOKEN_BITS'(given_i[peer]) - TOKEN_BITS'(taken[peer]);
    end

    `WEFT_ASSERT(no_token_overflow, !(given_i[peer] && &count_q))
    `WEFT_ASSERT(no_token_underflow, !(taken[peer] && count_q == 0))
  end

  always_ff @(posedge clk_i) begin
    start_o  <= start;
    retire_o <= retire;
    give_o   <= retire ? oldest_give : 3'b000;
    if (start) begin
      instr_o  <= head[BITS-1:weft_pkg::HEADER_BITS];
      opcode_o <= head[`WEFT_HEADER_OPCODE];
      layer_o  <= head[`WEFT_HEADER_LAYER];
      index_o  <= head_index;
    end
    if (retire) begin
      retire_index_o <= oldest_index_o;
      retire_layer_o <= oldest_layer;
    end

    if (clear_i) state_o <= weft_pkg::STATE_IDLE;
    else if (unit_state_i == weft_pkg::STATE_RUN || !unit_idle_i) state_o <= unit_state_i;
    else if (missing[weft_pkg::QUEUE_LOAD]) state_o <= weft_pkg::STATE_WAIT_LOAD;
    else if (missing[weft_pkg::QUEUE_COMPUTE]) state_o <= weft_pkg::STATE_WAIT_COMPUTE;
    else if (missing[weft_pkg::QUEUE_DRAIN]) state_o <= weft_pkg::STATE_WAIT_DRAIN;
    else if (unit_state_i != weft_pkg::STATE_IDLE) state_o <= unit_state_i;
    else if (head_valid || !none_started) state_o <= weft_pkg::STATE_PIPELINE;
    else state_o <= weft_pkg::STATE_IDLE;
  end

  `WEFT_ASSERT(only_started_retire, !retire || oldest_valid)
endmodule
