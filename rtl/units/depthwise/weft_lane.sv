// One lane of the depthwise unit: the sum or the maximum of one channel's products over its taps. A product, a total
// and a result each take a cycle, and the result holds while the next channel is totalled.
`default_nettype none

module weft_lane (
    input wire clk_i,

    input wire       multiply_i,
    input wire [8:0] act_i,
    input wire [8:0] weight_i,

    input wire add_i,
    input wire first_i,
    input wire maximum_i,  // of products that fit 9 bits

    input  wire         finish_i,
    output logic [31:0] result_o
);
  logic signed [17:0] product_q;
  logic signed [31:0] total_q;

  wire keeps = !first_i && maximum_i && $signed(product_q[8:0]) <= $signed(total_q[8:0]);

  always_ff @(posedge clk_i) begin
    if (finish_i) result_o <= total_q;
    if (add_i && !keeps) total_q <= (first_i || maximum_i ? 32'sd0 : total_q) + 32'(product_q);
    if (multiply_i) product_q <= $signed(act_i) * $signed(weight_i);
  end
endmodule

`default_nettype wire
