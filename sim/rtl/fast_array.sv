// A second description of rtl/units/matrix/weft_array.sv, which a C++ compiler can vectorise. It has the same registers,
// as flat arrays of sign-extended words. The build uses it only while fast_array.proven names these very files, and
// `make prove-array` writes that only after Yosys has proved the two descriptions equivalent.
`default_nettype none

module weft_array #(
    parameter integer N = 16
) (
    input wire clk_i,
    input wire clear_i,

    input  wire             open_i,
    input  wire             by_row_i,
    input  wire  [ 9*N-1:0] weights_i,
    input  wire  [ 9*N-1:0] acts_i,
    output logic [32*N-1:0] sums_o
);
  localparam integer SUM_BITS = 18 + $clog2(N);

  logic [2*N-1:0] wave_q;
  logic [2*N-2:0] by_row_q;
  wire [2*N-2:0] load = wave_q[2*N-2:0], swap = wave_q[2*N-1:1];

  always_ff @(posedge clk_i) begin
    wave_q   <= clear_i ? '0 : {wave_q[2*N-2:0], open_i};
    by_row_q <= {by_row_q[2*N-3:0], by_row_i};
  end

  /* verilator tracing_off */
  (* mem2reg *) logic signed [31:0] act_q[0:N-1][0:N-1], weight_q[0:N-1][0:N-1], sum_q[0:N-1][0:N-1];
  (* mem2reg *) logic [8:0] shadow_q[0:N-1][0:N-1];

  // Wires, not registers: the activation at each cell's left edge. The spare columns make the size a power of two.
  (* mem2reg *) logic signed [31:0] from_left[0:N-1][0:2*N-1];

  // [delay][lane]. Each lane is tapped at its own delay.
  (* mem2reg *) logic [8:0] act_skew[0:N-1][0:N-1], weight_skew[0:N-1][0:N-1];
  (* mem2reg *) logic [31:0] deskew[0:N-1][0:N-1];
  /* verilator tracing_on */

  logic [9*N-1:0] acts_q;

  // What waves show of cell (r, c), as in the other description. Split, these cost nothing until they are traced.
  wire [8:0] act[0:N-1][0:N-1]  /*verilator split_var*/, weight[0:N-1][0:N-1]  /*verilator split_var*/;
  wire [SUM_BITS-1:0] sum[0:N-1][0:N-1]  /*verilator split_var*/;

  for (genvar r = 0; r < N; r = r + 1) begin : rows
    for (genvar c = 0; c < N; c = c + 1) begin : columns
      assign act[r][c] = act_q[r][c][8:0];
      assign weight[r][c] = weight_q[r][c][8:0];
      assign sum[r][c] = sum_q[r][c][SUM_BITS-1:0];
    end
  end

  // The registers are private to one block, and each is read before it is written, so blocking writes cannot race.
  // Loop counters stay local in tasks.
  /* verilator lint_off BLKSEQ */
  task automatic align_sums;
    for (int unsigned d = N - 1; d > 0; d = d - 1) for (int unsigned c = 0; c < N; c = c + 1) deskew[d][c] = deskew[d-1][c];
    for (int unsigned c = 0; c < N; c = c + 1) deskew[0][c] = 32'($signed(sum_q[N-1][c][SUM_BITS-1:0]));
  endtask

  function automatic [32*N-1:0] aligned_sums(input unused);
    for (int unsigned c = 0; c < N; c = c + 1) aligned_sums[32*c+:32] = deskew[N-1-c][c];
  endfunction

  task automatic multiply_and_add;
    for (int unsigned r = N - 1; r > 0; r = r - 1) begin
      for (int unsigned c = 0; c < N; c = c + 1) sum_q[r][c] = sum_q[r-1][c] + act_q[r][c] * weight_q[r][c];
    end
    for (int unsigned c = 0; c < N; c = c + 1) sum_q[0][c] = act_q[0][c] * weight_q[0][c];
  endtask

  task automatic pass_acts_right;
    for (int unsigned r = 0; r < N; r = r + 1) begin
      from_left[r][0] = 32'($signed(act_skew[r][r]));
      for (int unsigned c = 0; c < N; c = c + 1) from_left[r][c+1] = act_q[r][c];
    end
    for (int unsigned r = 0; r < N; r = r + 1) for (int unsigned c = 0; c < N; c = c + 1) act_q[r][c] = from_left[r][c];
  endtask

  task automatic swap_and_load_weights;
    for (int unsigned d = 0; d < 2 * N - 1; d = d + 1) begin
      if (swap[d]) begin
        for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
          weight_q[r][d-r] = 32'($signed(shadow_q[r][d-r]));
        end
      end
      if (load[d]) begin
        for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
          shadow_q[r][d-r] = by_row_q[d] ? weight_skew[d-r][d-r] : weight_skew[r][r];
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

  always @(posedge clk_i) begin
    align_sums();
    sums_o <= aligned_sums(1'b0);
    multiply_and_add();
    pass_acts_right();
    skew_acts();
    acts_q <= acts_i;
    if (wave_q != 0) swap_and_load_weights();
    if (open_i || wave_q != 0) skew_weights();
  end
  /* verilator lint_on BLKSEQ */

  `WEFT_ASSERT(tiles_are_n_cycles_apart, !open_i || wave_q[N-2:0] == 0)
endmodule

`default_nettype wire
