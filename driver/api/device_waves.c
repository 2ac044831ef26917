// Starting and stopping waves, as the caller or the environment asks.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/api/device.h"
#include "sim/waves/options.h"

static weft_status start_waves(weft_device *device, const weft_waves_options *given) {
  REQUIRE(given);
  weft_waves_options options;
  WEFT_TRY(arguments_take_struct(&options, sizeof options, given, "weft_waves_options"));
  WEFT_TRY(waves_complete_options(&options));
  WEFT_TRY(device_check_simulated(device, "writing waves"));
  WEFT_TRY(weft_core_check_idle(&device->core));
  const sim_backend *backend = device->sim.backend;
  if (!backend->start_waves) return WEFT_FAIL(WEFT_BAD_INPUT, "the %s back end has no waves: use rtl", backend->name);
  if (device->waves_started) return WEFT_FAIL(WEFT_BAD_INPUT, "waves are already being written: stop them first");
  WEFT_TRY(backend->start_waves(&device->sim, &options));
  device->waves_started = true;
  return WEFT_OK;
}

weft_status weft_device_start_waves(weft_device *device, const weft_waves_options *options) {
  return WITH_DEVICE(device, start_waves(device, options));
}

static weft_status stop_waves(weft_device *device) {
  if (!device->waves_started) return WEFT_OK;
  device->waves_started = false;
  return device->sim.backend->stop_waves(&device->sim);
}

weft_status weft_device_stop_waves(weft_device *device) { return WITH_DEVICE(device, stop_waves(device)); }

// `text` is words such as "layer=3 scope=drain on-error", and is cut up in place.
static weft_status parse_settings(weft_waves_options *options, char *text) {
  char *rest;
  for (char *word = strtok_r(text, " \t\r\n;", &rest); word; word = strtok_r(NULL, " \t\r\n;", &rest)) {
    char *value = word + strcspn(word, "=");
    if (*value) *value++ = '\0';
    WEFT_TRY(weft_error_at(weft_waves_set(options, word, value), "WEFT_WAVES_OPTIONS: %s", word));
  }
  return WEFT_OK;
}

void device_number_path(char *path, size_t size, const char *asked, unsigned number) {
  const char *slash = strrchr(asked, '/'), *suffix = strrchr(slash ? slash : asked, '.');
  if (!suffix) suffix = asked + strlen(asked);
  if (number == 0) {
    snprintf(path, size, "%s", asked);
  } else {
    snprintf(path, size, "%.*s.%u%s", (int)(suffix - asked), asked, number, suffix);
  }
}

weft_status device_start_environment_waves(weft_device *device) {
  const char *asked = getenv("WEFT_WAVES"), *settings = getenv("WEFT_WAVES_OPTIONS");
  if (!asked || !*asked || !device->sim.backend->start_waves) return WEFT_OK;
  char path[PATH_MAX], *text = strdup(settings ? settings : "");
  if (!text) return WEFT_OUT_OF_MEMORY();
  static atomic_uint devices;  // so that none overwrites another's file
  device_number_path(path, sizeof path, asked, atomic_fetch_add(&devices, 1));
  weft_waves_options options = {.size = sizeof options, .path = path};
  weft_status status = parse_settings(&options, text);
  if (status == WEFT_OK) status = weft_error_at(weft_device_start_waves(device, &options), "WEFT_WAVES");
  free(text);
  return status;
}
