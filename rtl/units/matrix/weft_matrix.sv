// The matrix unit: a feeder and the systolic array. It never stalls; the depthwise unit and the drain give way to it.
`default_nettype none

module weft_matrix #(
    parameter integer N        = 16,
    parameter integer ACC_ROWS = 1024
) (
    input wire clk_i,
    input wire clear_i,
    input wire test_enable_i,

    input  wire                            start_i,
    input  weft_compute_t                  instr_i,
    input  wire [weft_pkg::INDEX_BITS-1:0] index_i,
    output weft_status_t                   status_o,
    output wire [                    10:0] macs_o,

    output weft_span_t    act_read_o,
    input  wire           act_overrun_i,
    input  wire [8*N-1:0] act_bytes_i,

    output weft_span_t    weight_read_o,
    input  wire           weight_overrun_i,
    input  wire [8*N-1:0] weight_bytes_i,

    output wire [weft_pkg::ACC_BANKS-1:0] acc_claims_o,  // banks in which new depthwise sums could meet the array's
    output wire                           acc_valid_o,
    output wire [   $clog2(ACC_ROWS)-1:0] acc_row_o,
    output wire                           acc_accumulate_o,
    output wire                           acc_last_o,
    output wire [               32*N-1:0] acc_sums_o,
    input  wire                           acc_retire_i
);
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer ARRAY_CYCLES = 2 * N + weft_pkg::ARRAY_EXTRA_CYCLES;
  localparam integer CLAIM_BITS = $clog2(2 * N + 1);

  logic [ARRAY_CYCLES:1] in_array_q;
  wire clk, feeding;
  wire awake = clear_i || start_i || feeding || in_array_q != 0;

  weft_clock_gate gate (.clk_i, .enable_i(awake), .test_enable_i, .clk_o(clk));

  wire valid;
  wire [weft_pkg::ACC_BANKS-1:0] banks;
  wire [ROW_BITS-1:0] row;
  wire [9*N-1:0] acts, weights;
  weft_step_t step;

  // A step of the array has one row.
  /* verilator lint_off PINCONNECTEMPTY */
  weft_feeder #(.N(N), .BLOCKS(1), .MATRIX(1'b1), .ACC_ROWS(ACC_ROWS)) feeder (
      .clk_i(clk), .clear_i, .start_i, .opcode_i(weft_pkg::OP_GEMM), .instr_i, .index_i, .retire_i(acc_retire_i),
      .status_o, .moving_o(feeding), .macs_o, .hold_i(1'b0), .act_read_o, .weight_read_o, .acc_banks_o(banks),
      .act_overrun_i, .weight_overrun_i, .act_bytes_i, .weight_bytes_i,
      .valid_o(valid), .step_o(step), .first_row_o(row), .last_row_o(), .acts_o(acts), .weights_o(weights)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  weft_array #(.N(N)) array (
      .clk_i(clk), .clear_i, .open_i(valid && step.opens), .by_row_i(step.variant), .weights_i(weights), .acts_i(acts),
      .sums_o(acc_sums_o)
  );

  weft_delay #(.WIDTH(2 + ROW_BITS), .CYCLES(ARRAY_CYCLES)) beside_array (
      .clk_i(clk), .enable_i(1'b1), .data_i({step.accumulate, step.last, row}),
      .data_o({acc_accumulate_o, acc_last_o, acc_row_o})
  );

  always_ff @(posedge clk) in_array_q <= clear_i ? '0 : {in_array_q[ARRAY_CYCLES-1:1], valid && step.closes};

  assign acc_valid_o = in_array_q[ARRAY_CYCLES];

  // The array is 2N cycles longer than the depthwise lanes, so a step claims its bank for that long.
  for (genvar b = 0; b < weft_pkg::ACC_BANKS; b = b + 1) begin : claims
    logic [CLAIM_BITS-1:0] left_q;

    always_ff @(posedge clk) begin
      if (clear_i) left_q <= '0;
      else if (banks[b]) left_q <= CLAIM_BITS'(2 * N);
      else if (left_q != 0) left_q <= left_q - CLAIM_BITS'(1);
    end

    assign acc_claims_o[b] = left_q != 0;
  end

  `WEFT_ASSERT(sleeps_only_when_done, awake || (status_o.idle && acc_claims_o == 0 && macs_o == 0))
endmodule

`default_nettype wire
