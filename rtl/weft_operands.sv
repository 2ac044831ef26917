// Turns SRAM bytes into 9-bit operands in one cycle.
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

    output logic [9*weft_pkg::VECTOR_BLOCKS*N-1:0] operands_o
);
  function automatic [8:0] operand(input [7:0] lane, input [7:0] stored);
    if (lane >= first_i && lane < end_i) operand = {stored[7] && !unsigned_i, stored} - zero_i;
    else operand = lane < used_i ? pad_i : 9'd0;
  endfunction

  for (genvar b = 0; b < weft_pkg::VECTOR_BLOCKS; b = b + 1) begin : blocks
    wire moves = valid_i && (b == 0 || used_i > 8'(b * N));
    for (genvar lane = b * N; lane < (b + 1) * N; lane = lane + 1) begin : lanes
      always_ff @(posedge clk_i) if (moves) operands_o[9*lane+:9] <= operand(8'(lane), bytes_i[8*lane+:8]);
    end
  end
endmodule
