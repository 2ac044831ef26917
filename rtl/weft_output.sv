// The output pipeline: bias, rescale, tables, and the rescale after an add. It never stalls, and holds one
// instruction at a time. A chunk leaves after as many stages as its kind of output needs:
//
//   int32  1      byte  8      table  10      add  17
module weft_output #(
    parameter integer LANES     = 16,
    parameter integer BUS_BYTES = 16
) (
    input logic clk_i,
    input logic clear_i,

    input logic [weft_pkg::DRAIN_BITS-1:weft_pkg::HEADER_BITS] instr_i,

    input logic                        table_write_i,
    input logic [10:$clog2(BUS_BYTES)] table_address_i,
    input logic [     8*BUS_BYTES-1:0] table_data_i,

    input logic                valid_i,
    input logic [         7:0] used_i,
    input logic [32*LANES-1:0] sums_i,
    input logic [32*LANES-1:0] biases_i,
    input logic [32*LANES-1:0] multipliers_i,
    input logic [ 8*LANES-1:0] shifts_i,
    input logic [ 8*LANES-1:0] sides_i,

    output logic                   empty_o,
    output logic                   valid_o,
    output logic [8*BUS_BYTES-1:0] data_o
);
  localparam integer RESCALE_STAGES = 7;
  localparam integer BIASED = 1, RESCALED = BIASED + RESCALE_STAGES, LOOKED_UP = RESCALED + 2;
  localparam integer ADDED = LOOKED_UP + RESCALE_STAGES;

  wire [1:0] kind = instr_i[`WEFT_DRAIN_OUTPUT];
  wire adds = kind == weft_pkg::OUTPUT_ADD;
  wire unused_fields = ^instr_i;

  logic [ADDED:1] valid_q;
  logic [32*LANES-1:0] biased_q, entries;
  logic [8*LANES-1:0] sides_q, sides, rescaled, added;
  logic rescaling_q, adding_q;

  // The stages that this kind of output passes through.
  wire [ADDED:1] path = ~({ADDED{1'b1}} << (kind == weft_pkg::OUTPUT_INT32 ? BIASED :
      kind == weft_pkg::OUTPUT_BYTE ? RESCALED : adds ? ADDED : LOOKED_UP));
  wire [ADDED:1] valid_d = {valid_q[ADDED-1:1], valid_i} & path;

  always_ff @(posedge clk_i) begin
    valid_q <= clear_i ? '0 : valid_d;
    rescaling_q <= kind != weft_pkg::OUTPUT_INT32 && valid_d[RESCALED-1:BIASED] != 0;
    adding_q <= adds && valid_d[ADDED-1:LOOKED_UP] != 0;
  end

  for (genvar l = 0; l < LANES; l = l + 1) begin : lanes
    logic [30:0] multiplier_q;
    logic [5:0] shift_q;
    wire unused_bits = ^{multipliers_i[32*l+31], shifts_i[8*l+6+:2]};

    // Unused lanes are forced to zero, so that nothing unwritten reaches a table's address or the bus.
    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        if (8'(l) < used_i) begin
          biased_q[32*l+:32] <= sums_i[32*l+:32] + (instr_i[`WEFT_DRAIN_BIASED] ? biases_i[32*l+:32] : 32'd0);
          multiplier_q <= instr_i[`WEFT_DRAIN_PER_CHANNEL] ? multipliers_i[32*l+:31] : instr_i[`WEFT_DRAIN_MULTIPLIER];
          shift_q <= instr_i[`WEFT_DRAIN_PER_CHANNEL] ? shifts_i[8*l+:6] : instr_i[`WEFT_DRAIN_SHIFT];
          sides_q[8*l+:8] <= sides_i[8*l+:8];
        end else begin
          biased_q[32*l+:32] <= '0;
          multiplier_q <= '0;
          shift_q <= '0;
          sides_q[8*l+:8] <= '0;
        end
      end
    end

    weft_rescale rescale (
        .clk_i, .enable_i(rescaling_q), .float_i(instr_i[`WEFT_DRAIN_RULE] == weft_pkg::RULE_FLOAT),
        .zero_i(instr_i[`WEFT_DRAIN_ZERO]), .low_i(instr_i[`WEFT_DRAIN_LOW]), .high_i(instr_i[`WEFT_DRAIN_HIGH]),
        .value_i(biased_q[32*l+:32]), .multiplier_i(multiplier_q), .shift_i(shift_q), .result_o(rescaled[8*l+:8])
    );

    weft_rescale add_rescale (
        .clk_i, .enable_i(adding_q), .float_i(instr_i[`WEFT_DRAIN_ADD_RULE] == weft_pkg::RULE_FLOAT),
        .zero_i(instr_i[`WEFT_DRAIN_ADD_ZERO]), .low_i(instr_i[`WEFT_DRAIN_ADD_LOW]),
        .high_i(instr_i[`WEFT_DRAIN_ADD_HIGH]), .value_i(entries[32*l+:32]),
        .multiplier_i(instr_i[`WEFT_DRAIN_ADD_MULTIPLIER]), .shift_i(instr_i[`WEFT_DRAIN_ADD_SHIFT]),
        .result_o(added[8*l+:8])
    );
  end

  weft_delay #(.WIDTH(8 * LANES), .CYCLES(RESCALE_STAGES)) beside_rescale (
      .clk_i, .enable_i(rescaling_q && adds), .data_i(sides_q), .data_o(sides)
  );

  weft_tables #(.LANES(LANES), .BUS_BYTES(BUS_BYTES)) tables (
      .clk_i, .write_i(table_write_i), .write_address_i(table_address_i), .write_data_i(table_data_i),
      .read_i(valid_d[RESCALED+1]), .both_i(adds), .firsts_i(rescaled), .seconds_i(sides), .entries_o(entries)
  );

  function automatic [8*LANES-1:0] low_bytes(input [32*LANES-1:0] words);
    for (int unsigned l = 0; l < LANES; l = l + 1) low_bytes[8*l+:8] = words[32*l+:8];
  endfunction

  wire leaves = (valid_q & path & ~(path >> 1)) != 0;
  assign empty_o = valid_q == 0;

  always_ff @(posedge clk_i) begin
    valid_o <= leaves && !clear_i;
    if (leaves) begin
      case (kind)
        weft_pkg::OUTPUT_INT32: data_o <= (8 * BUS_BYTES)'(biased_q);
        weft_pkg::OUTPUT_BYTE: data_o <= (8 * BUS_BYTES)'(rescaled);
        weft_pkg::OUTPUT_TABLE: data_o <= (8 * BUS_BYTES)'(low_bytes(entries));
        default: data_o <= (8 * BUS_BYTES)'(added);
      endcase
    end
  end
endmodule
