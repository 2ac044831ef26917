#include "driver/tools/fuzz/special_programs.h"

#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"

enum { CONSTANTS, RESULTS, WIDTH = WEFT_VECTOR_WIDTH, OPERANDS = 3, MOST_RESULTS = 16, MOST_ROWS = 16 };
enum { CELL_BYTES = 4 * WIDTH, BODY_BYTES = 512, ONE = 127, INTEGER_EXPONENT = ONE + 23 };

static uint32_t below(uint64_t *random, uint64_t bound) { return (uint32_t)(random_next(random) % bound); }

// ---- Arithmetic

// Runs of ones and lone bits make ties and long carries.
static uint32_t pick_bits(uint64_t *random) {
  uint32_t bits = (uint32_t)random_next(random), run = UINT32_MAX >> below(random, 32) << below(random, 32);
  uint32_t choices[] = {0,
                        UINT32_MAX,
                        bits,
                        bits >> below(random, 32),
                        bits & run,
                        run,
                        ~run,
                        run ^ 1u << below(random, 32),
                        1u << below(random, 32),
                        below(random, 40)};
  return choices[below(random, sizeof choices / sizeof *choices)];
}

static uint32_t pick_operand(uint64_t *random, uint32_t near_exponent) {
  if (below(random, 4) == 0) return pick_bits(random);
  uint32_t close = below(random, 7) - 3, far = below(random, 61) - 30;
  uint32_t exponents[] = {0,
                          255,
                          close,
                          ONE + close,
                          ONE + far,
                          INTEGER_EXPONENT + 7 + close,
                          ONE / 2 + far,
                          below(random, 256),
                          near_exponent + close,
                          near_exponent + far,
                          near_exponent};
  uint32_t exponent = exponents[below(random, sizeof exponents / sizeof *exponents)] & 255;
  return below(random, 2) << 31 | exponent << 23 | (pick_bits(random) & 0x7fffff);
}

// An addend near the product cancels it.
static void pick_operands(uint64_t *random, uint8_t *lane) {
  uint32_t a = pick_operand(random, ONE), b = pick_operand(random, below(random, 2) ? a >> 23 : ONE);
  uint32_t c = pick_operand(random, below(random, 2) ? a >> 23 : (a >> 23) + (b >> 23) - ONE);
  if (below(random, 8) == 0) b = c = a ^ below(random, 2) << 31 ^ below(random, 2);
  for (int i = 0; i < OPERANDS; i++) memcpy(lane + i * CELL_BYTES, &(uint32_t[]){a, b, c}[i], sizeof a);
}

// The first steps read the operands, and each of the others stores a result of its own.
static weft_step_fields pick_step(uint64_t *random, int index, int64_t row_words) {
  weft_step_fields step = {.offset = index * WIDTH, .row_step = row_words};
  if (index < OPERANDS) {
    step.function = WEFT_FUNCTION_COPY, step.a = WEFT_OPERAND_MEMORY, step.writes = true, step.result = index;
    return step;
  }
  step.function = below(random, below(random, 3) ? WEFT_FUNCTION_SWAP : WEFT_FUNCTION_MAXIMUM);
  step.b = WEFT_OPERAND_R1, step.c = WEFT_OPERAND_R2, step.stores = true;
  step.negate_product = below(random, 2), step.negate_addend = below(random, 2);
  return step;
}

void special_arithmetic(trial *t, const weft_config *config, uint64_t seed) {
  int64_t cells = weft_sram_bytes(config, WEFT_SRAM_ACC) / CELL_BYTES, steps = least(OPERANDS + MOST_RESULTS, cells);
  int64_t rows = least(cells / steps, MOST_ROWS), row_bytes = steps * CELL_BYTES, bytes = OPERANDS * CELL_BYTES;
  trial_begin(t, config);
  uint8_t *data = trial_region(t, CONSTANTS, 0, (uint32_t)(BODY_BYTES + rows * bytes), false);
  trial_region(t, RESULTS, 0, (uint32_t)(rows * row_bytes), true);
  memset(data, 0, BODY_BYTES);
  for (int i = 0; i < steps; i++) {
    weft_step_fields step = pick_step(&seed, i, steps * WIDTH);
    (void)!weft_step_encode(&step, data + i * WEFT_STEP_BYTES);
  }
  for (int64_t i = 0; i < rows * WIDTH; i++)
    pick_operands(&seed, data + BODY_BYTES + i / WIDTH * bytes + i % WIDTH * 4);
  weft_load_fields operands = {WEFT_SRAM_ACC, .offset = BODY_BYTES, .bytes = bytes,
                               .rows = rows,  .row_stride = bytes,  .row_pitch = row_bytes};
  weft_vector_fields vector = {.steps = steps, .rows = rows, .lanes = WIDTH, .last_lanes = WIDTH};
  weft_drain_fields drain = {.channels = rows * steps * WIDTH, .region = RESULTS};
  trial_add(t, WEFT_OP_LOAD, (weft_instr){.load = {WEFT_SRAM_BODY, .bytes = BODY_BYTES}});
  trial_add(t, WEFT_OP_LOAD, (weft_instr){.header.give = VECTOR, .load = operands});
  trial_add(t, WEFT_OP_VECTOR, (weft_instr){.header = {.take = LOAD, .give = DRAIN}, .vector = vector});
  trial_add(t, WEFT_OP_DRAIN, (weft_instr){.header.take = VECTOR, .drain = drain});
}

// ---- Rescales

enum { CHANNELS = 256, MULTIPLIERS_AT = 4 * CHANNELS, SHIFTS_AT = 8 * CHANNELS, RESULT_BITS = 8 };

// The scale brings the sum into a byte's range. Half the sums are a few high bits, give or take a little.
static void pick_channel(uint64_t *random, uint8_t *data, int channel) {
  uint32_t near_tie = (below(random, 1 << RESULT_BITS) | 1) << below(random, 32 - RESULT_BITS);
  near_tie += (pick_bits(random) >> (31 - below(random, RESULT_BITS + 2))) - below(random, 3);
  uint32_t magnitude = (below(random, 2) ? near_tie : pick_bits(random)) & INT32_MAX;
  uint32_t sum = below(random, 2) ? magnitude : -magnitude - below(random, 2);
  uint32_t multiplier = 1 << 30 | (below(random, 2) ? pick_bits(random) >> 2 : 0);
  int shift = RESULT_BITS - (int)below(random, 1 + below(random, RESULT_BITS + 2)) - 32 + __builtin_clz(magnitude | 1);
  memcpy(data + 4 * channel, &sum, sizeof sum);
  memcpy(data + MULTIPLIERS_AT + 4 * channel, &multiplier, sizeof multiplier);
  data[SHIFTS_AT + channel] = (uint8_t)most(shift, -32);
}

// The sums are biases, added to the zeros of a window that is all padding.
void special_rescales(trial *t, const weft_config *config, uint64_t seed) {
  trial_begin(t, config);
  uint8_t *data = trial_region(t, CONSTANTS, 0, SHIFTS_AT + CHANNELS, false);
  trial_region(t, RESULTS, 0, WEFT_RULE_COUNT * CHANNELS, true);
  for (int channel = 0; channel < CHANNELS; channel++) pick_channel(&seed, data, channel);
  const weft_load_fields loads[] = {{WEFT_SRAM_BIAS, .bytes = 4 * CHANNELS},
                                    {WEFT_SRAM_MULTIPLIER, .offset = MULTIPLIERS_AT, .bytes = 4 * CHANNELS},
                                    {WEFT_SRAM_SHIFT, .offset = SHIFTS_AT, .bytes = CHANNELS}};
  for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) trial_add(t, WEFT_OP_LOAD, (weft_instr){.load = loads[i]});
  t->instrs[t->count - 1].header.give = DRAIN;
  trial_add(t, WEFT_OP_SUM, (weft_instr){.header.give = DRAIN, .compute.channels = CHANNELS});
  for (int64_t rule = 0; rule < WEFT_RULE_COUNT; rule++) {
    weft_drain_fields drain = {.channels = CHANNELS,
                               .region = RESULTS,
                               .offset = rule * CHANNELS,
                               .output = WEFT_OUTPUT_BYTE,
                               .biased = true,
                               .per_channel = true,
                               .rule = rule,
                               .low = -256,
                               .high = 255};
    trial_add(t, WEFT_OP_DRAIN, (weft_instr){.header.take = rule ? 0 : LOAD | DEPTHWISE, .drain = drain});
  }
}

// ---- Tokens

static void add_least(trial *t, int queue, weft_header_fields header) {
  static const int opcodes[WEFT_QUEUE_COUNT] = {[WEFT_QUEUE_LOAD] = WEFT_OP_LOAD,
                                                [WEFT_QUEUE_COMPUTE] = WEFT_OP_GEMM,
                                                [WEFT_QUEUE_DRAIN] = WEFT_OP_DRAIN,
                                                [WEFT_QUEUE_DEPTHWISE] = WEFT_OP_SUM,
                                                [WEFT_QUEUE_VECTOR] = WEFT_OP_VECTOR};
  weft_instr instr;
  memset(&instr, 0, sizeof instr);
  instr.header = header;
  if (queue == WEFT_QUEUE_DRAIN) instr.drain.region = RESULTS;
  trial_add(t, opcodes[queue], instr);
}

// A step of zeros is a legal body that does nothing.
void special_tokens(trial *t, const weft_config *config, uint64_t seed) {
  int queues = config->vector_lanes ? WEFT_QUEUE_COUNT : WEFT_QUEUE_VECTOR;
  int from = (int)below(&seed, queues), to = (from + 1 + (int)below(&seed, queues - 1)) % queues;
  uint32_t gives = WEFT_TOKEN_LIMIT + below(&seed, 2), takes = WEFT_TOKEN_LIMIT + below(&seed, 2);
  trial_begin(t, config);
  memset(trial_region(t, CONSTANTS, 0, config->bus_bytes + WEFT_STEP_BYTES, false), 0,
         config->bus_bytes + WEFT_STEP_BYTES);
  trial_region(t, RESULTS, 0, sizeof(int32_t), true);
  if (config->vector_lanes) {
    weft_load_fields body = {WEFT_SRAM_BODY, .bytes = most(config->bus_bytes, WEFT_STEP_BYTES)};
    trial_add(t, WEFT_OP_LOAD, (weft_instr){.header.give = VECTOR, .load = body});
    add_least(t, WEFT_QUEUE_VECTOR, (weft_header_fields){.take = LOAD});
  }
  while (gives-- > 0) add_least(t, from, (weft_header_fields){.give = 1 << to});
  while (takes-- > 0) add_least(t, to, (weft_header_fields){.take = 1 << from});
}
