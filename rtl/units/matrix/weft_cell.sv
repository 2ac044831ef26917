// One cell of the systolic array. It multiplies the activation that passes through it by the weight that stays in it,
// and adds that to the sum from above. The next tile's weight waits in a shadow register. All values are signed.
`default_nettype none

module weft_cell #(
    parameter integer SUM_BITS = 22
) (
    input wire clk_i,

    input  wire  [8:0] act_i,  // from the left
    output logic [8:0] act_o,  // to the right

    input  wire  [SUM_BITS-1:0] sum_i,  // from above
    output logic [SUM_BITS-1:0] sum_o,  // down

    input  wire        load_i,    // the shadow takes `shadow_i`
    input  wire  [8:0] shadow_i,
    input  wire        swap_i,    // the weight takes the shadow
    output logic [8:0] weight_o
);
  logic [8:0] shadow_q;

  always_ff @(posedge clk_i) begin
    act_o <= act_i;
    sum_o <= $signed(sum_i) + $signed(act_o) * $signed(weight_o);
    if (load_i) shadow_q <= shadow_i;
    if (swap_i) weight_o <= shadow_q;
  end
endmodule

`default_nettype wire
