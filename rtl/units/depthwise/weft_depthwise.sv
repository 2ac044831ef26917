// The depthwise unit, which also pools: a feeder and 4N lanes, each for one channel. A group's results leave N at a
// time, the first three cycles after its last operands.
//
// It runs beside the matrix unit, and gives way to it. A step waits while the two would read the same half of the
// activation SRAM, or both read weights, or while its sums could meet the array's in an accumulator bank.
`default_nettype none

module weft_depthwise #(
    parameter integer N         = 16,
    parameter integer ACT_BYTES = 2048,
    parameter integer ACC_ROWS  = 1024
) (
    input wire clk_i,
    input wire clear_i,
    input wire test_enable_i,

    input  wire                             start_i,
    input  wire [weft_pkg::HEADER_OPCODE_BITS-1:0] opcode_i,
    input  weft_compute_t                   instr_i,
    input  wire [ weft_pkg::INDEX_BITS-1:0] index_i,
    output weft_status_t                    status_o,
    output wire [                     10:0] macs_o,

    input weft_span_t                    matrix_act_read_i,
    input wire                           matrix_reads_weights_i,
    input wire [weft_pkg::ACC_BANKS-1:0] matrix_acc_claims_i,

    output weft_span_t                               act_read_o,
    input  wire                                      act_overrun_i,
    input  wire [8*weft_pkg::DEPTHWISE_BLOCKS*N-1:0] act_bytes_i,

    output weft_span_t                               weight_read_o,
    input  wire                                      weight_overrun_i,
    input  wire [8*weft_pkg::DEPTHWISE_BLOCKS*N-1:0] weight_bytes_i,

    output logic                        acc_valid_o,
    output logic [$clog2(ACC_ROWS)-1:0] acc_row_o,
    output logic                        acc_accumulate_o,
    output wire                         acc_last_o,
    output wire  [            32*N-1:0] acc_sums_o,
    input  wire                         acc_retire_i
);
  localparam integer BLOCKS = weft_pkg::DEPTHWISE_BLOCKS;
  localparam integer BLOCK_BITS = $clog2(BLOCKS);
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer HALF = ACT_BYTES / weft_pkg::ACT_HALVES;

  logic adding_q, finishing_q;
  wire clk, feeding;
  wire awake = clear_i || start_i || feeding || adding_q || finishing_q || acc_valid_o;

  weft_clock_gate gate (.clk_i, .enable_i(awake), .test_enable_i, .clk_o(clk));

  // Giving way

  weft_span_t act_read, weight_read;
  wire [weft_pkg::ACC_BANKS-1:0] banks;

  function automatic [1:0] halves_under(input [31:0] address, input [7:0] first, input [7:0] stop);
    halves_under = {address + 32'(stop) > HALF, address + 32'(first) < HALF};
  endfunction

  wire [1:0] halves = act_read.valid ? halves_under(act_read.address, act_read.first, act_read.stop) : 2'b00;
  wire [1:0] matrix_halves = matrix_act_read_i.valid ?
      halves_under(matrix_act_read_i.address, matrix_act_read_i.first, matrix_act_read_i.stop) : 2'b00;
  wire blocked = (halves & matrix_halves) != 0 || (weight_read.valid && matrix_reads_weights_i) ||
      (banks & matrix_acc_claims_i) != 0;

  assign act_read_o = `WEFT_SPAN_IF(!blocked, act_read);
  assign weight_read_o = `WEFT_SPAN_IF(!blocked, weight_read);

  // The lanes

  wire valid;
  wire [ROW_BITS-1:0] first_row, last_row, finished_first_row, finished_last_row;
  wire [9*BLOCKS*N-1:0] acts, weights;
  wire finished_accumulate, finished_last;
  weft_step_t step;
  logic first_q, maximum_q, closes_q;

  weft_feeder #(.N(N), .BLOCKS(BLOCKS), .MATRIX(1'b0), .ACC_ROWS(ACC_ROWS)) feeder (
      .clk_i(clk), .clear_i, .start_i, .opcode_i, .instr_i, .index_i, .retire_i(acc_retire_i), .status_o,
      .moving_o(feeding), .macs_o, .hold_i(blocked), .act_read_o(act_read), .weight_read_o(weight_read),
      .acc_banks_o(banks), .act_overrun_i, .weight_overrun_i, .act_bytes_i, .weight_bytes_i,
      .valid_o(valid), .step_o(step), .first_row_o(first_row), .last_row_o(last_row), .acts_o(acts), .weights_o(weights)
  );

  // Only the blocks that the group uses move.
  logic [BLOCK_BITS-1:0] adding_block_q, block_q;
  wire [BLOCK_BITS-1:0] last_block = BLOCK_BITS'(last_row - first_row);

  for (genvar c = 0; c < N; c = c + 1) begin : columns
    wire [31:0] results[0:BLOCKS-1];

    for (genvar b = 0; b < BLOCKS; b = b + 1) begin : blocks
      weft_lane lane (
          .clk_i(clk), .multiply_i(valid && 32'(last_block) + 1 > b), .act_i(acts[9*(N*b+c)+:9]),
          .weight_i(weights[9*(N*b+c)+:9]), .add_i(adding_q && 32'(adding_block_q) + 1 > b), .first_i(first_q),
          .maximum_i(maximum_q), .finish_i(finishing_q), .result_o(results[b])
      );
    end

    assign acc_sums_o[32*c+:32] = results[block_q];
  end

  weft_delay #(.WIDTH(2 + 2 * ROW_BITS), .CYCLES(weft_pkg::DEPTHWISE_CYCLES - 1)) beside_lanes (
      .clk_i(clk), .enable_i(1'b1), .data_i({step.accumulate, step.last, first_row, last_row}),
      .data_o({finished_accumulate, finished_last, finished_first_row, finished_last_row})
  );

  // The results, a row at a time

  logic [ROW_BITS-1:0] last_row_q;
  logic last_q;
  wire ends_group = acc_row_o == last_row_q;

  assign acc_last_o = last_q && ends_group;

  always_ff @(posedge clk) begin
    {first_q, maximum_q, closes_q, adding_block_q} <= {step.opens, step.variant, step.closes, last_block};
    adding_q <= !clear_i && valid;
    finishing_q <= !clear_i && adding_q && closes_q;
    acc_valid_o <= !clear_i && (finishing_q || (acc_valid_o && !ends_group));
    if (finishing_q) begin
      {acc_accumulate_o, last_q} <= {finished_accumulate, finished_last};
      {acc_row_o, last_row_q} <= {finished_first_row, finished_last_row};
      block_q <= '0;
    end else if (acc_valid_o) begin
      acc_row_o <= acc_row_o + ROW_BITS'(1);
      block_q   <= block_q + BLOCK_BITS'(1);
    end
  end

  `WEFT_ASSERT(results_leave_in_time, !(finishing_q && acc_valid_o && !ends_group))
  `WEFT_ASSERT(sleeps_only_when_done, awake || (status_o.idle && macs_o == 0))
endmodule

`default_nettype wire
