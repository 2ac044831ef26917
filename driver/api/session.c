#include "driver/api/session.h"

#include <stdlib.h>
#include <string.h>

#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "driver/api/left_nodes.h"
#include "driver/api/shared.h"
#include "driver/base/hosted/lines.h"

// ---- Options

static const char **text_option(weft_session *s, const char *key) {
  const struct {
    const char *key, **value;
  } options[] = {{"backend", &s->device.backend},
                 {"core", &s->device.core},
                 {"config", &s->config_path},
                 {"tuning_file", &s->compiling.tuning_file},
                 {"denylist_file", &s->compiling.denylist_file},
                 {"oracle", &s->compiling.oracle},
                 {"leave", &s->leave},
                 {"report", &s->report_path}};
  for (size_t i = 0; i < sizeof options / sizeof *options; i++)
    if (strcmp(options[i].key, key) == 0) return options[i].value;
  return NULL;
}

static weft_status set_text(weft_session *s, const char *key, const char *value) {
  if (!key || !value) return WEFT_FAIL(WEFT_BAD_INPUT, "an option's key or value is NULL");
  const char **option = text_option(s, key);
  return !option || (*option = pool_format(&s->memory, "%s", value)) ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status set_parameter(weft_session *s, const char *key, const char *value) {
  int parameter;
  if (config_key_find(key, &parameter) != WEFT_OK)
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "there is no option '%s'; there are backend, config, core, stall_seed, lockstep, tuning_file, "
                     "denylist_file, oracle, leave, report, and the keys of a configuration file, such as array_size",
                     key);
  if (parameter != CONFIG_LATENCY_KEY) s->device.config = &s->config.hardware;
  return config_file_set(&s->config, parameter, value);
}

static weft_status set_number(weft_session *s, const char *key, const char *value) {
  if (text_option(s, key)) return WEFT_OK;
  bool is_seed = strcmp(key, "stall_seed") == 0;
  s->needs_own = true;
  if (!is_seed && strcmp(key, "lockstep") != 0) return set_parameter(s, key, value);
  int64_t number;
  WEFT_TRY(lines_number(key, value, 0, is_seed ? INT64_MAX : 1, &number));
  if (is_seed) s->device.stall_seed = (uint64_t)number;
  if (!is_seed) s->device.lockstep = number;
  return WEFT_OK;
}

// A parameter that is given by itself goes before the file's, in whatever order they come.
static weft_status read_options(weft_session *s, const char *const *keys, const char *const *values, int count) {
  if (count < 0 || (count && (!keys || !values))) return WEFT_FAIL(WEFT_BAD_INPUT, "the options are NULL");
  for (int i = 0; i < count; i++) WEFT_TRY(set_text(s, keys[i], values[i]));
  s->config = (config_file){weft_config_built(), WEFT_REFERENCE_LATENCY};
  s->needs_own = s->config_path || s->device.core;
  if (s->config_path) WEFT_TRY(config_file_read(s->config_path, &s->config));
  if (s->config_path) s->device.config = &s->config.hardware;
  for (int i = 0; i < count; i++) WEFT_TRY(set_number(s, keys[i], values[i]));
  return build_selection(&s->compiling, &s->memory, &(tune_selection){0});  // for its checks
}

// ---- The device

static bool shares(const weft_session *s) {
  return !s->own && !s->needs_own && (!s->device.backend || strcmp(s->device.backend, shared_backend()) == 0);
}

// On func the latency is only for the compiler.
static weft_status open_own(weft_session *s) {
  if (s->own || shares(s)) return WEFT_OK;
  weft_device_options options = s->device;
  if (!options.backend) options.backend = shared_backend();
  if (strcmp(options.backend, "func") != 0) options.memory_latency = (uint32_t)s->config.latency;
  return shared_open_beside(&options, &s->own);
}

weft_status session_target(weft_session *s, weft_device **device, weft_compile_options *options) {
  WEFT_TRY(open_own(s));
  if (!(*device = s->own)) WEFT_TRY(shared_device(device));
  const weft_compile_options *usual = shared_compiling();
  *options = s->compiling;
  options->config = weft_device_config(*device);
  options->memory_latency = s->own ? s->config.latency : usual->memory_latency;
  if (!options->tuning_file) options->tuning_file = usual->tuning_file;
  if (!options->denylist_file) options->denylist_file = usual->denylist_file;
  return WEFT_OK;
}

// ---- Its life

void session_release(weft_session *s) {
  if (--s->holders) return;
  shared_close_beside(s->own);
  pool_free(&s->memory);
  free(s);
}

void weft_session_destroy(weft_session *s) {
  if (!s) return;
  shared_lock();
  session_release(s);
  shared_unlock(WEFT_OK);
}

weft_status weft_session_create(const char *const *keys, const char *const *values, int count, weft_session **created) {
  REQUIRE(created);
  weft_session *s = *created = malloc(sizeof *s);
  if (!s) return WEFT_OUT_OF_MEMORY();
  *s = (weft_session){.device.size = sizeof s->device, .compiling.size = sizeof s->compiling, .holders = 1};
  left_nodes_clear();
  weft_status status = read_options(s, keys, values, count);
  if (status == WEFT_OK) status = WITH_SHARED(open_own(s));
  if (status == WEFT_OK) return status;
  weft_session_destroy(s);
  *created = NULL;
  return status;
}
