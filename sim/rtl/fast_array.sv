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

  always_ff @(posedge clk_i) begin
    wave_q   <= clear_i ? '0 : {wave_q[2*N-2:0], open_i};
    by_row_q <= {by_row_q[2*N-3:0], by_row_i};
  end

  // Everything moves towards index 0, so that loops run forwards. A delay line's stage d is N - 1 - d lines from there,
  // and each lane is tapped at its own stage.
  localparam integer LAST_LINE = N * (N - 1);
  `define WEFT_CELL(r, c) (N * N - 1 - N * (r) - (c))

  /* verilator tracing_off */
  (* mem2reg *) logic signed [31:0] act_q[0:N*N-1], weight_q[0:N*N-1], shadow_q[0:N*N-1], sum_q[0:N*N-1];
  (* mem2reg *) logic [15:0] act_skew[0:N*N-1], weight_skew[0:N*N-1];
  (* mem2reg *) logic [31:0] deskew[0:N*N-1];
  /* verilator tracing_on */

  logic [9*N-1:0] acts_q;

  // What waves show of cell (r, c), as in the other description. Split, these cost nothing until they are traced.
  wire [8:0] act[0:N-1][0:N-1]  /*verilator split_var*/, weight[0:N-1][0:N-1]  /*verilator split_var*/;
  wire [SUM_BITS-1:0] sum[0:N-1][0:N-1]  /*verilator split_var*/;

  for (genvar r = 0; r < N; r = r + 1) begin : rows
    for (genvar c = 0; c < N; c = c + 1) begin : columns
      assign act[r][c] = act_q[`WEFT_CELL(r, c)][8:0];
      assign weight[r][c] = weight_q[`WEFT_CELL(r, c)][8:0];
      assign sum[r][c] = sum_q[`WEFT_CELL(r, c)][SUM_BITS-1:0];
    end
  end

  function automatic [31:0] widened(input [8:0] operand);
    widened = 32'($signed(operand));
  endfunction

  // The registers are private to one block, and each is read before it is written, so blocking writes cannot race.
  // Loop counters stay local in tasks.
  /* verilator lint_off BLKSEQ */
  task automatic align_sums;
    for (int unsigned i = 0; i < LAST_LINE; i = i + 1) deskew[i] = deskew[i+N];
    for (int unsigned i = 0; i < N; i = i + 1) deskew[LAST_LINE+i] = 32'($signed(sum_q[i][SUM_BITS-1:0]));
  endtask

  task automatic multiply_and_add;
    for (int unsigned i = 0; i < LAST_LINE; i = i + 1) sum_q[i] = sum_q[i+N] + act_q[i] * weight_q[i];
    for (int unsigned i = LAST_LINE; i < N * N; i = i + 1) sum_q[i] = act_q[i] * weight_q[i];
  endtask

  task automatic pass_acts_right;
    for (int unsigned i = 0; i < N * N - 1; i = i + 1) act_q[i] = act_q[i+1];
    for (int unsigned r = 0; r < N; r = r + 1) act_q[`WEFT_CELL(r, 0)] = widened(act_skew[LAST_LINE-N*r+r][8:0]);
    for (int unsigned i = 0; i < LAST_LINE; i = i + 1) act_skew[i] = act_skew[i+N];
  endtask

  task automatic swap_and_load_weights;
    for (int unsigned first = 0; first < 2 * N; first = first + 8) begin
      if ((64'(wave_q) >> first & 64'h1ff) != 0) begin
        for (int unsigned d = first; d < first + 8 && d < 2 * N - 1; d = d + 1) begin
          if (wave_q[d+1]) begin
            for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
              weight_q[`WEFT_CELL(r, d-r)] = shadow_q[`WEFT_CELL(r, d-r)];
            end
          end
          if (wave_q[d]) begin
            for (int unsigned r = d < N ? 0 : d - N + 1; r < N && r <= d; r = r + 1) begin
              shadow_q[`WEFT_CELL(r, d-r)] = widened(
                  by_row_q[d] ? weight_skew[LAST_LINE-(N-1)*(d-r)][8:0] : weight_skew[LAST_LINE-(N-1)*r][8:0]);
            end
          end
        end
      end
    end
  endtask

  task automatic skew_weights;
    for (int unsigned i = 0; i < LAST_LINE; i = i + 1) weight_skew[i] = weight_skew[i+N];
    for (int unsigned i = 0; i < N; i = i + 1) weight_skew[LAST_LINE+i] = 16'(weights_i[9*i+:9]);
  endtask

  task automatic take_acts;
    for (int unsigned i = 0; i < N; i = i + 1) act_skew[LAST_LINE+i] = 16'(acts_q[9*i+:9]);
  endtask

  function automatic [32*N-1:0] aligned_sums(input integer last);
    for (int unsigned c = 0; c < N; c = c + 1) aligned_sums[32*c+:32] = deskew[N*c+last-c];
  endfunction

  always @(posedge clk_i) begin
    align_sums();
    sums_o <= aligned_sums(N - 1);
    multiply_and_add();
    pass_acts_right();
    take_acts();
    acts_q <= acts_i;
    if (wave_q != 0) swap_and_load_weights();
    if (open_i || wave_q != 0) skew_weights();
  end
  /* verilator lint_on BLKSEQ */

  `undef WEFT_CELL

  `WEFT_ASSERT(tiles_are_n_cycles_apart, !open_i || wave_q[N-2:0] == 0)
endmodule

`default_nettype wire
