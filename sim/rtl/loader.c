#include "sim/rtl/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weft_status load(const char *name, size_t length, const core_interface **loaded) {
  char path[PATH_MAX];
  // Without a slash, dlopen would search the system's libraries.
  snprintf(path, sizeof path, "%s%.*s", memchr(name, '/', length) ? "" : "./", (int)length, name);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return WEFT_FAIL(WEFT_BAD_INPUT, "cannot load the core %s", dlerror());
  *loaded = dlsym(library, "verilated_core");
  if (*loaded && (*loaded)->version == CORE_INTERFACE_VERSION) return WEFT_OK;
  dlclose(library);
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s is not a Verilated core for this version of Weft", path);
}

const char *core_list(const weft_device_options *options) {
  const char *paths = options->core ? options->core : getenv("WEFT_CORE");
  return paths ? paths : "";
}

bool core_list_has_own(const char *paths) {
  return !*paths || *paths == ':' || paths[strlen(paths) - 1] == ':' || strstr(paths, "::");
}

static weft_status choose_own(const weft_config *wanted, const core_interface **chosen) {
  *chosen = &verilated_core;
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    if (weft_config_get(wanted, i) == weft_config_get(&verilated_core.config, i)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "the rtl back end was built for another configuration: its %s is %u, not %u. Build that one with "
                     "`make CONFIG=FILE`, or use the cycle or func back end",
                     weft_parameters[i].name, weft_config_get(&verilated_core.config, i), weft_config_get(wanted, i));
  }
  return WEFT_OK;
}

weft_status core_choose(const weft_device_options *options, const core_interface **chosen) {
  weft_config wanted = options->config ? *options->config : weft_config_built();
  const char *paths = core_list(options);
  // One core that is named alone, with no configuration asked for, is the one that is meant.
  bool any = !options->config && !strchr(paths, ':');
  for (const char *at = paths; *(at += strspn(at, ":")); at += strcspn(at, ":")) {
    WEFT_TRY(load(at, strcspn(at, ":"), chosen));
    if (any || memcmp(&(*chosen)->config, &wanted, sizeof wanted) == 0) return WEFT_OK;
  }
  if (core_list_has_own(paths)) return choose_own(&wanted, chosen);
  // Running the built-in core in its place would pass for a test of the one that was named.
  weft_status status = weft_config_match(&wanted, &(*chosen)->config);
  if (options->core) return weft_error_at(status, "%s", paths);
  return weft_error_at(status, "WEFT_CORE=%s (end it with ':' to allow the built-in core too)", paths);
}
