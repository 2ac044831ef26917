// weft_gemm, weft_conv and weft_bitcast against plain loops.
#include <math.h>
#include <string.h>

#include "tests/unit/test.h"
#include "weft_ops.h"

enum { MOST = 4096 };

static weft_device *device;
static weft_ops *ops;

static void close_device(void) {
  weft_ops_destroy(ops);
  weft_device_close(device);
  ops = NULL, device = NULL;
}

static void open_device(const char *backend) {
  close_device();
  CHECK_OK(weft_device_open(&(weft_device_options){sizeof(weft_device_options), .backend = backend}, &device));
  CHECK_OK(weft_ops_create(device, NULL, &ops));
}

#define TENSOR(dtype, bytes, ...) \
  (&(weft_argument){.tensor = {{dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}, bytes}})

static const weft_argument *sometimes_on_device(weft_argument *argument) {
  size_t bytes = weft_type_bytes(&argument->tensor.type);
  if (test_between(0, 1)) return argument;
  CHECK_OK(weft_device_allocate(device, bytes, &argument->address));
  CHECK_OK(weft_device_write(device, argument->address, argument->tensor.data, bytes));
  argument->tensor.data = NULL;
  return argument;
}

// What follows a product, and room for its operands and result.
typedef struct {
  double scale, side_scale;
  weft_activation activation;
  weft_dtype dtype;
  bool biased;
  int8_t left[MOST];
  uint8_t right[MOST];
  int32_t side[MOST], bias[MOST];
  union {
    int32_t whole[MOST];
    float real[MOST];
    int8_t bytes[4 * MOST];
  } result;
} trial;

static trial *random_trial(void) {
  static const double scales[] = {1, 1, -3, 0.5, 0.00317}, side_scales[] = {0, 0, 1, 2, -0.3};
  static const weft_dtype dtypes[] = {WEFT_INT32, WEFT_INT8, WEFT_UINT8, WEFT_FLOAT32};
  static trial t;
  test_fill(&t, sizeof t);
  t.scale = scales[test_between(0, 4)], t.side_scale = side_scales[test_between(0, 4)];
  t.activation = test_between(0, 2), t.dtype = dtypes[test_between(0, 3)], t.biased = test_between(0, 1);
  for (int i = 0; i < MOST; i++) t.side[i] %= 300, t.bias[i] %= 100;
  return &t;
}

static void check_element(const trial *t, int at, int32_t sum, int channel) {
  int32_t side = t->side[at], bias = t->biased ? t->bias[channel] : 0;
  bool whole = t->scale == floor(t->scale) && t->side_scale == floor(t->side_scale) && t->dtype != WEFT_FLOAT32;
  double value = t->scale * sum + t->side_scale * side + bias;
  if (!whole && t->dtype != WEFT_INT32)
    value = (float)t->scale * (float)sum + (float)t->side_scale * (float)side + (float)bias;
  if (t->activation != WEFT_ACTIVATION_NONE) value = fmax(value, 0);
  if (t->activation == WEFT_ACTIVATION_RELU6) value = fmin(value, 6);
  switch (t->dtype) {
    case WEFT_FLOAT32: CHECK(t->result.real[at] == value); break;
    case WEFT_INT32: CHECK_EQUAL(t->result.whole[at], rint(value)); break;
    case WEFT_INT8: CHECK_EQUAL(t->result.bytes[at], fmin(fmax(rint(value), -128), 127)); break;
    default: CHECK_EQUAL((uint8_t)t->result.bytes[at], fmin(fmax(rint(value), 0), 255));
  }
}

static bool needs_float64(const trial *t) {
  return t->dtype == WEFT_INT32 && (t->scale != rint(t->scale) || t->side_scale != rint(t->side_scale));
}

static void check_work(const trial *t, int64_t macs) {
  const weft_report *report = weft_model_report(weft_ops_latest(ops));
  CHECK_EQUAL(report->cost.macs, macs);
  CHECK(report->counted_macs >= macs && report->cost.host_macs == 0);
  bool host_computes = false;
  for (int i = 0; i < report->layer_count; i++) {
    const weft_layer_report *layer = weft_model_layer_report(weft_ops_latest(ops), i);
    host_computes |= layer->on_host && strcmp(layer->op, "transpose") != 0 && strcmp(layer->op, "reshape") != 0;
  }
  CHECK_EQUAL(host_computes, needs_float64(t));
}

// A is (K, batch, M) and B is (N, K, batch).
TEST(gemm_with_every_option) {
  FOR_SEEDS(60) {
    open_device(seed % 10 ? "func" : "rtl");
    trial *t = random_trial();
    int batch = test_between(1, 3), m = test_between(1, 20), n = test_between(1, 20), k = test_between(1, 40);
    weft_gemm_options options = weft_gemm_defaults();
    options.alpha = t->scale, options.beta = t->side_scale, options.activation = t->activation;
    options.dimensions = (weft_dot_dimensions){1, 1, {0}, {1}, {1}, {2}};
    options.precision = test_between(0, 2);
    CHECK_OK(weft_gemm(ops, &options, sometimes_on_device(TENSOR(WEFT_INT8, t->left, k, batch, m)),
                       sometimes_on_device(TENSOR(WEFT_UINT8, t->right, n, k, batch)),
                       sometimes_on_device(TENSOR(WEFT_INT32, t->side, batch, m, n)),
                       t->biased ? sometimes_on_device(TENSOR(WEFT_INT32, t->bias, n)) : NULL,
                       TENSOR(t->dtype, &t->result, batch, m, n)));
    check_work(t, batch * m * n * k);
    for (int at = 0; at < batch * m * n; at++) {
      int32_t sum = 0, item = at / n / m, row = at / n % m, column = at % n;
      for (int i = 0; i < k; i++)
        sum += t->left[(i * batch + item) * m + row] * t->right[(column * k + i) * batch + item];
      check_element(t, at, sum, column);
    }
  }
  close_device();
}

// NCHW and OIHW in two groups, with a 3 x 2 kernel, strides (2, 1), dilations (1, 2), and padding above and right.
TEST(conv_with_every_option) {
  FOR_SEEDS(40) {
    open_device(seed % 10 ? "func" : "rtl");
    trial *t = random_trial();
    int h = test_between(2, 9), w = test_between(2, 9), inputs = test_between(1, 9), outputs = test_between(1, 9);
    int rows = (h - 2) / 2 + 1, columns = w - 1;
    weft_conv_options options = {sizeof options, "NCHW", "OIHW",   "NCHW",        {2, 1},        {1, 2}, {1, 0},
                                 {0, 1},         2,      t->scale, t->side_scale, t->activation, 0};
    CHECK_OK(weft_conv(ops, &options, sometimes_on_device(TENSOR(WEFT_INT8, t->left, 1, 2 * inputs, h, w)),
                       sometimes_on_device(TENSOR(WEFT_UINT8, t->right, 2 * outputs, inputs, 3, 2)),
                       t->biased ? TENSOR(WEFT_INT32, t->bias, 2 * outputs) : NULL,
                       t->side_scale != 0 ? TENSOR(WEFT_INT32, t->side, 1, 2 * outputs, rows, columns) : NULL,
                       TENSOR(t->dtype, &t->result, 1, 2 * outputs, rows, columns)));
    check_work(t, 2 * outputs * rows * columns * inputs * 6);
    for (int at = 0; at < 2 * outputs * rows * columns; at++) {
      int32_t sum = 0, channel = at / columns / rows;
      for (int tap = 0; tap < inputs * 6; tap++) {
        int y = at / columns % rows * 2 - 1 + tap / 2 % 3, x = at % columns + tap % 2 * 2;
        if (y >= 0 && x < w)
          sum +=
              t->left[((channel / outputs * inputs + tap / 6) * h + y) * w + x] * t->right[channel * inputs * 6 + tap];
      }
      check_element(t, at, sum, channel);
    }
  }
  close_device();
}

static weft_status small_gemm(const weft_gemm_options *options, int rows, weft_dtype a, weft_dtype result) {
  static int64_t operand[MOST], sums[MOST];
  return weft_gemm(ops, options, TENSOR(a, operand, rows, 8), TENSOR(WEFT_INT8, operand, 4, 8), NULL, NULL,
                   TENSOR(result, sums, rows, 4));
}

TEST(programs_are_cached_and_the_least_recent_goes) {
  open_device("func");
  for (int rows = 1; rows <= WEFT_OPS_CACHED + 1; rows++) {
    CHECK_OK(small_gemm(NULL, 1, WEFT_INT8, WEFT_INT32));
    CHECK_OK(small_gemm(NULL, rows, WEFT_INT8, WEFT_INT32));
  }
  CHECK_EQUAL(weft_ops_compilations(ops), WEFT_OPS_CACHED + 1);
  CHECK_OK(small_gemm(NULL, 2, WEFT_INT8, WEFT_INT32));
  CHECK_EQUAL(weft_ops_compilations(ops), WEFT_OPS_CACHED + 2);
  weft_ops_destroy(ops);
  ops = NULL;
  CHECK_EQUAL(weft_device_allocated_bytes(device), 0);
  close_device();
}

TEST(a_selected_algorithm_is_the_one_that_runs) {
  open_device("func");
  weft_gemm_options options = weft_gemm_defaults();
  for (options.algorithm = 1; options.algorithm <= 2; options.algorithm++) {
    CHECK_OK(small_gemm(&options, 3, WEFT_INT8, WEFT_INT32));
    CHECK_EQUAL(weft_model_layer_report(weft_ops_latest(ops), 0)->algorithm, options.algorithm);
  }
  options.algorithm = 999;
  CHECK(small_gemm(&options, 3, WEFT_INT8, WEFT_INT32) != WEFT_OK && strstr(weft_last_error(), "999"));
  CHECK(!weft_ops_latest(ops));
  close_device();
}

TEST(wrong_arguments_are_named) {
  open_device("func");
  CHECK_FAILS(small_gemm(NULL, 3, WEFT_FLOAT32, WEFT_INT32), WEFT_BAD_INPUT, "a: expected int8 or uint8, got float32");
  CHECK_FAILS(small_gemm(NULL, 3, WEFT_INT8, WEFT_INT64), WEFT_BAD_INPUT, "got int64; make it int32");
  weft_gemm_options gemm = weft_gemm_defaults();
  gemm.dimensions.b_contracting[0] = 0;
  CHECK_FAILS(small_gemm(&gemm, 3, WEFT_INT8, WEFT_INT32), WEFT_BAD_INPUT, "length 8, but axis 0 of the right has 4");
  gemm.beta = 2;
  CHECK_FAILS(small_gemm(&gemm, 3, WEFT_INT8, WEFT_INT32), WEFT_BAD_INPUT, "beta is 2, but there is no c");
  gemm.alpha_imag = 1;
  CHECK_FAILS(small_gemm(&gemm, 3, WEFT_INT8, WEFT_INT32), WEFT_UNSUPPORTED, "alpha_imag");
  weft_conv_options conv = weft_conv_defaults();
  int32_t data[4] = {0};
  const weft_argument *pixel = TENSOR(WEFT_INT8, data, 1, 1, 1, 1), *result = TENSOR(WEFT_INT32, data + 1, 1, 1, 1, 2);
  CHECK_FAILS(weft_conv(ops, &conv, pixel, pixel, NULL, NULL, result), WEFT_BAD_INPUT,
              "result: expected int32 of shape (1, 1, 1, 1)");
  conv.side_input_scale = 0.5;
  CHECK_FAILS(weft_conv(ops, &conv, pixel, pixel, NULL, NULL, result), WEFT_BAD_INPUT, "there is no side_input");
  conv.kernel_layout[0] = 'N';
  CHECK_FAILS(weft_conv(ops, &conv, pixel, pixel, NULL, NULL, result), WEFT_BAD_INPUT, "kernel_layout");
  close_device();
}

TEST(a_bitcast_copies_only_if_bytes_move) {
  open_device("func");
  int16_t source[] = {1, 2, 3, 4, 5, 6}, copy[6] = {0};
  const weft_layout row_major = {{2, 1, 0}}, unit_last = {{1, 2, 0}}, column_major = {{0, 1, 2}};
  FOR_SEEDS(6) {
    const weft_argument *from = sometimes_on_device(TENSOR(WEFT_INT16, source, 2, 1, 3));
    weft_argument *view = TENSOR(WEFT_INT16, NULL, 2, 1, 3);
    CHECK_FAILS(weft_bitcast(ops, from, &row_major, &column_major, view), WEFT_BAD_INPUT, "needs storage");
    CHECK_FAILS(weft_bitcast(ops, from, &row_major, &(weft_layout){{0, 0, 1}}, view), WEFT_BAD_INPUT, "result_layout");
    CHECK_OK(weft_bitcast(ops, from, &row_major, &unit_last, view));
    CHECK(view->address == from->address && view->tensor.data == from->tensor.data);
    CHECK_OK(
        weft_bitcast(ops, from, &row_major, &column_major, TENSOR(WEFT_INT16, memset(copy, 0, sizeof copy), 2, 1, 3)));
    CHECK(!memcmp(copy, (int16_t[]){1, 4, 2, 5, 3, 6}, sizeof copy));
  }
  close_device();
}
