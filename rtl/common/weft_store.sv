// The write side of an SRAM of interleaved banks: in one cycle it finds the banks, and turns the bytes to their lanes.
// A write is at most a word long, so it touches one even bank and one odd one at most.
`default_nettype none

module weft_store #(
    parameter integer BYTES       = 1024,
    parameter integer WORD_BYTES  = 16,
    parameter integer WRITE_BYTES = 16,
    parameter integer BANKS       = 2,
    parameter integer SETS        = 1
) (
    input wire clk_i,

    input weft_span_t              span_i,
    input wire [8*WRITE_BYTES-1:0] data_i,

    output wire  [              SETS*BANKS-1:0] banks_o,
    output wire  [$clog2(BYTES/WORD_BYTES)-1:0] word_o,
    output logic [            2*WORD_BYTES-1:0] lanes_o,  // of an odd bank, and of an even one
    output logic [            8*WORD_BYTES-1:0] data_o
);
  localparam integer WORD = 8 * WORD_BYTES;
  localparam integer BYTE_BITS = $clog2(WORD_BYTES);

  // The writer has checked its range.
  /* verilator lint_off PINCONNECTEMPTY */
  weft_locate #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .BANKS(BANKS), .SETS(SETS)) locate (
      .clk_i, .span_i, .banks_o, .word_o, .overrun_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  function automatic [WORD-1:0] turned(input [WORD-1:0] data, input [BYTE_BITS-1:0] bytes);
    turned = WORD'(({data, data} << 8 * 32'(bytes)) >> WORD);
  endfunction

  function automatic [2*WORD_BYTES-1:0] lanes_of(input [7:0] first, input [7:0] stop, input [BYTE_BITS:0] start);
    logic [WORD_BYTES-1:0] used, here, next;
    used = {WORD_BYTES{1'b1}} << first & ~({WORD_BYTES{1'b1}} << stop);
    {next, here} = (2 * WORD_BYTES)'(used) << start[BYTE_BITS-1:0];
    lanes_of = start[BYTE_BITS] ? {here, next} : {next, here};
  endfunction

  wire [BYTE_BITS:0] start = (BYTE_BITS + 1)'(span_i.address);

  always_ff @(posedge clk_i) begin
    if (span_i.valid) begin
      lanes_o <= lanes_of(span_i.first, span_i.stop, start);
      data_o  <= turned(WORD'(data_i), start[BYTE_BITS-1:0]);
    end
  end
endmodule

`default_nettype wire
