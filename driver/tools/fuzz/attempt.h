// One attempt of `weft fuzz`: a trial on a core that has just been powered on. All that decides it is in the trial.
#ifndef DRIVER_TOOLS_FUZZ_ATTEMPT_H
#define DRIVER_TOOLS_FUZZ_ATTEMPT_H

#include "driver/tools/fuzz/differential.h"

// Sets `d->t` from a seed.
WEFT_CHECKED weft_status attempt_draw(differential *d, const weft_config *config, uint64_t seed);

// Opens the devices for `d->t`. Close them with differential_close, even if this fails. `hook` may be NULL, or attach
// probes and start waves, which count their cycles from power-on.
WEFT_CHECKED weft_status attempt_open(differential *d, const weft_device_options *options, device_hook *hook);

// Runs `d->t`, and then its first `again` instructions with nothing in their way.
WEFT_CHECKED weft_status attempt_check(differential *d);

// Opens, checks and closes.
WEFT_CHECKED weft_status attempt_run(differential *d, const weft_device_options *options);

// Whether such a status is the core's doing.
static inline bool attempt_failed(weft_status status) {
  return status == WEFT_MISMATCH || status == WEFT_FAULT || status == WEFT_TIMEOUT;
}

// Sets `may_race` by the verifier.
WEFT_CHECKED weft_status attempt_judge(trial *t);

#endif
