// A techmap rule that splits a wide part-select into stages of 4:1 multiplexers, each of which is one LUT, and an 8:1
// stage if the index has an odd bit. ABC seldom finds these. The highest bits go first, so the data narrows soonest.
(* techmap_celltype = "$shiftx" *)
module wide_select (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;

  // The index's bits that vary are LOW to HIGH - 1.
  localparam [B_WIDTH-1:0] LIVE = ~_TECHMAP_CONSTMSK_B_;
  localparam LOW = $clog2(LIVE & -LIVE), HIGH = $clog2({1'b0, LIVE} + 1);
  localparam BITS = 2 + (HIGH - LOW) % 2, STEP = 1 << HIGH - BITS, WIDTH = Y_WIDTH + STEP - (1 << LOW);
  localparam SUITS = Y_WIDTH >= 32 && HIGH - LOW >= 2 && HIGH < 16 && !(B_SIGNED && LIVE[B_WIDTH-1]) &&
      (_TECHMAP_CONSTVAL_B_ & _TECHMAP_CONSTMSK_B_) == 0;
  wire _TECHMAP_FAIL_ = !SUITS;

  genvar i;
  if (SUITS) begin
    wire [WIDTH+8*STEP-1:0] a = A;
    wire [WIDTH-1:0] y;
    wire [BITS-1:0] s = B[HIGH-1-:BITS];
    for (i = 0; i < WIDTH; i = i + 1) begin : lanes
      if (BITS == 2) begin
        \$_MUX4_ four (.A(a[i]), .B(a[i+STEP]), .C(a[i+2*STEP]), .D(a[i+3*STEP]), .S(s[0]), .T(s[1]), .Y(y[i]));
      end else begin
        \$_MUX8_ eight (
            .A(a[i]), .B(a[i+STEP]), .C(a[i+2*STEP]), .D(a[i+3*STEP]), .E(a[i+4*STEP]), .F(a[i+5*STEP]),
            .G(a[i+6*STEP]), .H(a[i+7*STEP]), .S(s[0]), .T(s[1]), .U(s[2]), .Y(y[i])
        );
      end
    end
    if (HIGH - BITS == LOW) begin
      assign Y = y;
    end else begin
      \$shiftx #(.A_SIGNED(0), .B_SIGNED(0), .A_WIDTH(WIDTH), .B_WIDTH(HIGH - BITS), .Y_WIDTH(Y_WIDTH)) rest (
          .A(y), .B(B[HIGH-BITS-1:0]), .Y(Y)
      );
    end
  end
endmodule
