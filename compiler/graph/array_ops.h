// The attributes of the operators in ops_array.def. Program files store these values, so each list only grows.
#ifndef COMPILER_GRAPH_ARRAY_OPS_H
#define COMPILER_GRAPH_ARRAY_OPS_H

typedef enum {
  ARRAY_NEGATE,
  ARRAY_ABS,
  ARRAY_SIGN,
  ARRAY_NOT,    // integers and bool only
  ARRAY_FLOOR,  // from here on, floats only
  ARRAY_CEIL,
  ARRAY_ROUND_EVEN,
  ARRAY_ROUND_AWAY,
  ARRAY_SQRT,
  ARRAY_RSQRT,
  ARRAY_EXP,
  ARRAY_EXPM1,
  ARRAY_LOG,
  ARRAY_LOG1P,
  ARRAY_TANH,
  ARRAY_LOGISTIC,
  ARRAY_SIN,
  ARRAY_COS,
  ARRAY_ERF,
  ARRAY_EXP_XLA,   // exp as XLA computes it on a CPU, which for float32 is not always the nearest value
  ARRAY_TANH_XLA,  // likewise
  ARRAY_UNARY_COUNT,
} array_unary;

typedef enum {
  ARRAY_ADD,
  ARRAY_MULTIPLY,
  ARRAY_MAXIMUM,  // NaN wins, as in ARRAY_MINIMUM
  ARRAY_MINIMUM,
  ARRAY_AND,  // this, or, xor and the shifts take no floats
  ARRAY_OR,
  ARRAY_XOR,
  ARRAY_SUBTRACT,
  ARRAY_DIVIDE,     // integers truncate, and x / 0 has every bit set
  ARRAY_REMAINDER,  // has the dividend's sign; for integers x % 0 is x
  ARRAY_POWER,
  ARRAY_SHIFT_LEFT,  // a count past the width shifts everything out
  ARRAY_SHIFT_RIGHT_ARITHMETIC,
  ARRAY_SHIFT_RIGHT_LOGICAL,
  ARRAY_BINARY_COUNT,
} array_binary;

typedef enum {
  ARRAY_EQUAL,
  ARRAY_NOT_EQUAL,
  ARRAY_GREATER_EQUAL,
  ARRAY_GREATER,
  ARRAY_LESS_EQUAL,
  ARRAY_LESS,
  ARRAY_COMPARISON_COUNT,
} array_comparison;

// What an operand is, for the operators that TFLite defines only on some values.
typedef enum {
  ARRAY_DIVISOR,  // may not be 0
  ARRAY_INDEX,    // this and the rest may not be negative
  ARRAY_EXPONENT,
  ARRAY_RADICAND,
  ARRAY_ROLE_COUNT,
} array_role;

#endif
