// Activations as chains of element-wise steps. Between 8-bit tensors a chain becomes one table.
#ifndef COMPILER_OPS_LAZY_ACTIVATION_H
#define COMPILER_OPS_LAZY_ACTIVATION_H

#include "compiler/ops/lazy/map.h"

lazy lazy_leaky_relu(builder *b, lazy x, lazy slope);
lazy lazy_elu(builder *b, lazy x, float alpha);
lazy lazy_softplus(builder *b, lazy x);

// alpha x + beta, kept between 0 and 1.
lazy lazy_hard_sigmoid(builder *b, lazy x, float alpha, float beta);

#endif
