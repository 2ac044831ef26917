// Turns SRAM bytes into 9-bit operands in one cycle, each sign-extended to a 16-bit lane.
// Lanes first to end - 1 are bytes less their zero point, the other used lanes are padding, and unused lanes are 0
// whatever the SRAM gave. Blocks of N lanes past the first move only if they are used.
module weft_operands #(
    parameter integer N = 16
) (
    input logic clk_i,

    input logic                                   valid_i,
    input logic [8*weft_pkg::VECTOR_BLOCKS*N-1:0] bytes_i,
    input logic [                            7:0] first_i,
    input logic [                            7:0] end_i,
    input logic [                            7:0] used_i,
    input logic                                   unsigned_i,
    input logic [                            8:0] zero_i,
    input logic [                            8:0] pad_i,

    output logic [16*weft_pkg::VECTOR_BLOCKS*N-1:0] operands_o
);
  function automatic [15:0] operand(input [7:0] lane, input [7:0] stored);
    logic [8:0] value;
    if (lane >= first_i && lane < end_i) value = {stored[7] && !unsigned_i, stored} - zero_i;
    else value = lane < used_i ? pad_i : 9'd0;
    operand = {{7{value[8]}}, value};
  endfunction

  for (genvar lane = 0; lane < weft_pkg::VECTOR_BLOCKS * N; lane = lane + 1) begin : lanes
    wire moves = valid_i && (lane < N || used_i > 8'(lane / N * N));
    always_ff @(posedge clk_i) if (moves) operands_o[16*lane+:16] <= operand(8'(lane), bytes_i[8*lane+:8]);
  end
endmodule
