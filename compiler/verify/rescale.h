// Functions from an int32 sum to a byte: the device's, and the oracles'. Two are compared by their values alone.
#ifndef COMPILER_VERIFY_RESCALE_H
#define COMPILER_VERIFY_RESCALE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  RESCALE_DEVICE,          // docs/reference/isa.md
  RESCALE_ORACLE,          // numerics_requantize
  RESCALE_LITERT,          // numerics_litert_requantize, by the ratio of the three scales
  RESCALE_TFLITE_AVERAGE,  // of the sum of stored values
  RESCALE_ONNX_AVERAGE,    // of the sum of stored values less their zero point
  RESCALE_ONNX_MULTIPLY,   // of the product of two operands, by `input_scale`
} rescale_formula;

// It has no padding, and members that a formula does not read are 0, so it can be a key.
typedef struct {
  int32_t formula, rule, multiplier, shift, zero, low, high;  // `rule` is a WEFT_RULE_*
  int32_t divisor, cells, greatest_cell;  // of an average; `greatest_cell` bounds each addend's magnitude
  float input_scale, weight_scale, output_scale;
  int32_t spare;
} rescale;
_Static_assert(sizeof(rescale) % sizeof(uint64_t) == 0, "a memo's key is whole words");

// ONNX Runtime averages in float32, so near a tie its result depends on more than the sum.
enum { RESCALE_UNDECIDED = INT32_MIN };

int32_t rescale_apply(const rescale *f, int32_t value);

typedef struct {
  int64_t least, most;
} interval;

#define ANY_INT32 ((interval){INT32_MIN, INT32_MAX})

// Whether it is the device's, and only adds its zero point and clamps.
bool rescale_only_narrows(const rescale *f);

// What has been learnt of whether f(x) and g(x + offset) give one byte, for one f, g and offset. It starts zeroed.
typedef struct {
  bool started, has_agreement, has_difference;
  interval agreement;
  int64_t difference;
} rescale_evidence;

// Whether they do for every x in the range. Arguments outside int32 wrap, as they do on the device.
bool rescale_agree(const rescale *f, const rescale *g, int64_t offset, interval range, rescale_evidence *evidence);

#endif
