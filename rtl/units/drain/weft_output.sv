// The output pipeline: bias, rescale, tables, and the rescale after an add. It never stalls. A chunk leaves after as
// many stages as its kind of output needs:
//
//   int32  1      byte  8      table  10      add  17
//
// An add goes through the same lanes twice, and reads their tables twice. Its chunks come an even number of cycles
// apart, and the way round is odd, so the passes never meet. The instruction must hold still while any chunk but an
// int32 one is inside.
`default_nettype none

module weft_output #(
    parameter integer LANES     = 16,
    parameter integer BUS_BYTES = 16
) (
    input wire clk_i,
    input wire clear_i,

    input wire [weft_pkg::OUTPUT_BITS-1:0] kind_i,
    input wire                             per_channel_i,
    input weft_scale_t                     scale_i,
    input weft_scale_t                     add_scale_i,

    output wire                look_up_o,
    output wire [ 9*LANES-1:0] indexes_o,
    input  wire [32*LANES-1:0] entries_i,  // in the next cycle

    input wire                valid_i,
    input wire                int32_i,
    input wire                biased_i,
    input wire [         7:0] used_i,
    input wire [32*LANES-1:0] sums_i,
    input wire [32*LANES-1:0] biases_i,
    /* verilator lint_off UNUSEDSIGNAL */  // the instruction set ignores the top bits of both
    input wire [32*LANES-1:0] multipliers_i,
    input wire [ 8*LANES-1:0] shifts_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input wire [ 8*LANES-1:0] sides_i,

    output logic                   holds_int32_o,
    output wire                    holds_bytes_o,
    output logic                   valid_o,
    output logic [8*BUS_BYTES-1:0] data_o
);
  localparam integer BIASED = 1;
  localparam integer RESCALED = BIASED + weft_pkg::RESCALE_CYCLES;
  localparam integer LOOKED_UP = RESCALED + weft_pkg::TABLE_CYCLES;
  localparam integer ADDED = LOOKED_UP + weft_pkg::RESCALE_CYCLES;

  // Which stages hold chunks of bytes

  logic [ADDED:1] valid_q;
  wire adds = kind_i == weft_pkg::OUTPUT_ADD, looks_up = kind_i != weft_pkg::OUTPUT_BYTE;
  wire leaves_rescaled = valid_q[RESCALED] && !looks_up, leaves_looked_up = valid_q[LOOKED_UP] && !adds;
  wire [ADDED:1] leaving = ADDED'(leaves_rescaled) << RESCALED - 1 | ADDED'(leaves_looked_up) << LOOKED_UP - 1;

  wire reads_side = valid_q[RESCALED-1] && adds, reads_result = valid_q[RESCALED] && looks_up;
  wire comes_round = valid_q[LOOKED_UP-1] && adds;
  wire rescales = valid_q[RESCALED-1:BIASED] != 0 || (adds && valid_q[ADDED-1:LOOKED_UP] != 0);

  assign holds_bytes_o = valid_q != 0;

  always_ff @(posedge clk_i) begin
    valid_q <= clear_i ? '0 : (valid_q & ~leaving) << 1 | ADDED'(valid_i && !int32_i);
    holds_int32_o <= !clear_i && valid_i && int32_i;
  end

  // The lanes

  // Every lane reads these, so they are chosen a cycle ahead.
  logic [weft_pkg::RULE_BITS-1:0] rule_q;
  logic [8:0] zero_q, low_q, high_q;

  logic [32*LANES-1:0] values_q;
  logic [8*LANES-1:0] sides_q;
  wire [8*LANES-1:0] sides, results, entries;
  logic read_q;

  assign look_up_o = reads_side || reads_result;

  always_ff @(posedge clk_i) begin
    if (valid_q[ADDED-2]) {zero_q, low_q, high_q} <= {add_scale_i.zero, add_scale_i.low, add_scale_i.high};
    else {zero_q, low_q, high_q} <= {scale_i.zero, scale_i.low, scale_i.high};
    rule_q <= comes_round ? add_scale_i.rule : scale_i.rule;
    read_q <= look_up_o;
  end

  for (genvar l = 0; l < LANES; l = l + 1) begin : lanes
    logic [30:0] multiplier_q;
    logic [5:0] shift_q;
    logic [31:0] entry_q;
    wire [31:0] entry = entries_i[32*l+:32];

    // Unused lanes are forced to zero, so that nothing unwritten reaches a table's address or the bus.
    wire used = 8'(l) < used_i;
    wire own_scale = used && per_channel_i;

    always_ff @(posedge clk_i) begin
      if (valid_i || comes_round) begin
        values_q[32*l+:32] <= (comes_round ? entry_q : used ? sums_i[32*l+:32] : 32'd0) +
            (comes_round ? entry : used && biased_i ? biases_i[32*l+:32] : 32'd0);
        multiplier_q <= comes_round ? add_scale_i.multiplier : own_scale ? multipliers_i[32*l+:31] : scale_i.multiplier;
        shift_q <= comes_round ? add_scale_i.shift : own_scale ? shifts_i[8*l+:6] : scale_i.shift;
        sides_q[8*l+:8] <= used ? sides_i[8*l+:8] : 8'd0;
      end
      if (read_q) entry_q <= entry;
    end

    weft_rescale rescale (
        .clk_i, .enable_i(rescales), .rule_i(rule_q), .value_i(values_q[32*l+:32]), .multiplier_i(multiplier_q),
        .shift_i(shift_q), .zero_i(zero_q), .low_i(low_q), .high_i(high_q), .result_o(results[8*l+:8])
    );

    assign indexes_o[9*l+:9] = reads_side ? {1'b1, sides[8*l+:8]} : {1'b0, results[8*l+:8]};
    assign entries[8*l+:8] = entry_q[7:0];
  end

  weft_delay #(.WIDTH(8 * LANES), .CYCLES(RESCALED - 1 - BIASED)) beside_rescale (
      .clk_i, .enable_i(rescales && adds), .data_i(sides_q), .data_o(sides)
  );

  wire leaves = holds_int32_o || leaves_rescaled || leaves_looked_up || valid_q[ADDED];

  always_ff @(posedge clk_i) begin
    valid_o <= leaves && !clear_i;
    if (leaves) begin
      if (holds_int32_o) data_o <= (8 * BUS_BYTES)'(values_q);
      else if (leaves_looked_up) data_o <= (8 * BUS_BYTES)'(entries);
      else data_o <= (8 * BUS_BYTES)'(results);
    end
  end

  `WEFT_ASSERT(passes_never_meet, !(valid_i && comes_round) && !(reads_side && reads_result))
  `WEFT_ASSERT(int32_overtakes_nothing, !(valid_i && int32_i && holds_bytes_o))
endmodule

`default_nettype wire
