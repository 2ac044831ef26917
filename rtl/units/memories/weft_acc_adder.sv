// One unit's way into the accumulators: a row is read, added to and written back over three cycles. The unit never
// returns to a row sooner than that, so nothing needs forwarding.
`default_nettype none

module weft_acc_adder #(
    parameter integer N        = 16,
    parameter integer ROW_BITS = 10
) (
    input wire clk_i,
    input wire clear_i,

    input  wire                valid_i,
    input  wire [ROW_BITS-1:0] row_i,
    input  wire                accumulate_i,
    input  wire                last_i,
    input  wire [    32*N-1:0] sums_i,
    output logic               retire_o,      // in the cycle of the last write

    input wire [32*N-1:0] stored_i,  // the row, a cycle after valid_i, if it accumulates

    output logic                write_o,
    output logic [ROW_BITS-1:0] write_row_o,
    output logic [    32*N-1:0] write_sums_o
);
  logic valid_q, accumulate_q, last_q;
  logic [ROW_BITS-1:0] row_q;
  logic [32*N-1:0] sums_q;

  function automatic [32*N-1:0] added(input [32*N-1:0] left, input [32*N-1:0] right);
    for (int unsigned c = 0; c < N; c = c + 1) added[32*c+:32] = left[32*c+:32] + right[32*c+:32];
  endfunction

  always_ff @(posedge clk_i) begin
    write_o  <= valid_q;
    retire_o <= valid_q && last_q && !clear_i;
    if (valid_q) begin
      write_row_o  <= row_q;
      write_sums_o <= added(sums_q, accumulate_q ? stored_i : '0);
    end

    valid_q <= valid_i && !clear_i;
    if (valid_i) {row_q, accumulate_q, last_q, sums_q} <= {row_i, accumulate_i, last_i, sums_i};
  end

  `WEFT_ASSERT(no_read_before_write,
               !(valid_i && accumulate_i) || !((valid_q && row_i == row_q) || (write_o && row_i == write_row_o)))
endmodule

`default_nettype wire
