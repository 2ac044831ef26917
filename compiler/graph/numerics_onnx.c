#include "compiler/graph/numerics_onnx.h"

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

int32_t onnx_multiply(int32_t product, float a_scale, float b_scale, float y_scale, int32_t y_zero) {
  return onnx_round((float)product * (a_scale * b_scale / y_scale) + (float)y_zero);
}

float onnx_mean_scale(float x_scale, float y_scale, int64_t count) { return x_scale / (y_scale * (float)count); }

float onnx_average_add(float sum, int32_t x, float x_scale, int32_t x_zero) {
  return sum + x_scale * (float)(x - x_zero);
}

int32_t onnx_average(float sum, int64_t count, float y_scale, int32_t y_zero) {
  return onnx_round(sum / (float)count / y_scale + (float)y_zero);
}

static float polynomial(const float *coefficients, size_t count, float x) {
  float value = coefficients[0];
  for (size_t i = 1; i < count; i++) value = fmaf(value, x, coefficients[i]);
  return value;
}

float onnx_sigmoid(float x) {
  static const float odd[] = {4.37031012579801e-11f, 1.15627324459942e-07f, 6.08574864600143e-05f,
                              8.51377133304701e-03f, 2.48287947061529e-01f};
  static const float even[] = {6.10247389755681e-13f, 5.76102136993427e-09f, 6.29106785017040e-06f,
                               1.70198817374094e-03f, 1.16817656904453e-01f, 9.93151921023180e-01f};
  x = x < -18 ? -18 : x > 18 ? 18 : x;
  float y = polynomial(odd, 5, x * x) * x / polynomial(even, 6, x * x) + 0.5f;
  return y < 0 ? 0 : y;
}
