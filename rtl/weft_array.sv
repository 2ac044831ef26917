// The weight-stationary systolic array. Row r is a step of depth and column c an output channel: activations move
// right and sums move down, a cell a cycle.
//
// A tile opens with `open_i`. Its N weight lines and its first activations start in that same cycle; its sums come out
// 2N + 3 cycles after their activations. Lines are columns of the array, or rows with `by_row_i`. Either way, skewing
// the lanes brings cell (r, c) its weight r + c cycles after the opening, so one diagonal wave fills the shadows and a
// second, travelling with the tile's first activations, swaps them in. Tiles may open every N cycles.
module weft_array #(
    parameter integer N = 16
) (
    input logic clk_i,
    input logic clear_i,
    input logic enable_i,  // high while anything is in the array

    input  logic            open_i,
    input  logic            by_row_i,
    input  logic [16*N-1:0] weights_i,
    input  logic [16*N-1:0] acts_i,
    output logic [32*N-1:0] sums_o
);
  // Operands have 9 bits. They are stored sign-extended, which simulates much faster; synthesis drops the copies.
  (* mem2reg *) logic signed [15:0] act[0:N-1][0:N-1], weight[0:N-1][0:N-1], shadow[0:N-1][0:N-1];
  (* mem2reg *) logic signed [31:0] sum[0:N-1][0:N-1];

  // [delay][lane]. Each lane is tapped at its own delay, and synthesis drops what lies past that.
  (* mem2reg *) logic [15:0] act_skew[0:N-1][0:N-1], weight_skew[0:N-1][0:N-1];
  (* mem2reg *) logic [31:0] deskew[0:N-1][0:N-1];

  logic [16*N-1:0] acts_q;  // a cycle behind the weights, as the swap is behind the load

  // Bit d is for the diagonal r + c = d.
  logic [2*N-1:0] wave_q;
  logic [2*N-2:0] by_row_q;
  wire [2*N-2:0] load = wave_q[2*N-2:0], swap = wave_q[2*N-1:1];

  always_ff @(posedge clk_i) begin
    wave_q   <= clear_i ? '0 : {wave_q[2*N-2:0], open_i};
    by_row_q <= {by_row_q[2*N-3:0], by_row_i};
  end

  // The cells are private to this block, and each register is read before it is written, so the blocking writes
  // describe ordinary flip-flops. Written so, a C++ compiler vectorises the loops.
  /* verilator lint_off BLKSEQ */
  always @(posedge clk_i) begin
    if (enable_i) begin
      for (integer d = N - 1; d > 0; d = d - 1) for (integer c = 0; c < N; c = c + 1) deskew[d][c] = deskew[d-1][c];
      for (integer c = 0; c < N; c = c + 1) deskew[0][c] = sum[N-1][c];
      for (integer c = 0; c < N; c = c + 1) sums_o[32*c+:32] <= deskew[N-1-c][c];

      for (integer r = N - 1; r > 0; r = r - 1) begin
        for (integer c = 0; c < N; c = c + 1) sum[r][c] = sum[r-1][c] + 32'(act[r][c]) * 32'(weight[r][c]);
      end
      for (integer c = 0; c < N; c = c + 1) sum[0][c] = 32'(act[0][c]) * 32'(weight[0][c]);

      for (integer r = 0; r < N; r = r + 1) begin
        for (integer c = N - 1; c > 0; c = c - 1) act[r][c] = act[r][c-1];
        act[r][0] = act_skew[r][r];
      end

      if (wave_q != 0) begin
        for (integer d = 0; d < 2 * N - 1; d = d + 1) begin
          if (swap[d]) begin
            for (integer r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) weight[r][d-r] = shadow[r][d-r];
          end
          if (load[d]) begin
            for (integer r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
              shadow[r][d-r] = by_row_q[d] ? weight_skew[d-r][d-r] : weight_skew[r][r];
            end
          end
        end
      end

      for (integer d = N - 1; d > 0; d = d - 1) begin
        for (integer lane = 0; lane < N; lane = lane + 1) act_skew[d][lane] = act_skew[d-1][lane];
        for (integer lane = 0; lane < N; lane = lane + 1) weight_skew[d][lane] = weight_skew[d-1][lane];
      end
      for (integer lane = 0; lane < N; lane = lane + 1) begin
        act_skew[0][lane] = acts_q[16*lane+:16];
        weight_skew[0][lane] = weights_i[16*lane+:16];
      end
      acts_q <= acts_i;
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
