#include "compiler/lower/fit.h"
#include "compiler/ops/rescale.h"
#include "compiler/passes/rewrites.h"

static bool fits(const graph *g, const graph_node *node) {
  numerics_scale scale;
  for (int c = 0; c == 0 || c < node->input_quant[1].count; c++)
    if (!fit_product(g, node, c, &scale)) return false;
  return true;
}

void split_rescales(builder *b) {
  for (int n = 0, end = b->g->node_count; n < end && b->status == WEFT_OK; n++) {
    graph_node product = b->g->nodes[n], sums = product;
    weft_dtype dtype = builder_dtype(b, product.output);
    if (!numerics_in_float64(&product) || dtype == WEFT_INT32 || fits(b->g, &product)) continue;
    b->layer = product.layer, b->source = graph_op_name(product.op);
    sums.output_quant = (graph_quant){0}, sums.low = sums.high = 0;
    builder_replace(b, product.output, builder_litert_rescale(b, builder_infer(b, sums, WEFT_INT32), product, dtype));
  }
}
