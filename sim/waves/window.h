// Decides which cycles go into the waves, for any back end that writes them.
#ifndef SIM_WAVES_WINDOW_H
#define SIM_WAVES_WINDOW_H

#include "sim/bench.h"

#ifdef __cplusplus
extern "C" {
#endif

// A file's root scope is the core. Its unit is 1 ns; cycle n starts with a rising edge at 10 n.
#define WAVES_ROOT "weft_core"
enum { WAVES_CYCLE_TIME = 10 };

// Set `kind`, `first` and `last` from the options, and zero the rest.
typedef struct {
  weft_window kind;
  uint64_t first, last;
  uint64_t cycle;  // through all runs since the waves were started
  bool running, following, opened;
  // Instructions of the loaded code have one turn each: those before `fresh` have had it, and by the end of this run so
  // will those before `after`.
  uint32_t fresh, after, unretired;
} waves_window;

// Call before each edge. Whether that edge belongs in the waves; if so, `window->cycle` numbers the cycle that it
// starts.
bool window_advance(waves_window *window, const sim_bench *bench);

// Why the waves are empty: fails with WEFT_BAD_INPUT if the window never opened.
WEFT_CHECKED weft_status window_check_opened(const waves_window *window);

// Whether the scope `path`, given from under the core ("compute.array"), is one that `scopes` lists or lies inside one.
// The core itself, "", is always wanted: it has the clock.
bool window_wants_scope(const char *scopes, const char *path);

#ifdef __cplusplus
}
#endif
#endif
