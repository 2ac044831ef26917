// A shift register that moves while enabled.
`default_nettype none

module weft_delay #(
    parameter integer WIDTH  = 1,
    parameter integer CYCLES = 1
) (
    input  wire             clk_i,
    input  wire             enable_i,
    input  wire [WIDTH-1:0] data_i,
    output wire [WIDTH-1:0] data_o
);
  logic [WIDTH*CYCLES-1:0] stages_q;

  always_ff @(posedge clk_i) if (enable_i) stages_q <= (WIDTH * CYCLES)'({stages_q, data_i});

  assign data_o = stages_q[WIDTH*CYCLES-1-:WIDTH];
endmodule

`default_nettype wire
