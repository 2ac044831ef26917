// The attributes that are one of a list of names. Images store the words, but files of version 1 hold the values,
// so each list only grows at its end.
#ifndef DRIVER_BASE_KERNELS_CHOICES_H
#define DRIVER_BASE_KERNELS_CHOICES_H

// Declares the enum `type` from the list type_CHOICES, which also gives the graph's text its words.
#define CHOICE_CONSTANT(constant, word) constant,
#define CHOICES(type) typedef enum { type##_CHOICES(CHOICE_CONSTANT) } type

// clang-format off

// Whose arithmetic a node follows, bit for bit. `litert` is `tflite`, but that a `matmul` rescales
// in float64, and a `multiply` works its scale out in that.
#define graph_rule_CHOICES(X) X(GRAPH_RULE_TFLITE, tflite) X(GRAPH_RULE_ONNX, onnx) X(GRAPH_RULE_LITERT, litert)
CHOICES(graph_rule);

// `not` takes no floats, and those after it take nothing else. A function that is named after a framework is that
// framework's approximation for float32, which is not always the nearest value.
#define array_unary_CHOICES(X)                                                                                     \
  X(ARRAY_NEGATE, negate) X(ARRAY_ABS, abs) X(ARRAY_SIGN, sign) X(ARRAY_NOT, not) X(ARRAY_FLOOR, floor)            \
  X(ARRAY_CEIL, ceil) X(ARRAY_ROUND_EVEN, round_even) X(ARRAY_ROUND_AWAY, round_away) X(ARRAY_SQRT, sqrt)          \
  X(ARRAY_RSQRT, rsqrt) X(ARRAY_EXP, exp) X(ARRAY_EXPM1, expm1) X(ARRAY_LOG, log) X(ARRAY_LOG1P, log1p)            \
  X(ARRAY_TANH, tanh) X(ARRAY_LOGISTIC, logistic) X(ARRAY_SIN, sin) X(ARRAY_COS, cos) X(ARRAY_ERF, erf)            \
  X(ARRAY_EXP_XLA, exp_xla) X(ARRAY_TANH_XLA, tanh_xla) X(ARRAY_LOGISTIC_ONNX, logistic_onnx)                      \
  X(ARRAY_TANH_ONNX, tanh_onnx)
CHOICES(array_unary);

// NaN wins a maximum or minimum. `and`, `or`, `xor` and the shifts take no floats, and a count past the width shifts
// everything out. Integer division truncates, x / 0 has every bit set, and x % 0 is x. A remainder has the dividend's
// sign.
#define array_binary_CHOICES(X)                                                                                    \
  X(ARRAY_ADD, add) X(ARRAY_MULTIPLY, multiply) X(ARRAY_MAXIMUM, maximum) X(ARRAY_MINIMUM, minimum)                \
  X(ARRAY_AND, and) X(ARRAY_OR, or) X(ARRAY_XOR, xor) X(ARRAY_SUBTRACT, subtract) X(ARRAY_DIVIDE, divide)          \
  X(ARRAY_REMAINDER, remainder) X(ARRAY_POWER, power) X(ARRAY_SHIFT_LEFT, shift_left)                              \
  X(ARRAY_SHIFT_RIGHT_ARITHMETIC, shift_right_arithmetic) X(ARRAY_SHIFT_RIGHT_LOGICAL, shift_right_logical)
CHOICES(array_binary);

#define array_comparison_CHOICES(X)                                                                                \
  X(ARRAY_EQUAL, equal) X(ARRAY_NOT_EQUAL, not_equal) X(ARRAY_GREATER_EQUAL, greater_equal)                        \
  X(ARRAY_GREATER, greater) X(ARRAY_LESS_EQUAL, less_equal) X(ARRAY_LESS, less)
CHOICES(array_comparison);

// What a guard protects. A divisor may not be 0, and the others may not be negative.
#define array_role_CHOICES(X)                                                                                      \
  X(ARRAY_DIVISOR, divisor) X(ARRAY_INDEX, index) X(ARRAY_EXPONENT, exponent) X(ARRAY_RADICAND, radicand)
CHOICES(array_role);



#define dynamic_result_CHOICES(X)  X(DYNAMIC_SCALE, scale) X(DYNAMIC_ZERO, zero)
CHOICES(dynamic_result);

// clang-format on

#endif
