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
    input  logic [ 9*N-1:0] weights_i,
    input  logic [ 9*N-1:0] acts_i,
    output logic [32*N-1:0] sums_o
);
  // An operand is a byte less its zero point.
  (* mem2reg *) logic signed [8:0] act[0:N-1][0:N-1], weight[0:N-1][0:N-1], shadow[0:N-1][0:N-1];
  (* mem2reg *) logic signed [31:0] sum[0:N-1][0:N-1];

  // Wires, not registers: the activation at each cell's left edge. The spare columns make the size a power of two.
  /* verilator tracing_off */
  (* mem2reg *) logic signed [8:0] from_left[0:N-1][0:2*N-1];
  /* verilator tracing_on */

  // [delay][lane]. Each lane is tapped at its own delay, and synthesis drops what lies past that.
  (* mem2reg *) logic [8:0] act_skew[0:N-1][0:N-1], weight_skew[0:N-1][0:N-1];
  (* mem2reg *) logic [31:0] deskew[0:N-1][0:N-1];

  logic [9*N-1:0] acts_q;  // a cycle behind the weights, as the swap is behind the load

  // Bit d is for the diagonal r + c = d.
  logic [2*N-1:0] wave_q;
  logic [2*N-2:0] by_row_q;
  wire [2*N-2:0] load = wave_q[2*N-2:0], swap = wave_q[2*N-1:1];

  always_ff @(posedge clk_i) begin
    wave_q   <= clear_i ? '0 : {wave_q[2*N-2:0], open_i};
    by_row_q <= {by_row_q[2*N-3:0], by_row_i};
  end

  // The cells are private to this block, and each register is read before it is written, so the blocking writes
  // describe ordinary flip-flops. Written so, and in tasks, whose loop counters stay local, a C++ compiler vectorises
  // the loops.
  /* verilator lint_off BLKSEQ */
  task automatic align_sums;
    for (int unsigned d = N - 1; d > 0; d = d - 1) for (int unsigned c = 0; c < N; c = c + 1) deskew[d][c] = deskew[d-1][c];
    for (int unsigned c = 0; c < N; c = c + 1) deskew[0][c] = sum[N-1][c];
  endtask

  task automatic multiply_and_add;
    for (int unsigned r = N - 1; r > 0; r = r - 1) begin
      for (int unsigned c = 0; c < N; c = c + 1) sum[r][c] = sum[r-1][c] + 32'(act[r][c]) * 32'(weight[r][c]);
    end
    for (int unsigned c = 0; c < N; c = c + 1) sum[0][c] = 32'(act[0][c]) * 32'(weight[0][c]);
  endtask

  task automatic pass_acts_right;
    for (int unsigned r = 0; r < N; r = r + 1) begin
      from_left[r][0] = act_skew[r][r];
      for (int unsigned c = 0; c < N; c = c + 1) from_left[r][c+1] = act[r][c];
    end
    for (int unsigned r = 0; r < N; r = r + 1) for (int unsigned c = 0; c < N; c = c + 1) act[r][c] = from_left[r][c];
  endtask

  task automatic swap_and_load_weights;
    for (int unsigned d = 0; d < 2 * N - 1; d = d + 1) begin
      if (swap[d]) begin
        for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) weight[r][d-r] = shadow[r][d-r];
      end
      if (load[d]) begin
        for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
          shadow[r][d-r] = by_row_q[d] ? weight_skew[d-r][d-r] : weight_skew[r][r];
        end
      end
    end
  endtask

  task automatic skew_acts;
    for (int unsigned d = N - 1; d > 0; d = d - 1) for (int unsigned i = 0; i < N; i = i + 1) act_skew[d][i] = act_skew[d-1][i];
    for (int unsigned i = 0; i < N; i = i + 1) act_skew[0][i] = acts_q[9*i+:9];
  endtask

  task automatic skew_weights;
    for (int unsigned d = N - 1; d > 0; d = d - 1) begin
      for (int unsigned i = 0; i < N; i = i + 1) weight_skew[d][i] = weight_skew[d-1][i];
    end
    for (int unsigned i = 0; i < N; i = i + 1) weight_skew[0][i] = weights_i[9*i+:9];
  endtask

  function automatic [32*N-1:0] aligned_sums(input unused);
    for (int unsigned c = 0; c < N; c = c + 1) aligned_sums[32*c+:32] = deskew[N-1-c][c];
  endfunction

  always @(posedge clk_i) begin
    if (enable_i) begin
      align_sums();
      sums_o <= aligned_sums(1'b0);
      multiply_and_add();
      pass_acts_right();
      skew_acts();
      acts_q <= acts_i;
      if (wave_q != 0) swap_and_load_weights();
      if (open_i || wave_q != 0) skew_weights();
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
