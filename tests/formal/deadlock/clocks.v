// A techmap rule that makes each register's clock its enable, so that a gate which closes too soon shows.
(* techmap_celltype = "$dff" *)
module enabled_by_its_clock (CLK, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1;
  input CLK;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK ? D : Q), .Q(Q));
endmodule
