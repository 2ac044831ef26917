// Walks a vector's body. For each group of rows, each step and each iteration it issues a slot for each row of the
// group, present or not, and each pass over that row. Stage 0 counts, stage 1 adds up the address, and stage 2 checks it.
//
// A fault takes effect from stage 2, whatever its cause, so the first rule that a body breaks is the one reported.
`default_nettype none

module weft_sequencer #(
    parameter integer N         = 16,
    parameter integer LANES     = 16,
    parameter integer BUS_BYTES = 16,
    parameter integer ACC_ROWS  = 1024
) (
    input wire clk_i,
    input wire clear_i,

    input  wire                             start_i,
    input  weft_vector_t                    instr_i,    // holds until the last slot has left
    input  wire                             move_i,
    output wire                             has_row_o,  // the slot in stage 0
    output logic [weft_pkg::FAULT_BITS-1:0] fault_o,

    // A write lands at the end of the next cycle, as a scratchpad's does.
    input wire                   body_write_i,
    input wire [           31:0] body_address_i,
    input wire [8*BUS_BYTES-1:0] body_data_i,

    // Stage 3. A slot is valid if it has an active lane.
    output logic       valid_o,
    output logic       last_o,
    output weft_slot_t slot_o
);
  localparam integer PASSES = weft_pkg::VECTOR_WIDTH / LANES;
  localparam integer ROWS = weft_pkg::VECTOR_ROWS;
  localparam integer ALIGNMENT = N < weft_pkg::VECTOR_WIDTH ? N : weft_pkg::VECTOR_WIDTH;
  localparam integer STEP = 8 * weft_pkg::STEP_BYTES;
  localparam integer WORD_BYTES = BUS_BYTES > weft_pkg::STEP_BYTES ? BUS_BYTES : weft_pkg::STEP_BYTES;
  localparam integer WORD_STEPS = WORD_BYTES / weft_pkg::STEP_BYTES, WORD_BEATS = WORD_BYTES / BUS_BYTES;
  localparam integer WORDS = weft_pkg::BODY_STEPS / WORD_STEPS;
  localparam integer PLACE_BITS = weft_pkg::VECTOR_STEPS_BITS + 1;
  localparam integer TURN_BITS = $clog2(ROWS * PASSES);

  // Stage 0. The next step is read while this one's slots are issued.

  weft_step_record_t step_q;
  logic fetching_q, issuing_q, encoded_well_q, was_open_q;
  logic [PLACE_BITS-1:0] place_q, loop_start_q;
  logic [TURN_BITS-1:0] turn_q;
  logic [15:0] first_row_q, iteration_q;

  wire [15:0] row = first_row_q | 16'(32'(turn_q) / PASSES);
  wire [4:0] first_lane = 5'(32'(turn_q) % PASSES * LANES);
  wire in_loop = was_open_q || step_q.opens, last_iteration = iteration_q == instr_i.iterations - 16'd1;
  wire repeats = step_q.closes && !last_iteration;
  wire last_step = place_q + 1'b1 == PLACE_BITS'(instr_i.body) + PLACE_BITS'(instr_i.steps);
  wire ends_step = issuing_q && &turn_q, ends_group = last_step && !repeats;
  wire last_group = 17'(first_row_q) + 17'(ROWS) >= 17'(instr_i.rows);
  wire [PLACE_BITS-1:0] loop_start = was_open_q ? loop_start_q : place_q;
  wire [PLACE_BITS-1:0] next_place = ends_group ? PLACE_BITS'(instr_i.body) : repeats ? loop_start : place_q + 1'b1;
  wire [PLACE_BITS-1:0] asked = start_i ? PLACE_BITS'(instr_i.body) : next_place;

  assign has_row_o = issuing_q && row < instr_i.rows;

  logic write_q;
  logic [$clog2(WORDS)-1:0] write_word_q;
  logic [WORD_BEATS-1:0] write_beats_q;
  logic [8*BUS_BYTES-1:0] write_data_q;
  logic [1:0] asked_q;  // which step of the word
  wire [8*WORD_BYTES-1:0] word;
  wire asks = start_i || (issuing_q && turn_q == 0 && asked < PLACE_BITS'(weft_pkg::BODY_STEPS));

  weft_sram #(.WIDTH(8 * WORD_BYTES), .WORDS(WORDS), .LANES(WORD_BEATS)) body (
      .clk_i, .write_i(write_q), .write_address_i(write_word_q), .write_lanes_i(write_beats_q),
      .write_data_i({WORD_BEATS{write_data_q}}), .read_i(asks), .read_address_i($clog2(WORDS)'(32'(asked) / WORD_STEPS)),
      .read_data_o(word)
  );

  wire [STEP-1:0] fetched = STEP'(word >> STEP * asked_q);

  always_ff @(posedge clk_i) begin
    write_q <= body_write_i;
    if (body_write_i) begin
      write_word_q  <= $clog2(WORDS)'(body_address_i / WORD_BYTES);
      write_beats_q <= WORD_BEATS'(1) << body_address_i / BUS_BYTES % WORD_BEATS;
      write_data_q  <= body_data_i;
    end

    if (asks) asked_q <= 2'(32'(asked) % WORD_STEPS);
    if (fetching_q || (move_i && ends_step)) begin
      step_q <= fetched[weft_pkg::STEP_BITS-1:0];
      encoded_well_q <= `WEFT_STEP_LEGAL(fetched);
    end

    fetching_q <= start_i && !clear_i;
    if (clear_i || fault_o != weft_pkg::FAULT_NONE) issuing_q <= 1'b0;
    else if (fetching_q) issuing_q <= 1'b1;
    else if (move_i && ends_step && ends_group && last_group) issuing_q <= 1'b0;

    if (start_i) begin
      {turn_q, first_row_q, iteration_q, was_open_q} <= '0;
      place_q <= PLACE_BITS'(instr_i.body);
    end else if (move_i && issuing_q) begin
      turn_q <= turn_q + 1'b1;
      if (ends_step) begin
        {place_q, loop_start_q} <= {next_place, loop_start};
        was_open_q <= in_loop && !step_q.closes;
        if (step_q.closes) iteration_q <= repeats ? iteration_q + 16'd1 : 16'd0;
        if (ends_group) first_row_q <= first_row_q + 16'(ROWS);
      end
    end
  end

  // Whether a function uses a, b and c, from bit 0 up.
  function automatic [2:0] uses(input [weft_pkg::FUNCTION_BITS-1:0] f);
    case (f)
      weft_pkg::FUNCTION_FMA, weft_pkg::FUNCTION_SELECT: uses = 3'b111;
      weft_pkg::FUNCTION_ADD: uses = 3'b101;
      weft_pkg::FUNCTION_TO_INT, weft_pkg::FUNCTION_TRUNCATE, weft_pkg::FUNCTION_TO_FLOAT,
          weft_pkg::FUNCTION_LEADING_ZEROS, weft_pkg::FUNCTION_COPY, weft_pkg::FUNCTION_SWAP, weft_pkg::FUNCTION_LOOKUP:
      uses = 3'b001;
      default: uses = 3'b011;
    endcase
  endfunction

  // A bit for each value of an operand that the step uses.
  function automatic [weft_pkg::OPERAND_COUNT-1:0] sources_of(input [2:0] used, input [3*weft_pkg::OPERAND_BITS-1:0] cba);
    sources_of = '0;
    for (int unsigned i = 0; i < 3; i = i + 1) begin
      sources_of = sources_of | weft_pkg::OPERAND_COUNT'(used[i]) << cba[weft_pkg::OPERAND_BITS*i+:weft_pkg::OPERAND_BITS];
    end
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // a constant need not be read
  wire [weft_pkg::OPERAND_COUNT-1:0] sources = sources_of(uses(step_q.function_kind), {step_q.c, step_q.b, step_q.a});
  /* verilator lint_on UNUSEDSIGNAL */
  wire takes_floats = step_q.function_kind <= weft_pkg::FUNCTION_TRUNCATE;
  wire swaps = step_q.function_kind == weft_pkg::FUNCTION_SWAP;
  wire malformed = !encoded_well_q || (swaps && step_q.a > weft_pkg::OPERAND_R7) || (was_open_q && step_q.opens) ||
      (step_q.closes ? !in_loop : in_loop && last_step);

  weft_slot_t slot_0, slot_1, slot_2;

  assign slot_0.address = '0;
  assign slot_0.turn = 7'(turn_q);
  assign slot_0.active = in_loop && last_iteration ? instr_i.last_lanes : instr_i.lanes;
  assign slot_0.function_kind = step_q.function_kind;
  assign slot_0.a = step_q.a;
  assign slot_0.b = step_q.b;
  assign slot_0.c = step_q.c;
  assign slot_0.flips_a = takes_floats && step_q.negate_product;
  assign slot_0.flips_c = takes_floats && step_q.negate_addend;
  assign slot_0.constant = step_q.constant;
  assign slot_0.swap = swaps ? step_q.constant[3:0] : 4'd0;
  assign slot_0.registers = sources[weft_pkg::VECTOR_REGISTERS-1:0];
  assign slot_0.reads = sources[weft_pkg::OPERAND_MEMORY];
  assign slot_0.broadcast = step_q.broadcast;
  assign slot_0.stores = step_q.stores;
  assign slot_0.writes = step_q.writes;
  assign slot_0.result = step_q.result;

  // Stages 1 and 2

  logic [2:1] valid_q, last_q;
  logic [weft_pkg::FAULT_BITS-1:0] fault_1, fault_2;
  logic [29:0] across_rows_1, across_loop_1;
  logic [21:0] start_1;
  logic [31:0] address_2;

  wire whole_row = slot_2.stores || (slot_2.reads && !slot_2.broadcast);
  wire overruns = whole_row ? address_2 % ALIGNMENT != 0 || address_2 + 32'(slot_2.active) > ACC_ROWS * N :
      slot_2.reads && address_2 >= ACC_ROWS * N;
  wire [weft_pkg::FAULT_BITS-1:0] fault =
      fault_2 != weft_pkg::FAULT_NONE ? fault_2 : valid_q[2] && overruns ? weft_pkg::FAULT_SRAM : weft_pkg::FAULT_NONE;

  always_ff @(posedge clk_i) begin
    if (move_i) begin
      slot_o <= slot_2;
      slot_o.address <= address_2[17:0];
      slot_2 <= slot_1;
      address_2 <= 32'(across_rows_1) + 32'(across_loop_1) + 32'(start_1);
      slot_1 <= slot_0;
      across_rows_1 <= 30'(row) * 30'(step_q.row_step);
      across_loop_1 <= 30'(iteration_q) * 30'(step_q.loop_step);
      start_1 <= 22'(32'(instr_i.acc) * N) + 22'(step_q.offset);
    end

    if (clear_i) fault_o <= weft_pkg::FAULT_NONE;
    else if (move_i && fault_o == weft_pkg::FAULT_NONE) fault_o <= fault;

    if (clear_i || fault_o != weft_pkg::FAULT_NONE) begin
      {valid_o, valid_q, last_o, last_q, fault_2, fault_1} <= '0;
    end else if (move_i) begin
      {valid_o, valid_q} <= {valid_q, has_row_o && first_lane < slot_0.active};
      {last_o, last_q} <= {last_q, ends_step && ends_group && last_group};
      fault_2 <= fault_1;
      if (!issuing_q) fault_1 <= weft_pkg::FAULT_NONE;
      else if (place_q >= PLACE_BITS'(weft_pkg::BODY_STEPS)) fault_1 <= weft_pkg::FAULT_SRAM;
      else fault_1 <= malformed ? weft_pkg::FAULT_ILLEGAL : weft_pkg::FAULT_NONE;
    end
  end

  `WEFT_ASSERT(starts_when_done, !start_i || !(issuing_q || fetching_q || valid_q != 0))
endmodule

`default_nettype wire
