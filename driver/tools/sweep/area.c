#include "driver/tools/sweep/area.h"

#include <math.h>

#include "driver/base/arithmetic.h"
#include "driver/base/hosted/config_file.h"

// The modules of one synthesis at the reference configuration, grouped by what their size follows, in mm2.
// `make area-accuracy` compares the result with synthesis at other configurations.
static const double FIXED = 2.33;           // walks, queues, counters, registers and address checks
static const double CELL = 0.0245;          // with its share of the skew registers
static const double CELL_BIT = 0.0005;      // a cell's sum has one more bit for each doubling of N
static const double COLUMN = 0.296;         // four depthwise lanes, two accumulator adders, and the operands' aligners
static const double RESCALE_LANE = 0.366;   // with its table look-up and the aligners of its parameters
static const double VECTOR_FIXED = 0.40;    // its queue, counters and sequencer, and a load's way into the accumulators
static const double VECTOR_COLUMN = 0.015;  // the accumulators' ports for both
static const double VECTOR_LANE = 0.445;    // with its operands' multiplexers
static const double WORD_BYTE = 0.021;      // the SRAMs' write paths
static const double BUS_BYTE = 0.025;       // the ports
static const double ADDRESS_BIT = 0.006;    // past 32

double area_logic_mm2(const weft_config *config) {
  double n = config->array_size;
  double vector = config->vector_lanes ? VECTOR_FIXED + n * VECTOR_COLUMN + weft_vector_lanes(config) * VECTOR_LANE : 0;
  return FIXED + vector + n * n * (CELL + CELL_BIT * log2(n)) + n * COLUMN + weft_drain_lanes(config) * RESCALE_LANE +
         weft_word_bytes(config) * WORD_BYTE + config->bus_bytes * BUS_BYTE + (config->address_bits - 32) * ADDRESS_BIT;
}

static int64_t bits_of(const weft_field_info *format) {
  int64_t bits = 0;
  for (; format->name; format++) bits += format->bits;
  return bits;
}

// A queue keeps an instruction's fields and its index.
static int64_t queue_bits(int queue) {
  int64_t widest = 0;
  for (const weft_opcode_info *info = weft_opcodes; info->name; info++) {
    if (info->queue == queue) widest = most(widest, bits_of(info->format));
  }
  return WEFT_QUEUE_DEPTH * (bits_of(weft_header_format) + widest + WEFT_INDEX_BITS);
}

uint64_t area_sram_bits(const weft_config *config) {
  int64_t bits = 8 * (int64_t)config_sram_bytes(config) + WEFT_FETCH_DEPTH * 8 * WEFT_INSTR_BYTES;
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) bits += queue_bits(queue);
  int64_t chunk = 8 * config->bus_bytes + config->address_bits, beat = 9 * config->bus_bytes;
  return (uint64_t)(bits + WEFT_DRAIN_DEPTH * chunk + 2 * WEFT_BURST_BEATS * beat);
}
