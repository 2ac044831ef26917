// Checks each instruction for one cycle, then pushes it to its queue when that has room.
//
// It keeps the balance of tokens in program order. A take with no earlier give is the only way to a deadlock, so
// refusing it here makes the fault exact, whatever the timing.
module weft_dispatch (
    input logic clk_i,
    input logic clear_i,

    input  logic                               valid_i,
    input  logic [8*weft_pkg::INSTR_BYTES-1:0] instr_i,
    input  logic                               error_i,
    output logic                               pop_o,

    input  logic [ 2:0] full_i,
    output logic [ 2:0] push_o,
    output logic [23:0] index_o,
    output logic [ 3:0] fault_o
);
  logic [2:0] queue_q;  // one-hot, once the instruction has passed
  logic [8*9-1:0] balance_q;  // from queue g to queue t at 3g + t

  wire [2:0] take = instr_i[`WEFT_HEADER_TAKE], give = instr_i[`WEFT_HEADER_GIVE];

  wire unused_free_fields = ^instr_i;

  // One-hot, or 0 for an illegal instruction.
  function automatic [2:0] queue_of(input [3:0] opcode);
    case (opcode)
      weft_pkg::OP_LOAD: queue_of = 3'(`WEFT_LOAD_LEGAL(instr_i)) << weft_pkg::QUEUE_LOAD;
      weft_pkg::OP_GEMM, weft_pkg::OP_DEPTHWISE, weft_pkg::OP_SUM, weft_pkg::OP_MAX:
      queue_of = 3'(`WEFT_COMPUTE_LEGAL(instr_i)) << weft_pkg::QUEUE_COMPUTE;
      weft_pkg::OP_DRAIN: queue_of = 3'(`WEFT_DRAIN_LEGAL(instr_i)) << weft_pkg::QUEUE_DRAIN;
      default: queue_of = 3'b000;
    endcase
  endfunction

  function automatic [3:0] fault_of(input [2:0] queue);
    logic starved, flooded;
    starved = 1'b0;
    flooded = 1'b0;
    for (int unsigned own = 0; own < 3; own = own + 1) begin
      for (int unsigned peer = 0; peer < 3; peer = peer + 1) begin
        if (queue[own] && own != peer) begin
          if (take[peer] && balance_q[8*(3*peer+own)+:8] == 0) starved = 1'b1;
          if (give[peer] && balance_q[8*(3*own+peer)+:8] == 8'(weft_pkg::TOKEN_LIMIT)) flooded = 1'b1;
        end
      end
    end
    if (error_i) fault_of = weft_pkg::FAULT_FETCH_ERROR;
    else if (queue == 0 || (queue & (take | give)) != 0) fault_of = weft_pkg::FAULT_ILLEGAL;
    else if (starved) fault_of = weft_pkg::FAULT_DEADLOCK;
    else if (flooded) fault_of = weft_pkg::FAULT_TOKEN_OVERFLOW;
    else fault_of = weft_pkg::FAULT_NONE;
  endfunction

  assign push_o = fault_o == weft_pkg::FAULT_NONE ? queue_q & ~full_i : 3'b000;
  assign pop_o  = push_o != 0;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      queue_q   <= '0;
      balance_q <= '0;
      index_o   <= '0;
      fault_o   <= weft_pkg::FAULT_NONE;
    end else if (pop_o) begin
      queue_q <= '0;
      index_o <= index_o + 24'd1;
      for (int unsigned giver = 0; giver < 3; giver = giver + 1) begin
        for (int unsigned taker = 0; taker < 3; taker = taker + 1) begin
          if (giver != taker) begin
            balance_q[8*(3*giver+taker)+:8] <= balance_q[8*(3*giver+taker)+:8] +
                8'(queue_q[giver] && give[taker]) - 8'(queue_q[taker] && take[giver]);
          end
        end
      end
    end else if (valid_i && queue_q == 0) begin
      queue_q <= queue_of(instr_i[`WEFT_HEADER_OPCODE]);
      fault_o <= fault_of(queue_of(instr_i[`WEFT_HEADER_OPCODE]));
    end
  end
endmodule
