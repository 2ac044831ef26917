// Techmap rules for the multiplexers of selects.v. Yosys's own feed MUXF7s from outside LUTs, and so count too few.
module \$_MUX4_ (input A, B, C, D, S, T, output Y);
  LUT6 #(.INIT(64'hff00_f0f0_cccc_aaaa)) _TECHMAP_REPLACE_ (.I0(A), .I1(B), .I2(C), .I3(D), .I4(S), .I5(T), .O(Y));
endmodule

module \$_MUX8_ (input A, B, C, D, E, F, G, H, S, T, U, output Y);
  wire low, high;
  \$_MUX4_ first (.A(A), .B(B), .C(C), .D(D), .S(S), .T(T), .Y(low));
  \$_MUX4_ second (.A(E), .B(F), .C(G), .D(H), .S(S), .T(T), .Y(high));
  MUXF7 _TECHMAP_REPLACE_ (.I0(low), .I1(high), .S(U), .O(Y));
endmodule
