// Reads the VCD and FST files that Weft writes, a cycle at a time.
#ifndef DRIVER_TOOLS_WAVES_WAVE_FILE_H
#define DRIVER_TOOLS_WAVES_WAVE_FILE_H

#include "sim/waves/signals.h"

// The values of the wanted signals are those just after the cycle's rising edge.
typedef weft_status wave_visitor(void *context, uint64_t cycle);

typedef struct {
  const waves_signal *const *wanted;
  int count;
  uint64_t first, last;
  wave_visitor *visit;
  void *context;
} wave_request;

typedef struct {
  const char *path;
  FILE *stream;
  bool is_fst;
  waves_signals signals;
  bool has_cycles;
  uint64_t first_cycle, last_cycle;  // as far as it has been read
} wave_file;

// Reads the declarations. Close the file even if this fails.
WEFT_CHECKED weft_status wave_file_open(const char *path, wave_file *file);
void wave_file_close(wave_file *file);

// Call it once. With `first` past the file's end, it visits nothing and leaves the last values.
WEFT_CHECKED weft_status wave_file_read(wave_file *file, const wave_request *request);

#endif
