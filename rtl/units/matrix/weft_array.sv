// The weight-stationary systolic array. Row r is a step of depth and column c an output channel: activations move
// right and sums move down, a cell a cycle.
//
// A tile opens with `open_i`. Its N weight lines and its first activations start in that same cycle; its sums come out
// 2N + 3 cycles after their activations. Lines are columns of the array, or rows with `by_row_i`. Either way, skewing
// the lanes brings cell (r, c) its weight r + c cycles after the opening, so one diagonal wave fills the shadows and a
// second, travelling with the tile's first activations, swaps them in. Tiles may open every N cycles.
`default_nettype none

module weft_array #(
    parameter integer N = 16
) (
    input wire clk_i,
    input wire clear_i,

    input  wire            open_i,
    input  wire            by_row_i,
    input  wire [ 9*N-1:0] weights_i,
    input  wire [ 9*N-1:0] acts_i,
    output wire [32*N-1:0] sums_o
);
  localparam integer SUM_BITS = 18 + $clog2(N);  // N products of two 9-bit operands

  // Bit d is for the diagonal r + c = d.
  logic [2*N-1:0] wave_q;
  logic [2*N-2:0] by_row_q;
  wire [2*N-2:0] load = wave_q[2*N-2:0], swap = wave_q[2*N-1:1];

  always_ff @(posedge clk_i) begin
    wave_q   <= clear_i ? '0 : {wave_q[2*N-2:0], open_i};
    by_row_q <= {by_row_q[2*N-3:0], by_row_i};
  end

  // The registers of cell (r, c).
  wire [8:0] act[0:N-1][0:N-1];
  wire [SUM_BITS-1:0] sum[0:N-1][0:N-1];
  /* verilator lint_off UNUSEDSIGNAL */  // only waves show it
  wire [8:0] weight[0:N-1][0:N-1];
  /* verilator lint_on UNUSEDSIGNAL */

  // The edges. Lane i enters i cycles late, and the sums are brought back into line. Activations are a cycle behind the
  // weights, as the swap is behind the load.
  wire [8:0] left_edge[0:N-1], weight_line[0:N-1];

  for (genvar i = 0; i < N; i = i + 1) begin : edges
    wire [SUM_BITS-1:0] aligned;

    weft_delay #(.WIDTH(9), .CYCLES(i + 1)) weight_skew (
        .clk_i, .enable_i(open_i || wave_q != 0), .data_i(weights_i[9*i+:9]), .data_o(weight_line[i])
    );
    weft_delay #(.WIDTH(9), .CYCLES(i + 2)) act_skew (
        .clk_i, .enable_i(1'b1), .data_i(acts_i[9*i+:9]), .data_o(left_edge[i])
    );
    weft_delay #(.WIDTH(SUM_BITS), .CYCLES(N - i)) deskew (
        .clk_i, .enable_i(1'b1), .data_i(sum[N-1][i]), .data_o(aligned)
    );
    assign sums_o[32*i+:32] = 32'($signed(aligned));
  end

  for (genvar r = 0; r < N; r = r + 1) begin : rows
    for (genvar c = 0; c < N; c = c + 1) begin : columns
      localparam integer LEFT = c == 0 ? 0 : c - 1, ABOVE = r == 0 ? 0 : r - 1;

      weft_cell #(.SUM_BITS(SUM_BITS)) mac (
          .clk_i,
          .act_i(c == 0 ? left_edge[r] : act[r][LEFT]), .act_o(act[r][c]),
          .sum_i(r == 0 ? SUM_BITS'(0) : sum[ABOVE][c]), .sum_o(sum[r][c]),
          .load_i(load[r+c]), .shadow_i(by_row_q[r+c] ? weight_line[c] : weight_line[r]),
          .swap_i(swap[r+c]), .weight_o(weight[r][c])
      );
    end
  end

  `WEFT_ASSERT(tiles_are_n_cycles_apart, !open_i || wave_q[N-2:0] == 0)
endmodule

`default_nettype wire
