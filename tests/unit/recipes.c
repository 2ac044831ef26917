// Each recipe against arithmetic that shares no code with it: the processor's, the C library's or a plain kernel's.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/recipe_math.h"
#include "driver/base/kernels/registry.h"
#include "driver/base/kernels/shapes.h"
#include "tests/unit/test.h"

enum { COUNT = 4096, ROUNDS = 8 };

// $WEFT_RECIPE_ROUNDS makes the run longer, for sign-off.
static int rounds(void) {
  const char *text = getenv("WEFT_RECIPE_ROUNDS");
  return text ? (int)strtol(text, NULL, 10) : ROUNDS;
}

// Corners, short significands that make ties, and any bits at all.
static float awkward_float(void) {
  static const float corners[] = {0,       1,       0.5F,    1.5F,   2.5F,    0x1.fffffep-2F, 0x1.fffffep0F,
                                  0x1p23F, 0x1p31F, FLT_MIN, 1e-45F, FLT_MAX, INFINITY,       NAN,
                                  127.5F,  255};
  uint32_t bits = (uint32_t)test_random();
  switch (test_between(0, 5)) {
    case 0: return corners[bits % 16] * (bits & 16 ? -1.0F : 1.0F);
    case 1: return recipe_real(bits & 0xfff80000);
    case 2: return recipe_real(bits >> test_between(8, 31) | (bits & 1) << 31);
    case 3: return (float)test_between(-1200, 1200) / 4;
    case 4: return ldexpf(recipe_real((bits & 0x807fffff) | 0x3f800000), (int)test_between(-8, 8));
    default: return recipe_real(bits);
  }
}

static uint32_t words[3][COUNT], from_kernel[COUNT], from_recipe[COUNT];

static weft_tensor random_input(int i, weft_dtype dtype) {
  test_fill(words[i], sizeof words[i]);
  for (int at = 0; at < COUNT && dtype == WEFT_FLOAT32; at++) words[i][at] = recipe_bits(awkward_float());
  for (int at = 0; at < COUNT && dtype == WEFT_INT32; at += 2) words[i][at] = (uint32_t)test_between(-3, 40);
  for (int at = 0; at < COUNT && dtype == WEFT_BOOL; at += 2) ((uint8_t *)words[i])[at] = 0;
  return (weft_tensor){{dtype, 2, {COUNT / 32, 32}}, words[i]};
}

// Returns false if the node is not valid, or has no recipe.
static bool agrees(graph_node node, const weft_tensor *x, int inputs, weft_dtype dtype) {
  weft_type y = {.dtype = dtype};
  recipe r;
  node.inputs = (int[]){0, 1, 2}, node.input_count = inputs;
  if (op_infer(op_descriptors[node.op], &node, x, &y) != WEFT_OK) return false;
  if (recipe_write(op_find_recipe(node.op), &r, &node, x, &y) == RECIPE_NONE) return false;
  CHECK_OK(op_find_kernel(&node, x)->run(&node, x, &(weft_tensor){y, from_kernel}));
  CHECK_OK(recipe_run(op_find_recipe(node.op), &node, x, &(weft_tensor){y, from_recipe}));
  size_t size = weft_dtype_bytes(y.dtype), at = 0, end = weft_type_elements(&y);
  while (at < end && memcmp((char *)from_kernel + at * size, (char *)from_recipe + at * size, size) == 0) at++;
  CHECK_THAT(at == end, "%s %d, %s to %s, element %zu: %08x, %08x gave %08x, expected %08x",
             op_descriptors[node.op]->name, (int)node.binary.function, weft_dtype_name(x->type.dtype),
             weft_dtype_name(y.dtype), at, words[0][at % COUNT], words[1][at % COUNT], from_recipe[at % COUNT],
             from_kernel[at % COUNT]);
  return true;
}

TEST(plain_operators_give_their_kernels_bits) {
  int checked = 0;
  for (weft_dtype dtype = 0; dtype < WEFT_DTYPE_COUNT; dtype++) {
    if (weft_dtype_bytes(dtype) > 4) continue;
    weft_tensor x[] = {random_input(0, dtype), random_input(1, dtype), random_input(2, dtype)};
    for (int f = 0; f < 32; f++) {
      checked += agrees((graph_node){.op = GRAPH_UNARY, .unary = {f}}, x, 1, dtype);
      checked += agrees((graph_node){.op = GRAPH_BINARY, .binary = {f}}, x, 2, dtype);
      checked += agrees((graph_node){.op = GRAPH_COMPARE, .compare = {f}}, x, 2, dtype);
      checked += agrees((graph_node){.op = GRAPH_CONVERT}, x, 1, f);
    }
    checked +=
        agrees((graph_node){.op = GRAPH_CLAMP}, x, 3, dtype) + agrees((graph_node){.op = GRAPH_FMA}, x, 3, dtype);
    x[0] = random_input(0, WEFT_BOOL);
    checked += agrees((graph_node){.op = GRAPH_SELECT}, x, 3, dtype);
  }
  CHECK_EQUAL(checked, 198);
}

TEST(division_and_roots_are_correctly_rounded) {
  FOR_SEEDS(16 * rounds()) {
    weft_tensor x[] = {random_input(0, WEFT_FLOAT32), random_input(1, WEFT_FLOAT32)};
    CHECK(agrees((graph_node){.op = GRAPH_BINARY, .binary = {ARRAY_DIVIDE}}, x, 2, WEFT_FLOAT32));
    CHECK(agrees((graph_node){.op = GRAPH_UNARY, .unary = {ARRAY_SQRT}}, x, 1, WEFT_FLOAT32));
    x[1].type.rank = 0;
    CHECK(agrees((graph_node){.op = GRAPH_BINARY, .binary = {ARRAY_DIVIDE}}, x, 2, WEFT_FLOAT32));
  }
}

TEST(xlas_functions_give_their_kernels_bits_over_their_ranges) {
  FOR_SEEDS(8 * rounds()) {
    weft_tensor x = random_input(0, WEFT_FLOAT32);
    for (int at = 0; at < COUNT; at++)
      words[0][at] = recipe_bits(ldexpf((float)test_between(-900000, 900000) / 1e4F, at % 2 ? 0 : -(at % 20)));
    CHECK(agrees((graph_node){.op = GRAPH_UNARY, .unary = {ARRAY_EXP_XLA}}, &x, 1, WEFT_FLOAT32));
    CHECK(agrees((graph_node){.op = GRAPH_UNARY, .unary = {ARRAY_TANH_XLA}}, &x, 1, WEFT_FLOAT32));
  }
}

// Inputs lie at and beside the ties, where a quotient that is an ulp off shows.
TEST(quantising_gives_the_kernels_bytes_with_any_scale) {
  FOR_SEEDS(16 * rounds()) {
    float scale = seed % 2 ? awkward_float() : ldexpf(recipe_real(0x3f800000 | (test_random() & 0x7fffff)), -7);
    weft_tensor x[] = {
        random_input(0, WEFT_FLOAT32), {{.dtype = WEFT_FLOAT32}, &scale}, {{.dtype = WEFT_INT8}, "\xf3"}};
    for (int at = 0; at < COUNT / 2; at++)
      words[0][at] = recipe_bits(((float)test_between(-140, 140) + 0.5F) * scale) + (uint32_t)test_between(-1, 1);
    graph_node node = {.op = GRAPH_QUANTIZE, .rule = seed / 2 % 2, .low = -30000, .high = 30000};
    CHECK(agrees(node, x, 3, WEFT_INT8) && agrees(node, x, 2, WEFT_INT32));
    // A zero point for each column is not known when the recipe is written.
    weft_dtype dtype = seed / 4 % 2 ? WEFT_INT8 : WEFT_UINT8;
    weft_tensor by_column[] = {x[0], random_input(1, WEFT_FLOAT32), random_input(2, dtype)};
    for (int i = 1; i < 3; i++) by_column[i].type.rank = 1, by_column[i].type.shape[0] = 32;
    node.quantize.axis = 1;
    CHECK(agrees(node, by_column, 3, dtype));
    x[0] = random_input(0, WEFT_INT8);
    CHECK(agrees((graph_node){.op = GRAPH_DEQUANTIZE}, x, 3, WEFT_FLOAT32));
  }
}

TEST(tflites_fixed_point_gives_its_kernels_bytes) {
  FOR_SEEDS(4 * rounds()) {
    weft_dtype dtype = seed % 2 ? WEFT_INT8 : WEFT_UINT8;
    weft_tensor x[] = {random_input(0, dtype), random_input(1, dtype)};
    float scales[3];
    for (int i = 0; i < 3; i++) scales[i] = ldexpf((float)test_between(100, 999), (int)test_between(-18, -8));
    int32_t zeros[] = {5, 90, 17};
    graph_quant quants[3];
    for (int i = 0; i < 3; i++) quants[i] = (graph_quant){1, &scales[i], &zeros[i]};
    graph_node node = {.op = GRAPH_SQUARED_DIFFERENCE,
                       .input_quant = {quants[0], quants[1]},
                       .output_quant = quants[2],
                       .low = op_lowest(dtype),
                       .high = op_highest(dtype)};
    CHECK(agrees(node, x, 2, dtype));
    x[0].type.shape[0] = 10, x[0].type.shape[1] = test_between(1, 400);
    CHECK(agrees((graph_node){.op = GRAPH_SOFTMAX, .input_quant = {quants[0]}, .softmax = {1}}, x, 1, dtype));
  }
}

// Few different bytes make exact ties, and the rows are enough for a quotient in float32 to be found out.
TEST(onnxs_softmax_gives_its_kernels_bytes) {
  FOR_SEEDS(64 * rounds()) {
    weft_dtype dtype = seed % 2 ? WEFT_INT8 : WEFT_UINT8;
    weft_tensor x = random_input(0, dtype);
    for (int at = 0; at < COUNT && seed % 3 == 0; at++) words[0][at] &= 0xc0c0c0c0;
    x.type.shape[1] = test_between(1, seed % 8 ? 5 : 100), x.type.shape[0] = COUNT / x.type.shape[1];
    float scales[] = {ldexpf((float)test_between(100, 999), (int)test_between(-18, -8)),
                      1 / (float)test_between(1, 300)};
    int32_t zero = op_lowest(dtype) + (int32_t)test_between(0, 1) * 9;
    graph_node node = {.op = GRAPH_SOFTMAX,
                       .rule = GRAPH_RULE_ONNX,
                       .input_quant = {{1, &scales[0], &zero}},
                       .output_quant = {1, &scales[1], &zero},
                       .softmax = {1}};
    CHECK(agrees(node, &x, 1, dtype));
  }
}

TEST(integers_are_divided_by_powers_of_two) {
  for (int32_t bits = 0; bits < 31; bits++) {
    weft_tensor x[] = {random_input(0, WEFT_INT32), {{.dtype = WEFT_INT32}, &(int32_t){1 << bits}}};
    CHECK(agrees((graph_node){.op = GRAPH_BINARY, .binary = {ARRAY_DIVIDE}}, x, 2, WEFT_INT32));
  }
}

static const float *run_floats(graph_node node, const weft_tensor *x, int inputs) {
  node.inputs = (int[]){0, 1, 2}, node.input_count = inputs;
  CHECK_OK(op_find_kernel(&node, x)->run(&node, x, &(weft_tensor){x->type, from_kernel}));
  return (const float *)from_kernel;
}

static float reals[COUNT];

static weft_tensor random_reals(int64_t length, float centre, float reach) {
  for (int i = 0; i < COUNT; i++) reals[i] = centre + reach * (float)test_between(-1000000, 1000000) / 1e6F;
  return (weft_tensor){{WEFT_FLOAT32, 1, {length}}, reals};
}

TEST(gelu_is_within_a_float_step_of_its_input) {
  FOR_SEEDS(2 * rounds()) {
    weft_tensor x = random_reals(COUNT, 0, ldexpf(16, -(int)(seed / 2 % 8)));
    reals[0] = INFINITY, reals[1] = -INFINITY, reals[2] = NAN;
    const float *y = run_floats((graph_node){.op = GRAPH_GELU, .gelu = {seed % 2}}, &x, 1);
    CHECK(y[0] == INFINITY && y[1] == 0 && isnan(y[2]));
    for (int i = 3; i < COUNT; i++) {
      double v = reals[i], gate = seed % 2 ? tanh(sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)) : erf(v / sqrt(2));
      CHECK_THAT(fabs(y[i] - v * (1 + gate) / 2) <= 1.25 * FLT_EPSILON * fabs(v), "gelu(%.9g) is %.9g", v, y[i]);
    }
  }
}

TEST(softmax_and_layer_norm_are_within_a_few_steps) {
  FOR_SEEDS(8 * rounds()) {
    int64_t length = test_between(2, 600);
    weft_tensor x[] = {random_reals(length, seed % 2 ? 1000 : 0, 4), {{WEFT_FLOAT32, 1, {length}}, words[1]}};
    double sum = 0, mean = 0, variance = 0;
    for (int i = 0; i < length; i++) words[1][i] = recipe_bits(1), mean += reals[i] / (double)length;
    for (int i = 0; i < length; i++) sum += exp(reals[i] - mean), variance += pow(reals[i] - mean, 2) / (double)length;
    const float *y = run_floats((graph_node){.op = GRAPH_SOFTMAX, .softmax = {1}}, x, 1);
    for (int i = 0; i < length; i++) CHECK(fabs(y[i] * sum / exp(reals[i] - mean) - 1) < 6 * FLT_EPSILON);
    y = run_floats((graph_node){.op = GRAPH_LAYER_NORM, .layer_norm = {0x1p-17}}, x, 2);
    for (int i = 0; i < length; i++) CHECK(fabs(y[i] - (reals[i] - mean) / sqrt(variance + 0x1p-17)) < 5 * FLT_EPSILON);
  }
}
