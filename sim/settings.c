#include "sim/settings.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  bool given;
  const char *what, *backends;
} setting;

static bool shared_environment;

void settings_share_environment(void) { shared_environment = true; }

static weft_status check(const char *backend, const setting *s) {
  for (; s->what; s++) {
    if (!s->given || strstr(s->backends, backend)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s needs the %s back end, not %s", s->what, s->backends, backend);
  }
  return WEFT_OK;
}

weft_status settings_check_options(const char *backend, const weft_device_options *options) {
  if (options->timing_only && options->power_on_seed) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "a power-on seed has no effect on timing without data");
  }
  bool other_latency = options->memory_latency && options->memory_latency != WEFT_REFERENCE_LATENCY;
  return check(backend, (setting[]){{options->lockstep, "lockstep", "rtl"},
                                    {options->timing_only, "timing without data", "cycle"},
                                    {options->core && *options->core, "a Verilated core", "rtl"},
                                    {options->netlist != NULL, "a netlist", "vpi"},
                                    {other_latency, "a memory latency", "rtl, cycle or vpi"},
                                    {options->stall_seed != 0, "a stall seed", "rtl, cycle or vpi"},
                                    {options->power_on_seed != 0, "a power-on seed", "rtl, cycle or func"},
                                    {0}});
}

static bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value && *value;
}

#define VARIABLE(name, backends) \
  { is_set(name), "$" name, backends }

weft_status settings_check_environment(const char *backend) {
  if (is_set("WEFT_WAVES_OPTIONS") && !is_set("WEFT_WAVES")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "$WEFT_WAVES_OPTIONS has no effect without $WEFT_WAVES");
  }
  if (shared_environment) return WEFT_OK;
  return check(backend, (setting[]){VARIABLE("WEFT_WAVES", "rtl or vpi"),
                                    VARIABLE("WEFT_PLUSARGS", "rtl"),
                                    VARIABLE("WEFT_COVERAGE", "rtl"),
                                    VARIABLE("WEFT_NETLIST", "vpi"),
                                    VARIABLE("WEFT_VPI_TIMEOUT", "vpi"),
                                    {0}});
}
