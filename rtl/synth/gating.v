// Techmap rules that give registers with an enable a gated clock, in place of a multiplexer on each bit.

// The first pass leaves an $_ORNOT_ for each gate, since `opt_merge` then shares those with the same enable.
(* techmap_celltype = "$dffe" *)
module gated_register (CLK, EN, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1, EN_POLARITY = 1;
  input CLK, EN;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  wire _TECHMAP_FAIL_ = WIDTH < 5;

  wire clock;
  \$_ORNOT_ gate (.A(CLK), .B(EN_POLARITY ? EN : !EN), .Y(clock));
  \$dff #(.WIDTH(WIDTH), .CLK_POLARITY(1'b1)) _TECHMAP_REPLACE_ (.CLK(clock), .D(D), .Q(Q));
endmodule

(* techmap_celltype = "$_ORNOT_" *)
module shared_gate (input A, input B, output Y);
  weft_clock_gate _TECHMAP_REPLACE_ (.clk_i(A), .enable_i(B), .clk_o(Y));
endmodule
