// The verifier on vector bodies that are written by hand.
#include <math.h>

#include "tests/unit/verify_bench.h"

enum { VECTOR = 1 << WEFT_QUEUE_VECTOR };
enum { MEMORY = WEFT_OPERAND_MEMORY, CONSTANT = WEFT_OPERAND_CONSTANT, WIDTH = WEFT_VECTOR_WIDTH };
enum { ROWS = 3, COLUMNS = 21, PITCH = 32, MAX_STEPS = 16, TABLE_AT = 4096 };
enum { LOAD_BODY, LOAD_X, RUN, STORE };

static weft_step_fields steps[MAX_STEPS];
static weft_vector_fields *call;

#define STEP(function, ...) (steps[call->steps++] = (weft_step_fields){WEFT_FUNCTION_##function, __VA_ARGS__})
#define ELEMENTS .row_step = PITCH, .loop_step = WIDTH

static weft_type matrix(weft_dtype dtype) { return (weft_type){dtype, 2, {ROWS, COLUMNS}}; }

static uint32_t bits_of(float value) {
  return ((union {
           float real;
           uint32_t bits;
         }){value})
      .bits;
}

// Loads x, runs a body that has no steps yet, and drains y from the same place.
static void in_place(weft_type y) {
  start(matrix(WEFT_FLOAT32), y);
  load(WEFT_SRAM_BODY, 0, PROGRAM_CONSTANT_REGION, 0, MAX_STEPS * WEFT_STEP_BYTES, 0);
  weft_load_fields *x = &load(WEFT_SRAM_ACC, 0, X_REGION, 0, 4 * COLUMNS, VECTOR)->load;
  x->rows = ROWS, x->row_stride = 4 * COLUMNS, x->row_pitch = 4 * PITCH;
  call = &emit(WEFT_OP_VECTOR, LOAD, DRAIN)->vector;
  *call = (weft_vector_fields){.rows = ROWS, .iterations = 2, .lanes = WIDTH, .last_lanes = COLUMNS - WIDTH};
  weft_drain_fields *d = &drain(VECTOR, ROWS, (int)y.shape[1])->drain;
  if (weft_dtype_bytes(y.dtype) == 4) d->output = WEFT_OUTPUT_INT32, d->x_stride *= 4;
}

static void encode_steps(void) {
  for (int i = 0; i < call->steps && i < MAX_STEPS; i++) {
    CHECK_OK(weft_step_encode(&steps[i], &bench.constants[i * WEFT_STEP_BYTES]));
  }
}

static weft_status verify_steps(void) {
  encode_steps();
  return verify();
}

#define STEPS_FAIL(text) CHECK_FAILS(verify_steps(), WEFT_MISMATCH, text)

static int binary(array_binary function, int a, int b, int result) {
  node((graph_node){.op = GRAPH_BINARY, GRAPH_INPUTS(a, b), .output = result, .binary = {function}});
  return result;
}

static int convert(int x, int result) {
  node((graph_node){.op = GRAPH_CONVERT, GRAPH_INPUTS(x), .output = result});
  return result;
}

static int between(weft_dtype dtype) { return tensor("between", matrix(dtype), NULL); }

// y = 3 x - x, as two nodes in one loop.
static void fused_pair(void) {
  in_place(matrix(WEFT_FLOAT32));
  int three = tensor("three", (weft_type){.dtype = WEFT_FLOAT32}, &(float){3});
  binary(ARRAY_SUBTRACT, binary(ARRAY_MULTIPLY, bench.x, three, between(WEFT_FLOAT32)), bench.x, bench.y);
  STEP(MULTIPLY, CONSTANT, MEMORY, .writes = 1, .result = 2, .opens = 1, .constant = bits_of(3), ELEMENTS);
  STEP(ADD, 2, .c = MEMORY, .negate_addend = 1, .stores = 1, .closes = 1, ELEMENTS);
}

TEST(proves_fused_nodes_and_finds_wrong_steps) {
  fused_pair();
  CHECK_OK(verify_steps());
  CHECK_EQUAL(bench.report.proven_bytes, 4 * ROWS * COLUMNS);
  steps[0].constant++;
  STEPS_FAIL("result: instruction 3 (drain, layer 0 \"only\"): region 3 bytes 0 to 3: pixel (0, 0), channel 0");
  fused_pair();
  steps[1].negate_addend = 0, steps[1].negate_product = 1;
  STEPS_FAIL("result:");
  fused_pair();
  call->last_lanes--;
  STEPS_FAIL("in place of \"y\"[0, 20] is \"x\"[0, 20]");
  // One rounding is not two.
  fused_pair();
  call->steps = 0;
  STEP(FMA, MEMORY, CONSTANT, MEMORY, .negate_addend = 1, .stores = 1, .opens = 1, .closes = 1, .constant = bits_of(3),
       ELEMENTS);
  STEPS_FAIL("result:");
}

TEST(finds_illegal_bodies) {
  fused_pair();
  steps[1].opens = 1;
  STEPS_FAIL("encoding: instruction 2 (vector, layer 0 \"only\"): step 1: it opens a loop inside another");
  steps[0].opens = steps[1].opens = 0;
  STEPS_FAIL("step 1: it closes a loop that no step opened");
  steps[0].opens = 1, steps[1].closes = 0;
  STEPS_FAIL("the body ends inside a loop");
  fused_pair();
  encode_steps();
  bench.constants[WEFT_STEP_BYTES - 1] |= 0x80;
  CHECK_FINDS("a reserved bit is set");
  fused_pair();
  bench.code[LOAD_BODY].load.region = X_REGION, bench.code[LOAD_BODY].load.bytes = 64;
  STEPS_FAIL("step 0: it was not loaded from the constants");
  fused_pair();
  bench.p->config.vector_lanes = 0;
  STEPS_FAIL("the core has no vector unit");
}

TEST(finds_bad_vector_addresses) {
  fused_pair();
  call->body = WEFT_BODY_STEPS - 1;
  STEPS_FAIL("body SRAM bytes 4096 to 4111: there are only 4096");
  fused_pair();
  call->acc = 1023;
  STEPS_FAIL("accumulator rows 1024 to 1024: there are only 1024");
  fused_pair();
  steps[1].loop_step--;
  STEPS_FAIL("step 1 is at word 15, which is not aligned to 16");
  fused_pair();
  bench.code[LOAD_X].load.row_pitch += 2;
  STEPS_FAIL("not aligned to 4 bytes");
  fused_pair();
  bench.code[LOAD_BODY].load.offset = 4;
  STEPS_FAIL("not aligned to 16 bytes");
}

TEST(finds_unwritten_words_registers_and_lanes) {
  fused_pair();
  call->last_lanes++;
  STEPS_FAIL("unwritten: instruction 2 (vector, layer 0 \"only\"): accumulator rows 1 to 5");
  fused_pair();
  bench.code[STORE].drain.channels++;
  bench.p->region_bytes[Y_REGION] += 4;
  STEPS_FAIL("unwritten: instruction 3 (drain");
  fused_pair();
  call->body = MAX_STEPS - 1;
  STEPS_FAIL("body SRAM bytes 256 to 271: it reads what nothing wrote");
  fused_pair();
  steps[1].a = 3;
  STEPS_FAIL("step 1 reads lane 0 of r3, which no step wrote");
  fused_pair();
  call->iterations = 1;
  steps[1] = (weft_step_fields){WEFT_FUNCTION_SWAP, 2, .closes = 1, .constant = 1};
  STEPS_FAIL("step 1 reads lane 5 of r2");
  fused_pair();
  STEP(LOOKUP, .a = CONSTANT);
  STEPS_FAIL("table SRAM bytes 0 to 2047: it reads what nothing wrote");
}

TEST(finds_races_between_queues_and_between_rows) {
  fused_pair();
  bench.code[STORE].header.take = 0;
  STEPS_FAIL("it reads what instruction 2 (vector, layer 0 \"only\") writes");
  fused_pair();
  load(WEFT_SRAM_BODY, 0, PROGRAM_CONSTANT_REGION, 0, WEFT_STEP_BYTES, 0);
  STEPS_FAIL("body SRAM bytes 0 to 15: it writes what instruction 2 (vector");
  // Nothing comes of these reads, so only the race is wrong.
  fused_pair();
  STEP(COPY, MEMORY, .broadcast = 1, .offset = 3);
  STEPS_FAIL("its rows 0 and 1 share word 3 at step 2");
  steps[2].offset = 2 * PITCH;
  STEPS_FAIL("its rows 0 and 2 share word 64 at step 1");
  steps[2].offset = 3, steps[2].row_step = PITCH;
  CHECK_OK(verify_steps());
}

static void row_maximum(void) {
  in_place((weft_type){WEFT_FLOAT32, 2, {ROWS, 1}});
  node((graph_node){.op = GRAPH_REDUCE, GRAPH_INPUTS(bench.x), .output = bench.y, .reduce = {ARRAY_MAXIMUM, 1 << 1}});
  STEP(COPY, CONSTANT, .writes = 1, .constant = bits_of(-INFINITY));
  STEP(MAXIMUM, 0, MEMORY, .writes = 1, .opens = 1, .closes = 1, ELEMENTS);
  for (int distance = WIDTH / 2; distance; distance /= 2) {
    STEP(SWAP, 0, .writes = 1, .result = 1, .constant = distance);
    STEP(MAXIMUM, 0, 1, .writes = 1);
  }
  STEP(COPY, 0, .stores = 1, .offset = ROWS * PITCH, .row_step = WIDTH);
  bench.code[STORE].drain.acc = ROWS * PITCH / WIDTH;
}

TEST(a_reduction_must_keep_its_order) {
  row_maximum();
  CHECK_OK(verify_steps());
  // Any lane will do.
  STEP(SWAP, 0, .stores = 1, .constant = 11, .offset = ROWS * PITCH, .row_step = WIDTH);
  CHECK_OK(verify_steps());
  steps[2].constant = 4, steps[4].constant = 8;
  STEPS_FAIL("result:");
  row_maximum();
  steps[0].constant = 0;
  STEPS_FAIL("result:");
}

// The recipe of `convert`, short of its last narrowing.
static void steps_to_int8(void) {
  STEP(TRUNCATE, MEMORY, .writes = 1, .opens = 1, ELEMENTS);
  STEP(INT_MAXIMUM, 0, CONSTANT, .writes = 1, .constant = (uint32_t)INT8_MIN);
  STEP(INT_MINIMUM, 0, CONSTANT, .writes = 1, .constant = INT8_MAX);
  STEP(SHIFT_LEFT, 0, CONSTANT, .writes = 1, .constant = 24);
  STEP(SHIFT_RIGHT, 0, CONSTANT, .stores = 1, .closes = 1, .constant = 24, ELEMENTS);
}

TEST(a_drain_narrows_words) {
  in_place(matrix(WEFT_INT8));
  convert(bench.x, bench.y);
  steps_to_int8();
  CHECK_OK(verify_steps());
  weft_drain_fields *d = &bench.code[STORE].drain, right = *d;
  d->high--;
  STEPS_FAIL("result:");
  *d = right, d->zero++;
  STEPS_FAIL("result:");
  *d = right, d->multiplier++;
  STEPS_FAIL("result:");
}

// The bytes go out to the activation SRAM and come back, though the body could have kept them.
TEST(narrowed_bytes_widen_to_their_words_only_with_their_own_sign) {
  in_place(matrix(WEFT_FLOAT32));
  convert(convert(bench.x, between(WEFT_INT8)), bench.y);
  steps_to_int8();
  STEP(TO_FLOAT, MEMORY, .stores = 1, .opens = 1, .closes = 1, ELEMENTS);
  encode_steps();
  weft_instr last = bench.code[--bench.count];
  weft_instr *narrow = drain(VECTOR, ROWS, COLUMNS);
  narrow->drain.target = WEFT_TARGET_ACT, narrow->header.give = DEPTHWISE;
  weft_compute_fields *widen = &compute(WEFT_OP_SUM, DRAIN, VECTOR, ROWS, COLUMNS, COLUMNS)->compute;
  weft_vector_fields *second = &emit(WEFT_OP_VECTOR, DEPTHWISE, DRAIN)->vector;
  *second = *call, second->body = --call->steps, second->steps = 1;
  bench.code[bench.count++] = last;
  CHECK_OK(verify());
  widen->act_unsigned = 1;
  CHECK_FINDS("result:");
  widen->act_unsigned = 0, widen->act_zero = 1;
  CHECK_FINDS("result:");
}

TEST(loaded_words_drain_as_the_bytes_they_were) {
  in_place(matrix(WEFT_FLOAT32));
  node((graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(bench.x), .output = bench.y});
  STEP(COPY, .a = CONSTANT);
  CHECK_OK(verify_steps());
  bench.code[LOAD_X].load.row_stride--;
  STEPS_FAIL("in place of \"y\"[1, 0] is \"x\"[0, 20]");
}

TEST(a_step_may_wrap_but_not_read_a_sum_that_did) {
  enum { TAPS = 300 };
  fused_pair();
  bench.g->node_count = 0;
  steps[0].function = WEFT_FUNCTION_INT_MULTIPLY;
  CHECK_OK(verify_steps());
  // Each tap of the padding adds 255 x 255.
  load(WEFT_SRAM_WEIGHT, 0, PROGRAM_CONSTANT_REGION, TABLE_AT, COLUMNS, DEPTHWISE);
  memset(bench.constants + TABLE_AT, UINT8_MAX, COLUMNS);
  weft_compute_fields *c = &compute(WEFT_OP_DEPTHWISE, LOAD, VECTOR, ROWS, 0, COLUMNS)->compute;
  c->acc = 100, c->depth = c->weight_unsigned = 1, c->pad = UINT8_MAX, c->kernel_height = TAPS, c->kernel_width = 110;
  weft_vector_fields *second = &emit(WEFT_OP_VECTOR, DEPTHWISE, 0)->vector;
  *second = *call, second->acc = c->acc;
  CHECK_OK(verify_steps());
  c->kernel_width++;
  STEPS_FAIL("overflow: instruction 6 (vector, layer 0 \"only\"): accumulator rows 100 to 100: the sum of word 1600");
}
