// What a simulated device offers that a chip would not: a choice of back end, a trace of events, and waveforms.
//
// Every struct that starts with `size` can grow. Set `size` to the struct's sizeof, and leave the rest zero:
//   weft_device_options options = {.size = sizeof options, .backend = "func"};
#ifndef WEFT_SIM_H
#define WEFT_SIM_H

#include "weft_isa.h"
#include "weft_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_REFERENCE_LATENCY = 64, WEFT_LATENCY_LIMIT = 100000, WEFT_WAVES_ON_ERROR_LIMIT = 100000 };

typedef enum {
  WEFT_WINDOW_ALL,
  WEFT_WINDOW_LAYERS,        // by the instructions' layer tags, the first time that they run
  WEFT_WINDOW_INSTRUCTIONS,  // by index in the loaded code, the first time that they run
  WEFT_WINDOW_CYCLES,        // counted through all runs since the waves were started
} weft_window;

typedef struct {
  size_t size;
  const char *path;  // ends in .fst or .vcd
  weft_window window;
  uint64_t first, last;      // the window's ends, both included
  const char *scope;         // instances under the core, such as "compute.array,drain"; NULL for all
  uint64_t byte_limit;       // 0 for 1 GiB
  uint32_t on_error_cycles;  // if not 0, write nothing but this many cycles before the first failure
} weft_waves_options;

// Sets an option from text, as the command line and the environment give it. The keys are "layer", "instructions" and
// "cycles" (N, N:M, N: or :M), "scope" (`text` is kept, not copied), "limit" (bytes, or with K, M or G) and "on-error"
// (cycles, or empty for 2000).
WEFT_CHECKED weft_status weft_waves_set(weft_waves_options *options, const char *key, const char *text);

typedef struct {
  size_t size;
  const char *backend;        // NULL for $WEFT_BACKEND, or else "rtl"
  const weft_config *config;  // NULL for the configuration of the Verilated core
  const char *core;           // Verilated cores, as paths joined by ':'; NULL for $WEFT_CORE. The first with the wanted
                              // configuration runs. An empty entry, as in "a.so:", is the library's own.
  uint64_t memory_bytes;      // external memory, committed as it is touched; 0 for 2 GiB, at most 4 GiB
  uint32_t memory_latency;    // in cycles; 0 for WEFT_REFERENCE_LATENCY
  uint64_t stall_seed;        // not 0: random stalls on all five AXI channels
  uint64_t power_on_seed;     // not 0: registers and SRAMs start with random contents
  bool timing_only;           // count cycles and move no data (`cycle` only)
  bool lockstep;              // compare each instruction with `func` as it retires (`rtl` only)
  const weft_waves_options *waves;  // NULL for what $WEFT_WAVES asks, if anything
  const char *netlist;  // `vpi` only: Verilog files, joined by ':', that take the place of the core's source
  // In place of a back end: a core behind this table, such as a board's. Set nothing else but `config`, which it must
  // then have, and `memory` with `memory_bytes`: a range that the core can reach, aligned to WEFT_ALIGNMENT.
  const weft_platform *platform;
  void *memory;
} weft_device_options;

typedef enum { WEFT_EVENT_START, WEFT_EVENT_RETIRE, WEFT_EVENT_STATE } weft_event_kind;

// Events come in order of cycle. Every queue is idle when a run starts.
typedef struct {
  weft_event_kind kind;
  int queue;       // WEFT_QUEUE_*
  int state;       // STATE: the WEFT_STATE_* that holds from this cycle on
  int layer;       // START and RETIRE: the instruction's tag
  uint32_t index;  // START and RETIRE: the instruction's index in the loaded code
  uint64_t cycle;  // since this run's start; 0 on `func`
} weft_event;

// Called on the waiting thread. It must not call the device.
typedef void weft_observer(void *context, const weft_event *event);

// Where the first wrong value of a lockstep difference belongs, as far as the instructions tell.
typedef struct {
  int region;                       // that it is loaded from or goes to; -1 if it stays on chip
  uint32_t offset;                  // in that region
  int layer;                        // whose result it is or goes into; -1 if that is not known
  uint64_t element, element_count;  // in that result, in the order of memory
} weft_difference;

// The back ends in this build, by name, from 0 until NULL.
const char *weft_backend_name(int index);
const char *weft_backend_summary(int index);

// Of the library that is running, such as "0.1.0".
const char *weft_version(void);

// The configuration of the Verilated core inside the library, and the SHA-256 of its Verilog in hexadecimal.
weft_config weft_config_built(void);
const char *weft_rtl_hash(void);

#ifdef __cplusplus
}
#endif
#endif
