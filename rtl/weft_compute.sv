// The compute unit: the window walk, its SRAM reads, and the array and the vector unit behind them.
// A step never stalls, and carries what later stages need of its instruction, so instructions overlap.
//
//   stage 1  offsets      2  padding, SRAM request      5  bytes      6  operands
module weft_compute #(
    parameter integer N        = 16,
    parameter integer ACC_ROWS = 1024
) (
    input logic clk_i,
    input logic clear_i,

    input  logic                                                  start_i,
    input  logic [                                           3:0] opcode_i,
    input  logic [weft_pkg::COMPUTE_BITS-1:weft_pkg::HEADER_BITS] instr_i,
    input  logic [                                          23:0] index_i,
    output logic                                                  idle_o,
    output logic [                                           2:0] state_o,
    output logic [                                           3:0] fault_o,
    output logic [                                          23:0] fault_index_o,
    output logic [                                          10:0] macs_o,

    output logic                                   act_read_o,
    output logic [                           31:0] act_address_o,
    output logic [                            7:0] act_first_o,
    output logic [                            7:0] act_end_o,
    input  logic                                   act_overrun_i,
    input  logic [8*weft_pkg::VECTOR_BLOCKS*N-1:0] act_bytes_i,

    output logic                                   weight_read_o,
    output logic [                           31:0] weight_address_o,
    output logic [                            7:0] weight_end_o,
    input  logic                                   weight_overrun_i,
    input  logic [8*weft_pkg::VECTOR_BLOCKS*N-1:0] weight_bytes_i,

    output logic                        valid_o,
    output logic [$clog2(ACC_ROWS)-1:0] row_o,
    output logic                        accumulate_o,
    output logic                        last_o,
    output logic [            32*N-1:0] sums_o
);
  localparam integer LANES = weft_pkg::VECTOR_BLOCKS * N;
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer ARRAY_CYCLES = 2 * N + 3;

  // Stage 1

  logic act_valid, weight_valid, opens, closes, last, accumulate;
  logic [31:0] row, column, weight_address;
  logic [7:0] act_lanes, weight_lanes;
  logic [17:0] acc_row;
  logic [2:0] acc_rows;

  weft_window #(.N(N)) window (
      .clk_i, .clear_i, .start_i, .opcode_i, .instr_i, .idle_o,
      .act_valid_o(act_valid), .row_o(row), .column_o(column), .act_lanes_o(act_lanes),
      .weight_valid_o(weight_valid), .weight_address_o(weight_address), .weight_lanes_o(weight_lanes),
      .opens_o(opens), .closes_o(closes), .last_o(last), .accumulate_o(accumulate), .acc_row_o(acc_row),
      .acc_rows_o(acc_rows), .macs_o
  );

  assign state_o = act_valid ? weft_pkg::STATE_RUN : idle_o ? weft_pkg::STATE_IDLE : weft_pkg::STATE_PIPELINE;

  // Stage 2

  function automatic [7:0] within_lanes(input signed [32:0] lanes);
    within_lanes = lanes < 0 ? 8'd0 : lanes[32:8] != 0 || lanes[7:0] > act_lanes ? act_lanes : lanes[7:0];
  endfunction

  logic [6:2] acts_q;  // which stages hold activations
  logic [5:2] weights_q;
  logic [23:0] index_q;
  logic [3:2] acc_overrun_q;

  assign act_read_o = acts_q[2] && act_first_o < act_end_o;
  assign weight_read_o = weights_q[2] && weight_end_o != 0;
  // The flags outlast a clear of one cycle, so each counts only beside its step.
  assign fault_o = (acts_q[3] && (act_overrun_i || acc_overrun_q[3])) || (weights_q[3] && weight_overrun_i) ?
      weft_pkg::FAULT_SRAM : weft_pkg::FAULT_NONE;

  always_ff @(posedge clk_i) begin
    acts_q <= clear_i ? '0 : {acts_q[5:2], act_valid};
    weights_q <= clear_i ? '0 : {weights_q[4:2], weight_valid};
    acc_overrun_q <= {acc_overrun_q[2], acc_row + 18'(acc_rows) > 18'(ACC_ROWS)};
    index_q <= index_i;
    fault_index_o <= index_q;
    if (act_valid) begin
      act_address_o <= 32'(instr_i[`WEFT_COMPUTE_ACT]) + row + column;
      act_first_o <= within_lanes(33'd0 - 33'($signed(column)));
      act_end_o <= row < 32'(instr_i[`WEFT_COMPUTE_Y_LIMIT]) ?
          within_lanes(33'(instr_i[`WEFT_COMPUTE_X_LIMIT]) - 33'($signed(column))) : 8'd0;
    end
    weight_address_o <= weight_address;
    weight_end_o <= weight_lanes;
  end

  // Stage 5

  logic [7:0] first_5, end_5, act_lanes_5, weight_lanes_5;
  logic [8:0] act_zero_5, weight_zero_5, pad_5;
  logic act_unsigned_5, weight_unsigned_5;
  logic [9*LANES-1:0] acts, weights;

  weft_delay #(.WIDTH(16), .CYCLES(3)) padding (
      .clk_i, .enable_i(1'b1), .data_i({act_first_o, act_end_o}), .data_o({first_5, end_5})
  );
  weft_delay #(.WIDTH(45), .CYCLES(4)) conversion (
      .clk_i, .enable_i(1'b1),
      .data_i({
        act_lanes, weight_lanes, instr_i[`WEFT_COMPUTE_ACT_ZERO], instr_i[`WEFT_COMPUTE_WEIGHT_ZERO],
        instr_i[`WEFT_COMPUTE_PAD], instr_i[`WEFT_COMPUTE_ACT_UNSIGNED], instr_i[`WEFT_COMPUTE_WEIGHT_UNSIGNED]
      }),
      .data_o({act_lanes_5, weight_lanes_5, act_zero_5, weight_zero_5, pad_5, act_unsigned_5, weight_unsigned_5})
  );

  weft_operands #(.N(N)) act_operands (
      .clk_i, .valid_i(acts_q[5]), .bytes_i(act_bytes_i), .first_i(first_5), .end_i(end_5), .used_i(act_lanes_5),
      .unsigned_i(act_unsigned_5), .zero_i(act_zero_5), .pad_i(pad_5), .operands_o(acts)
  );
  weft_operands #(.N(N)) weight_operands (
      .clk_i, .valid_i(weights_q[5]), .bytes_i(weight_bytes_i), .first_i(8'd0), .end_i(weight_lanes_5),
      .used_i(weight_lanes_5), .unsigned_i(weight_unsigned_5), .zero_i(weight_zero_5), .pad_i(9'd0),
      .operands_o(weights)
  );

  // Stage 6

  logic [3:0] opcode_6;
  logic [2:0] acc_rows_6;
  logic [ROW_BITS-1:0] acc_row_6, array_row, vector_row;
  logic by_row_6, opens_6, closes_6, accumulate_6, last_6;

  weft_delay #(.WIDTH(12 + ROW_BITS), .CYCLES(5)) control (
      .clk_i, .enable_i(1'b1),
      .data_i({
        opcode_i, instr_i[`WEFT_COMPUTE_BY_ROW], opens, closes, accumulate, last, acc_rows, acc_row[ROW_BITS-1:0]
      }),
      .data_o({opcode_6, by_row_6, opens_6, closes_6, accumulate_6, last_6, acc_rows_6, acc_row_6})
  );

  logic [ARRAY_CYCLES:1] in_array_q;
  logic [32*N-1:0] array_sums, vector_sums;
  logic array_accumulate, array_last, vector_valid, vector_accumulate, vector_last;
  wire to_array = acts_q[6] && opcode_6 == weft_pkg::OP_GEMM;
  wire array_busy = to_array || in_array_q != 0;

  always_ff @(posedge clk_i) in_array_q <= clear_i ? '0 : {in_array_q[ARRAY_CYCLES-1:1], to_array};

  weft_array #(.N(N)) array (
      .clk_i, .clear_i, .enable_i(array_busy), .open_i(to_array && opens_6), .by_row_i(by_row_6),
      .weights_i(weights[9*N-1:0]), .acts_i(acts[9*N-1:0]), .sums_o(array_sums)
  );
  weft_delay #(.WIDTH(2 + ROW_BITS), .CYCLES(ARRAY_CYCLES)) beside_array (
      .clk_i, .enable_i(array_busy), .data_i({accumulate_6, last_6, acc_row_6}),
      .data_o({array_accumulate, array_last, array_row})
  );

  weft_vector #(.N(N), .ROW_BITS(ROW_BITS)) vector_unit (
      .clk_i, .clear_i, .valid_i(acts_q[6] && !to_array), .opcode_i(opcode_6), .opens_i(opens_6), .closes_i(closes_6),
      .rows_i(acc_rows_6), .acts_i(acts), .weights_i(weights), .acc_row_i(acc_row_6), .accumulate_i(accumulate_6),
      .last_i(last_6), .valid_o(vector_valid), .sums_o(vector_sums), .acc_row_o(vector_row),
      .accumulate_o(vector_accumulate), .last_o(vector_last)
  );

  assign valid_o = vector_valid || in_array_q[ARRAY_CYCLES];
  assign row_o = vector_valid ? vector_row : array_row;
  assign accumulate_o = vector_valid ? vector_accumulate : array_accumulate;
  assign last_o = vector_valid ? vector_last : array_last;
  assign sums_o = vector_valid ? vector_sums : array_sums;

  `WEFT_ASSERT(one_result_a_cycle, !(vector_valid && in_array_q[ARRAY_CYCLES]))
endmodule
