// The two look-up tables, with a copy for each lane. Two cycles after a read, each lane has its first table's entry,
// plus its second's when both are read. A write lands at the end of the next cycle, as a scratchpad's does.
module weft_tables #(
    parameter integer LANES     = 16,
    parameter integer BUS_BYTES = 16
) (
    input logic clk_i,

    input logic                        write_i,
    input logic [10:$clog2(BUS_BYTES)] write_address_i,
    input logic [     8*BUS_BYTES-1:0] write_data_i,

    input  logic                read_i,
    input  logic                both_i,
    input  logic [ 8*LANES-1:0] firsts_i,
    input  logic [ 8*LANES-1:0] seconds_i,
    output logic [32*LANES-1:0] entries_o
);
  localparam integer WORDS = weft_pkg::TABLE_BYTES / 2 / BUS_BYTES;
  localparam integer WORD_BITS = $clog2(WORDS);
  localparam integer ENTRY_BITS = 8 - WORD_BITS;

  logic write_first_q, write_second_q, read_q;
  logic [WORD_BITS-1:0] write_word_q;
  logic [8*BUS_BYTES-1:0] write_data_q;

  always_ff @(posedge clk_i) begin
    write_first_q <= write_i && !write_address_i[10];
    write_second_q <= write_i && write_address_i[10];
    read_q <= read_i;
    if (write_i) begin
      write_word_q <= write_address_i[9-:WORD_BITS];
      write_data_q <= write_data_i;
    end
  end

  for (genvar l = 0; l < LANES; l = l + 1) begin : lanes
    logic [8*BUS_BYTES-1:0] first_word, second_word;
    logic [ENTRY_BITS-1:0] first_entry_q, second_entry_q;

    weft_sram #(.WIDTH(8 * BUS_BYTES), .WORDS(WORDS)) first (
        .clk_i, .write_i(write_first_q), .write_address_i(write_word_q), .write_lanes_i(1'b1),
        .write_data_i(write_data_q),
        .read_i, .read_address_i(firsts_i[8*l+ENTRY_BITS+:WORD_BITS]), .read_data_o(first_word)
    );
    weft_sram #(.WIDTH(8 * BUS_BYTES), .WORDS(WORDS)) second (
        .clk_i, .write_i(write_second_q), .write_address_i(write_word_q), .write_lanes_i(1'b1),
        .write_data_i(write_data_q),
        .read_i(read_i && both_i), .read_address_i(seconds_i[8*l+ENTRY_BITS+:WORD_BITS]), .read_data_o(second_word)
    );

    always_ff @(posedge clk_i) begin
      if (read_i) begin
        first_entry_q  <= firsts_i[8*l+:ENTRY_BITS];
        second_entry_q <= seconds_i[8*l+:ENTRY_BITS];
      end
      if (read_q) begin
        entries_o[32*l+:32] <= first_word[32*first_entry_q+:32] + (both_i ? second_word[32*second_entry_q+:32] : 32'd0);
      end
    end
  end
endmodule
