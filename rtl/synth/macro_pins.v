// Replaces an SRAM by one timing cell for each pin, and a clock gate by an ideal clock and the same set-up time.
module weft_clock_gate (
    input  clk_i,
    input  enable_i,
    input  test_enable_i,
    output clk_o
);
  (* keep *) SRAM_INPUT pin (.CLK(clk_i), .D(enable_i));
  assign clk_o = clk_i;
endmodule

module weft_sram #(
    parameter WIDTH = 8,
    parameter WORDS = 2,
    parameter LANES = 1
) (
    input clk_i,
    input write_i,
    input [$clog2(WORDS)-1:0] write_address_i,
    input [LANES-1:0] write_lanes_i,
    input [WIDTH-1:0] write_data_i,
    input read_i,
    input [$clog2(WORDS)-1:0] read_address_i,
    output [WIDTH-1:0] read_data_o
);
  localparam INPUTS = 2 + 2 * $clog2(WORDS) + LANES + WIDTH;
  wire [INPUTS-1:0] inputs = {write_i, write_address_i, write_lanes_i, write_data_i, read_i, read_address_i};
  genvar i;
  for (i = 0; i < INPUTS; i = i + 1) begin : in
    (* keep *) SRAM_INPUT pin (.CLK(clk_i), .D(inputs[i]));
  end
  for (i = 0; i < WIDTH; i = i + 1) begin : out
    SRAM_OUTPUT pin (.CLK(clk_i), .Q(read_data_o[i]));
  end
endmodule
