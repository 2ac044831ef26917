// The last stage of a read: it turns the ring of the banks' words until the read's lane 0 is lowest. The ring comes two
// cycles after the request, and the data a cycle later.
`default_nettype none

module weft_align #(
    parameter integer WORD_BYTES = 16,
    parameter integer RING_BYTES = 32,
    parameter integer READ_BYTES = 16,
    parameter integer GRAIN      = 1    // every address is a multiple of this
) (
    input wire clk_i,

    input wire                          read_i,
    input wire [$clog2(RING_BYTES)-1:0] start_i,

    input  wire  [8*RING_BYTES-1:0] ring_i,
    output logic [8*READ_BYTES-1:0] data_o
);
  localparam integer RING = 8 * RING_BYTES;
  localparam integer START_BITS = $clog2(RING_BYTES);
  localparam integer WORD = 8 * WORD_BYTES;
  localparam integer SPANNED = 8 * READ_BYTES + WORD;

  // Whole words move first, so that the bytes' shifter is no wider than the read.
  function automatic [8*READ_BYTES-1:0] turned(input [RING-1:0] ring, input [START_BITS-1:0] start);
    logic [2*RING-1:0] twice;
    logic [SPANNED-1:0] spanned;
    twice = {ring, ring};
    spanned = twice[WORD*(32'(start)/WORD_BYTES)+:SPANNED];
    turned = spanned[8*(32'(start)%WORD_BYTES/GRAIN*GRAIN)+:8*READ_BYTES];
  endfunction

  logic read_1, read_2;
  logic [START_BITS-1:0] start_1, start_2;

  always_ff @(posedge clk_i) begin
    {read_1, start_1} <= {read_i, start_i};
    {read_2, start_2} <= {read_1, start_1};
    if (read_2) data_o <= turned(ring_i, start_2);
  end
endmodule

`default_nettype wire
