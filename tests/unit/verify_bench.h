// Builds a program by hand for the verifier, so that its tests do not depend on the scheduler.
#ifndef TESTS_UNIT_VERIFY_BENCH_H
#define TESTS_UNIT_VERIFY_BENCH_H

#include <string.h>

#include "compiler/verify/verify.h"
#include "tests/unit/test.h"

enum { LOAD = 1 << WEFT_QUEUE_LOAD, COMPUTE = 1 << WEFT_QUEUE_COMPUTE, DRAIN = 1 << WEFT_QUEUE_DRAIN };
enum { DEPTHWISE = 1 << WEFT_QUEUE_DEPTHWISE };
enum { X_REGION = PROGRAM_FIRST_TENSOR_REGION, Y_REGION, MAX_INSTRS = 600, CONSTANT_BYTES = 1 << 17 };

// One device step from an input x to an output y.
static struct {
  program *p;
  graph *g;
  weft_instr code[MAX_INSTRS];
  int count, x, y;
  uint8_t constants[CONSTANT_BYTES];
  verify_report report;
} bench;

static inline int tensor(const char *name, weft_type type, const void *data) {
  int index;
  CHECK_OK(graph_add_tensor(bench.g, name, &type, data, &index));
  return index;
}

static inline void start(weft_type x, weft_type y) {
  program_destroy(bench.p);
  verify_report_free(&bench.report);
  memset(&bench, 0, sizeof bench);
  weft_config config = weft_config_reference();
  CHECK_OK(program_create(&config, &bench.p));
  CHECK_OK(graph_create(&bench.p->graph));
  bench.g = bench.p->graph;
  int layer;
  CHECK_OK(graph_add_layer(bench.g, "only", "TEST", &layer));
  CHECK_OK(graph_add_input(bench.g, bench.x = tensor("x", x, NULL)));
  CHECK_OK(graph_add_output(bench.g, bench.y = tensor("y", y, NULL)));

  static program_placement input, output;
  static program_step step;
  input = (program_placement){bench.x, X_REGION, 0};
  output = (program_placement){bench.y, Y_REGION, 0};
  step = (program_step){.on_device = true, .input_count = 1, .output_count = 1, .inputs = &input, .outputs = &output};
  bench.p->steps = &step;
  bench.p->step_count = 1;
  bench.p->constants = bench.constants;
  memcpy(bench.p->region_bytes, (uint32_t[]){CONSTANT_BYTES, 256, weft_type_bytes(&x), weft_type_bytes(&y)}, 16);
  bench.p->writable_regions = 1 << PROGRAM_SCRATCH_REGION | 1 << Y_REGION;
}

static inline void node(graph_node n) { CHECK_OK(graph_add_node(bench.g, &n)); }

static inline weft_instr *emit(int opcode, int take, int give) {
  bench.code[bench.count] = (weft_instr){.header = {.opcode = opcode, .take = take, .give = give}};
  return &bench.code[bench.count++];
}

static inline weft_instr *load(int sram, int address, int region, int offset, int bytes, int give) {
  weft_instr *instr = emit(WEFT_OP_LOAD, 0, give);
  instr->load = (weft_load_fields){
      .sram = sram, .address = address, .region = region, .offset = offset, .bytes = bytes, .rows = 1, .planes = 1};
  return instr;
}

// A row of pixels, with a window of one tap.
static inline weft_instr *compute(int opcode, int take, int give, int pixels, int pitch, int channels) {
  weft_instr *instr = emit(opcode, take, give);
  instr->compute = (weft_compute_fields){.height = 1,
                                         .width = pixels,
                                         .channels = channels,
                                         .depth = pitch,
                                         .kernel_height = 1,
                                         .kernel_width = 1,
                                         .y_limit = 1,
                                         .x_step = pitch,
                                         .x_limit = pixels * pitch,
                                         .weight_pitch = pitch};
  return instr;
}

// With the identity as its rescale.
static inline weft_instr *drain(int take, int pixels, int channels) {
  weft_instr *instr = emit(WEFT_OP_DRAIN, take, 0);
  instr->drain = (weft_drain_fields){.height = 1,
                                     .width = pixels,
                                     .channels = channels,
                                     .region = Y_REGION,
                                     .x_stride = channels,
                                     .output = WEFT_OUTPUT_BYTE,
                                     .rule = WEFT_RULE_FLOAT,
                                     .multiplier = 1 << 30,
                                     .shift = 1,
                                     .low = -128,
                                     .high = 127};
  return instr;
}

static uint8_t encoded[MAX_INSTRS * WEFT_INSTR_BYTES];

static inline void encode(void) {
  for (int i = 0; i < bench.count; i++) CHECK_OK(weft_encode(&bench.code[i], &encoded[i * WEFT_INSTR_BYTES]));
  bench.p->code = encoded;
  bench.p->instr_count = bench.p->steps->instr_count = bench.count;
  bench.p->steps->node_count = bench.g->node_count;
}

static inline weft_status verify_encoded(void) {
  verify_report_free(&bench.report);
  return verify_program(bench.p, NULL, test_random(), &bench.report);
}

static inline weft_status verify(void) {
  encode();
  return verify_encoded();
}

#define CHECK_FINDS(text) CHECK_FAILS(verify(), WEFT_MISMATCH, text)

static inline graph_quant quant(float scale, int32_t zero) {
  graph_quant copy;
  CHECK_OK(graph_copy_quant(bench.g, &(graph_quant){1, &scale, &zero}, &copy));
  return copy;
}

#endif
