// Decodes the part of FST that sim/waves/fst.c encodes. It inflates only the wanted signals of the wanted blocks.
#ifndef DRIVER_TOOLS_WAVES_FST_READER_H
#define DRIVER_TOOLS_WAVES_FST_READER_H

#include "sim/waves/signals.h"

typedef struct {
  const waves_signal *const *wanted;
  int count;
  uint64_t first_time, last_time;
  // Called when the values of a time are complete: for those of the first and the last block too, wanted or not.
  weft_status (*end_time)(void *context, uint64_t time);
  void *context;
} fst_request;

WEFT_CHECKED weft_status fst_read_declarations(FILE *stream, waves_signals *signals);
WEFT_CHECKED weft_status fst_read_changes(FILE *stream, waves_signals *signals, const fst_request *request);

#endif
