// Every operator and kernel. Firmware leaves this out, so that it links only the kernels that it names.
#ifndef DRIVER_BASE_KERNELS_REGISTRY_H
#define DRIVER_BASE_KERNELS_REGISTRY_H

#include "driver/base/kernels/operator.h"

extern const op_descriptor *const op_descriptors[GRAPH_OP_COUNT];
extern const weft_kernel *const op_kernels[];  // ended by NULL

// NULL for an operator that has no recipe.
op_recipe *op_find_recipe(graph_op op);

// The kernel for a node that has passed its check.
const weft_kernel *op_find_kernel(const graph_node *node, const weft_tensor *x);

#endif
