// What a debugger can attach to an `rtl` device: watches, memory in the waves, a dump of the SRAMs, and a second core.
// Cycles count through all runs, as those of waves do.
#ifndef SIM_RTL_PROBES_H
#define SIM_RTL_PROBES_H

#include "sim/backend.h"
#include "sim/rtl/write_set.h"

enum { PROBE_CELL_LIMIT = 256 };

typedef struct {
  int space;
  int region;           // in memory, where `address` counts from; -1 for the bus's own addresses
  int64_t first_instr;  // of the only run in which it lies there, or -1
  uint64_t address, bytes;
} probe_range;

// A range of up to 4 bytes that the waves show as probes.FORMAT.NAME.
typedef struct {
  probe_range range;
  const char *format, *name;
} probe_cell;

typedef struct {
  uint64_t cycle;
  int watch;
  uint64_t offset;  // in that watch's range
  uint32_t bytes;
  const uint8_t *data;
  int64_t index;  // in the loaded code, or -1 if no running instruction may write there
  const uint8_t *instr;
} probe_hit;

typedef struct {
  int watch_count;
  const probe_range *watches;
  void (*hit)(const probe_hit *hit);

  int cell_count;
  const probe_cell *cells;  // those of one format follow each other

  // If not NULL these get the SRAMs: in `dump_cycle`, or else when a run fails, or else at rtl_dump.
  uint8_t *dump[WEFT_SRAM_COUNT];
  uint64_t dump_cycle;  // becomes that of the dump
  bool dumped;

  // If not NULL, a core that must match the device's in every signal, or in the ports and those that `compared`
  // matches.
  const char *against;
  int compared_count;
  const char *const *compared;
} probe_options;

// Before the first run, and before waves start. `options` is kept until the device closes.
WEFT_CHECKED weft_status rtl_attach(sim_device *device, probe_options *options);
void rtl_dump(sim_device *device);

// Powers a core in lockstep on again, so that waves and probes see its reset. Up to `linger` edges before and after
// each run then count as cycles. Call it after those have started, and before anything else.
WEFT_CHECKED weft_status rtl_show_power_on(sim_device *device, uint32_t linger);

#endif
