// Quantisation parameters, and the search for the groups of nodes that ONNX Runtime fuses.
#ifndef COMPILER_IMPORT_ONNX_QUANTIZE_H
#define COMPILER_IMPORT_ONNX_QUANTIZE_H

#include "compiler/import/onnx/value.h"

// Reads input `scale_at` and the zero point after it. Without a zero point the stored type is `dtype`.
WEFT_CHECKED weft_status onnx_read_quant(onnx_importer *im, const onnx_node *node, size_t scale_at, weft_dtype dtype,
                                         onnx_quant *quant);

// A zero point that comes without a scale.
WEFT_CHECKED weft_status onnx_read_zeros(onnx_importer *im, size_t at, weft_dtype dtype, onnx_quant *quant);

// Input `at` of a QLinear operator, dequantised by the scale and zero point that follow it.
WEFT_CHECKED weft_status onnx_quantized_input(onnx_importer *im, size_t at, int axis, onnx_value *value);

// The input of a one-input operator, in its plain or QLinear form, and how its result is quantised.
WEFT_CHECKED weft_status onnx_unary_operand(onnx_importer *im, onnx_value *x, onnx_quant *result);

WEFT_CHECKED weft_status onnx_quantize(onnx_importer *im, onnx_value *value, const onnx_quant *quant);
WEFT_CHECKED weft_status onnx_dequantize(onnx_importer *im, onnx_value *value, const onnx_quant *quant);

// Whether the value is 8-bit data of that type, dequantised by one scale.
bool onnx_is_dequantized(const onnx_value *value, weft_dtype dtype);

// Finds the QuantizeLinear to 8 bits that ONNX Runtime would place right after the current node. It looks past what
// the runtime removes, and past what it moves the QuantizeLinear across. `quant` has count 0 if there is none.
WEFT_CHECKED weft_status onnx_find_quantizer(onnx_importer *im, onnx_quant *quant);

// How the current node's result is quantised: a QLinear operator says so at input `scale_at`, and for a float
// operator it is as onnx_find_quantizer finds.
WEFT_CHECKED weft_status onnx_result_quant(onnx_importer *im, size_t scale_at, weft_dtype dtype, onnx_quant *quant);

// Defines the current node's result from its quantised bytes. A float operator's is those, dequantised.
WEFT_CHECKED weft_status onnx_define_quantized(onnx_importer *im, onnx_value bytes, const onnx_quant *quant);

// Defines the result of an operator that computes in float. A table is made here and not at the QuantizeLinear that
// follows, so that reports charge it to this layer.
WEFT_CHECKED weft_status onnx_define_real(onnx_importer *im, onnx_value value, const onnx_quant *quant);

// Whether ONNX Runtime drops the node because it does nothing to its first input, if that is float32.
bool onnx_is_dropped(onnx_importer *im, const onnx_node *node);

// ONNX Runtime replaces two quantise and dequantise pairs in a row by one over the range that they share.
WEFT_CHECKED weft_status onnx_merge_double_pairs(onnx_importer *im);

// The bounds of a Clip, which are infinite where it has none.
WEFT_CHECKED weft_status onnx_clip_bounds(onnx_importer *im, const onnx_node *node, float bounds[2]);

static inline bool onnx_is_qlinear(const onnx_importer *im) { return im->node->op->traits & ONNX_QUANTIZED; }

#endif
