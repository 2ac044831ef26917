// What the matrix and depthwise units have in front of their multipliers: a window walk, its SRAM reads and its faults.
// A step carries what later stages need of its instruction, so instructions overlap.
//
//   stage 1  offsets      2  padding, SRAM requests      3  faults      5  bytes      6  operands
//
// While `hold_i` is high the step in stage 2 waits there, with all behind it, and its requests must not be served.
`default_nettype none

module weft_feeder #(
    parameter integer N        = 16,
    parameter integer BLOCKS   = 1,
    parameter [0:0]   MATRIX   = 1'b1,
    parameter integer ACC_ROWS = 1024
) (
    input wire clk_i,
    input wire clear_i,

    input  wire                             start_i,
    input  wire [weft_pkg::HEADER_OPCODE_BITS-1:0] opcode_i,
    input  weft_compute_t                   instr_i,
    input  wire [ weft_pkg::INDEX_BITS-1:0] index_i,
    input  wire                             retire_i,
    output weft_status_t                    status_o,
    output wire                             moving_o,
    output wire [                     10:0] macs_o,

    // Stage 2
    input  wire                           hold_i,
    output weft_span_t                    act_read_o,
    output weft_span_t                    weight_read_o,
    output wire [weft_pkg::ACC_BANKS-1:0] acc_banks_o,    // that the step's sums will reach

    input wire                  act_overrun_i,
    input wire                  weight_overrun_i,
    input wire [8*BLOCKS*N-1:0] act_bytes_i,
    input wire [8*BLOCKS*N-1:0] weight_bytes_i,

    // Stage 6
    output wire                        valid_o,
    output weft_step_t                 step_o,
    output wire [$clog2(ACC_ROWS)-1:0] first_row_o,
    output wire [$clog2(ACC_ROWS)-1:0] last_row_o,
    output wire [      9*BLOCKS*N-1:0] acts_o,
    output wire [      9*BLOCKS*N-1:0] weights_o
);
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer BANKS = weft_pkg::ACC_BANKS;
  localparam integer BANK_BITS = $clog2(BANKS);
  localparam integer OPERAND_STAGE = weft_pkg::OPERAND_STAGE;

  // Stages 1 and 2

  wire holds = !MATRIX && hold_i;
  wire walk_idle, window_moving, runs, acts_2, weights_2;
  wire [10:0] macs_1;
  wire [31:0] act_address, weight_address;
  wire [17:0] first_row_2, last_row_2;
  weft_line_t act_line, weight_line;
  weft_step_t step_2;

  weft_window #(.N(N), .MATRIX(MATRIX)) window (
      .clk_i, .clear_i, .hold_i(holds), .start_i, .opcode_i, .instr_i, .idle_o(walk_idle), .moving_o(window_moving),
      .runs_o(runs), .macs_o(macs_1), .acts_o(acts_2), .act_line_o(act_line), .act_address_o(act_address),
      .weights_o(weights_2), .weight_line_o(weight_line), .weight_address_o(weight_address), .step_o(step_2),
      .first_row_o(first_row_2), .last_row_o(last_row_2)
  );

  assign macs_o = holds ? 11'd0 : macs_1;
  assign act_read_o = {acts_2 && act_line.first < act_line.stop, act_line.stop, act_line.first, act_address};
  assign weight_read_o = {weights_2 && weight_line.stop != 0, weight_line.stop, weight_line.first, weight_address};
  assign acc_banks_o = acts_2 && step_2.closes ?
      BANKS'(1) << first_row_2[ROW_BITS-1-:BANK_BITS] | BANKS'(1) << last_row_2[ROW_BITS-1-:BANK_BITS] : '0;

  // Stage 3. The SRAMs' flags may be for the other unit or outlast a clear, so each counts only beside its step.

  logic [OPERAND_STAGE:3] acts_q;
  logic weight_read_3, acc_overrun_3;
  logic [weft_pkg::INDEX_BITS-1:0] index_2, index_3;

  always_ff @(posedge clk_i) begin
    acts_q <= clear_i ? '0 : {acts_q[OPERAND_STAGE-1:3], acts_2 && !holds};
    weight_read_3 <= !clear_i && weight_read_o.valid && !holds;
    acc_overrun_3 <= first_row_2 >= 18'(ACC_ROWS) || last_row_2 >= 18'(ACC_ROWS);
    if (!holds) {index_3, index_2} <= {index_2, index_i};
  end

  wire faults = (acts_q[3] && (act_overrun_i || acc_overrun_3)) || (weight_read_3 && weight_overrun_i);

  assign status_o.idle = walk_idle && !holds;
  assign status_o.retire = retire_i;
  assign status_o.state =
      holds ? weft_pkg::STATE_CONFLICT :
      runs ? weft_pkg::STATE_RUN :
      walk_idle ? weft_pkg::STATE_IDLE : weft_pkg::STATE_PIPELINE;
  assign status_o.fault = faults ? weft_pkg::FAULT_SRAM : weft_pkg::FAULT_NONE;
  assign status_o.fault_index = index_3;

  // Stage 6

  wire acts_moving, weights_moving;

  weft_operands #(.N(N), .BLOCKS(BLOCKS)) act_operands (
      .clk_i, .clear_i, .valid_i(acts_2 && !holds), .line_i(act_line), .moving_o(acts_moving), .bytes_i(act_bytes_i),
      .operands_o(acts_o)
  );

  weft_operands #(.N(N), .BLOCKS(BLOCKS)) weight_operands (
      .clk_i, .clear_i, .valid_i(weights_2 && !holds), .line_i(weight_line), .moving_o(weights_moving),
      .bytes_i(weight_bytes_i), .operands_o(weights_o)
  );

  weft_delay #(.WIDTH(5 + 2 * ROW_BITS), .CYCLES(OPERAND_STAGE - 2)) beside_operands (
      .clk_i, .enable_i(1'b1), .data_i({step_2, first_row_2[ROW_BITS-1:0], last_row_2[ROW_BITS-1:0]}),
      .data_o({step_o, first_row_o, last_row_o})
  );

  assign valid_o  = acts_q[OPERAND_STAGE];
  assign moving_o = window_moving || acts_moving || weights_moving || valid_o;

  `WEFT_ASSERT(only_a_step_is_held, !holds || acts_2)
endmodule

`default_nettype wire
