// Turns a line of SRAM bytes into 9-bit operands. The line's description comes with the SRAM's request and waits here
// for the bytes; the operands follow a cycle after those. Blocks of N lanes past the first move only if they are used.
`default_nettype none

module weft_operands #(
    parameter integer N      = 16,
    parameter integer BLOCKS = 1
) (
    input wire clk_i,
    input wire clear_i,

    input  wire        valid_i,
    input  weft_line_t line_i,
    output wire        moving_o,

    input  wire  [8*BLOCKS*N-1:0] bytes_i,
    output logic [9*BLOCKS*N-1:0] operands_o
);
  localparam integer CYCLES = weft_pkg::SRAM_READ_CYCLES;

  logic [CYCLES:1] valid_q;
  weft_line_t line;

  assign moving_o = valid_q != 0;

  always_ff @(posedge clk_i) valid_q <= clear_i ? '0 : {valid_q[CYCLES-1:1], valid_i};

  weft_delay #(.WIDTH(1 + 2 * 9 + 3 * 8), .CYCLES(CYCLES)) beside_sram (
      .clk_i, .enable_i(valid_i || moving_o), .data_i(line_i), .data_o(line)
  );

  function automatic [BLOCKS*N-1:0] lanes_below(input [7:0] lane);
    lanes_below = ~({BLOCKS * N{1'b1}} << lane);
  endfunction

  wire [BLOCKS*N-1:0] has_byte = lanes_below(line.stop) & ~lanes_below(line.first), is_used = lanes_below(line.used);

  // Flipping a signed byte's top bit adds 128 to it, which the zero point takes away again.
  wire [7:0] flip = line.is_unsigned ? 8'h00 : 8'h80;
  wire [8:0] zero = line.zero + 9'(flip);

  for (genvar b = 0; b < BLOCKS; b = b + 1) begin : blocks
    wire moves = valid_q[CYCLES] && (b == 0 || line.used > 8'(b * N));
    for (genvar lane = b * N; lane < (b + 1) * N; lane = lane + 1) begin : lanes
      always_ff @(posedge clk_i) begin
        if (moves) begin
          if (has_byte[lane]) operands_o[9*lane+:9] <= {1'b0, bytes_i[8*lane+:8] ^ flip} - zero;
          else operands_o[9*lane+:9] <= is_used[lane] ? line.pad : 9'd0;
        end
      end
    end
  end
endmodule

`default_nettype wire
