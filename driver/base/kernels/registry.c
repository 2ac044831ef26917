#include "driver/base/kernels/registry.h"

#define DESCRIPTOR(ID, name) &op_of_##name,
const op_descriptor *const op_descriptors[GRAPH_OP_COUNT] = {OPERATORS(DESCRIPTOR)};

// The general kernels come last.
#define KERNEL_ADDRESS(name) &weft_kernel_##name,
const weft_kernel *const op_kernels[] = {KERNELS(KERNEL_ADDRESS) NULL};

const weft_kernel *op_find_kernel(const graph_node *node, const weft_tensor *x) {
  const weft_kernel *const *kernel = op_kernels;
  while ((*kernel)->descriptor->op != node->op || ((*kernel)->takes && !(*kernel)->takes(node, x))) kernel++;
  return *kernel;
}
