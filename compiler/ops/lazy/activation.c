#include "compiler/ops/lazy/activation.h"

static lazy below_zero(builder *b, lazy x, lazy instead) {
  return lazy_select(b, lazy_compare(b, ARRAY_GREATER_EQUAL, x, lazy_scalar(b, x.type.dtype, 0)), x, instead);
}

lazy lazy_leaky_relu(builder *b, lazy x, lazy slope) {
  return below_zero(b, x, lazy_binary(b, ARRAY_MULTIPLY, x, slope));
}

lazy lazy_elu(builder *b, lazy x, float alpha) {
  lazy bend = lazy_binary_with(b, ARRAY_SUBTRACT, lazy_unary(b, ARRAY_EXP, x), 1);
  return below_zero(b, x, lazy_binary_with(b, ARRAY_MULTIPLY, bend, alpha));
}

// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
lazy lazy_softplus(builder *b, lazy x) {
  lazy falling = lazy_unary(b, ARRAY_NEGATE, lazy_unary(b, ARRAY_ABS, x));
  lazy bend = lazy_unary(b, ARRAY_LOG1P, lazy_unary(b, ARRAY_EXP, falling));
  return lazy_binary(b, ARRAY_ADD, lazy_binary_with(b, ARRAY_MAXIMUM, x, 0), bend);
}

lazy lazy_hard_sigmoid(builder *b, lazy x, float alpha, float beta) {
  lazy line = lazy_binary_with(b, ARRAY_ADD, lazy_binary_with(b, ARRAY_MULTIPLY, x, alpha), beta);
  return lazy_binary_with(b, ARRAY_MAXIMUM, lazy_binary_with(b, ARRAY_MINIMUM, line, 1), 0);
}
