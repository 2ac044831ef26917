// The arithmetic of ONNX Runtime's CPU kernels on x86-64, rounding for rounding. All of it is float32.
// Operands and zero points are stored values. Results are not yet clamped to the output's range.
#ifndef DRIVER_BASE_KERNELS_NUMERICS_ONNX_H
#define DRIVER_BASE_KERNELS_NUMERICS_ONNX_H

#include <stdbool.h>
#include <stdint.h>

// To nearest, ties to even. NaN and values outside int32 give INT32_MIN, as the processor's conversion does.
int32_t onnx_round(float value);

// QLinearAdd is onnx_round(fma(a, a_ratio, fma(b, b_ratio, offset))), so the zero point is added before rounding.
// It is not symmetric in a and b.
typedef struct {
  float a_ratio, b_ratio, offset;
} onnx_add_terms;

onnx_add_terms onnx_add_prepare(float a_scale, int32_t a_zero, float b_scale, int32_t b_zero, float y_scale,
                                int32_t y_zero);
float onnx_add_inner(const onnx_add_terms *terms, int32_t b);  // the inner fma, rounded to float32
int32_t onnx_add(const onnx_add_terms *terms, int32_t a, int32_t b);

// QLinearMul. `product` is (a - a_zero) x (b - b_zero). Here too the zero point is added before rounding.
int32_t onnx_multiply(int32_t product, float scale, int32_t y_zero);

// A QLinearAveragePool whose one window is the whole image is imported as GRAPH_MEAN.
// Any other starts `sum` at 0, passes the window's cells inside the image to onnx_average_add row
// by row, and ends with onnx_average. Each step rounds, so near a tie the result depends on the cells themselves and
// not only on their integer sum. With padding counted, `count` is the kernel's area even where ceil_mode overhangs.
float onnx_average_add(float sum, int32_t x, float x_scale, int32_t x_zero);
int32_t onnx_average(float sum, int64_t count, float y_scale, int32_t y_zero);

// How far a float32 sum of dequantised cells can lie from the true one, in any order of adding and in steps of the
// input. No cell is more than `reach` steps from its zero point.
double onnx_sum_drift(float x_scale, int32_t reach, int64_t cells);

// The rational approximations behind Sigmoid, QLinearSigmoid and Tanh.
typedef struct {
  float bound, odd[7], even[6];  // x is clamped; the terms are in its square, from the highest power
  int odd_count, even_count;
} onnx_ratio;
extern const onnx_ratio onnx_sigmoid_ratio, onnx_tanh_ratio;
float onnx_sigmoid(float x);
float onnx_tanh(float x);

// The float LogSoftmax of one row, summed in eight lanes as the AVX2 kernel does.
void onnx_log_softmax(const float *x, int64_t length, float *y);

// ReduceSum over a run of a tensor. The order depends on how far into the tensor the run starts.
float onnx_row_sum(const float *tensor, int64_t first, int64_t length);

// ReduceSum over an axis that has others on both sides, which the runtime takes as a matrix product with ones.
float onnx_column_sum(const float *x, int64_t length, int64_t stride);

#endif
