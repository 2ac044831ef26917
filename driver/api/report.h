// A ledger as the JSON of `--report`.
#ifndef DRIVER_API_REPORT_H
#define DRIVER_API_REPORT_H

#include "driver/api/ledger.h"
#include "driver/base/hosted/text.h"

// A simulated processor that ran the host's share.
typedef struct {
  const char *name;
  int64_t load_cycles, cycles;
  const int64_t *layer_cycles;
} report_processor;

// What made the figures.
typedef struct {
  const char *backend, *rtl_hash;
  const report_processor *processor;  // or NULL
} report_source;

void report_json(const ledger *l, const report_source *source, text_buffer *json);

#endif
