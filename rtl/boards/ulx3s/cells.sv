// Models of the ECP5 cells in the synthesised system, in the modes that Yosys uses. Yosys has none for the block RAM,
// the multiplier or the PLL.
/* verilator lint_off DECLFILENAME */
/* verilator lint_off UNUSED */

module LUT4 #(parameter [15:0] INIT = 0) (input A, B, C, D, output Z);
  assign Z = INIT[{D, C, B, A}];
endmodule

module CCU2C #(parameter [15:0] INIT0 = 0, INIT1 = 0, parameter INJECT1_0 = "YES", INJECT1_1 = "YES") (
    input CIN, A0, B0, C0, D0, A1, B1, C1, D1, output S0, S1, COUT
);
  wire passes_0 = INIT0[{D0, C0, B0, A0}], passes_1 = INIT1[{D1, C1, B1, A1}];
  wire carry = passes_0 ? CIN : INIT0[{2'b00, B0, A0}];

  assign {S1, S0} = {passes_1 ^ carry, passes_0 ^ CIN};
  assign COUT = passes_1 ? carry : INIT1[{2'b00, B1, A1}];
  if (INJECT1_0 != "NO" || INJECT1_1 != "NO") begin : other_mode
    mode_has_no_model stop ();
  end
endmodule

module TRELLIS_FF #(
    parameter [63:0] GSR = "", CEMUX = "1", CLKMUX = "CLK", LSRMUX = "LSR", REGSET = "RESET",
    parameter [95:0] SRMODE = "LSR_OVER_CE"
) (input CLK, LSR, CE, DI, output logic Q = REGSET == "SET");
  wire enabled = CEMUX == "CE" ? CE : CEMUX == "INV" ? !CE : 1'b1;

  always @(posedge CLK) Q <= LSR != (LSRMUX == "INV") ? REGSET == "SET" : enabled ? DI : Q;
  if (CLKMUX != "CLK" || SRMODE != "LSR_OVER_CE") begin : other_mode
    mode_has_no_model stop ();
  end
endmodule

module TRELLIS_DPR16X4 #(parameter [63:0] INITVAL = 0, WCKMUX = "WCK", WREMUX = "WRE") (
    input WCK, WRE, input [3:0] WAD, RAD, DI, output [3:0] DO
);
  logic [63:0] bits = INITVAL;

  always @(posedge WCK) if (WRE) bits[4*WAD+:4] <= DI;
  assign DO = bits[4*RAD+:4];
endmodule

// These cells have a port for each bit, and a parameter for each 16 words.
`define TEN(p) p``9, p``8, p``7, p``6, p``5, p``4, p``3, p``2, p``1, p``0
`define BITS_14(p) p``13, p``12, p``11, p``10, `TEN(p)
`define BITS_18(p) p``17, p``16, p``15, p``14, `BITS_14(p)
`define BITS_36(p) p``35, p``34, p``33, p``32, p``31, p``30, `TEN(p``2), `TEN(p``1), `TEN(p)
`define FOUR(p, a, b, c, d, tail) p``a tail, p``b tail, p``c tail, p``d tail
`define SIXTEEN(p, tail) `FOUR(p, F, E, D, C, tail), `FOUR(p, B, A, 9, 8, tail), `FOUR(p, 7, 6, 5, 4, tail), \
  `FOUR(p, 3, 2, 1, 0, tail)
`define INITVALS(tail) `SIXTEEN(INITVAL_3, tail), `SIXTEEN(INITVAL_2, tail), `SIXTEEN(INITVAL_1, tail), \
  `SIXTEEN(INITVAL_0, tail)

module MULT18X18D (
    input `BITS_18(A), `BITS_18(B), `BITS_18(C), SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, output `BITS_36(P)
);
  assign {`BITS_36(P)} = {{18{SIGNEDA && A17}}, `BITS_18(A)} * {{18{SIGNEDB && B17}}, `BITS_18(B)};
endmodule

// 1,024 words of 18 bits. Ports narrower than 9 bits skip each ninth bit. One of 36 bits uses the pins of both ports.
module DP16KD #(
    parameter integer DATA_WIDTH_A = 18, DATA_WIDTH_B = 18,
    parameter REGMODE_A = "", REGMODE_B = "", RESETMODE = "", ASYNC_RESET_RELEASE = "", CSDECODE_A = "", CSDECODE_B = "",
    parameter CLKAMUX = "", CLKBMUX = "", GSR = "",
    parameter [119:0] WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL",
    parameter [319:0] `INITVALS(= 0)
) (
    input CLKA, CEA, OCEA, WEA, RSTA, CSA0, CSA1, CSA2, `BITS_14(ADA), `BITS_18(DIA),
    input CLKB, CEB, OCEB, WEB, RSTB, CSB0, CSB1, CSB2, `BITS_14(ADB), `BITS_18(DIB),
    output `BITS_18(DOA), `BITS_18(DOB)
);
  localparam [64*320-1:0] CONTENTS = {`INITVALS()};
  logic [17:0] words[0:1023];
  logic [35:0] a, b;

  initial for (int i = 0; i < 1024; i++) words[i] = CONTENTS[20*i+:18];

  function automatic [4:0] lowest_bit(input integer width, input [3:0] address);
    lowest_bit = 5'(width >= 18 ? 0 : 9 * address[3] + (width == 9 ? 0 : 32'(address[2:0]) / width * width));
  endfunction

  function automatic [35:0] read(input integer width, input [13:0] address);
    if (width == 36) read = {words[{address[13:5], 1'b1}], words[{address[13:5], 1'b0}]};
    else read = 36'(words[address[13:4]]) >> lowest_bit(width, address[3:0]);
  endfunction

  // From 18 bits up, the address's low bits enable each 9.
  /* verilator lint_off BLKSEQ */
  task automatic write(input integer width, input [13:0] address, input [17:0] data);
    logic [17:0] mask;
    mask = width >= 18 ? {{9{address[1]}}, {9{address[0]}}} : 18'((1 << width) - 1) << lowest_bit(width, address[3:0]);
    words[address[13:4]] = words[address[13:4]] & ~mask | data << lowest_bit(width, address[3:0]) & mask;
  endtask

  wire [13:0] at_a = {`BITS_14(ADA)}, at_b = {`BITS_14(ADB)};

  // The system has one clock. Of the two ports, one that is unused has none.
  always @(posedge CLKA or posedge CLKB) begin
    if (CEA && (!WEA || WRITEMODE_A == "READBEFOREWRITE")) a <= read(DATA_WIDTH_A, at_a);
    if (CEB && (!WEB || WRITEMODE_B == "READBEFOREWRITE")) b <= read(DATA_WIDTH_B, at_b);
    if (CEA && WEA) write(DATA_WIDTH_A, DATA_WIDTH_A == 36 ? {at_a[13:5], 1'b0, at_a[3:0]} : at_a, {`BITS_18(DIA)});
    if (CEA && WEA && DATA_WIDTH_A == 36) write(36, {at_a[13:5], 3'b100, at_a[3:2]}, {`BITS_18(DIB)});
    if (CEB && WEB) write(DATA_WIDTH_B, at_b, {`BITS_18(DIB)});
    if (CEA && WEA && WRITEMODE_A == "WRITETHROUGH") a <= read(DATA_WIDTH_A, at_a);
    if (CEB && WEB && WRITEMODE_B == "WRITETHROUGH") b <= read(DATA_WIDTH_B, at_b);
    if (RSTA) a <= '0;
    if (RSTB) b <= '0;
  end

  assign {`BITS_18(DOB), `BITS_18(DOA)} = DATA_WIDTH_B == 36 ? b : {b[17:0], a[17:0]};
endmodule

// The bench counts in cycles of the system, so this multiplies nothing.
module EHXPLLL #(parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOP_CPHASE = 0, FEEDBK_PATH = "") (
    input CLKI, CLKFB, RST, STDBY, PLLWAKESYNC, ENCLKOP, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG,
    output CLKOP, LOCK
);
  assign {CLKOP, LOCK} = {CLKI, 1'b1};
endmodule
