// The graph's checker, its text and its arithmetic.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/graph/text.h"
#include "compiler/import/import.h"
#include "driver/base/kernels/numerics.h"
#include "tests/unit/test.h"

// A 2x2 sum with a row and a column of padding, then an add of the result to itself.
static const char example[] =
    "graph 2\n"
    "tensor %0 \"x\" int8 (1, 2, 2, 1) quant (0.5:-128)\n"
    "tensor %1 \"w\" int8 (1, 2, 2, 1) data 01010101\n"
    "tensor %2 \"y\" int8 (1, 2, 2, 1)\n"
    "tensor %3 \"z\" int8 (1, 2, 2, 1)\n"
    "layer 0 \"first\" \"CONV_2D\" %2 channels_first\n"
    "inputs (%0)\n"
    "node %2 = conv (%0, %1, _) layer 0 rule tflite low -128 high 127 kernel (2, 2) stride (1, 1) dilation (1, 1)"
    " pad_after (1, 1) groups 1 quant_a (0.5:-128) quant_out (0.5:0)\n"
    "node %3 = add (%2, %2) layer 0 rule onnx low 0 high 15\n"
    "outputs (%3)\n"
    "end\n";

static weft_status parse(const char *text, size_t size, graph **g) { return import_model(text, size, NULL, g); }

static char *print(const graph *g, bool with_constants) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  graph_print(g, with_constants, out);
  fclose(out);
  return text;
}

static weft_status parse_edited(const char *from, const char *to) {
  const char *at = strstr(example, from);
  CHECK(at);
  char text[2 * sizeof example];
  int size = snprintf(text, sizeof text, "%.*s%s%s", (int)(at - example), example, to, at + strlen(from));
  graph *g;
  weft_status status = parse(text, size, &g);
  graph_destroy(g);
  return status;
}

TEST(the_example_runs_and_prints_as_written) {
  graph *parsed, *g;
  CHECK_OK(parse(example, strlen(example), &parsed));
  CHECK_OK(graph_clone(parsed, &g));
  graph_destroy(parsed);
  pool memory = {0};
  const void *const *values;
  CHECK_OK(interpret_graph(g, (const void *[]){(int8_t[]){-127, -126, -125, -124}}, &memory, &values));
  CHECK(memcmp(values[2], (int8_t[]){10, 6, 7, 4}, 4) == 0);
  CHECK(memcmp(values[3], (int8_t[]){15, 12, 14, 8}, 4) == 0);
  char *text = print(g, true);
  CHECK_THAT(strcmp(text, example) == 0, "%s", text);
  free(text);
  pool_free(&memory);
  graph_destroy(g);
}

TEST(broken_contracts_are_named) {
  static const char *const cases[][3] = {
      {"groups 1", "groups 2", "line 8: layer 0 'first' (conv): 1 input and 1 output channels do not divide"},
      {"stride (1, 1)", "stride (1, 0)", "must be positive"},
      {"pad_after (1, 1)", "", "expected int8 of shape (1, 1, 1, 1), got int8 of shape (1, 2, 2, 1)"},
      {"(%0, %1, _)", "(%0, %1, %1)", "bias: expected int32 of shape (1)"},
      {"(%0, %1, _)", "(%0, _)", "input 1 is missing"},
      {"(%0, %1, _)", "(%3, %1)", "reads 'z' before anything writes it"},
      {"(%0, %1, _)", "(%0, %9)", "%9 has not been declared"},
      {"node %3", "node %2", "already has a value"},
      {"quant_a (0.5:-128)", "quant_a (0.5:128)", "zero point 128"},
      {"quant_a (0.5:-128)", "quant_a (nan:0)", "not a positive number"},
      {"quant_out (0.5:0)", "quant_out (0:0)", "scale is too small"},
      {"high 15", "high 128", "line 9: layer 0 'first' (add): the clamp"},
      {"high 15", "hihg 15", "line 9: expected an attribute of this operator, 'node' or 'outputs', got 'hihg'"},
      {"high 15", "groups 1", "line 9: expected an attribute of this operator, 'node' or 'outputs', got 'groups'"},
      {"rule onnx", "rule torch", "line 9: expected one of: tflite onnx litert, got 'torch'"},
      {"high 15", "high 4294967311", "high: 4294967311 is out of range"},
      {"kernel (2, 2)", "kernel (2)", "kernel: expected 2 values, got 1"},
      {"= add", "= sum", "expected an operator, got 'sum'"},
      {"01010101", "010101", "expected 4 bytes in hexadecimal, got 3"},
      {"inputs (%0)", "inputs (%0, %1)", "is a constant"},
      {"end\n", "end\nmore", "line 12: text follows"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    CHECK_FAILS(parse_edited(cases[i][0], cases[i][1]), WEFT_BAD_INPUT, cases[i][2]);
  }
  CHECK_FAILS(parse_edited("graph 2", "graph 3"), WEFT_UNSUPPORTED, "version 3");
  CHECK_FAILS(parse_edited("(1, 2, 2, 1)", "(65536, 0, 65536)"), WEFT_UNSUPPORTED, "2 GiB");
  CHECK_OK(parse_edited("graph 2\n", "\xef\xbb\xbf# note\r\n\r\n\tgraph 2 # note\r"));
}

TEST(truncated_text_is_refused) {
  for (size_t size = 0; size < strlen(example) - 1; size++) {
    pool memory = {0};
    graph *g;
    CHECK_EQUAL(parse(pool_copy(&memory, example, size), size, &g), WEFT_BAD_INPUT);
    pool_free(&memory);
  }
}

TEST(names_floats_and_constants_survive_the_text) {
  FOR_SEEDS(20) {
    char name[256];
    for (int i = 0; i < 256; i++) name[i] = (char)(i + 1);
    float scales[500];
    int32_t zeros[500];
    uint8_t data[333];
    test_fill(scales, sizeof scales);
    test_fill(zeros, sizeof zeros);
    test_fill(data, sizeof data);
    memcpy(scales, (float[]){-0.0F, INFINITY, NAN, 1e-45F}, 4 * sizeof(float));
    graph *g, *again;
    int index;
    CHECK_OK(graph_create(&g));
    CHECK_OK(graph_add_tensor(g, name, &(weft_type){WEFT_UINT8, 1, {sizeof data}}, data, &index));
    g->tensors[index].quant = (graph_quant){500, scales, zeros};
    char *whole = print(g, true), *brief = print(g, false);
    CHECK_OK(parse(whole, strlen(whole), &again));
    const graph_tensor *tensor = again->tensors;
    CHECK(strcmp(tensor->name, name) == 0 && memcmp(tensor->data, data, sizeof data) == 0);
    CHECK(memcmp((const void *)tensor->quant.scales, (const void *)scales, sizeof scales) == 0);
    CHECK(memcmp(tensor->quant.zeros, zeros, sizeof zeros) == 0);
    CHECK(strlen(brief) < strlen(whole) / 5);
    free(whole);
    free(brief);
    graph_destroy(g);
    graph_destroy(again);
  }
}

TEST(each_rule_rounds_its_own_way) {
  static const int32_t sums[] = {1, 2, -2, -6}, tflite[] = {1, 1, -1, -2}, onnx[] = {0, 0, 0, -2};
  for (int i = 0; i < 4; i++) {
    CHECK_EQUAL(numerics_rescale(sums[i], numerics_fixed_scale(0.25)), tflite[i]);
    CHECK_EQUAL(numerics_rescale(sums[i], numerics_float_scale(0.25F)), onnx[i]);
  }
  CHECK_EQUAL(numerics_quantize(GRAPH_RULE_TFLITE, -2.5F, 1, 1, -128, 127), -2);
  CHECK_EQUAL(numerics_quantize(GRAPH_RULE_ONNX, -2.5F, 1, 1, -128, 127), -1);
}

TEST(a_fixed_scale_is_the_rounded_fraction_and_its_exponent) {
  FOR_SEEDS(2000) {
    // Few bits, so that ties are common.
    double scale = ldexp((double)test_between(-(INT64_C(1) << 33), INT64_C(1) << 33), (int)test_between(-60, 0));
    int shift;
    int64_t multiplier = llround(ldexp(frexp(scale, &shift), 31));
    numerics_scale got = numerics_fixed_scale(scale);
    CHECK(shift < -31 || (got.multiplier == multiplier && got.shift == shift));
  }
  CHECK(numerics_fixed_scale(0).multiplier == 0 && numerics_fixed_scale(0).shift == 0);
  CHECK_EQUAL(numerics_fixed_scale(NAN).shift, NUMERICS_MAX_SHIFT + 1);
}

TEST(extreme_scales_and_sums) {
  numerics_scale nearly_one = numerics_fixed_scale(1 - 0x1p-40);
  CHECK(nearly_one.multiplier == 1 << 30 && nearly_one.shift == 1);
  CHECK_EQUAL(numerics_fixed_scale(1e-11).multiplier, 0);
  CHECK_EQUAL(numerics_rescale(INT32_MIN, numerics_fixed_scale(0x1p-32)), -1);
  CHECK_EQUAL(numerics_rescale(INT32_MAX, numerics_float_scale(0x1.8p-32F)), 1);
  CHECK_EQUAL(numerics_requantize(INT32_MAX, numerics_float_scale(1e6F), 5, -128, 127), 127);
  CHECK_EQUAL(numerics_quantize(GRAPH_RULE_ONNX, INFINITY, 1, 5, 0, 255), 255);
}
