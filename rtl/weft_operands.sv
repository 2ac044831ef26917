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

  function automatic [9*N-1:0] block(input [7:0] first_lane, input [8*N-1:0] stored);
    block = '0;
    for (int unsigned i = 0; i < N; i = i + 1) block[9*i+:9] = operand(first_lane + 8'(i), stored[8*i+:8]);
  endfunction

  for (genvar b = 0; b < weft_pkg::VECTOR_BLOCKS; b = b + 1) begin : blocks
    always_ff @(posedge clk_i) begin
      if (valid_i && (b == 0 || used_i > 8'(b * N))) operands_o[9*N*b+:9*N] <= block(8'(b * N), bytes_i[8*N*b+:8*N]);
    end
  end
endmodule
