// Keeps what a shared SRAM gave, for a reader that may be stalled while another reads. It shows from the cycle after
// the read until the cycle of the next.
`default_nettype none

module weft_hold #(
    parameter integer WIDTH = 1
) (
    input  wire             clk_i,
    input  wire             read_i,
    input  wire [WIDTH-1:0] data_i,
    output wire [WIDTH-1:0] data_o
);
  logic fresh_q;
  logic [WIDTH-1:0] held_q;

  always_ff @(posedge clk_i) begin
    fresh_q <= read_i;
    if (fresh_q) held_q <= data_i;
  end

  assign data_o = fresh_q ? data_i : held_q;
endmodule

`default_nettype wire
