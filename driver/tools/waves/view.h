// A view is a file of waves/, which lists signals for no viewer in particular. Each line is one of these:
//
//   - TITLE                  starts a group, which is left out if it stays empty
//   FORMAT PATTERN [LABEL]   the signals whose whole name matches; {lane}, {bank} and {n} are filled in first
//   include PART [N]         the lines of PART.part, with N as {n}
//   # a comment
#ifndef DRIVER_TOOLS_WAVES_VIEW_H
#define DRIVER_TOOLS_WAVES_VIEW_H

#include "driver/tools/waves/format.h"
#include "driver/tools/waves/wave_file.h"

#define VIEW_NAMES "overview, axi, scratchpads, array, depthwise, vector, output or soc"

// A name that is NULL, or a number that is negative, is not chosen.
typedef struct {
  const char *name;
  int64_t cycle, lane, sram, bank;
} view_choice;

typedef struct {
  const waves_signal *signal;  // NULL for a title
  const char *label;
  wave_format format;
} view_row;

typedef struct {
  int count;
  view_row *rows;
  int64_t cycle, last_cycle;  // of the marker, or negative to show the whole file; and of the file
} view;

// Fills in what is not chosen: from the failure of lockstep, if the waves end in one. The cycle may stay negative.
WEFT_CHECKED weft_status view_follow_failure(wave_file *file, view_choice *choice, bool *failed);

WEFT_CHECKED weft_status view_compose(const wave_file *file, const view_choice *choice, pool *memory, view *v);

#endif
