#include "compiler/verify/rescale.h"

#include <math.h>

#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "weft_isa.h"

// Ranges longer than this are only compared where both functions are known to rise.
#define ENUMERATION_LIMIT (INT64_C(1) << 28)

static int64_t device_fixed(const rescale *f, int32_t value) {
  int64_t scaled = f->shift > 0 ? (int32_t)((uint32_t)value << f->shift) : value;
  int64_t t = (scaled * f->multiplier + (1 << 30)) >> 31;
  if (f->shift >= 0) return t;
  int64_t magnitude = ((t < 0 ? -t : t) + (INT64_C(1) << (-f->shift - 1))) >> -f->shift;
  return t < 0 ? -magnitude : magnitude;
}

// Converting an integer to float is rounding it to 24 bits with ties to even.
static int64_t device_float(const rescale *f, int32_t value) {
  float product = (float)((int64_t)(float)value * f->multiplier);
  return llrint(ldexp(product, f->shift - 31));
}

// Counts whole half steps of the magnitude; an odd count rounds up.
static int64_t device_single(const rescale *f, int32_t value) {
  uint64_t halves = 2 * (uint64_t)(value < 0 ? -(int64_t)value : value) * (uint32_t)f->multiplier >> (31 - f->shift);
  return (value < 0 ? -1 : 1) * (int64_t)((halves + 1) / 2);
}

static int64_t device_scaled(const rescale *f, int32_t value) {
  switch ((weft_rule_code)f->rule) {
    case WEFT_RULE_FIXED: return device_fixed(f, value);
    case WEFT_RULE_FLOAT: return device_float(f, value);
    case WEFT_RULE_SINGLE: return device_single(f, value);
  }
  return 0;
}

static int32_t clamped(const rescale *f, int64_t value) {
  if (value < f->low) value = f->low;
  return value > f->high ? f->high : (int32_t)value;
}

// How far the float32 sum of the dequantised cells can lie from the true one, before its own last rounding.
static double average_error(const rescale *f) {
  int exponent;
  uint32_t significand = (uint32_t)ldexpf(frexpf(f->input_scale, &exponent), 24);
  double greatest = (double)f->cells * f->greatest_cell, n = f->cells;
  if (n <= 1 || (significand >> __builtin_ctz(significand)) * greatest <= 0x1p24) return 0;
  // Each product, and each partial sum but the first and last, is off by at most 2^-24 of its size.
  return (n + n * (n - 1) / 2 - 1) * f->greatest_cell * f->input_scale * 0x1p-24 * exp((n + 2) * 0x1p-23);
}

static int32_t onnx_average_of(const rescale *f, int32_t value) {
  if (!(f->input_scale > 0x1p-90F && f->input_scale < 0x1p90F && f->output_scale > 0)) return RESCALE_UNDECIDED;
  double exact = (double)f->input_scale * value, error = average_error(f);
  int32_t least = onnx_average((float)(exact - error), f->divisor, f->output_scale, f->zero);
  int32_t most = onnx_average((float)(exact + error), f->divisor, f->output_scale, f->zero);
  if (least == INT32_MIN || most == INT32_MIN || clamped(f, least) != clamped(f, most)) return RESCALE_UNDECIDED;
  return clamped(f, least);
}

int32_t rescale_apply(const rescale *f, int32_t value) {
  switch ((rescale_formula)f->formula) {
    case RESCALE_DEVICE: return clamped(f, device_scaled(f, value) + f->zero);
    case RESCALE_ORACLE: {
      numerics_scale scale = {f->rule == WEFT_RULE_FLOAT ? GRAPH_RULE_ONNX : GRAPH_RULE_TFLITE, f->multiplier,
                              f->shift};
      return numerics_requantize(value, scale, f->zero, f->low, f->high);
    }
    case RESCALE_LITERT:
      return numerics_litert_requantize(value, (double)f->input_scale * f->weight_scale / f->output_scale, f->zero,
                                        f->low, f->high);
    case RESCALE_TFLITE_AVERAGE: return clamped(f, numerics_tflite_average(value, f->divisor));
    case RESCALE_ONNX_MULTIPLY: return clamped(f, onnx_multiply(value, f->input_scale, f->zero));
    case RESCALE_ONNX_AVERAGE: return onnx_average_of(f, value);
  }
  return RESCALE_UNDECIDED;
}

// Float32 holds every value that the clamp lets through, and the fixed rule's left shift would wrap.
bool rescale_only_narrows(const rescale *f) {
  return f->formula == RESCALE_DEVICE && f->rule != WEFT_RULE_FIXED && f->multiplier == 1 << 30 && f->shift == 1;
}

// Where f(x + offset) never falls. The fixed rule's left shift wraps outside of this, and so does the runtime's
// conversion to int32. A product of two bytes goes no further than 255 x 255.
static interval rising_range(const rescale *f, int64_t offset) {
  if (f->formula == RESCALE_ONNX_AVERAGE) return (interval){1, 0};
  int64_t end = INT64_C(1) << (f->rule != WEFT_RULE_FIXED || f->shift < 0 ? 31 : 31 - f->shift);
  if (f->formula == RESCALE_ONNX_MULTIPLY)
    end = (int64_t)fmin(UINT8_MAX * UINT8_MAX + 1, 0x1p30 / fabsf(f->input_scale));
  return (interval){-end - offset, end - 1 - offset};
}

static bool contains(interval outer, interval inner) { return outer.least <= inner.least && inner.most <= outer.most; }

typedef struct {
  const rescale *f, *g;
  int64_t offset;
} comparison;

static bool agree_at(comparison c, int64_t x) {
  int32_t a = rescale_apply(c.f, (int32_t)x), b = rescale_apply(c.g, (int32_t)(x + c.offset));
  return a != RESCALE_UNDECIDED && b != RESCALE_UNDECIDED && (uint8_t)a == (uint8_t)b;
}

// The last x up to `most` at which a rising f still has its value at `start`. Steps are about equally long, so the
// first two probes go to either side of where a step of `length` would end.
static int64_t step_end(const rescale *f, int64_t start, int64_t most, int64_t length) {
  int32_t level = rescale_apply(f, (int32_t)start);
  int64_t inside = start, outside = most + 1;
  for (int probes = 0; outside - inside > 1; probes++) {
    int64_t x = probes < 2 ? start + length - 2 + 3 * probes : outside;
    if (x <= inside || x >= outside) x = inside + (outside - inside) / 2;
    *(rescale_apply(f, (int32_t)x) == level ? &inside : &outside) = x;
  }
  return inside;
}

// Both functions rise, so g is constant on a step of f if it is equal at the step's ends.
static bool compare_steps(comparison c, interval range, int64_t *difference) {
  for (int64_t start = range.least, length = 0; start <= range.most; start += length) {
    *difference = start;
    if (!agree_at(c, start)) return false;
    int64_t end = step_end(c.f, start, range.most, length), g_end = end + c.offset;
    if (rescale_apply(c.g, (int32_t)g_end) != rescale_apply(c.g, (int32_t)(start + c.offset))) {
      *difference = step_end(c.g, start + c.offset, g_end, 0) + 1 - c.offset;
      return false;
    }
    length = end + 1 - start;
  }
  return true;
}

static bool compare_each(comparison c, interval range, int64_t *difference) {
  for (*difference = range.least; *difference <= range.most; ++*difference) {
    if (*difference - range.least == ENUMERATION_LIMIT || !agree_at(c, *difference)) return false;
  }
  return true;
}

// TFLite's rule and the device's `fixed` are one formula, wrap included.
static bool same_fixed_formula(const rescale *f, const rescale *g) {
  return f->formula <= RESCALE_ORACLE && g->formula <= RESCALE_ORACLE && f->rule == WEFT_RULE_FIXED &&
         g->rule == WEFT_RULE_FIXED && f->multiplier == g->multiplier && f->shift == g->shift && f->zero == g->zero &&
         f->low == g->low && f->high == g->high;
}

static bool record(rescale_evidence *evidence, bool agreed, interval range, int64_t difference) {
  if (agreed) {
    evidence->has_agreement = true;
    evidence->agreement = range;
  } else {
    evidence->has_difference = true;
    evidence->difference = difference;
  }
  return agreed;
}

bool rescale_agree(const rescale *f, const rescale *g, int64_t offset, interval range, rescale_evidence *evidence) {
  if (evidence->has_agreement && contains(evidence->agreement, range)) return true;
  comparison c = {f, g, offset};
  if (offset == 0 && !contains(ANY_INT32, range)) range = ANY_INT32;
  interval rising = rising_range(f, 0), other = rising_range(g, offset);
  if (other.least > rising.least) rising.least = other.least;
  if (other.most < rising.most) rising.most = other.most;

  // Most pairs agree everywhere, and then one comparison serves every range.
  int64_t difference = 0;
  if (!evidence->started && rising.least <= rising.most) {
    bool agreed = compare_steps(c, rising, &difference);
    record(evidence, agreed, rising, difference);
  }
  evidence->started = true;
  if (evidence->has_agreement && contains(evidence->agreement, range)) return true;
  if (evidence->has_difference && contains(range, (interval){evidence->difference, evidence->difference})) return false;
  if (!contains(rising, range) && offset == 0 && same_fixed_formula(f, g)) return true;
  bool agreed = contains(rising, range) ? compare_steps(c, range, &difference) : compare_each(c, range, &difference);
  return record(evidence, agreed, range, difference);
}
