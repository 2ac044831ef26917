// The vector unit: 4N lanes that each multiply and add, add, or take the maximum over the taps of one channel.
// A group's results leave N at a time, the first three cycles after its last tap.
module weft_vector #(
    parameter integer N        = 16,
    parameter integer ROW_BITS = 10
) (
    input logic clk_i,
    input logic clear_i,

    input logic                                    valid_i,
    input logic [                             3:0] opcode_i,
    input logic                                    opens_i,
    input logic                                    closes_i,
    input logic [                             2:0] rows_i,
    input logic [9*weft_pkg::VECTOR_BLOCKS*N-1:0] acts_i,
    input logic [9*weft_pkg::VECTOR_BLOCKS*N-1:0] weights_i,
    input logic [                    ROW_BITS-1:0] acc_row_i,
    input logic                                    accumulate_i,
    input logic                                    last_i,

    output logic            valid_o,
    output logic [32*N-1:0] sums_o,
    output logic [ROW_BITS-1:0] acc_row_o,
    output logic            accumulate_o,
    output logic            last_o
);
  localparam integer LANES = weft_pkg::VECTOR_BLOCKS * N;

  (* mem2reg *) logic signed [31:0] term[0:LANES-1], total[0:LANES-1], waiting[0:LANES-N-1];
  logic term_valid_q, term_opens_q, term_closes_q, term_max_q, total_valid_q, last_q;
  logic [2:0] rows_left_q;

  logic [2:0] total_rows;
  logic [ROW_BITS-1:0] total_acc_row;
  logic total_accumulate, total_last;
  weft_delay #(.WIDTH(5 + ROW_BITS), .CYCLES(2)) beside (
      .clk_i, .enable_i(valid_i || term_valid_q), .data_i({rows_i, acc_row_i, accumulate_i, last_i}),
      .data_o({total_rows, total_acc_row, total_accumulate, total_last})
  );

  assign valid_o = rows_left_q != 0;
  assign last_o  = last_q && rows_left_q == 1;

  always_ff @(posedge clk_i) begin
    term_valid_q <= valid_i && !clear_i;
    term_opens_q <= opens_i;
    term_closes_q <= closes_i;
    term_max_q <= opcode_i == weft_pkg::OP_MAX;
    total_valid_q <= term_valid_q && term_closes_q && !clear_i;
    if (clear_i) begin
      rows_left_q <= '0;
    end else if (total_valid_q) begin
      {rows_left_q, acc_row_o, accumulate_o, last_q} <= {total_rows, total_acc_row, total_accumulate, total_last};
    end else if (valid_o) begin
      rows_left_q <= rows_left_q - 3'd1;
      acc_row_o   <= acc_row_o + ROW_BITS'(1);
    end
  end

  // As in the array: private registers, each read before it is written.
  /* verilator lint_off BLKSEQ */
  always @(posedge clk_i) begin
    if (total_valid_q) begin
      for (int unsigned i = 0; i < N; i = i + 1) sums_o[32*i+:32] <= total[i];
      for (int unsigned i = 0; i < LANES - N; i = i + 1) waiting[i] = total[i+N];
    end else if (valid_o) begin
      for (int unsigned i = 0; i < N; i = i + 1) sums_o[32*i+:32] <= waiting[i];
      for (int unsigned i = 0; i < LANES - 2 * N; i = i + 1) waiting[i] = waiting[i+N];
    end

    if (term_valid_q) begin
      for (int unsigned i = 0; i < LANES; i = i + 1) begin
        if (term_opens_q) total[i] = term[i];
        else if (!term_max_q) total[i] = total[i] + term[i];
        else if ($signed(term[i][8:0]) > $signed(total[i][8:0])) total[i] = term[i];
      end
    end

    if (valid_i) begin
      for (int unsigned i = 0; i < LANES; i = i + 1) begin
        term[i] = 32'($signed(acts_i[9*i+:9])) *
            32'($signed(opcode_i == weft_pkg::OP_DEPTHWISE ? weights_i[9*i+:9] : 9'd1));
      end
    end
  end
  /* verilator lint_on BLKSEQ */

  `WEFT_ASSERT(results_leave_in_time, !total_valid_q || rows_left_q <= 1)
endmodule
