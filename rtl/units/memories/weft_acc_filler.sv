// A load's way into the accumulators. A word is written with the beat that brings its last byte, so memory may start at
// any byte. A beat waits a cycle for each row that it reaches after the first, and for the banks' other writers. Its
// write lands at the end of the next cycle, as a scratchpad's does.
`default_nettype none

module weft_acc_filler #(
    parameter integer N         = 16,
    parameter integer BUS_BYTES = 16,
    parameter integer ACC_ROWS  = 1024
) (
    input wire clk_i,  // may stop while there is neither a beat nor a write
    input wire clear_i,

    input  weft_fill_t                    beat_i,   // holds while it waits
    input  wire [        8*BUS_BYTES-1:0] data_i,
    input  wire [weft_pkg::ACC_BANKS-1:0] claims_i,  // banks that another may write in the next cycle
    output wire                           waits_o,

    output logic                        write_o,
    output logic [$clog2(ACC_ROWS)-1:0] row_o,
    output logic [               N-1:0] lanes_o,
    output wire  [            32*N-1:0] words_o
);
  localparam integer BUS = 8 * BUS_BYTES, BUS_WORDS = BUS_BYTES / 4;
  localparam integer KEPT = BUS_WORDS < N ? BUS_WORDS : N;
  localparam integer ROW_BITS = $clog2(ACC_ROWS), LANE_BITS = $clog2(N), WORD_BITS = ROW_BITS + LANE_BITS;

  logic resumes_q;  // a row of the beat has been written, and `row_o` is that row
  logic [23:0] earlier_q;  // the last bytes of the beat before
  logic [32*KEPT-1:0] words_q;
  logic [7:0] left_q;

  // The bus's ready depends on the wait, so only narrow sums lead to it: words count from the start of the row.
  wire [WORD_BITS-1:0] first_word = WORD_BITS'(32'(beat_i.first_byte) / 4);
  wire [7:0] end_word = (8'(32'(beat_i.first_byte) % (4 * N)) + beat_i.bytes) / 4;
  wire [7:0] left = resumes_q ? left_q : end_word;
  wire [ROW_BITS-1:0] row = resumes_q ? row_o + 1'b1 : first_word[LANE_BITS+:ROW_BITS];
  wire wants = beat_i.valid && 8'(first_word[LANE_BITS-1:0]) != end_word;
  wire writes = wants && !claims_i[32'(row)/(ACC_ROWS/weft_pkg::ACC_BANKS)];
  wire goes_on = left > 8'(N);

  assign waits_o = wants && (!writes || goes_on);
  assign words_o = {N / KEPT{words_q}};

  // The beat's words, each at its address modulo BUS_WORDS, from this row's first on.
  function automatic [32*KEPT-1:0] placed(input [BUS+23:0] bytes, input [31:0] address, input [ROW_BITS-1:0] of_row);
    logic [BUS-1:0] ring;
    logic [31:0] turn;
    ring = BUS'(bytes >> {~address[1:0], 3'd0});
    turn = 32'(of_row) * N - address / 4;
    for (int unsigned s = 0; s < $clog2(BUS_WORDS); s = s + 1) begin
      if (turn[s]) ring = ring >> (32 << s) | ring << (BUS - (32 << s));
    end
    placed = ring[32*KEPT-1:0];
  endfunction

  always_ff @(posedge clk_i) begin
    write_o   <= !clear_i && writes;
    resumes_q <= !clear_i && waits_o && (resumes_q || writes);
    if (beat_i.valid && !waits_o) earlier_q <= data_i[BUS-1-:24];
    if (writes) begin
      row_o <= row;
      words_q <= placed({data_i, earlier_q}, beat_i.address, row);
      lanes_o <= {N{1'b1}} << (resumes_q ? '0 : first_word[LANE_BITS-1:0]) &
          ~({N{1'b1}} << left);
      left_q <= left - 8'(N);
    end
  end
endmodule

`default_nettype wire
