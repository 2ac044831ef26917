// One Verilated build of the Verilog, behind a table of C functions. The library holds one such core, and others are
// shared objects that export the same symbol.
#ifndef SIM_RTL_CORE_H
#define SIM_RTL_CORE_H

#include "sim/bench.h"

#ifdef __cplusplus
extern "C" {
#endif

// Raise the first number with any change to the table, or to the pins in sim/bench.h. The others size parts of both.
enum { CORE_INTERFACE_VERSION = 4 << 16 | WEFT_PARAMETER_COUNT << 8 | WEFT_QUEUE_COUNT };

typedef struct core core;

// The array inside one weft_sram, and its latest write as sram_watch.sv notes it.
typedef struct {
  const uint8_t *bytes;
  size_t words, word_bytes;
  uint8_t *lane_count;  // of a word; each write sets it, and the caller clears it
  const uint32_t *address;
  const uint64_t *lanes;
} core_memory;

typedef void core_sink(void *context, const char *bytes, size_t size);

typedef struct {
  int version;
  weft_config config;
  const char *hash;  // SHA-256 of its Verilog, in hexadecimal

  // NULL without memory. `plusargs` are words such as "+bug=3", for a copy of the Verilog that reads them.
  core *(*create)(uint64_t power_on_seed, const char *plusargs);
  void (*destroy)(core *);

  // As bench_clock. Returns NULL, or the text of a failed assertion.
  const char *(*clock)(core *, const core_inputs *in, core_outputs *out);

  // `instance` is a path from under the core. False if there is none.
  bool (*find_memory)(core *, const char *instance, core_memory *found);

  // Between these two, `sink` gets VCD text: the header at once, and then a cycle for each `sample`. A sample shows the
  // present cycle with the inputs that the next edge will see.
  void (*start_trace)(core *, core_sink *sink, void *context);
  void (*sample)(core *, const core_inputs *in, uint64_t time, uint64_t half_cycle);
  void (*stop_trace)(core *);

  // Two slots, 0 and 1, for the whole state. NULL in a core with coverage.
  void (*save)(core *, int slot);
  void (*restore)(core *, int slot);

  // NULL in a core without coverage.
  void (*write_coverage)(core *, const char *path);
} core_interface;

__attribute__((visibility("default"))) extern const core_interface verilated_core;

#ifdef __cplusplus
}
#endif
#endif
