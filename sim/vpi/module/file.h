// Writes an FST or a VCD file. Icarus's own dumper cannot serve: a process gets one file, in the format that it was
// started with, and without the cells of the array.
#ifndef SIM_VPI_MODULE_FILE_H
#define SIM_VPI_MODULE_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "sim/vpi/module/signals.h"

// A zeroed value is a closed file.
typedef struct {
  const char *path;
  const signal_list *signals;
  FILE *vcd;
  void *fst;
  uint32_t *fst_handles;  // by entry
  uint64_t unflushed;
} wave_file;

// The path's ending picks the format. Both arguments are kept.
WEFT_CHECKED weft_status wave_file_open(wave_file *file, const char *path, const signal_list *signals);
void wave_file_time(wave_file *file, uint64_t nanoseconds);
void wave_file_value(wave_file *file, size_t entry, const char *bits);

// Whether it has grown to `limit` bytes. An FST file is measured a block at a time.
bool wave_file_is_full(wave_file *file, uint64_t limit);

weft_status wave_file_close(wave_file *file);

#endif
