// Element-wise work on lazy values. On a function of one 8-bit tensor it is done now, to the 256 possible values.
#ifndef COMPILER_OPS_LAZY_MAP_H
#define COMPILER_OPS_LAZY_MAP_H

#include "compiler/ops/lazy/layout.h"

// Applies an element-wise node to at most three operands, which broadcast.
lazy lazy_map(builder *b, graph_node node, weft_dtype dtype, const lazy *operands, int count);

lazy lazy_convert(builder *b, lazy x, weft_dtype dtype);
lazy lazy_unary(builder *b, array_unary function, lazy x);
lazy lazy_binary(builder *b, array_binary function, lazy x, lazy y);
lazy lazy_binary_with(builder *b, array_binary function, lazy x, double number);
lazy lazy_compare(builder *b, array_comparison function, lazy x, lazy y);
lazy lazy_select(builder *b, lazy condition, lazy where_true, lazy where_false);

// The scales must outlive the builder. A dequantisation is put off, and a quantisation that undoes it does nothing.
lazy lazy_dequantize(builder *b, lazy x, lazy_quant quant);
lazy lazy_quantize(builder *b, lazy x, lazy_quant quant);

// Whether both have one scale and zero point, and those and the stored type are equal.
bool lazy_same_quant(const lazy_quant *a, const lazy_quant *b);

#endif
