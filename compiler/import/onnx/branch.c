// An If whose condition comes to a constant, as PyTorch writes for a squeeze of an open shape. The import stops there,
// and starts again on a graph that has the chosen branch in the node's place.
#include <string.h>

#include "compiler/import/onnx/importer.h"
#include "compiler/import/onnx/operators.h"

lazy onnx_import_if(builder *b, const onnx_node *node, lazy x) {
  weft_tensor holds;
  LAZY_SUPPORTS(b, !node->context->is_part, "it has a subgraph");
  LAZY_TRY(b, onnx_constant_input(b, node, 0, &holds));
  LAZY_REQUIRE(b, holds.type.dtype == WEFT_BOOL && weft_type_elements(&holds.type) == 1,
               "the condition is not one bool");
  const Onnx__AttributeProto *branch =
      onnx_attribute(node, *(const uint8_t *)holds.data ? "then_branch" : "else_branch");
  LAZY_REQUIRE(b, branch && branch->g && branch->g->n_output == node->proto->n_output,
               "it needs two branches, each with its number of outputs");
  if (!node->inputs[0]->doubtful) node->context->decision = (onnx_decision){node->layer, branch->g};
  LAZY_SUPPORTS(b, false, "its condition comes from a node that is refused");
  return x;
}

// A list of pointers with those of `more` in place of `dropped` from `at`.
static void *spliced(pool *memory, void *list, size_t *count, size_t at, size_t dropped, void *more, size_t added) {
  void **whole = pool_alloc(memory, *count + added + 1, sizeof *whole);
  if (whole && at) memcpy(whole, list, at * sizeof *whole);
  if (whole && added) memcpy(whole + at, more, added * sizeof *whole);
  if (whole && *count > at + dropped)
    memcpy(whole + at + added, (void **)list + at + dropped, (*count - at - dropped) * sizeof *whole);
  *count += added - dropped;
  return whole;
}

// Identities that give the branch's results the node's names.
static Onnx__NodeProto **renamings(pool *memory, const Onnx__NodeProto *node, const Onnx__GraphProto *branch) {
  Onnx__NodeProto **list = pool_alloc(memory, node->n_output + 1, sizeof(Onnx__NodeProto *));
  for (size_t i = 0; list && i < node->n_output; i++) {
    char *result = (char *)onnx_text(branch->output[i]->name);
    Onnx__NodeProto copy = {
        .name = node->name, .op_type = "Identity", .n_input = 1, .n_output = 1, .output = &node->output[i]};
    copy.input = pool_copy(memory, &result, sizeof result);
    if (!copy.input || !(list[i] = pool_copy(memory, &copy, sizeof copy))) return NULL;
  }
  return list;
}

weft_status onnx_take_branch(pool *memory, Onnx__GraphProto *g, onnx_decision decision) {
  const Onnx__GraphProto *branch = decision.branch;
  Onnx__NodeProto **names = renamings(memory, g->node[decision.node], branch);
  if (!names || !(g->node = spliced(memory, g->node, &g->n_node, decision.node, 1, names, branch->n_output)))
    return WEFT_NO_MEMORY;
  g->node = spliced(memory, g->node, &g->n_node, decision.node, 0, branch->node, branch->n_node);
  g->initializer = spliced(memory, g->initializer, &g->n_initializer, 0, 0, branch->initializer, branch->n_initializer);
  return g->node && g->initializer ? WEFT_OK : WEFT_NO_MEMORY;
}
