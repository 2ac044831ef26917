// An SRAM that is read and written at any byte, built from word-interleaved banks.
//
// An access gives the address of its lane 0 and uses lanes first to end - 1; only the words under those are touched.
// A write lands at the end of the next cycle, and its caller has checked the range. Read data shows three cycles
// after the request, with anything in the unused lanes. A read past the end is dropped, and flagged a cycle later.
module weft_scratchpad #(
    parameter integer BYTES       = 1024,
    parameter integer WORD_BYTES  = 16,
    parameter integer WRITE_BYTES = 16,    // at most WORD_BYTES
    parameter integer READ_BYTES  = 16
) (
    input logic clk_i,

    input logic                     write_i,
    input logic [             31:0] write_address_i,
    input logic [              7:0] write_first_i,
    input logic [              7:0] write_end_i,
    input logic [8*WRITE_BYTES-1:0] write_data_i,

    input  logic                    read_i,
    input  logic [            31:0] read_address_i,
    input  logic [             7:0] read_first_i,
    input  logic [             7:0] read_end_i,
    output logic                    read_overrun_o,
    output logic [8*READ_BYTES-1:0] read_data_o
);
  localparam integer WORD = 8 * WORD_BYTES;
  localparam integer PART_BYTES = READ_BYTES < WORD_BYTES ? READ_BYTES : WORD_BYTES;
  localparam integer PARTS = READ_BYTES / PART_BYTES;
  localparam integer BYTE_BITS = $clog2(WORD_BYTES);
  localparam integer BANK_BITS = $clog2(PARTS + 1);  // an unaligned read spans one word more than it has parts
  localparam integer BANKS = 1 << BANK_BITS;
  localparam integer ROWS = BYTES / (WORD_BYTES * BANKS);
  localparam integer ROW_BITS = $clog2(ROWS);
  localparam integer WORD_BITS = BANK_BITS + ROW_BITS;

  // The banks under lanes first to end - 1 of an access.
  function automatic [BANKS-1:0] banks_under(input [BANK_BITS+BYTE_BITS-1:0] address, input [7:0] first,
                                             input [7:0] lanes_end);
    logic [BANK_BITS-1:0] low, high;
    logic [BANKS-1:0] from_low, to_high;
    low = BANK_BITS'((10'(address) + 10'(first)) >> BYTE_BITS);
    high = BANK_BITS'((10'(address) + 10'(lanes_end) - 10'd1) >> BYTE_BITS);
    from_low = {BANKS{1'b1}} << low;
    to_high = {BANKS{1'b1}} >> ~high;
    banks_under = low <= high ? from_low & to_high : from_low | to_high;
  endfunction

  // The row of the first word from `word` on that lies in `bank`.
  function automatic [ROW_BITS-1:0] row_in(input [BANK_BITS-1:0] bank, input [WORD_BITS-1:0] word);
    row_in = word[WORD_BITS-1:BANK_BITS] + ROW_BITS'({1'b0, word[BANK_BITS-1:0]} > {1'b0, bank});
  endfunction

  function automatic [WORD-1:0] rotated(input [WORD-1:0] data, input [BYTE_BITS-1:0] bytes);
    logic [2*WORD-1:0] twice;
    twice   = {data, data};
    rotated = twice[WORD-8*32'(bytes)+:WORD];
  endfunction

  function automatic [8*PART_BYTES-1:0] part_of(input [2*WORD-1:0] words, input [BYTE_BITS-1:0] skip);
    part_of = words[8*32'(skip)+:8*PART_BYTES];
  endfunction

  wire [BYTE_BITS-1:0] write_byte = write_address_i[BYTE_BITS-1:0];
  wire [WORD_BITS-1:0] write_word = write_address_i[BYTE_BITS+:WORD_BITS];
  wire unused_write_address = ^write_address_i[31:WORD_BITS+BYTE_BITS];

  // The lanes written in the addressed word, or in the next.
  function automatic [WORD_BYTES-1:0] write_lanes(input in_addressed_word);
    logic [WORD_BYTES-1:0] used;
    used = {WORD_BYTES{1'b1}} << write_first_i & ~({WORD_BYTES{1'b1}} << write_end_i);
    write_lanes = in_addressed_word ? used << write_byte : used >> 1 >> ~write_byte;
  endfunction

  logic [BANKS-1:0] write_banks_q, read_banks_q;
  logic [WORD-1:0] write_data_q;
  logic [BANK_BITS+BYTE_BITS-1:0] read_start_q;
  logic [BANK_BITS-1:0] first_bank_q;
  logic [BYTE_BITS-1:0] skip_q;
  logic [7:0] read_end_q, align_end_q;
  (* mem2reg *) logic [WORD-1:0] bank_data[0:BANKS-1];

  always_ff @(posedge clk_i) begin
    write_banks_q <= '0;
    if (write_i) begin
      write_banks_q <= banks_under(write_address_i[BANK_BITS+BYTE_BITS-1:0], write_first_i, write_end_i);
      write_data_q  <= rotated(WORD'(write_data_i), write_byte);
    end

    {first_bank_q, skip_q} <= read_start_q;
    align_end_q <= read_end_q;

    read_banks_q <= '0;
    read_end_q <= '0;
    read_overrun_o <= 1'b0;
    if (read_i) begin
      if (read_address_i + 32'(read_end_i) > 32'(BYTES)) read_overrun_o <= 1'b1;
      else read_banks_q <= banks_under(read_address_i[BANK_BITS+BYTE_BITS-1:0], read_first_i, read_end_i);
      read_start_q <= read_address_i[BANK_BITS+BYTE_BITS-1:0];
      read_end_q   <= read_end_i;
    end
  end

  for (genvar b = 0; b < BANKS; b = b + 1) begin : banks
    logic [ROW_BITS-1:0] write_row_q, read_row_q;
    logic [WORD_BYTES-1:0] write_lanes_q;

    always_ff @(posedge clk_i) begin
      if (write_i) begin
        write_row_q   <= row_in(BANK_BITS'(b), write_word);
        write_lanes_q <= write_lanes(write_word[BANK_BITS-1:0] == BANK_BITS'(b));
      end
      if (read_i) read_row_q <= row_in(BANK_BITS'(b), read_address_i[BYTE_BITS+:WORD_BITS]);
    end

    weft_sram #(.WIDTH(WORD), .WORDS(ROWS), .LANES(WORD_BYTES)) sram (
        .clk_i, .write_i(write_banks_q[b]), .write_address_i(write_row_q), .write_lanes_i(write_lanes_q),
        .write_data_i(write_data_q), .read_i(read_banks_q[b]), .read_address_i(read_row_q), .read_data_o(bank_data[b])
    );
  end

  for (genvar p = 0; p < PARTS; p = p + 1) begin : parts
    wire [BANK_BITS-1:0] lower = first_bank_q + BANK_BITS'(p), upper = first_bank_q + BANK_BITS'(p + 1);
    always_ff @(posedge clk_i) begin
      if (align_end_q > 8'(p * PART_BYTES)) begin
        read_data_o[8*PART_BYTES*p+:8*PART_BYTES] <= part_of({bank_data[upper], bank_data[lower]}, skip_q);
      end
    end
  end
endmodule
