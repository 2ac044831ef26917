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

#define DECLARE_RECIPE(name) extern op_recipe *const op_recipe_of_##name;
RECIPES(DECLARE_RECIPE)

op_recipe *op_find_recipe(graph_op op) {
#define RECIPE_ADDRESS(name) [OP_ID_##name] = &op_recipe_of_##name,
  static op_recipe *const *const recipes[GRAPH_OP_COUNT] = {RECIPES(RECIPE_ADDRESS)};
  return recipes[op] ? *recipes[op] : NULL;
}
