// One lane of the rescale of docs/isa.md, in seven stages. Both rules work on the magnitude, so they share the
// multiplier and the shifter. The rule, zero point and bounds must hold still while values are inside.
module weft_rescale (
    input logic clk_i,
    input logic enable_i,

    input logic              float_i,
    input logic signed [8:0] zero_i,
    input logic signed [8:0] low_i,
    input logic signed [8:0] high_i,

    input  logic        [31:0] value_i,
    input  logic        [30:0] multiplier_i,
    input  logic signed [ 5:0] shift_i,
    output logic        [ 7:0] result_o
);
  localparam integer FRACTION = 25;  // enough to see half a float32 step of any value from 0.5 up
  localparam [FRACTION-1:0] HALF = 1 << (FRACTION - 1);

  // Sets every bit below the highest set one.
  function automatic [9:0] smeared(input [9:0] bits);
    smeared = bits | bits >> 1;
    smeared = smeared | smeared >> 2;
    smeared = smeared | smeared >> 4;
    smeared = smeared | smeared >> 8;
  endfunction

  // To 24 significant bits, ties to even. The magnitude is at most 2^31, so nothing carries out.
  function automatic [31:0] to_float(input [31:0] magnitude);
    logic [31:0] dropped;
    logic odd;
    dropped = 32'(smeared(10'(magnitude[31:24])));
    odd = (magnitude & (dropped << 1) & ~dropped) != 0;
    to_float = (magnitude + (dropped >> 1) + 32'(odd)) & ~dropped;
  endfunction

  // Rounding to float32 changes the integer result only where it lands on a tie: within half a float32 step of one.
  function automatic float_rounds_up(input [9:0] whole, input [FRACTION-1:0] fraction, input sticky);
    logic [FRACTION-1:0] half_step;
    half_step = FRACTION'(smeared(whole)) + FRACTION'(1);
    if (whole[0]) float_rounds_up = fraction >= HALF - half_step;
    else float_rounds_up = {fraction, sticky} > {HALF | half_step, 1'b0};
  endfunction

  // The leading bits of a fraction, and whether any other is set.
  function automatic [FRACTION:0] below_point(input [62:0] fraction);
    below_point = {fraction[62-:FRACTION], fraction[62-FRACTION:0] != 0};
  endfunction

  function automatic [7:0] clamped(input signed [12:0] value);
    if (value > 13'(high_i) || low_i > high_i) clamped = high_i[7:0];
    else if (value < 13'(low_i)) clamped = low_i[7:0];
    else clamped = value[7:0];
  endfunction

  function automatic [32:0] sign_and_magnitude(input [31:0] value);
    sign_and_magnitude = {value[31], value[31] ? -value : value};
  endfunction

  logic negative_1, negative_2, negative_3, negative_4, negative_5, negative_6;
  logic [31:0] magnitude_1, magnitude_2;
  logic [30:0] multiplier_1, multiplier_2;
  logic [5:0] right_1, right_2, right_3, right_4;
  logic [62:0] product_3, product_4;
  logic [9:0] whole_5;
  logic [FRACTION-1:0] fraction_5;
  logic sticky_5, overflow_5, rounds_5;
  logic [10:0] rounded_6;

  // Last stage first, so that a simulator needs no copy of any register.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      result_o <= clamped(negative_6 ? 13'(zero_i) - 13'(rounded_6) : 13'(zero_i) + 13'(rounded_6));

      // 1024 is past every clamp.
      rounded_6 <= overflow_5 ? 11'd1024 : 11'(whole_5) +
          {10'd0, float_i ? float_rounds_up(whole_5, fraction_5, sticky_5) : rounds_5 && fraction_5[FRACTION-1]};
      negative_6 <= negative_5;

      whole_5 <= 10'(product_4 >> right_4);
      overflow_5 <= (product_4 >> 10) >> right_4 != 0;
      {fraction_5, sticky_5} <= below_point(product_4 << ~right_4);
      rounds_5 <= right_4 != 6'd31;
      negative_5 <= negative_4;

      // The fixed rule's first rounding takes ties upwards, which for a negative value is towards zero.
      product_4 <= float_i ? product_3 : product_3 + (negative_3 ? 63'h3fffffff : 63'h40000000);
      right_4 <= right_3;
      negative_4 <= negative_3;

      product_3 <= 63'(magnitude_2) * 63'(multiplier_2);
      right_3 <= right_2;
      negative_3 <= negative_2;

      magnitude_2 <= float_i ? to_float(magnitude_1) : magnitude_1;
      multiplier_2 <= multiplier_1;
      right_2 <= right_1;
      negative_2 <= negative_1;

      // The fixed rule shifts left before it multiplies, and wraps as TFLite does.
      {negative_1, magnitude_1} <= sign_and_magnitude(!float_i && shift_i > 0 ? value_i << shift_i[4:0] : value_i);
      right_1 <= !float_i && shift_i > 0 ? 6'd31 : 6'd31 - shift_i;
      multiplier_1 <= multiplier_i;
    end
  end
endmodule
