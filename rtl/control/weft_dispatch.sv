// Checks each instruction for one cycle, then pushes it to its queue when that has room.
//
// It keeps the balance of tokens in program order. A take with no earlier give is the only way to a deadlock, so
// refusing it here makes the fault exact, whatever the timing.
`default_nettype none

module weft_dispatch #(
    parameter integer HAS_VECTOR = 1
) (
    input  wire clk_i,
    input  wire clear_i,
    output wire moving_o,  // something changes at the next edge

    input  wire                               valid_i,
    input  wire [8*weft_pkg::INSTR_BYTES-1:0] instr_i,
    input  wire                               error_i,
    output wire                               pop_o,

    input  wire  [weft_pkg::QUEUE_COUNT-1:0] full_i,
    output wire  [weft_pkg::QUEUE_COUNT-1:0] push_o,
    output weft_header_t                     header_o,
    output logic [ weft_pkg::INDEX_BITS-1:0] index_o,
    output logic [ weft_pkg::FAULT_BITS-1:0] fault_o
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer BITS = $clog2(weft_pkg::TOKEN_LIMIT + 1);

  logic [QUEUES-1:0] queue_q;  // one-hot, once the instruction has passed
  logic [BITS*QUEUES*QUEUES-1:0] balance_q;  // from queue g to queue t at QUEUES x g + t

  assign header_o = `WEFT_HEADER(instr_i);
  wire [QUEUES-1:0] take = header_o.take, give = header_o.give;

  // One-hot, or 0 for an illegal instruction.
  /* verilator lint_off UNUSEDSIGNAL */  // most fields may hold any value
  function automatic [QUEUES-1:0] queue_of(input [8*weft_pkg::INSTR_BYTES-1:0] word);
    logic feeds_vector;
    feeds_vector = word[`WEFT_HEADER_OPCODE] == weft_pkg::OP_LOAD &&
        (word[`WEFT_LOAD_SRAM] == weft_pkg::SRAM_ACC || word[`WEFT_LOAD_SRAM] == weft_pkg::SRAM_BODY);
    queue_of = `WEFT_QUEUE_OF(word);
    if (HAS_VECTOR == 0 && (feeds_vector || word[`WEFT_HEADER_OPCODE] == weft_pkg::OP_VECTOR)) queue_of = '0;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  function automatic [weft_pkg::FAULT_BITS-1:0] fault_of(input [QUEUES-1:0] queue);
    logic starved, flooded;
    starved = 1'b0;
    flooded = 1'b0;
    for (int unsigned own = 0; own < QUEUES; own = own + 1) begin
      for (int unsigned peer = 0; peer < QUEUES; peer = peer + 1) begin
        if (queue[own] && own != peer) begin
          if (take[peer] && balance_q[BITS*(QUEUES*peer+own)+:BITS] == 0) starved = 1'b1;
          if (give[peer] && balance_q[BITS*(QUEUES*own+peer)+:BITS] == BITS'(weft_pkg::TOKEN_LIMIT)) flooded = 1'b1;
        end
      end
    end
    if (error_i) fault_of = weft_pkg::FAULT_FETCH_ERROR;
    else if (queue == 0 || (queue & (take | give)) != 0) fault_of = weft_pkg::FAULT_ILLEGAL;
    else if (starved) fault_of = weft_pkg::FAULT_DEADLOCK;
    else if (flooded) fault_of = weft_pkg::FAULT_TOKEN_OVERFLOW;
    else fault_of = weft_pkg::FAULT_NONE;
  endfunction

  assign push_o = fault_o == weft_pkg::FAULT_NONE ? queue_q & ~full_i : '0;
  assign pop_o = push_o != 0;
  assign moving_o = pop_o || (valid_i && queue_q == 0);

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      queue_q   <= '0;
      balance_q <= '0;
      index_o   <= '0;
      fault_o   <= weft_pkg::FAULT_NONE;
    end else if (pop_o) begin
      queue_q <= '0;
      index_o <= index_o + 1'b1;
      for (int unsigned giver = 0; giver < QUEUES; giver = giver + 1) begin
        for (int unsigned taker = 0; taker < QUEUES; taker = taker + 1) begin
          if (giver != taker) begin
            balance_q[BITS*(QUEUES*giver+taker)+:BITS] <= balance_q[BITS*(QUEUES*giver+taker)+:BITS] +
                BITS'(queue_q[giver] && give[taker]) - BITS'(queue_q[taker] && take[giver]);
          end
        end
      end
    end else if (valid_i && queue_q == 0) begin
      queue_q <= queue_of(instr_i);
      fault_o <= fault_of(queue_of(instr_i));
    end
  end

  `WEFT_ASSERT(one_queue_at_most, (queue_q & (queue_q - 1'b1)) == 0)
endmodule

`default_nettype wire
