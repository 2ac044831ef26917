// A waveform as a table: a row for each cycle, and a column for each matching signal.
#ifndef DRIVER_TOOLS_WAVES_LISTING_H
#define DRIVER_TOOLS_WAVES_LISTING_H

#include "driver/tools/waves/wave_file.h"

typedef struct {
  int count;
  const char *const *patterns;  // each is patterns joined by commas, and each of those may end in :FORMAT
  uint64_t first, last;
  bool csv;
} listing_options;

// The caller checks the stream for errors.
WEFT_CHECKED weft_status listing_print(wave_file *file, const listing_options *options, FILE *out);

#endif
