// Holds one lane of the vector unit to the processor's own arithmetic, which sim/func/functions.c calls: on every pair
// or triple of corner cases, and then on so many random operands for each function.
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "Vlane.h"
#include "driver/base/random.h"
#include "sim/func/functions.h"

int core_print(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vprintf(format, arguments);
  va_end(arguments);
  return length;
}

namespace {

constexpr int STAGES = 6, MOST_REPORTS = 20;

struct Operands {
  uint32_t a, b, c;
};

// Collects operands of one function until they fill a value, and then feeds them to the pipeline.
class Bench {
 public:
  uint64_t checked = 0, wrong = 0;

  void add(int function, Operands operands) {
    Batch &batch = batches[function];
    batch.a.lane[batch.size].bits = operands.a;
    batch.b.lane[batch.size].bits = operands.b;
    batch.c.lane[batch.size].bits = operands.c;
    if (++batch.size == WEFT_VECTOR_WIDTH) run(function);
  }

  void finish() {
    for (int function = 0; function < WEFT_FUNCTION_COUNT; function++) run(function);
    for (int i = 0; i < STAGES; i++) tick({WEFT_FUNCTION_COPY, {}, 0});
  }

 private:
  struct Batch {
    func_value a, b, c;
    int size;
  };

  struct Case {
    int function;
    Operands operands;
    uint32_t expected;
  };

  void run(int function) {
    Batch &batch = batches[function];
    if (!batch.size) return;
    weft_step_fields step = {};
    step.function = function;
    func_value v = func_function(&step, &batch.a, &batch.b, &batch.c, nullptr);
    for (int i = 0; i < batch.size; i++) {
      tick({function, {batch.a.lane[i].bits, batch.b.lane[i].bits, batch.c.lane[i].bits}, v.lane[i].bits});
    }
    batch.size = 0;
  }

  void tick(const Case &next) {
    flight[ticks++ % STAGES] = next;
    lane.enables_i = (1 << STAGES) - 1;
    lane.functions_i =
        (lane.functions_i << WEFT_FUNCTION_BITS | next.function) & ((UINT64_C(1) << STAGES * WEFT_FUNCTION_BITS) - 1);
    lane.a_i = next.operands.a, lane.b_i = next.operands.b, lane.c_i = next.operands.c;
    lane.addend_i = lane.addend_o;
    for (int level : {0, 1}) lane.clk_i = level, lane.eval_step();
    if (ticks >= STAGES) check(flight[ticks % STAGES]);
  }

  void check(const Case &done) {
    checked++;
    if (lane.result_o == done.expected || wrong++ >= MOST_REPORTS) return;
    printf("function %d of %08x, %08x, %08x: rtl has %08x, the processor %08x\n", done.function, done.operands.a,
           done.operands.b, done.operands.c, lane.result_o, done.expected);
  }

  Vlane lane;
  Batch batches[WEFT_FUNCTION_COUNT] = {};
  Case flight[STAGES] = {};
  uint64_t ticks = 0;
};

// These two need the rest of the unit.
bool is_lanes_own(int function) { return function != WEFT_FUNCTION_LOOKUP && function != WEFT_FUNCTION_SWAP; }

std::vector<uint32_t> corners() {
  std::vector<uint32_t> all = {2, 3, 30, 31, 32, 33, 64, 0x40000000, 0xfffffffe, 0x01000003};
  for (uint32_t sign : {0u, 0x80000000u}) {
    for (uint32_t exponent : {0, 1, 2, 24, 63, 103, 126, 127, 150, 151, 157, 158, 191, 254, 255}) {
      for (uint32_t fraction : {0, 1, 0x400000, 0x7fffff}) all.push_back(sign | exponent << 23 | fraction);
    }
  }
  return all;
}

void try_corners(Bench &bench, int function) {
  const std::vector<uint32_t> all = corners();
  for (uint32_t a : all) {
    for (uint32_t b : all) {
      if (function != WEFT_FUNCTION_FMA)
        bench.add(function, {a, b, b ^ a << (function == WEFT_FUNCTION_SELECT ? 0 : 31)});
      for (size_t c = 0; function == WEFT_FUNCTION_FMA && c < all.size(); c++) bench.add(function, {a, b, all[c]});
    }
  }
}

// Uniform bits seldom tie, cancel or carry far, so most words have long runs of zeros or ones.
uint32_t random_word(uint64_t &state) {
  uint64_t r = random_next(&state);
  uint32_t bits = uint32_t(r), run = UINT32_MAX << (r >> 32 & 31) ^ UINT32_MAX << (r >> 37 & 31);
  switch (r >> 42 & 7) {
    case 0: return bits;
    case 1: return bits | run;
    case 2: return bits & ~run;
    case 3: return bits & UINT32_MAX << (r >> 32 & 31);
    case 4: return run ^ (bits & 0xff800000);
    case 5: return uint32_t(int32_t(bits) >> (r >> 32 & 31));
    case 6: return (bits & 0x807fffff) >> (r >> 32 & 15) | (bits & 0x80000000);
    default: return (bits & ~run & 0x807fffff) | uint32_t(100 + (r >> 45 & 63)) << 23;
  }
}

// Half the addends are near the product: in their exponent alone, or in most of their bits.
Operands random_operands(uint64_t &state, int function) {
  Operands o = {random_word(state), random_word(state), random_word(state)};
  uint64_t r = random_next(&state);
  if (function >= WEFT_FUNCTION_SHIFT_LEFT && function <= WEFT_FUNCTION_SHIFT_ROUND && r % 8) o.b = (r >> 8) % 34;
  if (function != WEFT_FUNCTION_FMA && function != WEFT_FUNCTION_ADD) {
    if ((r >> 32) % 16 == 0) o.b = o.a ^ (o.b & 0x80000001);
    return o;
  }
  func_word product = {o.a};
  if (function == WEFT_FUNCTION_FMA) product.real *= func_word{o.b}.real;
  if (r % 4 == 0) o.c = (product.bits ^ (o.c & 0x80000000)) + uint32_t(int32_t(o.c << 9) >> (9 + (r >> 8) % 23));
  if (r % 4 == 1) o.c = (o.c & 0x807fffff) | ((product.bits + (uint32_t((r >> 8) % 110 - 55) << 23)) & 0x7f800000);
  return o;
}

}  // namespace

int main(int count, char **arguments) {
  if (count < 3) return fputs("usage: lane SEED OPERANDS [+PLUSARG...]\n", stderr), 2;
  Verilated::commandArgs(count, arguments);
  uint64_t state = strtoull(arguments[1], nullptr, 10), operands = strtoull(arguments[2], nullptr, 10);
  Bench bench;
  for (int function = 0; function < WEFT_FUNCTION_COUNT; function++) {
    if (is_lanes_own(function)) try_corners(bench, function);
  }
  for (uint64_t i = 0; i < operands; i++) {
    for (int function = 0; function < WEFT_FUNCTION_COUNT; function++) {
      // What takes no float has fewer ways to go wrong.
      bool is_due = function <= WEFT_FUNCTION_TO_FLOAT || i % 8 == 0;
      if (is_lanes_own(function) && is_due) bench.add(function, random_operands(state, function));
    }
  }
  bench.finish();
  printf("results=%" PRIu64 " failures=%" PRIu64 "\n", bench.checked, bench.wrong);
  return bench.wrong != 0;
}
