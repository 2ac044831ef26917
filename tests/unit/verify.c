// The verifier on programs built by hand, and its parts.
#include <math.h>

#include "compiler/verify/rescale.h"
#include "compiler/verify/terms.h"
#include "driver/base/kernels/numerics.h"
#include "tests/unit/verify_bench.h"

// ---- A dense layer

enum { ROWS = 3, DEPTH = 20, CHANNELS = 5, BIAS_AT = 1 << 16, X_ZERO = -7 };
enum { LOAD_X, LOAD_WEIGHTS, LOAD_BIAS, GEMM, STORE };

static void dense_of(int depth, const int32_t bias[CHANNELS]) {
  start((weft_type){WEFT_INT8, 2, {ROWS, depth}}, (weft_type){WEFT_INT8, 2, {ROWS, CHANNELS}});
  for (int i = 0; i < CHANNELS * depth; i++) bench.constants[i] = test_between(1, 255);
  memcpy(&bench.constants[BIAS_AT], bias, 4 * CHANNELS);
  int inputs[] = {bench.x, tensor("w", (weft_type){WEFT_INT8, 2, {CHANNELS, depth}}, bench.constants),
                  tensor("b", (weft_type){WEFT_INT32, 1, {CHANNELS}}, bias)};
  node((graph_node){.op = GRAPH_MATMUL,
                    .input_count = 3,
                    .inputs = inputs,
                    .output = bench.y,
                    .input_quant = {quant(0.02F, X_ZERO), quant(0.01F, 0)},
                    .output_quant = quant(0.11F, 3),
                    .low = 3,
                    .high = 127});
  load(WEFT_SRAM_ACT, 0, X_REGION, 0, ROWS * depth, 0);
  load(WEFT_SRAM_WEIGHT, 0, PROGRAM_CONSTANT_REGION, 0, CHANNELS * depth, 0);
  load(WEFT_SRAM_BIAS, 0, PROGRAM_CONSTANT_REGION, BIAS_AT, 4 * CHANNELS, COMPUTE);
  compute(WEFT_OP_GEMM, LOAD, DRAIN, ROWS, depth, CHANNELS)->compute.act_zero = X_ZERO;
  weft_drain_fields *d = &drain(COMPUTE, ROWS, CHANNELS)->drain;
  numerics_scale scale = numerics_product_scale(&bench.g->nodes[0], 0);
  d->biased = 1;
  d->rule = WEFT_RULE_FIXED;
  d->multiplier = scale.multiplier;
  d->shift = scale.shift;
  d->zero = d->low = 3;
}

static void dense(void) { dense_of(DEPTH, (int32_t[]){100, -2000, 0, 31, 7}); }

TEST(proves_a_dense_layer) {
  dense();
  CHECK_OK(verify());
  CHECK_EQUAL(bench.report.proven_steps, 1);
  CHECK_EQUAL(bench.report.proven_bytes, ROWS * CHANNELS);
  dense_of(9000, (int32_t[CHANNELS]){0});
  CHECK_OK(verify());
}

TEST(finds_illegal_instructions) {
  dense();
  encode();
  encoded[(GEMM + 1) * WEFT_INSTR_BYTES - 1] |= 0x80;
  CHECK_FAILS(verify_encoded(), WEFT_MISMATCH,
              "encoding: instruction 3 (gemm, layer 0 \"only\"): gemm: a reserved bit");
}

TEST(finds_deadlock_and_too_many_tokens) {
  dense();
  bench.code[GEMM].header.give = 0;
  CHECK_FINDS("instruction 4 (drain, layer 0 \"only\"): deadlock");
  dense();
  for (int i = 0; i < WEFT_TOKEN_LIMIT; i++) load(WEFT_SRAM_SIDE, 0, X_REGION, 0, 1, DRAIN);
  CHECK_OK(verify());
  load(WEFT_SRAM_SIDE, 0, X_REGION, 0, 1, DRAIN);
  CHECK_FINDS("already has 255 tokens");
}

TEST(finds_each_kind_of_race) {
  dense();
  bench.code[GEMM].header.take = 0;
  CHECK_FINDS("race: instruction 3 (gemm, layer 0 \"only\"): act SRAM bytes 0 to 63: it reads what instruction 0");
  CHECK_EQUAL(bench.report.findings[0].other, LOAD_X);

  // The bias reaches the drain only through the compute queue's token.
  dense();
  bench.code[LOAD_BIAS].header.give = 0;
  bench.code[LOAD_WEIGHTS].header.give = COMPUTE;
  CHECK_FINDS("bias SRAM bytes 0 to 31: it reads what instruction 2");

  dense();
  compute(WEFT_OP_GEMM, 0, 0, 1, 1, 1)->compute.acc = ROWS - 1;
  CHECK_FINDS("accumulator rows 2 to 2: it writes what instruction 4 (drain, layer 0 \"only\") reads");

  // Nothing but a token orders the depthwise unit and the array.
  dense();
  bench.code[LOAD_WEIGHTS].header.give |= DEPTHWISE;
  bench.code[STORE] = *compute(WEFT_OP_SUM, LOAD, 0, 1, 1, 1);
  bench.count--;
  CHECK_FINDS("accumulator rows 0 to 0: it writes what instruction 3 (gemm");

  dense();
  load(WEFT_SRAM_SIDE, 0, Y_REGION, 4, 2, 0);
  CHECK_FINDS("region 3 bytes 4 to 5: it reads what instruction 4");
  bench.code[STORE].header.give = LOAD;
  bench.code[STORE + 1].header.take = DRAIN;
  CHECK_OK(verify());

  dense();
  drain(0, 1, 1)->drain.target = WEFT_TARGET_ACT;
  bench.code[STORE + 1].drain.offset = 512;
  load(WEFT_SRAM_ACT, 513, X_REGION, 0, 1, 0);
  CHECK_FINDS("it writes what instruction 5 (drain, layer 0 \"only\") writes");
}

TEST(a_race_is_by_sram_word) {
  dense();
  weft_instr *late = load(WEFT_SRAM_ACT, ROWS * DEPTH, X_REGION, 0, 1, 0);
  CHECK_FINDS("act SRAM bytes 48 to 63");
  late->load.address = 64;
  CHECK_OK(verify());
}

TEST(finds_bad_addresses) {
  dense();
  bench.code[LOAD_X].load.offset = 2;
  CHECK_FINDS("range: instruction 0 (load, layer 0 \"only\"): region 2 bytes 60 to 61: there are only 60");
  dense();
  bench.code[GEMM].compute.acc = 1022;
  CHECK_FINDS("accumulator rows 1024 to 1024");
  dense();
  load(WEFT_SRAM_TABLE, 0, PROGRAM_CONSTANT_REGION, 8, 16, 0);
  CHECK_FINDS("not aligned");
  for (int region = 0; region <= X_REGION; region += X_REGION) {
    dense();
    bench.p->writable_regions |= 1 << PROGRAM_CONSTANT_REGION;
    drain(0, 1, 1)->drain.region = region;
    CHECK_FINDS("may not write");
  }
}

TEST(strides_wrap_at_32_bits) {
  dense();
  bench.code[LOAD_X].load = (weft_load_fields){.region = X_REGION,
                                               .offset = 2 * DEPTH,
                                               .bytes = DEPTH,
                                               .rows = ROWS,
                                               .row_stride = (uint32_t)-DEPTH,
                                               .row_pitch = DEPTH,
                                               .planes = 1};
  CHECK_FINDS("in place of \"y\"[0, 0] is \"y\"[2, 0]");
  bench.code[STORE].drain.offset = 2 * CHANNELS;
  bench.code[STORE].drain.x_stride = (uint32_t)-CHANNELS;
  CHECK_OK(verify());
}

TEST(finds_unwritten_data) {
  dense();
  bench.code[LOAD_WEIGHTS].load.bytes--;
  CHECK_FINDS("unwritten: instruction 3 (gemm, layer 0 \"only\"): weight SRAM bytes 99 to 99");
  dense();
  bench.code[GEMM].compute.accumulate = 1;
  CHECK_FINDS("accumulator rows 0 to 2: it reads what nothing wrote");
  dense();
  bench.code[STORE].drain.width--;
  CHECK_FINDS("output: region 3 bytes 10 to 14: nothing writes \"y\"[2, 0] (layer 0 \"only\")");
}

TEST(finds_bad_layouts) {
  dense();
  bench.p->steps->outputs->offset = 1;
  CHECK_FINDS("past the end of region 3");
  dense();
  bench.p->steps->input_count = 0;
  CHECK_FINDS("is not given \"x\"");
  dense();
  bench.p->steps->output_count = 0;
  CHECK_FINDS("no step delivers \"y\"");
}

TEST(bounds_sums_exactly) {
  FOR_SEEDS(3) {
    int32_t bias[CHANNELS] = {0};
    dense_of(DEPTH, bias);
    int64_t most = 0;
    for (int k = 0; k < DEPTH; k++) {
      int weight = (int8_t)bench.constants[k];
      most += weight * ((weight > 0 ? 127 : -128) - X_ZERO);
    }
    int32_t *in_graph = (int32_t *)bench.g->tensors[bench.g->nodes[0].inputs[2]].data;
    for (int excess = 0; excess < 2; excess++) {
      *in_graph = (int32_t)(INT32_MAX - most + excess);
      memcpy(&bench.constants[BIAS_AT], in_graph, 4);
      if (excess) CHECK_FINDS("overflow: instruction 4");
      if (!excess) CHECK_OK(verify());
    }
  }
}

// Each of these changes few results, or only ones that ReLU hides for most inputs.
TEST(finds_wrong_arithmetic) {
  dense();
  bench.constants[2 * DEPTH + 7]++;
  CHECK_FINDS("result: instruction 4 (drain, layer 0 \"only\"): region 3 bytes 2 to 2: pixel (0, 0), channel 2");
  dense();
  bench.constants[BIAS_AT + 4]++;
  CHECK_FINDS("has the operands of \"y\"[0, 1], but its bias is off by 1");
  dense();
  bench.code[STORE].drain.multiplier += 1 << 14;
  CHECK_FINDS("where the oracle gives");
  dense();
  bench.code[STORE].drain.rule = WEFT_RULE_FLOAT;
  CHECK_FINDS("constants:");
  dense();
  bench.code[GEMM].compute.act_unsigned = 1;
  CHECK_FINDS("result:");
}

TEST(takes_any_split_and_a_folded_zero_point) {
  dense();
  for (int c = 0; c < CHANNELS; c++) {
    int32_t bias;
    memcpy(&bias, &bench.constants[BIAS_AT + 4 * c], 4);
    for (int k = 0; k < DEPTH; k++) bias -= X_ZERO * (int8_t)bench.constants[c * DEPTH + k];
    memcpy(&bench.constants[BIAS_AT + 4 * c], &bias, 4);
  }
  weft_instr *first = &bench.code[GEMM], *second = first + 1;
  first->compute.act_zero = 0;
  bench.code[bench.count++] = *second;
  *second = *first;
  first->header.give = second->header.take = 0;
  first->compute.act = first->compute.weight = second->compute.depth = 7;
  first->compute.depth = DEPTH - 7;
  second->compute.accumulate = 1;
  CHECK_OK(verify());
}

TEST(multiplies_run_time_weights) {
  start((weft_type){WEFT_UINT8, 2, {ROWS, DEPTH}}, (weft_type){WEFT_INT32, 2, {ROWS, ROWS}});
  node((graph_node){.op = GRAPH_MATMUL,
                    .input_count = 2,
                    .inputs = (int[]){bench.x, bench.x},
                    .output = bench.y,
                    .input_quant = {quant(1, 5), quant(1, 200)}});
  load(WEFT_SRAM_ACT, 0, X_REGION, 0, ROWS * DEPTH, 0);
  load(WEFT_SRAM_WEIGHT, 0, X_REGION, 0, ROWS * DEPTH, COMPUTE);
  weft_compute_fields *c = &compute(WEFT_OP_GEMM, LOAD, DRAIN, ROWS, DEPTH, ROWS)->compute;
  c->act_unsigned = c->weight_unsigned = 1;
  c->act_zero = 5;
  c->weight_zero = 200;
  weft_drain_fields *d = &drain(COMPUTE, ROWS, ROWS)->drain;
  d->output = WEFT_OUTPUT_INT32;
  d->x_stride = 4 * ROWS;
  CHECK_OK(verify());
  c->weight_zero++;
  CHECK_FINDS("result:");
}

// ---- Pools, tables and adds

static weft_compute_fields *pool_of(graph_op op, int taps, int pad) {
  enum { WIDTH = 6 };
  int outputs = WIDTH + 2 * pad - taps + 1;
  start((weft_type){WEFT_INT8, 4, {1, 1, WIDTH, 2}}, (weft_type){WEFT_INT8, 4, {1, 1, outputs, 2}});
  node((graph_node){.op = op,
                    .input_count = 1,
                    .inputs = &bench.x,
                    .output = bench.y,
                    .low = -128,
                    .high = 127,
                    .window = {{1, taps}, {1, 1}, {1, 1}, {0, pad}, {0, pad}}});
  load(WEFT_SRAM_ACT, 0, X_REGION, 0, 2 * WIDTH, DEPTHWISE);
  weft_compute_fields *c =
      &compute(op == GRAPH_MAX_POOL ? WEFT_OP_MAX : WEFT_OP_SUM, LOAD, DRAIN, outputs, 2, 2)->compute;
  c->kernel_width = taps;
  c->kx_step = 2;
  c->x_start = -2 * pad;
  c->x_limit = 2 * WIDTH;
  drain(DEPTHWISE, outputs, 2);
  return c;
}

TEST(a_maximum_ignores_order_repeats_and_low_padding) {
  weft_compute_fields *c = pool_of(GRAPH_MAX_POOL, 3, 1);
  c->pad = -256;
  CHECK_OK(verify());
  c->kernel_height = 2;
  c->pad = -128;
  CHECK_OK(verify());
  c->pad = -127;
  CHECK_FINDS("result:");
}

TEST(a_rescale_need_only_be_right_on_reachable_sums) {
  pool_of(GRAPH_AVERAGE_POOL, 3, 0);
  weft_drain_fields *d = &bench.code[2].drain;
  d->shift = -1;
  d->multiplier = (int64_t)ldexp(1 / 3.0 + 0.0004, 32);
  CHECK_OK(verify());
  d->multiplier = (int64_t)ldexp(1 / 3.0 + 0.0005, 32);
  CHECK_FINDS("where the oracle gives");
}

// y = x + table(x reversed), with the table folded into the add's.
TEST(an_add_is_compared_on_every_pair) {
  enum { COUNT = 4 };
  weft_type type = {WEFT_INT8, 1, {COUNT}};
  start(type, type);
  uint8_t table[256];
  test_fill(table, sizeof table);
  int reversed = tensor("reversed", type, NULL), mapped = tensor("mapped", type, NULL);
  node((graph_node){.op = GRAPH_SLICE,
                    .input_count = 1,
                    .inputs = &bench.x,
                    .output = reversed,
                    .slice = {.first = {COUNT - 1}, .step = {-1}}});
  node((graph_node){.op = GRAPH_TABLE,
                    .input_count = 2,
                    .output = mapped,
                    .inputs = (int[]){reversed, tensor("table", (weft_type){WEFT_INT8, 1, {256}}, table)}});
  node((graph_node){.op = GRAPH_ADD,
                    .input_count = 2,
                    .inputs = (int[]){mapped, bench.x},
                    .output = bench.y,
                    .input_quant = {quant(0.3F, 4), quant(0.2F, -9)},
                    .output_quant = quant(0.5F, 1),
                    .low = -128,
                    .high = 127});
  int32_t entries[512];
  for (int byte = 0; byte < 256; byte++) {
    entries[byte] = numerics_tflite_add_term(&bench.g->nodes[2], 1, (int8_t)byte);
    entries[256 + byte] = numerics_tflite_add_term(&bench.g->nodes[2], 0, (int8_t)table[byte]);
  }
  memcpy(bench.constants, entries, sizeof entries);
  load(WEFT_SRAM_TABLE, 0, PROGRAM_CONSTANT_REGION, 0, sizeof entries, 0);
  weft_load_fields *side = &load(WEFT_SRAM_SIDE, 0, X_REGION, COUNT - 1, 1, 0)->load;
  side->rows = COUNT;
  side->row_stride = UINT32_MAX;
  side->row_pitch = 1;
  load(WEFT_SRAM_ACT, 0, X_REGION, 0, COUNT, DEPTHWISE);
  compute(WEFT_OP_SUM, LOAD, DRAIN, 1, COUNT, COUNT);
  weft_drain_fields *d = &drain(DEPTHWISE, 1, COUNT)->drain;
  numerics_scale scale = numerics_tflite_add_scale(&bench.g->nodes[2]);
  d->output = WEFT_OUTPUT_ADD;
  d->add_multiplier = scale.multiplier;
  d->add_shift = scale.shift;
  d->add_zero = 1;
  d->add_low = -128;
  d->add_high = 127;
  CHECK_OK(verify());
  bench.constants[4 * 77 + 2] ^= 0x10;
  CHECK_FINDS("for the bytes 0x4d and");
}

TEST(without_a_graph_only_safety_is_claimed) {
  dense();
  bench.g->node_count = 0;
  CHECK_OK(verify());
  CHECK_EQUAL(bench.report.proven_steps, 0);
  bench.code[STORE].header.take = 0;
  CHECK_FINDS("race:");
}

TEST(refuses_endless_work_at_once) {
  dense();
  weft_load_fields *endless = &load(WEFT_SRAM_SIDE, 0, PROGRAM_CONSTANT_REGION, 0, 4096, 0)->load;
  endless->rows = endless->planes = 65535;
  CHECK_FAILS(verify(), WEFT_UNSUPPORTED, "limit");
}

// ---- The parts

TEST(comparing_rescales_by_steps_equals_trying_every_sum) {
  int agreements = 0;
  FOR_SEEDS(400) {
    rescale f = {.formula = RESCALE_DEVICE,
                 .rule = test_between(0, WEFT_RULE_COUNT - 1),
                 .multiplier = test_between(1 << 30, INT32_MAX),
                 .shift = test_between(0, 9) ? test_between(-7, 2) : 22,
                 .zero = test_between(-20, 20),
                 .low = -128,
                 .high = 127};
    rescale g = f;
    g.formula = RESCALE_ORACLE;
    g.multiplier -= test_between(0, 1 << 18);
    if (g.rule == WEFT_RULE_SINGLE) g.rule = WEFT_RULE_FIXED;
    if (g.rule == WEFT_RULE_FLOAT) g.multiplier &= ~127;
    int64_t offset = test_between(0, 9) == 0;
    rescale_evidence evidence = {0};
    for (int i = 0; i < 4; i++) {
      interval range = {test_between(-2000, 0), test_between(0, 2000)};
      bool equal = true;
      for (int64_t x = range.least; x <= range.most; x++)
        equal &= rescale_apply(&f, x) == rescale_apply(&g, x + offset);
      CHECK_EQUAL(rescale_agree(&f, &g, offset, range, &evidence), equal);
      agreements += equal;
    }
  }
  CHECK_THAT(agreements > 200 && agreements < 1400, "%d agreements test only one answer", agreements);
}

// Both sides of a comparison use this product, so a mistake in it could cancel.
TEST(the_fast_product_equals_the_plain_one) {
  terms t;
  terms_create(&t, 1, 0);
  FOR_SEEDS(6) {
    size_t channels = test_between(1, 5), depth = seed == 1 ? 40000 : test_between(1, 200);
    int rows = test_between(1, PRODUCT_BATCH);
    product p;
    CHECK_OK(product_create(&p, channels, depth));
    for (size_t i = 0; i < channels * depth; i++) {
      CHECK_OK(product_set_weight(&p, i / depth, i % depth, sum_constant(test_between(seed == 1 ? 250 : -256, 255))));
    }
    for (size_t i = 0; i < rows * depth; i++) p.rows[i] = term_operand(&t, test_between(0, 9999), (reading){false, 9});
    product_run(&p, rows);
    for (size_t i = 0; i < rows * channels; i++) {
      sum plain = {0};
      for (size_t k = 0; k < depth; k++) {
        plain = sum_add(
            plain, sum_multiply(sum_constant(p.weights[i % channels * depth + k]), p.rows[i / channels * depth + k]));
      }
      CHECK(plain.field == p.results[i].field && plain.centre == p.results[i].centre &&
            plain.radius == p.results[i].radius);
    }
    product_destroy(&p);
  }
  terms_destroy(&t);
}
