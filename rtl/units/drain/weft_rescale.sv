// One lane of the rescale of docs/reference/isa.md, in seven stages. All rules work on the magnitude, so they share the multiplier
// and the shifter. The zero point and the bounds are those of the value in stage 6.
`default_nettype none

module weft_rescale (
    input wire clk_i,
    input wire enable_i,

    input wire        [weft_pkg::RULE_BITS-1:0] rule_i,
    input wire        [                   31:0] value_i,
    input wire        [                   30:0] multiplier_i,
    input wire signed [                    5:0] shift_i,

    input  wire signed [8:0] zero_i,
    input  wire signed [8:0] low_i,
    input  wire signed [8:0] high_i,
    output logic       [7:0] result_o
);
  localparam integer WHOLE = 10;  // 1024 is past every clamp
  localparam integer FRACTION = 25;  // enough to see half a float32 step of any value from 0.5 up

  // Sets every bit below the highest set one.
  function automatic [9:0] smeared(input [9:0] bits);
    smeared = bits | bits >> 1;
    smeared = smeared | smeared >> 2;
    smeared = smeared | smeared >> 4;
    smeared = smeared | smeared >> 8;
  endfunction

  // To 24 significant bits, ties to even, which is symmetric and so needs no magnitude. The result may be +2^31.
  function automatic [31:0] to_float(input [31:0] value);
    logic [31:0] dropped;
    logic odd;
    dropped = 32'(smeared({3'd0, value[30:24] ^ {7{value[31]}}}));
    odd = (value & (dropped << 1) & ~dropped) != 0;
    to_float = (value + (dropped >> 1) + 32'(odd)) & ~dropped;
  endfunction

  // The bits around the point of product / 2^right. Whole bytes move first, so that the second shifter is narrow.
  function automatic [WHOLE+FRACTION-1:0] around_point(input [62:0] product, input [5:0] right);
    logic [WHOLE+FRACTION+6:0] near;
    near = (WHOLE + FRACTION + 7)'({product, FRACTION'(0)} >> {right[5:3], 3'b000});
    around_point = (WHOLE + FRACTION)'(near >> right[2:0]);
  endfunction

  // Rounding to float32 changes the integer result only where it lands on a tie: within half a float32 step of one.
  function automatic float_rounds_up(input [WHOLE-1:0] whole, input [FRACTION-1:0] fraction, input sticky);
    logic [FRACTION-2:0] rest, within_half_step, within_step;
    logic past_half_step;
    rest = fraction[FRACTION-2:0];
    within_half_step = (FRACTION - 1)'(smeared(whole));
    within_step = {within_half_step[FRACTION-3:0], 1'b1};
    past_half_step = (rest & ~within_step) != 0 ||
        ((rest & ~within_half_step) != 0 && ((rest & within_half_step) != 0 || sticky));
    if (whole[0]) float_rounds_up = fraction[FRACTION-1] || &(rest | within_half_step);
    else float_rounds_up = fraction[FRACTION-1] && past_half_step;
  endfunction

  function automatic [7:0] clamped(input signed [12:0] value);
    if (value > 13'(high_i) || low_i > high_i) clamped = high_i[7:0];
    else if (value < 13'(low_i)) clamped = low_i[7:0];
    else clamped = value[7:0];
  endfunction

  logic [6:1] negative_q;
  logic [5:1] float_q;
  logic [4:1] fixed_q;
  logic [31:0] value_1, magnitude_2;
  logic [30:0] multiplier_1, multiplier_2;
  logic [5:0] right_1, right_2, right_3, right_4;
  logic [62:0] product_3, product_4;
  logic [WHOLE-1:0] whole_5;
  logic [FRACTION-1:0] fraction_5;
  logic sticky_5, overflow_5, rounds_5;
  logic [WHOLE:0] rounded_6;

  wire is_fixed = rule_i == weft_pkg::RULE_FIXED, is_float = rule_i == weft_pkg::RULE_FLOAT;
  wire [31:0] shifted = value_i << shift_i[4:0];
  wire shifts_left = is_fixed && shift_i > 0;
  wire [62:0] above_point = {63{1'b1}} << right_4;

  // Last stage first, so that a simulator needs no copy of any register.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      result_o <= clamped(negative_q[6] ? 13'(zero_i) - 13'(rounded_6) : 13'(zero_i) + 13'(rounded_6));

      rounded_6 <= overflow_5 ? 11'd1024 : 11'(whole_5) +
          {10'd0, float_q[5] ? float_rounds_up(whole_5, fraction_5, sticky_5) : rounds_5 && fraction_5[FRACTION-1]};

      {whole_5, fraction_5} <= around_point(product_4, right_4);
      overflow_5 <= (product_4 & above_point << WHOLE) != 0;
      sticky_5 <= (product_4 & ~above_point >> FRACTION) != 0;
      rounds_5 <= !(fixed_q[4] && right_4 == 6'd31);

      // The fixed rule's first rounding takes ties upwards, which for a negative value is towards zero.
      product_4 <= product_3 + (!fixed_q[3] ? 63'h0 : negative_q[3] ? 63'h3fffffff : 63'h40000000);
      right_4 <= right_3;

      product_3 <= 63'(magnitude_2) * 63'(multiplier_2);
      right_3 <= right_2;

      magnitude_2 <= (value_1 ^ {32{negative_q[1]}}) + 32'(negative_q[1]);
      multiplier_2 <= multiplier_1;
      right_2 <= right_1;

      // The fixed rule shifts left before it multiplies, and wraps as TFLite does.
      negative_q[6:2] <= negative_q[5:1];
      negative_q[1] <= shifts_left ? shifted[31] : value_i[31];
      value_1 <= shifts_left ? shifted : is_float ? to_float(value_i) : value_i;
      right_1 <= shifts_left ? 6'd31 : 6'd31 - shift_i;
      multiplier_1 <= multiplier_i;
      float_q <= {float_q[4:1], is_float};
      fixed_q <= {fixed_q[3:1], is_fixed};
    end
  end
endmodule

`default_nettype wire
