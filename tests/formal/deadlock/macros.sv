// Stand-ins for the core's two macros.

// A read gives any word, which holds until the next read. That cuts every datapath.
module weft_sram #(
    parameter integer WIDTH = 8,
    parameter integer WORDS = 2,
    parameter integer LANES = 1
) (
    input  wire                      clk_i,
    input  wire                      write_i,
    input  wire  [$clog2(WORDS)-1:0] write_address_i,
    input  wire  [        LANES-1:0] write_lanes_i,
    input  wire  [        WIDTH-1:0] write_data_i,
    input  wire                      read_i,
    input  wire  [$clog2(WORDS)-1:0] read_address_i,
    output logic [        WIDTH-1:0] read_data_o
);
  (* anyseq *) wire [WIDTH-1:0] any;

  always_ff @(posedge clk_i) if (read_i) read_data_o <= any;
endmodule

// A clock is a signal that is true in the cycles in which it has an edge: see clocks.v.
module weft_clock_gate (
    input  wire clk_i,
    input  wire enable_i,
    input  wire test_enable_i,
    output wire clk_o
);
  assign clk_o = clk_i && (enable_i || test_enable_i);
endmodule
