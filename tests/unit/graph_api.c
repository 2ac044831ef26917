// weft_graph.h, through public headers alone.
#include <math.h>
#include <string.h>

#include "tests/unit/test.h"
#include "weft.h"

#define TYPE(dtype, ...) ((weft_type){dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define INPUTS(...) \
  .inputs = (weft_value[]){__VA_ARGS__}, .input_count = sizeof((weft_value[]){__VA_ARGS__}) / sizeof(weft_value)
#define ATTRIBUTES(...)                          \
  .attributes = (weft_attribute[]){__VA_ARGS__}, \
  .attribute_count = sizeof((weft_attribute[]){__VA_ARGS__}) / sizeof(weft_attribute)
#define TRY_ADD(...) weft_graph_add(g, &(weft_node){.size = sizeof(weft_node), .op = __VA_ARGS__}, &added)
#define ADD(...) added_if(TRY_ADD(__VA_ARGS__))

enum { ROWS = 3, LENGTH = 10 };

static weft_graph *g;
static weft_value added;

static weft_value added_if(weft_status status) {
  CHECK_OK(status);
  return added;
}

static weft_value start(weft_type input) {
  weft_graph_destroy(g);
  CHECK_OK(weft_graph_create(&g));
  return added_if(weft_graph_input(g, "x", &input, &added));
}

static weft_value constant(weft_type type, const void *data) {
  return added_if(weft_graph_constant(g, &(weft_tensor){type, (void *)data}, &added));
}

// Runs the graph with y as its output, and lists the operators of its layers.
static const char *run(weft_value y, const void *input, void *output) {
  static char layers[512];
  weft_program *program;
  weft_device *device;
  weft_model *model;
  weft_port in, out;
  CHECK_OK(weft_graph_output(g, y));
  CHECK_OK(weft_graph_compile(g, NULL, &program));
  CHECK_OK(weft_device_open(NULL, &device));
  CHECK_OK(weft_model_load(device, program, &model));
  CHECK_OK(weft_program_input(program, 0, &in));
  CHECK_OK(weft_program_output(program, 0, &out));
  CHECK_OK(weft_model_run(model, &(weft_argument){.tensor = {in.type, (void *)input}}, 1,
                          &(weft_argument){.tensor = {out.type, output}}, 1, NULL));
  for (int i = 0, at = 0; i < weft_model_report(model)->layer_count; i++)
    at += snprintf(layers + at, sizeof layers - at, "%s%.20s", i ? " " : "", weft_model_layer_report(model, i)->op);
  weft_model_unload(model);
  weft_device_close(device);
  weft_program_destroy(program);
  return layers;
}

static const char *why_not(weft_value value) {
  const char *reason;
  CHECK_OK(weft_graph_why_not(g, value, NULL, &reason));
  return reason;
}

TEST(a_graph_says_what_the_device_takes_and_runs) {
  weft_value x = start(TYPE(WEFT_INT8, 1, 2, 2, 1)), w = constant(TYPE(WEFT_INT8, 1, 2, 2, 1), (int8_t[]){1, 2, 3, 4});
  weft_value sums = ADD("conv", INPUTS(x, w),
                        ATTRIBUTES(WEFT_INTEGERS("kernel", 2, 2), WEFT_INTEGERS("pad_after", 1, 1),
                                   WEFT_QUANT("quant_a", 0.5F, 1), WEFT_QUANT("quant_out", 0.5F, -3)));
  weft_value turned = ADD("transpose", INPUTS(sums), ATTRIBUTES(WEFT_INTEGERS("order", 0, 2, 1, 3)));
  weft_value unneeded =
      ADD("slice", INPUTS(x), ATTRIBUTES(WEFT_INTEGERS("first", 0, 1), WEFT_INTEGERS("step", 1, -1, 1, 1)),
          .type = &TYPE(WEFT_INT8, 1, 2, 2, 1));
  CHECK(!why_not(sums) && !why_not(turned) && strstr(why_not(unneeded), "backwards") && why_not(w));
  int8_t y[4];
  CHECK(strcmp(run(turned, (int8_t[]){2, 3, 4, 50}, y), "conv transpose") == 0);
  CHECK(memcmp(y, (int8_t[]){127, 3 + 2 * 49 - 3, 127, 49 - 3}, sizeof y) == 0);
}

TEST(a_port_has_the_scale_that_it_was_given) {
  weft_value x = start(TYPE(WEFT_INT8, 2, 3)),
             y = ADD("transpose", INPUTS(x), ATTRIBUTES(WEFT_INTEGERS("order", 1, 0)));
  CHECK_FAILS(weft_graph_set_scale(g, y, 0.25F, 300), WEFT_BAD_INPUT, "zero point");
  CHECK_OK(weft_graph_set_scale(g, y, 0.25F, -7));
  CHECK_OK(weft_graph_output(g, y));
  weft_program *program;
  weft_port out;
  CHECK_OK(weft_graph_compile(g, NULL, &program));
  CHECK_OK(weft_program_output(program, 0, &out));
  weft_program_destroy(program);
  CHECK(out.scale == 0.25F && out.zero_point == -7);
}

TEST(a_refused_node_names_the_cause_and_leaves_the_graph_whole) {
  weft_value x = start(TYPE(WEFT_INT32, 2, 2));
  CHECK_FAILS(TRY_ADD("fft", .name = "f", INPUTS(x)), WEFT_UNSUPPORTED, "node 'f' (fft): there is no such operator");
  CHECK_FAILS(TRY_ADD("unary", INPUTS(x + 1)), WEFT_BAD_INPUT, "not a value of this graph");
  CHECK_FAILS(TRY_ADD("binary", INPUTS(x)), WEFT_BAD_INPUT, "input 1 is missing");
  CHECK_FAILS(TRY_ADD("unary", INPUTS(x), ATTRIBUTES(WEFT_INTEGERS("axis", 0))), WEFT_BAD_INPUT, "no attribute");
  CHECK_FAILS(TRY_ADD("unary", INPUTS(x), ATTRIBUTES(WEFT_WORD("function", "ab"))), WEFT_BAD_INPUT, "negate abs");
  CHECK_FAILS(TRY_ADD("argmax", INPUTS(x), ATTRIBUTES(WEFT_REAL("axis", 1))), WEFT_BAD_INPUT, "expected integers");
  CHECK_FAILS(TRY_ADD("argmax", INPUTS(x), ATTRIBUTES(WEFT_INTEGERS("least", 2))), WEFT_BAD_INPUT, "out of range");
  CHECK_FAILS(TRY_ADD("unary", INPUTS(x), .type = &TYPE(WEFT_INT32, 4)), WEFT_BAD_INPUT, "shape (2, 2), not");
  CHECK_FAILS(weft_graph_compile(g, NULL, &(weft_program *){NULL}), WEFT_BAD_INPUT, "no outputs");
  int32_t y[2];
  run(ADD("argmax", INPUTS(x), ATTRIBUTES(WEFT_INTEGERS("axis", 1))), (int32_t[]){5, 9, 7, 2}, y);
  CHECK(y[0] == 1 && y[1] == 0);
}

static weft_value number(float value) { return constant((weft_type){.dtype = WEFT_FLOAT32}, &value); }

static weft_value apply(const char *function, weft_value x) {
  return ADD("unary", INPUTS(x), ATTRIBUTES(WEFT_WORD("function", function)));
}

static weft_value combine(weft_value x, const char *function, weft_value y) {
  return ADD("binary", INPUTS(x, y), ATTRIBUTES(WEFT_WORD("function", function)));
}

static weft_value reduce(const char *function, weft_value x, int axis) {
  weft_type type;
  CHECK_OK(weft_graph_type(g, x, &type));
  type.shape[axis] = 1;
  return ADD("reduce", INPUTS(x), ATTRIBUTES(WEFT_WORD("function", function), WEFT_INTEGERS("axes", axis)),
             .type = &type);
}

static weft_value mean(weft_value x) { return combine(reduce("add", x, 1), "divide", number(LENGTH)); }

static weft_value deviation(weft_value x) {
  return apply("sqrt", combine(mean(combine(x, "multiply", x)), "add", number(0.25F)));
}

static float reals[ROWS][LENGTH], gains[LENGTH], offsets[LENGTH];

static weft_value start_reals(void) {
  for (int i = 0; i < ROWS * LENGTH; i++) reals[i / LENGTH][i % LENGTH] = (float)(i * 37 % 23 - 9) / 3;
  for (int i = 0; i < LENGTH; i++) gains[i] = 0.3F + (float)i / 7, offsets[i] = (float)i / 3 - 1;
  return start(TYPE(WEFT_FLOAT32, ROWS, LENGTH));
}

TEST(a_spelled_normalisation_is_one_operator) {
  enum { DIVIDED, MULTIPLIED, FOLDED, RMS, FORMS };
  for (int form = 0; form < FORMS; form++) {
    weft_value x = start_reals(), centre = mean(x), centred = form == RMS ? x : combine(x, "subtract", centre);
    weft_value gain = constant(TYPE(WEFT_FLOAT32, LENGTH), gains),
               offset = constant(TYPE(WEFT_FLOAT32, 1, LENGTH), offsets);
    weft_value inverse = combine(number(1), "divide", deviation(centred)), factor = combine(inverse, "multiply", gain);
    weft_value unit =
        form == MULTIPLIED ? combine(inverse, "multiply", centred) : combine(centred, "divide", deviation(centred));
    weft_value y = form == FOLDED ? combine(combine(x, "multiply", factor), "add",
                                            combine(offset, "subtract", combine(centre, "multiply", factor)))
                                  : combine(combine(gain, "multiply", unit), "add", offset);
    float got[ROWS][LENGTH];
    const char *layers = run(y, reals, got);
    CHECK_THAT(strcmp(layers, form == RMS ? "rms_norm" : "layer_norm") == 0, "form %d: %s", form, layers);
    for (int row = 0; row < ROWS; row++) {
      const float *v = reals[row];
      double m = 0, squares = 0;
      for (int i = 0; i < LENGTH && form != RMS; i++) m += v[i];
      m /= LENGTH;
      for (int i = 0; i < LENGTH; i++) squares += (v[i] - m) * (v[i] - m);
      for (int i = 0; i < LENGTH; i++)
        CHECK(fabs(got[row][i] - (v[i] - m) / sqrt(squares / LENGTH + 0.25) * gains[i] - offsets[i]) < 5e-7);
    }
  }
}

TEST(a_spelled_softmax_is_one_operator_only_along_rows) {
  for (int axis = 0; axis < 2; axis++) {
    weft_value x = start_reals(), powers = apply("exp", combine(x, "subtract", reduce("maximum", x, axis)));
    float got[ROWS][LENGTH];
    CHECK_EQUAL(strcmp(run(combine(powers, "divide", reduce("add", powers, axis)), reals, got), "softmax") == 0, axis);
    double sum = 0;
    for (int i = 0; i < (axis ? LENGTH : ROWS); i++) sum += exp((double)(axis ? reals[2][i] : reals[i][4]));
    CHECK(fabs(got[2][4] * sum / exp((double)reals[2][4]) - 1) < 1e-6);
  }
}

TEST(a_spelled_gelu_is_one_operator_only_with_its_own_constants) {
  for (int variant = 0; variant < 4; variant++) {
    bool by_tanh = variant & 1, is_gelu = variant & 2;
    float half = is_gelu ? 0.5F : 0.5001F, got[ROWS][LENGTH];
    weft_value x = start_reals(), cube = combine(number(0.044715F), "multiply", combine(x, "power", number(3)));
    weft_value curve = by_tanh ? apply("tanh", combine(combine(x, "add", cube), "multiply", number(0.7978845608F)))
                               : apply("erf", combine(x, "divide", number(sqrtf(2))));
    weft_value y = combine(combine(x, "multiply", combine(curve, "add", number(1))), "multiply", number(half));
    CHECK_EQUAL(strcmp(run(y, reals, got), "gelu") == 0, is_gelu);
    for (int i = 0; i < LENGTH; i++) {
      double v = reals[0][i], gate = by_tanh ? tanh(0.7978845608 * (v + 0.044715 * v * v * v)) : erf(v / sqrt(2));
      CHECK(fabs(got[0][i] - half * v * (1 + gate)) < 1e-6);
    }
  }
}

static weft_value extreme(const char *function, weft_value x) {
  weft_value all = ADD("reduce", INPUTS(x), ATTRIBUTES(WEFT_WORD("function", function), WEFT_INTEGERS("axes", 0, 1)));
  return combine(all, function, number(0));
}

TEST(scales_may_be_operands_and_spelled_dynamic_quantisation_is_one_operator) {
  for (int levels = 254; levels <= 255; levels++) {
    const weft_type byte = {.dtype = WEFT_UINT8};
    weft_value x = start_reals(), least = extreme("minimum", x);
    weft_value scale = combine(combine(extreme("maximum", x), "subtract", least), "divide", number((float)levels));
    weft_value steps = apply("round_even", apply("negate", combine(least, "divide", scale)));
    weft_value zero = ADD("convert", INPUTS(steps), .type = &byte);
    weft_value bytes = ADD("quantize", INPUTS(x, scale, zero), ATTRIBUTES(WEFT_WORD("rule", "onnx")), .type = &byte);
    float got[ROWS][LENGTH], step = (13.0F / 3 + 3) / (float)levels;
    const char *layers = run(ADD("dequantize", INPUTS(bytes, scale, zero)), reals, got);
    CHECK_THAT((strstr(layers, "dynamic_quantize") != NULL) == (levels == 255), "%s", layers);
    for (int i = 0; i < LENGTH; i++) CHECK(got[1][i] == nearbyintf(reals[1][i] / step) * step);
  }
}
