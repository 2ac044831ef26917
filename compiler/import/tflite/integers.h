// Steps on int32 tensors, from which the recurrent and the int16 operators are built.
#ifndef COMPILER_IMPORT_TFLITE_INTEGERS_H
#define COMPILER_IMPORT_TFLITE_INTEGERS_H

#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/numerics.h"

// Where a rescaled value goes.
typedef struct {
  weft_dtype dtype;
  int32_t zero, low, high;
} tflite_target;

// In int32: any value, and one saturated to 16 bits.
extern const tflite_target tflite_to_32_bits, tflite_to_16_bits;

// The operator's output, with the fused activation in that field, or none for GRAPH_NONE.
WEFT_CHECKED weft_status tflite_output_target(const tflite_op *op, int fused_field, tflite_target *target);

// With one scale, or one for each index of the last axis.
int tflite_rescale_channels(builder *b, int x, const numerics_scale *scales, int count, tflite_target target);
int tflite_rescale(builder *b, int x, double scale, tflite_target target);

// x / 2^bits, with ties away from zero, for x within 30 bits.
int tflite_shift_right(builder *b, int x, int bits, tflite_target target);

// x, within 30 bits, as int16 between these bounds. Unlike a conversion, widen_halves can leave it in int32.
int tflite_store_int16(builder *b, int x, int32_t low, int32_t high);

// The stored values less the zero point.
int tflite_steps(builder *b, const tflite_value *x);

static inline int tflite_times(builder *b, int x, int y) { return builder_binary(b, ARRAY_MULTIPLY, x, y); }
static inline int tflite_plus(builder *b, int x, int y) { return builder_binary(b, ARRAY_ADD, x, y); }

// The int32 sums of bytes with this zero point, and weights [N, K] without one. `bias` may be GRAPH_NONE.
int tflite_integer_matmul(builder *b, int x, int32_t zero, int weights, int bias);

// (x + addend) >> bits
int tflite_add_and_shift(builder *b, int x, int32_t addend, int bits);

#endif
