#include "driver/base/kernels/numerics_onnx.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

int32_t onnx_round(float value) { return fabsf(value) < 0x1p31f ? (int32_t)nearbyintf(value) : INT32_MIN; }

onnx_add_terms onnx_add_prepare(float a_scale, int32_t a_zero, float b_scale, int32_t b_zero, float y_scale,
                                int32_t y_zero) {
  float a_ratio = a_scale / y_scale, b_ratio = b_scale / y_scale;
  // The source has two products and a sum here. The released builds contract the first product into the sum.
  float zeros = fmaf(a_ratio, (float)a_zero, b_ratio * (float)b_zero);
  return (onnx_add_terms){a_ratio, b_ratio, (float)y_zero - zeros};
}

float onnx_add_inner(const onnx_add_terms *terms, int32_t b) { return fmaf((float)b, terms->b_ratio, terms->offset); }

int32_t onnx_add(const onnx_add_terms *terms, int32_t a, int32_t b) {
  return onnx_round(fmaf((float)a, terms->a_ratio, onnx_add_inner(terms, b)));
}

int32_t onnx_multiply(int32_t product, float scale, int32_t y_zero) {
  return onnx_round((float)product * scale + (float)y_zero);
}

float onnx_average_add(float sum, int32_t x, float x_scale, int32_t x_zero) {
  return sum + x_scale * (float)(x - x_zero);
}

int32_t onnx_average(float sum, int64_t count, float y_scale, int32_t y_zero) {
  return onnx_round(sum / (float)count / y_scale + (float)y_zero);
}

// Each cell's real value and each partial sum is rounded, unless the scale is so short that all are exact.
double onnx_sum_drift(float x_scale, int32_t reach, int64_t cells) {
  int exponent;
  uint32_t significand = (uint32_t)ldexpf(frexpf(x_scale, &exponent), FLT_MANT_DIG);
  double n = (double)cells;
  if (!significand || n * reach * (significand >> __builtin_ctz(significand)) < 1 << FLT_MANT_DIG) return 0;
  return reach * n * (n + 1) / 2 * FLT_EPSILON / 2 * (1 + 4 * n * FLT_EPSILON);
}

static float polynomial(const float *coefficients, size_t count, float x) {
  float value = coefficients[0];
  for (size_t i = 1; i < count; i++) value = fmaf(value, x, coefficients[i]);
  return value;
}

const onnx_ratio onnx_sigmoid_ratio = {
    18,
    {4.37031012579801e-11f, 1.15627324459942e-07f, 6.08574864600143e-05f, 8.51377133304701e-03f, 2.48287947061529e-01f},
    {6.10247389755681e-13f, 5.76102136993427e-09f, 6.29106785017040e-06f, 1.70198817374094e-03f, 1.16817656904453e-01f,
     9.93151921023180e-01f},
    5,
    6};
const onnx_ratio onnx_tanh_ratio = {
    9,
    {-2.76076847742355e-16f, 2.00018790482477e-13f, -8.60467152213735e-11f, 5.12229709037114e-08f,
     1.48572235717979e-05f, 6.37261928875436e-04f, 4.89352455891786e-03f},
    {1.19825839466702e-06f, 1.18534705686654e-04f, 2.26843463243900e-03f, 4.89352518554385e-03f},
    7,
    4};

static float ratio_at(const onnx_ratio *ratio, float x) {
  x = x < -ratio->bound ? -ratio->bound : x > ratio->bound ? ratio->bound : x;
  return polynomial(ratio->odd, ratio->odd_count, x * x) * x / polynomial(ratio->even, ratio->even_count, x * x);
}

float onnx_sigmoid(float x) {
  float y = ratio_at(&onnx_sigmoid_ratio, x) + 0.5f;
  return y < 0 ? 0 : y;
}

float onnx_tanh(float x) { return ratio_at(&onnx_tanh_ratio, x); }

// For x <= 0: a power of two times a polynomial in what is left.
static float exponential(float x) {
  static const float terms[] = {0x1.694000p-10f, 0x1.125edcp-7f, 0x1.555b5ap-5f, 0x1.555450p-3f, 0x1.fffff6p-2f, 1, 1};
  const float rounder = 0x1.8p23f;
  if (isnan(x)) return x;
  x = fmaxf(x, -88.3762626647949f);
  float power = fmaf(x, 1.44269504088896341f, rounder) - rounder;
  float rest = fmaf(power, -1.42860677e-6f, fmaf(power, -6.93145752e-1f, x));
  return power < -126 ? 0 : polynomial(terms, 7, rest) * ldexpf(1, (int)power);
}

void onnx_log_softmax(const float *x, int64_t length, float *y) {
  float greatest = -INFINITY, lanes[8] = {0};
  for (int64_t i = 0; i < length; i++) greatest = fmaxf(greatest, x[i]);
  for (int64_t i = 0; i < length; i++) lanes[i % 8] += exponential(x[i] - greatest);
  float sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (int64_t i = 0; i < length; i++) y[i] = x[i] - greatest - (float)log((double)sum);
}

// Aligned groups of four go to two vectors in turn. The cells before and after those come last.
float onnx_row_sum(const float *tensor, int64_t first, int64_t length) {
  int64_t end = first + length, start = (first + 3) / 4 * 4, groups = start < end ? (end - start) / 4 : 0;
  int64_t paired = start + groups / 2 * 8, rest = start + groups * 4;
  float lanes[8] = {0};
  for (int64_t i = start; i < paired; i++) lanes[(i - start) % 8] += tensor[i];
  for (int i = 0; i < 4; i++) lanes[i] = lanes[i] + lanes[4 + i] + (paired < rest ? tensor[paired + i] : 0);
  float sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
  for (int64_t i = first; i < start && i < end; i++) sum += tensor[i];
  for (int64_t i = rest; i < end; i++) sum += tensor[i];
  return sum;
}

// The cells go in groups of four, then of two, then one, and each group's sum is added to the total.
float onnx_column_sum(const float *x, int64_t length, int64_t stride) {
  float sum = 0;
  for (int64_t i = 0, group = 4; i < length; i += group) {
    while (i + group > length) group /= 2;
    float part = x[i * stride];
    for (int64_t k = 1; k < group; k++) part += x[(i + k) * stride];
    sum += part;
  }
  return sum;
}
