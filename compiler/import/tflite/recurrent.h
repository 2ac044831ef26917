// What the recurrent operators share. They are written out step by step: products for the array, and element-wise work.
#ifndef COMPILER_IMPORT_TFLITE_RECURRENT_H
#define COMPILER_IMPORT_TFLITE_RECURRENT_H

#include "compiler/import/tflite/hybrid.h"
#include "compiler/import/tflite/integers.h"

static inline bool tflite_has(const tflite_op *op, int i) {
  return i < op->input_count && op->inputs[i].index != GRAPH_NONE;
}
static inline float tflite_input_scale(const tflite_op *op, int i) { return graph_scale(&op->inputs[i].quant, 0); }

// Input i has this dtype and shape, and one scale if it is of 8 or 16 bits. A state is a variable too.
WEFT_CHECKED weft_status tflite_need_input(const tflite_op *op, int i, weft_dtype dtype, weft_type shape);
WEFT_CHECKED weft_status tflite_need_state(const tflite_op *op, int i, weft_dtype dtype, weft_type shape);

// The first input and the output have one dtype, which is float32 or a signed one with a scale.
WEFT_CHECKED weft_status tflite_need_signed_ends(const tflite_op *op);

// Input i in float32, times its scale if it has one.
int tflite_real_input(const tflite_op *op, int i);

// The activation that a field of the options names, of floats.
int tflite_activate(const tflite_op *op, int field, int x);

#endif
