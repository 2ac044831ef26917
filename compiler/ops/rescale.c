#include "compiler/ops/rescale.h"

#include <stdlib.h>

#include "compiler/ops/array.h"
#include "driver/base/kernels/numerics.h"

static int ratios_of(builder *b, const graph_node *product) {
  int count = product->input_quant[1].count > 1 ? product->input_quant[1].count : 1;
  double *ratios = malloc(count * sizeof *ratios);
  if (!ratios) return builder_try(b, WEFT_OUT_OF_MEMORY()), BUILDER_FAILED;
  for (int c = 0; c < count; c++) ratios[c] = numerics_product_ratio(product, c);
  int constant = builder_constant(b, (weft_type){WEFT_FLOAT64, 1, {count}}, ratios);
  free(ratios);
  return constant;
}

int builder_litert_rescale(builder *b, int sums, graph_node product, weft_dtype dtype) {
  int real = builder_binary(b, ARRAY_MULTIPLY, builder_convert(b, sums, WEFT_FLOAT64), ratios_of(b, &product));
  int steps = builder_unary(b, ARRAY_ROUND_AWAY, real);
  int stored = builder_binary_with(b, ARRAY_ADD, steps, graph_zero(&product.output_quant, 0));
  return builder_convert(b, builder_clamp(b, stored, product.low, product.high), dtype);
}
