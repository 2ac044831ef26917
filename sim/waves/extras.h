// Signals that the Verilog does not have, which waves show as probes.SCOPE.NAME.
#ifndef SIM_WAVES_EXTRAS_H
#define SIM_WAVES_EXTRAS_H

#include "sim/waves/writer.h"

enum { EXTRAS_LIMIT = 272 };

typedef struct {
  const char *scope, *name;
  uint32_t width;  // at most 32
} waves_extra;

typedef struct {
  int count;
  waves_extra signals[EXTRAS_LIMIT];  // those of a scope follow each other
  uint32_t values[EXTRAS_LIMIT];
} waves_extras;

// Before the header ends.
void extras_declare(const waves_extras *extras, waves_writer *writer);

// Before the core's own sample of that time. `shown` has the values that the file has, unless `first`.
void extras_sample(const waves_extras *extras, const uint32_t *values, uint32_t *shown, bool first, uint64_t time,
                   waves_writer *writer);

#endif
