// Places in memory as users name them: an array, and indexes into it, as in act[5], acc[3,0:7] or y[6,1].
#ifndef DRIVER_CLI_PLACES_H
#define DRIVER_CLI_PLACES_H

#include "compiler/program/program.h"
#include "driver/base/hosted/text.h"
#include "sim/rtl/probes.h"

typedef struct {
  const char *name;  // of the array
  weft_type type;
  int64_t first, count;  // elements of it
  probe_range range;     // of those
} place;

weft_type place_sram_type(const weft_config *config, int sram);

// Whether the text names a tensor that a program has in memory only if it keeps its layers.
bool place_is_inner(const graph *g, const char *text);

WEFT_CHECKED weft_status place_find(const program *p, const char *text, place *found);

// Appends the indexes of an element of the array, with `between` between them.
void place_print_indexes(const place *at, int64_t element, const char *between, text_buffer *text);

#endif
