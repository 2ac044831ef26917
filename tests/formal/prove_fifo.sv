// Whatever is pushed comes out once, in order, and the store is never read where it is written.
module prove_fifo #(
    parameter integer DEPTH = 8
) (
    input logic       clk_i,
    input logic       clear_i,
    input logic       push_i,
    input logic [7:0] data_i,
    input logic       pop_i,
    input logic       follow_i  // picks the entry to follow
);
  localparam integer BITS = $clog2(DEPTH);

  logic full, valid, empty;
  logic [7:0] head;
  weft_fifo #(.WIDTH(8), .DEPTH(DEPTH)) dut (
      .clk_i, .clear_i, .push_i, .data_i, .full_o(full), .valid_o(valid), .head_o(head), .pop_i, .empty_o(empty)
  );

  wire [BITS-1:0] write_at;  // probe dut.write_q
  wire [BITS-1:0] read_at;  // probe dut.read_q
  wire [BITS:0] count;  // probe dut.count_q
  wire advance;  // probe dut.advance
  wire [8*DEPTH-1:0] words;  // probe dut.flops.words[8]

  logic begun_q = 1'b0, following_q, waited_q;
  logic [BITS:0] held_q, ahead_q;
  logic [7:0] followed_q;

  always_ff @(posedge clk_i) begin
    begun_q  <= 1'b1;
    waited_q <= !clear_i && !empty && !valid;
    if (clear_i) begin
      held_q <= '0;
      following_q <= 1'b0;
    end else begin
      held_q <= held_q + push_i - pop_i;
      if (following_q) begin
        following_q <= !(pop_i && ahead_q == 0);
        ahead_q <= ahead_q - pop_i;
      end else begin
        following_q <= push_i && follow_i;
        ahead_q <= held_q - pop_i;
        followed_q <= data_i;
      end
    end
  end

  wire [BITS-1:0] followed_at = read_at + ahead_q - valid;

  always_comb begin
    assume (begun_q || clear_i);
    assume (!(push_i && full) && !(pop_i && !valid));
    if (begun_q) begin
      assert (count == held_q && held_q <= DEPTH && full == (held_q == DEPTH) && empty == (held_q == 0));
      assert (!(valid && empty) && write_at == BITS'(read_at + count - valid));
      assert (!waited_q || valid);
      assert (!(push_i && advance && write_at == read_at));
      if (following_q) begin
        assert (ahead_q < held_q);
        assert (followed_q == (valid && ahead_q == 0 ? head : words[8*followed_at+:8]));
      end
      cover (full && following_q && ahead_q == 0 && pop_i);
      cover (push_i && pop_i && write_at < read_at);
    end
  end
endmodule
