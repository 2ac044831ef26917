// An SRAM that is read and written at any byte, built from word-interleaved banks. Only the words under an access's
// used lanes are touched, and there must be no more of them than banks.
//
// A write lands at the end of the next cycle, and its caller has checked the range. Read data shows three cycles after
// the request, with anything in the unused lanes. A read past the end is dropped, and flagged a cycle later.
`default_nettype none

module weft_scratchpad #(
    parameter integer BYTES       = 1024,
    parameter integer WORD_BYTES  = 16,
    parameter integer BANKS       = 2,
    parameter integer WRITE_BYTES = 16,    // at most WORD_BYTES
    parameter integer READ_BYTES  = 16,
    parameter integer READ_GRAIN  = 1      // every read's address is a multiple of this
) (
    input wire clk_i,

    input weft_span_t              write_i,
    input wire [8*WRITE_BYTES-1:0] write_data_i,

    input  weft_span_t             read_i,
    output wire                    read_overrun_o,
    output wire [8*READ_BYTES-1:0] read_data_o
);
  localparam integer WORD_BITS = $clog2(BYTES / WORD_BYTES);
  localparam integer RING_BYTES = WORD_BYTES * BANKS;
  localparam integer RING_BITS = $clog2(RING_BYTES);

  wire [BANKS-1:0] write_banks, read_banks;
  wire [WORD_BITS-1:0] write_word, read_word;
  wire [2*WORD_BYTES-1:0] write_lanes;
  wire [8*WORD_BYTES-1:0] write_data;
  wire [8*RING_BYTES-1:0] ring;

  weft_store #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(WRITE_BYTES), .BANKS(BANKS)) store (
      .clk_i, .span_i(write_i), .data_i(write_data_i),
      .banks_o(write_banks), .word_o(write_word), .lanes_o(write_lanes), .data_o(write_data)
  );

  weft_locate #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .BANKS(BANKS)) locate (
      .clk_i, .span_i(read_i), .banks_o(read_banks), .word_o(read_word), .overrun_o(read_overrun_o)
  );

  weft_banks #(.WORD_BYTES(WORD_BYTES), .BANKS(BANKS), .ROWS(BYTES / RING_BYTES), .WORD_BITS(WORD_BITS)) set (
      .clk_i, .write_banks_i(write_banks), .write_word_i(write_word), .write_lanes_i(write_lanes),
      .write_data_i(write_data), .read_banks_i(read_banks), .read_word_i(read_word), .ring_o(ring)
  );

  weft_align #(.WORD_BYTES(WORD_BYTES), .RING_BYTES(RING_BYTES), .READ_BYTES(READ_BYTES), .GRAIN(READ_GRAIN)) align (
      .clk_i, .read_i(read_i.valid), .start_i(RING_BITS'(read_i.address)), .ring_i(ring), .data_o(read_data_o)
  );
endmodule

`default_nettype wire
