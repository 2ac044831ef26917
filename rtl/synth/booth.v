// A techmap rule that halves a multiplier's partial products by radix-4 Booth recoding of B. It leaves their sum as
// plain additions, which `alumacc` folds into one tree with whatever the product is added to.
(* techmap_celltype = "$mul" *)
module booth (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;

  wire _TECHMAP_FAIL_ = A_WIDTH < 8 || B_WIDTH < 8;

  // Both operands as signed numbers. An odd one's lowest bit gets a plain row, which is cheaper than a recoded one.
  localparam SIGNED = A_SIGNED && B_SIGNED;
  localparam A_BITS = A_WIDTH + !SIGNED, B_BITS = B_WIDTH + !SIGNED;
  localparam ODD = B_BITS % 2, ROWS = B_BITS / 2;
  wire [A_BITS-1:0] a = A;
  wire [B_BITS-1:0] b = B;
  wire [2*ROWS:0] digits = {b[B_BITS-1:ODD], 1'b0};

  // Each row's sign is inverted instead of extended, and this constant makes up for them all.
  function [Y_WIDTH-1:0] correction(input integer rows);
    integer r;
    begin
      correction = 0;
      correction = correction - ((correction + ODD) << (A_BITS - 1));
      for (r = 0; r < rows; r = r + 1) correction = correction - ({{Y_WIDTH{1'b0}}, 1'b1} << (A_BITS + 2 * r + ODD));
    end
  endfunction

  wire [Y_WIDTH-1:0] sums[0:ROWS];
  wire [A_BITS-1:0] plain = (a & {A_BITS{b[0]}}) ^ {1'b1, {A_BITS - 1{1'b0}}};
  assign sums[0] = correction(ROWS) + (ODD ? plain : 1'b0);

  genvar r;
  for (r = 0; r < ROWS; r = r + 1) begin : rows
    wire negative = digits[2*r+2];
    wire once = digits[2*r+1] ^ digits[2*r], twice = !once && digits[2*r+1] != negative;
    wire [A_BITS:0] multiple = {a[A_BITS-1], a} & {A_BITS + 1{once}} | {a, 1'b0} & {A_BITS + 1{twice}};
    wire [A_BITS:0] row = multiple ^ {!negative, {A_BITS{negative}}};
    wire [Y_WIDTH-1:0] placed = {row, {2 * r + ODD + 1{1'b0}}} >> 1, carry = {negative, {2 * r + ODD + 1{1'b0}}} >> 1;
    assign sums[r+1] = sums[r] + placed + carry;
  end

  assign Y = sums[ROWS];
endmodule
