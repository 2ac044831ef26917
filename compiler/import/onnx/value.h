// Building the graph from values. Functions that take a value by pointer change it in place.
#ifndef COMPILER_IMPORT_ONNX_VALUE_H
#define COMPILER_IMPORT_ONNX_VALUE_H

#include "compiler/import/onnx/importer.h"

// Adds a node to the current layer, or computes it now if its inputs are constants. The rule, and the clamp of a
// quantised operator, are filled in here.
WEFT_CHECKED weft_status onnx_emit(onnx_importer *im, graph_node node, const weft_type *type, int *tensor);

// Allows more folding, in proportion to a constant that the model brings.
void onnx_earn_fold_budget(onnx_importer *im, const weft_type *constant);

// A recent node that produced the tensor, or NULL.
const graph_node *onnx_recent_producer(const onnx_importer *im, int tensor);

WEFT_CHECKED weft_status onnx_constant(onnx_importer *im, const weft_type *type, const void *data, onnx_value *value);
WEFT_CHECKED weft_status onnx_scalar(onnx_importer *im, weft_dtype dtype, double number, onnx_value *value);

// A value that is exactly a tensor.
onnx_value onnx_plain(const onnx_importer *im, int tensor);

// The tensor's own elements, without the dequantisation or lookup that was put off.
onnx_value onnx_stored(const onnx_importer *im, onnx_value value);

static inline bool onnx_is_constant(const onnx_importer *im, const onnx_value *value) {
  return im->g->tensors[value->tensor].data != NULL;
}

static inline weft_type onnx_tensor_type(const onnx_importer *im, int tensor) { return im->g->tensors[tensor].type; }

// Layout.

// Whether the value's elements lie in another order than the model's.
bool onnx_is_permuted(const onnx_value *value);
bool onnx_is_channels_last(const onnx_value *value);
int onnx_stored_axis(const onnx_value *value, int axis);

// These two move no data.
WEFT_CHECKED weft_status onnx_transpose(onnx_importer *im, onnx_value *value, const int *order);
WEFT_CHECKED weft_status onnx_reshape(onnx_importer *im, onnx_value *value, weft_type type);

// Leaves the tensor with the model's axes in some order, and any dequantisation the same for all elements.
WEFT_CHECKED weft_status onnx_settle(onnx_importer *im, onnx_value *value);

// The first input of an operator that only picks elements, settled.
WEFT_CHECKED weft_status onnx_settled_input(onnx_importer *im, onnx_value *x);

// Settles, then stores the axes in the given order, or with NULL in the model's.
WEFT_CHECKED weft_status onnx_arrange(onnx_importer *im, onnx_value *value, const int *axes);

// Gives the values the rank of the highest, and one order of axes: that of an image among them, if there is one.
WEFT_CHECKED weft_status onnx_align(onnx_importer *im, onnx_value *values, size_t count);

// Applies a node that only picks or copies elements to a settled value. `type` is the result as the model sees it.
WEFT_CHECKED weft_status onnx_move(onnx_importer *im, graph_node node, weft_type type, onnx_value *value);

// The value as the model sees it, with nothing put off.
WEFT_CHECKED weft_status onnx_dense(onnx_importer *im, onnx_value value, int *tensor);

// A value [N, C, H, W] or [N, C, W] as a tensor [N, H, W, C], and back. `like` lends its rank and what it puts off.
WEFT_CHECKED weft_status onnx_to_image(onnx_importer *im, onnx_value value, int *tensor);
WEFT_CHECKED weft_status onnx_from_image(onnx_importer *im, int tensor, onnx_value *like);

// Elements.

// Carries out the dequantisation or lookup that was put off.
WEFT_CHECKED weft_status onnx_evaluate(onnx_importer *im, onnx_value *value);

// The value for each of the 256 bytes, or GRAPH_NONE if it is not a function of one 8-bit tensor.
WEFT_CHECKED weft_status onnx_lookup(onnx_importer *im, const onnx_value *value, int *lookup);

// Marks a dequantised value as having passed an operator that ONNX Runtime does not fuse across.
WEFT_CHECKED weft_status onnx_hide_dequantize(onnx_importer *im, onnx_value *value);

// Applies an element-wise node to up to three operands, which broadcast. The result may be one of them.
WEFT_CHECKED weft_status onnx_map(onnx_importer *im, graph_node node, weft_dtype dtype, const onnx_value *operands,
                                  size_t count, onnx_value *result);
WEFT_CHECKED weft_status onnx_convert(onnx_importer *im, onnx_value *value, weft_dtype dtype);
WEFT_CHECKED weft_status onnx_unary(onnx_importer *im, onnx_value *value, array_unary function);
WEFT_CHECKED weft_status onnx_binary(onnx_importer *im, onnx_value *value, array_binary function, onnx_value other);
WEFT_CHECKED weft_status onnx_binary_with(onnx_importer *im, onnx_value *value, array_binary function, double number);

// Takes `where_true` where value compares so with `number`, and `where_false` elsewhere.
WEFT_CHECKED weft_status onnx_choose(onnx_importer *im, onnx_value *value, array_comparison comparison, double number,
                                     onnx_value where_true, onnx_value where_false);

// Reduces the axes in `set` to extent 1.
WEFT_CHECKED weft_status onnx_reduce(onnx_importer *im, onnx_value *value, array_binary function, unsigned set);

#endif
