// One instruction queue. It starts its head when the unit is idle and the tokens are there, holds that instruction
// until the next start, and gives tokens as the unit retires instructions in order.
`default_nettype none

module weft_queue #(
    parameter integer QUEUE = 0,
    parameter integer BITS  = 1   // of an instruction without its header
) (
    input  wire clk_i,
    input  wire clear_i,
    input  wire halt_i,
    output wire moving_o,  // something changes at the next edge

    input  wire                            push_i,
    input  weft_header_t                   header_i,
    input  wire [                BITS-1:0] instr_i,
    input  wire [weft_pkg::INDEX_BITS-1:0] index_i,
    output wire                            full_o,

    input  wire  [weft_pkg::QUEUE_COUNT-1:0] given_i,  // a pulse from each queue
    output logic [weft_pkg::QUEUE_COUNT-1:0] give_o,   // a pulse to each queue

    input  weft_status_t                   unit_i,
    output wire [weft_pkg::FAULT_BITS-1:0] fault_o,
    output wire [weft_pkg::INDEX_BITS-1:0] fault_index_o,

    output logic                                    start_o,
    output logic [                        BITS-1:0] instr_o,
    output logic [weft_pkg::HEADER_OPCODE_BITS-1:0] opcode_o,
    output logic [        weft_pkg::INDEX_BITS-1:0] index_o,
    output logic [ weft_pkg::HEADER_LAYER_BITS-1:0] layer_o,
    output wire  [        weft_pkg::INDEX_BITS-1:0] oldest_index_o,  // of the started instructions
    output logic [        weft_pkg::STATE_BITS-1:0] state_o,
    output logic                                    retire_o,
    output logic [        weft_pkg::INDEX_BITS-1:0] retire_index_o,
    output logic [ weft_pkg::HEADER_LAYER_BITS-1:0] retire_layer_o
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer INDEX_BITS = weft_pkg::INDEX_BITS;
  localparam integer LAYER_BITS = weft_pkg::HEADER_LAYER_BITS;
  localparam integer STATE_BITS = weft_pkg::STATE_BITS;
  localparam [STATE_BITS*QUEUES-1:0] WAIT_STATES = weft_pkg::WAIT_STATES;
  localparam [QUEUES-1:0] PEERS = ~(QUEUES'(1) << QUEUE);

  // Dispatch bounds the balance in program order; the takes that it has counted may still wait here.
  localparam integer TOKEN_BITS = $clog2(weft_pkg::TOKEN_LIMIT + weft_pkg::QUEUE_DEPTH + 1);

  wire head_valid, started_full, oldest_valid, none_started, none_waiting;
  weft_header_t head;
  wire [BITS-1:0] head_instr;
  wire [INDEX_BITS-1:0] head_index;
  wire [LAYER_BITS-1:0] oldest_layer;
  wire [QUEUES-1:0] oldest_give;
  logic [QUEUES-1:0] held_q;  // from which queues there is a token

  wire [QUEUES-1:0] missing = head_valid ? head.take & ~held_q : '0;
  wire start = head_valid && missing == 0 && unit_i.idle && !start_o && !started_full && !halt_i;
  wire retire = unit_i.retire && oldest_valid && !halt_i;

  weft_fifo #(.WIDTH(BITS + INDEX_BITS + weft_pkg::HEADER_T_BITS), .DEPTH(weft_pkg::QUEUE_DEPTH)) waiting (
      .clk_i, .clear_i, .push_i, .data_i({instr_i, index_i, header_i}), .full_o,
      .valid_o(head_valid), .head_o({head_instr, head_index, head}), .pop_i(start), .empty_o(none_waiting)
  );

  weft_fifo #(.WIDTH(INDEX_BITS + LAYER_BITS + QUEUES), .DEPTH(weft_pkg::STARTED_DEPTH)) started (
      .clk_i, .clear_i, .push_i(start), .data_i({head_index, head.layer, head.give}), .full_o(started_full),
      .valid_o(oldest_valid), .head_o({oldest_index_o, oldest_layer, oldest_give}), .pop_i(retire),
      .empty_o(none_started)
  );

  // Tokens

  wire [QUEUES-1:0] taken = start ? head.take : '0;

  for (genvar peer = 0; peer < QUEUES; peer = peer + 1) begin : tokens
    logic [TOKEN_BITS-1:0] count_q;

    always_ff @(posedge clk_i) begin
      if (clear_i || !PEERS[peer]) begin
        count_q <= '0;
        held_q[peer] <= 1'b0;
      end else if (given_i[peer] != taken[peer]) begin
        count_q <= count_q + (given_i[peer] ? TOKEN_BITS'(1) : '1);
        held_q[peer] <= given_i[peer] || count_q != 1;
      end
    end

    `WEFT_ASSERT(no_token_overflow, !(given_i[peer] && &count_q))
    `WEFT_ASSERT(no_token_underflow, !(taken[peer] && count_q == 0))
  end

  // What the unit runs, and what the queue waits for

  function automatic [STATE_BITS-1:0] wait_for_lowest(input [QUEUES-1:0] queues);
    wait_for_lowest = weft_pkg::STATE_IDLE;
    for (int q = QUEUES - 1; q >= 0; q = q - 1) if (queues[q]) wait_for_lowest = WAIT_STATES[STATE_BITS*q+:STATE_BITS];
  endfunction

  // The unit's own state counts while it works, and then a wait for tokens goes before what is left in its pipeline.
  wire [STATE_BITS-1:0] own_state =
      missing != 0 ? wait_for_lowest(missing) :
      head_valid || !none_started ? weft_pkg::STATE_PIPELINE : weft_pkg::STATE_IDLE;
  wire unit_counts = !unit_i.idle || unit_i.state == weft_pkg::STATE_RUN ||
      (unit_i.state != weft_pkg::STATE_IDLE && missing == 0);
  wire [STATE_BITS-1:0] state_d = unit_counts ? unit_i.state : own_state;
  wire settling = start_o || retire_o || given_i != 0 || !(head_valid || none_waiting) ||
      !(oldest_valid || none_started);

  assign moving_o = push_i || start || unit_i.retire || settling || state_d != state_o;
  assign fault_o = unit_i.fault;
  assign fault_index_o = unit_i.fault_index;

  always_ff @(posedge clk_i) begin
    start_o  <= start;
    retire_o <= retire;
    give_o   <= retire ? oldest_give : '0;
    if (start) begin
      instr_o  <= head_instr;
      opcode_o <= head.opcode;
      layer_o  <= head.layer;
      index_o  <= head_index;
    end
    if (retire) begin
      retire_index_o <= oldest_index_o;
      retire_layer_o <= oldest_layer;
    end
    state_o <= clear_i ? weft_pkg::STATE_IDLE : state_d;
  end

  `WEFT_ASSERT(only_started_retire, !unit_i.retire || halt_i || oldest_valid)
endmodule

`default_nettype wire
