// A set of SRAMs over which words interleave, from word FIRST_WORD on. An access names its banks and its first word,
// and each bank takes the next word that lies in it.
`default_nettype none

module weft_banks #(
    parameter integer WORD_BYTES = 16,
    parameter integer BANKS      = 2,
    parameter integer ROWS       = 2,
    parameter integer WORD_BITS  = 2,
    parameter integer FIRST_WORD = 0
) (
    input wire clk_i,

    input wire [       BANKS-1:0] write_banks_i,
    input wire [   WORD_BITS-1:0] write_word_i,
    input wire [2*WORD_BYTES-1:0] write_lanes_i,
    input wire [8*WORD_BYTES-1:0] write_data_i,

    input  wire [             BANKS-1:0] read_banks_i,
    input  wire [         WORD_BITS-1:0] read_word_i,
    output wire [8*WORD_BYTES*BANKS-1:0] ring_o         // each bank's last word, bank 0 lowest
);
  localparam integer WORD = 8 * WORD_BYTES;
  localparam integer ROW_BITS = $clog2(ROWS);
  localparam integer BANK_BITS = $clog2(BANKS);

  for (genvar b = 0; b < BANKS; b = b + 1) begin : banks
    localparam [WORD_BITS-1:0] TO_ROW_END = WORD_BITS'(BANKS - 1 - b - FIRST_WORD);

    weft_sram #(.WIDTH(WORD), .WORDS(ROWS), .LANES(WORD_BYTES)) sram (
        .clk_i, .write_i(write_banks_i[b]), .write_address_i(ROW_BITS'((write_word_i + TO_ROW_END) >> BANK_BITS)),
        .write_lanes_i(write_lanes_i[WORD_BYTES*(b%2)+:WORD_BYTES]), .write_data_i,
        .read_i(read_banks_i[b]), .read_address_i(ROW_BITS'((read_word_i + TO_ROW_END) >> BANK_BITS)),
        .read_data_o(ring_o[WORD*b+:WORD])
    );
  end
endmodule

`default_nettype wire
