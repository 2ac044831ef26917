// The accumulator banks, which are the SRAM's contiguous parts. The matrix and depthwise units each have an adder, and
// never bring sums to one bank in the same cycle. Neither can stall here, so all others give way in a bank that they use.
// The vector unit comes next, and then drains and loads.
`default_nettype none

module weft_accumulators #(
    parameter integer N          = 16,
    parameter integer ROWS       = 1024,
    parameter integer HAS_VECTOR = 1
) (
    input wire clk_i,
    input wire clear_i,

    input  wire                    matrix_valid_i,
    input  wire [$clog2(ROWS)-1:0] matrix_row_i,
    input  wire                    matrix_accumulate_i,
    input  wire                    matrix_last_i,
    input  wire [        32*N-1:0] matrix_sums_i,
    output wire                    matrix_retire_o,

    input  wire                    depthwise_valid_i,
    input  wire [$clog2(ROWS)-1:0] depthwise_row_i,
    input  wire                    depthwise_accumulate_i,
    input  wire                    depthwise_last_i,
    input  wire [        32*N-1:0] depthwise_sums_i,
    output wire                    depthwise_retire_o,

    // The banks that the adders read, that they write, and that they will write in the next cycle
    output wire [weft_pkg::ACC_BANKS-1:0] adding_o,
    output wire [weft_pkg::ACC_BANKS-1:0] added_o,
    output wire [weft_pkg::ACC_BANKS-1:0] added_next_o,

    input  wire [weft_pkg::ACC_BANKS-1:0] vector_claim_i,  // the bank that it waits to read, or reads
    input  wire                           vector_read_i,
    input  wire [       $clog2(ROWS)-1:0] vector_read_row_i,
    output wire [               32*N-1:0] vector_words_o,  // in the next cycle
    input  wire                           vector_write_i,
    input  wire [       $clog2(ROWS)-1:0] vector_write_row_i,
    input  wire [                  N-1:0] vector_lanes_i,
    input  wire [               32*N-1:0] vector_words_i,

    input wire                    load_write_i,
    input wire [$clog2(ROWS)-1:0] load_row_i,
    input wire [           N-1:0] load_lanes_i,
    input wire [        32*N-1:0] load_words_i,

    input  wire                     drain_read_i,      // only without a conflict
    input  wire  [$clog2(ROWS)-1:0] drain_row_i,
    output wire                     drain_conflict_o,
    output logic [        32*N-1:0] drain_sums_o       // two cycles after the read
);
  localparam integer BANKS = weft_pkg::ACC_BANKS;
  localparam integer BANK_BITS = $clog2(BANKS);
  localparam integer ROW_BITS = $clog2(ROWS);
  localparam integer WORD_BITS = ROW_BITS - BANK_BITS;
  localparam integer LANES = HAS_VECTOR != 0 ? N : 1;

  function automatic [BANKS-1:0] bank_if(input used, input [BANK_BITS-1:0] bank);
    bank_if = used ? BANKS'(1) << bank : '0;
  endfunction

  wire [32*N-1:0] stored[0:BANKS-1];
  logic [BANK_BITS-1:0] matrix_bank_q, depthwise_bank_q, vector_bank_q, drain_bank_q;
  logic matrix_valid_q, depthwise_valid_q, drain_read_q;

  wire matrix_writes, depthwise_writes;
  wire [ROW_BITS-1:0] matrix_write_row, depthwise_write_row;
  wire [32*N-1:0] matrix_write_sums, depthwise_write_sums;

  weft_acc_adder #(.N(N), .ROW_BITS(ROW_BITS)) matrix (
      .clk_i, .clear_i, .valid_i(matrix_valid_i), .row_i(matrix_row_i), .accumulate_i(matrix_accumulate_i),
      .last_i(matrix_last_i), .sums_i(matrix_sums_i), .retire_o(matrix_retire_o), .stored_i(stored[matrix_bank_q]),
      .write_o(matrix_writes), .write_row_o(matrix_write_row), .write_sums_o(matrix_write_sums)
  );

  weft_acc_adder #(.N(N), .ROW_BITS(ROW_BITS)) depthwise (
      .clk_i, .clear_i, .valid_i(depthwise_valid_i), .row_i(depthwise_row_i), .accumulate_i(depthwise_accumulate_i),
      .last_i(depthwise_last_i), .sums_i(depthwise_sums_i), .retire_o(depthwise_retire_o),
      .stored_i(stored[depthwise_bank_q]),
      .write_o(depthwise_writes), .write_row_o(depthwise_write_row), .write_sums_o(depthwise_write_sums)
  );

  // The banks that each reader and writer wants, one-hot. A row counts only beside its enable, since it may be unknown.

  wire [BANK_BITS-1:0] matrix_bank = matrix_row_i[WORD_BITS+:BANK_BITS];
  wire [BANK_BITS-1:0] depthwise_bank = depthwise_row_i[WORD_BITS+:BANK_BITS];
  wire [BANK_BITS-1:0] drain_bank = drain_row_i[WORD_BITS+:BANK_BITS];
  wire [BANKS-1:0] matrix_reading = bank_if(matrix_valid_i && matrix_accumulate_i, matrix_bank);
  wire [BANKS-1:0] depthwise_reading = bank_if(depthwise_valid_i && depthwise_accumulate_i, depthwise_bank);
  wire [BANKS-1:0] adding = matrix_reading | depthwise_reading;
  wire [BANKS-1:0] vector_claim = HAS_VECTOR != 0 ? vector_claim_i : '0;
  wire [BANKS-1:0] reading = adding | (vector_read_i ? vector_claim : '0) | bank_if(drain_read_i, drain_bank);
  wire [BANKS-1:0] matrix_writing = bank_if(matrix_writes, matrix_write_row[WORD_BITS+:BANK_BITS]);
  wire [BANKS-1:0] depthwise_writing = bank_if(depthwise_writes, depthwise_write_row[WORD_BITS+:BANK_BITS]);
  wire [BANKS-1:0] vector_writing = bank_if(HAS_VECTOR != 0 && vector_write_i, vector_write_row_i[WORD_BITS+:BANK_BITS]);
  wire [BANKS-1:0] load_writing = bank_if(HAS_VECTOR != 0 && load_write_i, load_row_i[WORD_BITS+:BANK_BITS]);

  assign adding_o = adding;
  assign added_o = matrix_writing | depthwise_writing;
  assign added_next_o = bank_if(matrix_valid_q, matrix_bank_q) | bank_if(depthwise_valid_q, depthwise_bank_q);
  assign drain_conflict_o = adding[drain_bank] || vector_claim[drain_bank];
  assign vector_words_o = stored[vector_bank_q];

  for (genvar b = 0; b < BANKS; b = b + 1) begin : banks
    weft_sram #(.WIDTH(32 * N), .WORDS(ROWS / BANKS), .LANES(LANES)) sram (
        .clk_i, .write_i(added_o[b] || vector_writing[b] || load_writing[b]),
        .write_lanes_i(LANES'(vector_writing[b] ? vector_lanes_i : load_writing[b] ? load_lanes_i : {N{1'b1}})),
        .write_address_i(WORD_BITS'(vector_writing[b] ? vector_write_row_i : load_writing[b] ? load_row_i :
                                    depthwise_writing[b] ? depthwise_write_row : matrix_write_row)),
        .write_data_i(vector_writing[b] ? vector_words_i : load_writing[b] ? load_words_i :
                      depthwise_writing[b] ? depthwise_write_sums : matrix_write_sums),
        .read_i(reading[b]),
        .read_address_i(matrix_reading[b] ? matrix_row_i[WORD_BITS-1:0] :
                        depthwise_reading[b] ? depthwise_row_i[WORD_BITS-1:0] :
                        vector_claim[b] ? vector_read_row_i[WORD_BITS-1:0] : drain_row_i[WORD_BITS-1:0]),
        .read_data_o(stored[b])
    );
  end

  always_ff @(posedge clk_i) begin
    {matrix_bank_q, depthwise_bank_q, drain_bank_q} <= {matrix_bank, depthwise_bank, drain_bank};
    vector_bank_q <= vector_read_row_i[WORD_BITS+:BANK_BITS];
    {matrix_valid_q, depthwise_valid_q, drain_read_q} <= {matrix_valid_i, depthwise_valid_i, drain_read_i};
    if (drain_read_q) drain_sums_o <= stored[drain_bank_q];
  end

  `WEFT_ASSERT(one_adder_a_bank, !(matrix_valid_i && depthwise_valid_i && matrix_bank == depthwise_bank))
  `WEFT_ASSERT(vector_gives_way, !(vector_read_i && (vector_claim & adding) != 0) && (vector_writing & added_o) == 0)
  `WEFT_ASSERT(load_gives_way, (load_writing & (added_o | vector_writing)) == 0)
  `WEFT_ASSERT(drain_gives_way, !(drain_read_i && drain_conflict_o))
endmodule

`default_nettype wire
