// The activation SRAM: a scratchpad in two halves, each with its own banks, so that the matrix unit can read one while
// the depthwise unit reads the other. A read may cross from one half to the next. Timing is weft_scratchpad's.
//
// A load and a drain share the write port, and never ask for it in the same cycle.
`default_nettype none

module weft_act_sram #(
    parameter integer BYTES       = 2048,
    parameter integer WORD_BYTES  = 16,
    parameter integer BANKS       = 8,     // in each half
    parameter integer WRITE_BYTES = 16,
    parameter integer N           = 16
) (
    input wire clk_i,
    /* verilator lint_off UNUSEDSIGNAL */  // without assertions
    input wire clear_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input weft_span_t              load_i,
    input wire [8*WRITE_BYTES-1:0] load_data_i,
    input weft_span_t              drain_i,
    input wire [8*WRITE_BYTES-1:0] drain_data_i,

    input  weft_span_t    matrix_i,
    output wire           matrix_overrun_o,
    output wire [8*N-1:0] matrix_data_o,

    input  weft_span_t                               depthwise_i,
    output wire                                      depthwise_overrun_o,
    output wire [8*weft_pkg::DEPTHWISE_BLOCKS*N-1:0] depthwise_data_o
);
  localparam integer HALVES = weft_pkg::ACT_HALVES;
  localparam integer WORD = 8 * WORD_BYTES;
  localparam integer WORD_BITS = $clog2(BYTES / WORD_BYTES);
  localparam integer RING_BYTES = WORD_BYTES * BANKS;
  localparam integer RING_BITS = $clog2(RING_BYTES);
  localparam integer PAIR_BITS = $clog2(2 * WORD_BYTES);
  localparam integer BANK_BITS = $clog2(HALVES * BANKS);
  localparam integer ROWS = BYTES / HALVES / RING_BYTES;

  wire [HALVES*BANKS-1:0] write_banks, matrix_banks, depthwise_banks;
  wire [WORD_BITS-1:0] write_word, matrix_word, depthwise_word;
  wire [2*WORD_BYTES-1:0] write_lanes;
  wire [WORD-1:0] write_data;

  weft_store #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(WRITE_BYTES), .BANKS(BANKS), .SETS(HALVES)) store (
      .clk_i, .span_i(drain_i.valid ? drain_i : load_i), .data_i(drain_i.valid ? drain_data_i : load_data_i),
      .banks_o(write_banks), .word_o(write_word), .lanes_o(write_lanes), .data_o(write_data)
  );

  weft_locate #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .BANKS(BANKS), .SETS(HALVES)) locate_matrix (
      .clk_i, .span_i(matrix_i), .banks_o(matrix_banks), .word_o(matrix_word), .overrun_o(matrix_overrun_o)
  );

  weft_locate #(.BYTES(BYTES), .WORD_BYTES(WORD_BYTES), .BANKS(BANKS), .SETS(HALVES)) locate_depthwise (
      .clk_i, .span_i(depthwise_i), .banks_o(depthwise_banks), .word_o(depthwise_word), .overrun_o(depthwise_overrun_o)
  );

  wire [WORD-1:0] words[0:HALVES*BANKS-1];

  for (genvar h = 0; h < HALVES; h = h + 1) begin : halves
    wire [BANKS-1:0] for_matrix = matrix_banks[BANKS*h+:BANKS], for_depthwise = depthwise_banks[BANKS*h+:BANKS];
    wire [8*RING_BYTES-1:0] ring;

    weft_banks #(
        .WORD_BYTES(WORD_BYTES), .BANKS(BANKS), .ROWS(ROWS), .WORD_BITS(WORD_BITS), .FIRST_WORD(h * ROWS * BANKS)
    ) set (
        .clk_i, .write_banks_i(write_banks[BANKS*h+:BANKS]), .write_word_i(write_word), .write_lanes_i(write_lanes),
        .write_data_i(write_data), .read_banks_i(for_matrix | for_depthwise),
        .read_word_i(for_matrix != 0 ? matrix_word : depthwise_word), .ring_o(ring)
    );

    for (genvar b = 0; b < BANKS; b = b + 1) begin : outputs
      assign words[BANKS*h+b] = ring[WORD*b+:WORD];
    end

    `WEFT_ASSERT(one_reader_a_half, for_matrix == 0 || for_depthwise == 0)
  end

  // The matrix unit's line lies in two neighbouring words at most, so its ring is one even and one odd word.

  function automatic [BANK_BITS-2:0] pair_of(input [HALVES*BANKS-1:0] banks, input odd);
    pair_of = '0;
    for (int unsigned p = 0; p < HALVES * BANKS / 2; p = p + 1) begin
      if (banks[2*p+32'(odd)]) pair_of = pair_of | (BANK_BITS - 1)'(p);
    end
  endfunction

  logic [BANK_BITS-2:0] even_q, odd_q;

  always_ff @(posedge clk_i) {odd_q, even_q} <= {pair_of(matrix_banks, 1'b1), pair_of(matrix_banks, 1'b0)};

  weft_align #(.WORD_BYTES(WORD_BYTES), .RING_BYTES(2 * WORD_BYTES), .READ_BYTES(N)) align_matrix (
      .clk_i, .read_i(matrix_i.valid), .start_i(PAIR_BITS'(matrix_i.address)),
      .ring_i({words[{odd_q, 1'b1}], words[{even_q, 1'b0}]}), .data_o(matrix_data_o)
  );

  // The depthwise unit's ring has each word from the half that it was read in.

  logic [BANKS-1:0] upper_q;
  wire [8*RING_BYTES-1:0] depthwise_ring;

  always_ff @(posedge clk_i) upper_q <= depthwise_banks[BANKS+:BANKS];

  for (genvar b = 0; b < BANKS; b = b + 1) begin : depthwise_words
    assign depthwise_ring[WORD*b+:WORD] = upper_q[b] ? words[BANKS+b] : words[b];
  end

  weft_align #(
      .WORD_BYTES(WORD_BYTES), .RING_BYTES(RING_BYTES), .READ_BYTES(weft_pkg::DEPTHWISE_BLOCKS * N)
  ) align_depthwise (
      .clk_i, .read_i(depthwise_i.valid), .start_i(RING_BITS'(depthwise_i.address)), .ring_i(depthwise_ring),
      .data_o(depthwise_data_o)
  );

  `WEFT_ASSERT(one_writer, !(load_i.valid && drain_i.valid))
endmodule

`default_nettype wire
