// Finds the words under an access to interleaved banks, in one cycle. The SRAM is SETS sets of banks, one after the
// other. An access past its end gets no bank, and is flagged.
`default_nettype none

module weft_locate #(
    parameter integer BYTES      = 1024,
    parameter integer WORD_BYTES = 16,
    parameter integer BANKS      = 2,     // in each set
    parameter integer SETS       = 1      // 1 or 2
) (
    input wire clk_i,

    input  weft_span_t                          span_i,
    output logic [              SETS*BANKS-1:0] banks_o,
    output logic [$clog2(BYTES/WORD_BYTES)-1:0] word_o,    // the first that is used
    output logic                                overrun_o
);
  localparam integer BYTE_BITS = $clog2(WORD_BYTES);
  localparam integer BANK_BITS = $clog2(BANKS);
  localparam integer WORD_BITS = $clog2(BYTES / WORD_BYTES);
  localparam integer SET_BYTES = BYTES / SETS;

  // For the bytes from `low` to `high`, which cover no bank twice.
  function automatic [SETS*BANKS-1:0] banks_under(input [31:0] low, input [31:0] high);
    logic [BANKS-1:0] from_low, to_high, under;
    from_low = {BANKS{1'b1}} << low[BYTE_BITS+:BANK_BITS];
    to_high = {BANKS{1'b1}} >> ~high[BYTE_BITS+:BANK_BITS];
    under = (from_low & to_high) != 0 ? from_low & to_high : from_low | to_high;
    if (SETS == 1 || high < SET_BYTES) banks_under = (SETS * BANKS)'(under);
    else if (low >= SET_BYTES) banks_under = (SETS * BANKS)'({under, BANKS'(0)});
    else banks_under = (SETS * BANKS)'({to_high, from_low});
  endfunction

  wire [31:0] first_byte = span_i.address + 32'(span_i.first);
  wire [31:0] last_byte = span_i.address + 32'(span_i.stop) - 32'd1;

  always_ff @(posedge clk_i) begin
    banks_o   <= '0;
    overrun_o <= 1'b0;
    if (span_i.valid) begin
      if (last_byte < BYTES) banks_o <= banks_under(first_byte, last_byte);
      else overrun_o <= 1'b1;
      word_o <= first_byte[BYTE_BITS+:WORD_BITS];
    end
  end
endmodule

`default_nettype wire
