// One lane of the vector unit. Every function takes the six stages of a fused multiply-add:
//
//   0 unpack    1 multiply, or compare    2 align and add    3 count zeros    4 normalise    5 round
//
// From stage 2 on, a value is a field of 52 bits and a sign. An integer lies in its top 32 bits, with any fraction
// below, so shifts and conversions use the aligner and the normaliser. A float's leading bit starts at bit 50 or lower,
// and bit 0 stands for all that was shifted out. Subnormal operands are not normalised: a product that is not shifted
// still has 24 bits above bit 2, which is room enough to round.
`default_nettype none

module weft_vector_lane (
    input wire clk_i,

    // For each stage, from 0 up: whether it moves, and its function
    input wire [                          5:0] enables_i,
    (* broadcast *)
    input wire [6*weft_pkg::FUNCTION_BITS-1:0] functions_i,

    input wire [31:0] a_i,
    input wire [31:0] b_i,
    input wire [31:0] c_i,

    // In stage 1 the addend, which is a for `swap` and `lookup`, leaves and comes back, perhaps to another lane.
    output logic [31:0] addend_o,
    input  wire  [31:0] addend_i,
    input  wire  [31:0] entry_i,   // of a `lookup` in stage 2
    output logic [31:0] result_o
);
  localparam integer CODE = weft_pkg::FUNCTION_BITS;
  localparam [31:0] ONE = 32'h3f800000, SIGN = 32'h80000000, QUIET_NAN = 32'h7fc00000;
  localparam [30:0] INFINITY = 31'h7f800000;
  localparam [8:0] INTEGER_EXPONENT = 9'd157;  // of a float whose unpacked significand is its value

  function automatic is_arithmetic(input [CODE-1:0] f);
    is_arithmetic = f == weft_pkg::FUNCTION_FMA || f == weft_pkg::FUNCTION_ADD || f == weft_pkg::FUNCTION_MULTIPLY;
  endfunction

  function automatic makes_float(input [CODE-1:0] f);
    makes_float = is_arithmetic(f) || f == weft_pkg::FUNCTION_TO_FLOAT;
  endfunction

  function automatic makes_whole(input [CODE-1:0] f);
    makes_whole = f == weft_pkg::FUNCTION_TO_INT || f == weft_pkg::FUNCTION_TRUNCATE;
  endfunction

  function automatic adds_integers(input [CODE-1:0] f);
    adds_integers = f == weft_pkg::FUNCTION_INT_ADD || f == weft_pkg::FUNCTION_INT_SUBTRACT;
  endfunction

  function automatic takes_high_product(input [CODE-1:0] f);
    takes_high_product = is_arithmetic(f) || f == weft_pkg::FUNCTION_FIXED_PRODUCT;
  endfunction

  function automatic takes_low_product(input [CODE-1:0] f);
    takes_low_product = adds_integers(f) || f == weft_pkg::FUNCTION_INT_MULTIPLY;
  endfunction

  function automatic is_nan(input [30:0] value);
    is_nan = &value[30:23] && value[22:0] != 0;
  endfunction

  function automatic [31:0] significand(input [30:0] value);
    significand = {1'b0, value[30:23] != 0, value[22:0], 7'd0};
  endfunction

  function automatic [8:0] exponent(input [7:0] field);
    exponent = {1'b0, field[7:1], field[0] || field == 0};
  endfunction

  // Of a field; 63 if it is all zeros.
  function automatic [5:0] leading_zeros(input [51:0] field);
    logic [63:0] bits;
    bits = {field, 12'd0};
    leading_zeros[5] = bits[63:32] == 0;
    bits[31:0] = leading_zeros[5] ? bits[31:0] : bits[63:32];
    leading_zeros[4] = bits[31:16] == 0;
    bits[15:0] = leading_zeros[4] ? bits[15:0] : bits[31:16];
    leading_zeros[3] = bits[15:8] == 0;
    bits[7:0] = leading_zeros[3] ? bits[7:0] : bits[15:8];
    leading_zeros[2] = bits[7:4] == 0;
    bits[3:0] = leading_zeros[2] ? bits[3:0] : bits[7:4];
    leading_zeros[1] = bits[3:2] == 0;
    leading_zeros[0] = !(leading_zeros[1] ? bits[1] : bits[3]);
  endfunction

  wire [CODE-1:0] f0 = functions_i[0*CODE+:CODE], f1 = functions_i[1*CODE+:CODE], f2 = functions_i[2*CODE+:CODE];
  wire [CODE-1:0] f3 = functions_i[3*CODE+:CODE], f4 = functions_i[4*CODE+:CODE], f5 = functions_i[5*CODE+:CODE];

  // `nan` and `huge` overrule the field. A huge result is an infinity or a saturated integer.
  logic nan_1, nan_2, nan_3, nan_4, nan_5, huge_1, huge_2, huge_3, huge_4, huge_5;
  logic sign_1, sign_2, sign_3, sign_4, sign_5, subtracts_1, subtracts_2, subtracts_3;
  logic [31:0] x_1, y_1, addend_2, bits_5;
  logic [9:0] product_exponent_1;
  logic [8:0] addend_exponent_1;
  logic [62:0] product_2;
  logic addend_leads_2, up_5;
  logic [5:0] distance_2, shift_4;
  logic [8:0] limit_2, limit_3, limit_4;  // a float's exponent at bit 50, which bounds its shift; an integer's shift
  logic [52:0] sum_3;
  logic [51:0] magnitude_4;

  // Stage 1 of the functions that need no sum.
  function automatic [31:0] chosen(input [CODE-1:0] f, input [31:0] a, input [31:0] b, input [31:0] addend, input nan);
    logic below, same, less, float_less, float_equal;
    below = a[30:0] < b[30:0];
    same = a[30:0] == b[30:0];
    less = a[31] != b[31] ? a[31] : below;
    float_less = a[31] && b[31] ? !below && !same : less;
    float_equal = same && (a[31] == b[31] || a[30:0] == 0);
    case (f)
      weft_pkg::FUNCTION_MAXIMUM: chosen = float_less ? b : a;
      weft_pkg::FUNCTION_MINIMUM: chosen = float_less ? a : b;
      weft_pkg::FUNCTION_LESS: chosen = {31'd0, !nan && float_less && !float_equal};
      weft_pkg::FUNCTION_LESS_EQUAL: chosen = {31'd0, !nan && (float_less || float_equal)};
      weft_pkg::FUNCTION_EQUAL: chosen = {31'd0, !nan && float_equal};
      weft_pkg::FUNCTION_INT_MAXIMUM: chosen = less ? b : a;
      weft_pkg::FUNCTION_INT_MINIMUM: chosen = less ? a : b;
      weft_pkg::FUNCTION_INT_LESS: chosen = {31'd0, less};
      weft_pkg::FUNCTION_INT_EQUAL: chosen = {31'd0, same && a[31] == b[31]};
      weft_pkg::FUNCTION_AND: chosen = a & b;
      weft_pkg::FUNCTION_OR: chosen = a | b;
      weft_pkg::FUNCTION_XOR: chosen = a ^ b;
      weft_pkg::FUNCTION_INT_MULTIPLY, weft_pkg::FUNCTION_FIXED_PRODUCT: chosen = '0;
      weft_pkg::FUNCTION_SHIFT_LEFT, weft_pkg::FUNCTION_SHIFT_ROUND: chosen = b[31:5] != 0 ? '0 : a;
      weft_pkg::FUNCTION_SELECT: chosen = a != 0 ? b : addend;
      default: chosen = addend;
    endcase
  endfunction

  // Last stage first, so that a simulator needs no copy of any register.
  always_ff @(posedge clk_i) begin
    if (enables_i[5]) begin
      if (nan_5) result_o <= f5 == weft_pkg::FUNCTION_TO_INT ? SIGN : f5 == weft_pkg::FUNCTION_TRUNCATE ? '0 : QUIET_NAN;
      else if (huge_5) result_o <= {sign_5, makes_float(f5) ? INFINITY : {31{!sign_5}}};
      else result_o <= bits_5 + 32'(up_5);
    end

    if (enables_i[4]) begin : normalise
      logic [51:0] normal;
      logic [8:0] power;
      logic half, more;
      normal = magnitude_4 << shift_4;
      {nan_5, sign_5} <= {nan_4, sign_4};
      if (makes_float(f4)) begin
        power = limit_4 - 9'(shift_4) + 9'd1;
        bits_5 <= {sign_4, power[7:0] & {8{normal[51]}}, normal[50:28]};
        up_5   <= normal[27] & (normal[28] | normal[26:0] != 0);
        huge_5 <= huge_4 | (normal[51] & power >= 9'd255);
      end else begin
        {half, more} = {normal[19], normal[18:0] != 0};
        bits_5 <= f4 == weft_pkg::FUNCTION_LEADING_ZEROS ? 32'(shift_4) : normal[51:20];
        huge_5 <= huge_4;
        case (f4)
          weft_pkg::FUNCTION_TO_INT: up_5 <= half & (more | normal[20]);
          weft_pkg::FUNCTION_TRUNCATE: up_5 <= sign_4 & (half | more);
          weft_pkg::FUNCTION_SHIFT_ROUND: up_5 <= half & (more | !sign_4);
          weft_pkg::FUNCTION_FIXED_PRODUCT: up_5 <= half;
          default: up_5 <= 1'b0;
        endcase
      end
    end

    if (enables_i[3]) begin : count
      logic negative;
      logic [51:0] magnitude;
      logic [5:0] zeros;
      {nan_4, huge_4, limit_4} <= {nan_3, huge_3, limit_3};
      if (makes_float(f3) || f3 == weft_pkg::FUNCTION_LEADING_ZEROS) begin
        negative = sum_3[52];
        magnitude = (sum_3[51:0] ^ {52{negative}}) + 52'(negative);
        zeros = leading_zeros(magnitude);
        magnitude_4 <= magnitude;
        shift_4 <= 9'(zeros) < limit_3 ? zeros : limit_3[5:0];
        // A difference that is exactly 0 is +0.
        sign_4 <= huge_3 ? sign_3 : (sign_3 ^ negative) & !(subtracts_3 & sum_3 == 0);
      end else begin
        {magnitude_4, shift_4, sign_4} <= {sum_3[51:0], limit_3[5:0], sign_3};
      end
    end

    if (enables_i[2]) begin : add
      logic extends_sign;
      logic [52:0] product, addend, leader, follower, aligned;
      extends_sign = f2 == weft_pkg::FUNCTION_SHIFT_RIGHT || f2 == weft_pkg::FUNCTION_SHIFT_ROUND ||
          f2 == weft_pkg::FUNCTION_TO_FLOAT;
      product = takes_high_product(f2) ? {1'b0, product_2[62:14], 3'd0} :
          takes_low_product(f2) ? {1'b0, product_2[31:0], 20'd0} : '0;
      addend = {extends_sign && addend_2[31], addend_2, 20'd0};
      leader = addend_leads_2 ? addend : product;
      follower = addend_leads_2 ? product : addend;
      aligned = $signed(follower) >>> distance_2;
      aligned[0] = aligned[0] | (follower & ~({53{1'b1}} << distance_2)) != 0;
      if (f2 == weft_pkg::FUNCTION_LOOKUP) sum_3 <= {1'b0, entry_i, 20'd0};
      else sum_3 <= leader + (aligned ^ {53{subtracts_2}}) + 53'(subtracts_2);
      {nan_3, huge_3, sign_3, subtracts_3, limit_3} <= {nan_2, huge_2, sign_2, subtracts_2, limit_2};
    end

    if (enables_i[1] && (takes_high_product(f1) || takes_low_product(f1))) begin
      product_2 <= 63'($signed(x_1)) * 63'($signed(y_1));
    end

    if (enables_i[1]) begin : compare
      logic [9:0] ahead, apart;
      logic leads;
      {huge_2, subtracts_2} <= {huge_1, subtracts_1};
      if (is_arithmetic(f1) || makes_whole(f1)) begin
        ahead = product_exponent_1 - 10'(addend_exponent_1);
        leads = ahead[9];
        apart = (ahead ^ {10{leads}}) + 10'(leads);
        {nan_2, addend_leads_2, addend_2} <= {nan_1, leads, addend_i};
        distance_2 <= apart[5:0] | {6{apart[9:6] != 0}};
        limit_2 <= makes_whole(f1) ? '0 : leads ? addend_exponent_1 : product_exponent_1[8:0];
        sign_2 <= sign_1 ^ (leads & subtracts_1 & !huge_1);
      end else begin
        nan_2 <= nan_1 && (f1 == weft_pkg::FUNCTION_MAXIMUM || f1 == weft_pkg::FUNCTION_MINIMUM);
        {addend_leads_2, sign_2} <= {1'b0, sign_1};
        addend_2 <= chosen(f1, x_1, y_1, addend_i, nan_1);
        case (f1)
          weft_pkg::FUNCTION_SHIFT_RIGHT, weft_pkg::FUNCTION_SHIFT_LOGICAL, weft_pkg::FUNCTION_SHIFT_ROUND:
          {distance_2, limit_2} <= {y_1[31:5] != 0, y_1[4:0], 9'd0};
          weft_pkg::FUNCTION_SHIFT_LEFT: {distance_2, limit_2} <= {6'd0, 9'(y_1[4:0])};
          weft_pkg::FUNCTION_LEADING_ZEROS: {distance_2, limit_2} <= {6'd0, 9'd32};
          weft_pkg::FUNCTION_TO_FLOAT: {distance_2, limit_2} <= {6'd0, INTEGER_EXPONENT};
          default: {distance_2, limit_2} <= '0;
        endcase
      end
    end

    if (enables_i[0]) begin : unpack
      logic [31:0] b, c;
      logic product_sign, product_zero, product_huge, addend_huge, differ;
      b = f0 == weft_pkg::FUNCTION_ADD ? ONE : b_i;
      c = f0 == weft_pkg::FUNCTION_MULTIPLY ? SIGN : c_i;
      if (is_arithmetic(f0)) begin
        product_sign = a_i[31] ^ b[31];
        product_zero = a_i[30:0] == 0 | b[30:0] == 0;
        product_huge = &a_i[30:23] | &b[30:23];
        addend_huge = &c[30:23];
        differ = product_sign != c[31];
        {x_1, y_1} <= {significand(a_i[30:0]), significand(b[30:0])};
        addend_o <= significand(c[30:0]);
        product_exponent_1 <= product_zero ? '0 : 10'(exponent(a_i[30:23])) + 10'(exponent(b[30:23])) - 10'd126;
        addend_exponent_1 <= exponent(c[30:23]);
        nan_1 <= is_nan(a_i[30:0]) | is_nan(b[30:0]) | is_nan(c[30:0]) |
            (product_huge & (product_zero | (addend_huge & differ)));
        {huge_1, sign_1, subtracts_1} <= {product_huge | addend_huge, addend_huge ? c[31] : product_sign, differ};
      end else begin
        x_1 <= a_i;
        y_1 <= adds_integers(f0) ? 32'd1 : b;
        product_exponent_1 <= 10'(INTEGER_EXPONENT);
        addend_exponent_1 <= exponent(a_i[30:23]);
        if (makes_whole(f0)) begin
          addend_o <= significand(a_i[30:0]);
          {nan_1, huge_1} <= {is_nan(a_i[30:0]), 9'(a_i[30:23]) > INTEGER_EXPONENT};
          {sign_1, subtracts_1} <= {2{a_i[31]}};
        end else begin
          addend_o <= adds_integers(f0) ? b : f0 == weft_pkg::FUNCTION_SELECT ? c : a_i;
          nan_1 <= is_nan(a_i[30:0]) | is_nan(b[30:0]);
          huge_1 <= f0 == weft_pkg::FUNCTION_FIXED_PRODUCT && a_i == SIGN && b == SIGN;
          sign_1 <= f0 == weft_pkg::FUNCTION_SHIFT_ROUND && a_i[31];
          subtracts_1 <= f0 == weft_pkg::FUNCTION_INT_SUBTRACT;
        end
      end
    end
  end
endmodule

`default_nettype wire
