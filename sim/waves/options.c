// Wave options from text, and their checks.
#include "sim/waves/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ON_ERROR_CYCLES = 2000 };
static const uint64_t DEFAULT_BYTE_LIMIT = UINT64_C(1) << 30;

// Reads the digits at `*text`, if there are any, and moves past them. False if there are none, or too many.
static bool read_number(const char **text, uint64_t *number) {
  if (!isdigit((unsigned char)**text)) return false;
  char *end;
  errno = 0;
  uint64_t value = strtoull(*text, &end, 10);
  if (errno) return false;
  *text = end;
  *number = value;
  return true;
}

static weft_status set_window(weft_waves_options *options, weft_window window, const char *text) {
  if (options->window != WEFT_WINDOW_ALL && options->window != window) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves take one window: layers, instructions or cycles");
  }
  const char *at = text;
  uint64_t first = 0, last = UINT64_MAX;
  bool has_end = read_number(&at, &first);
  if (*at == ':') {
    at++;
    has_end |= read_number(&at, &last);
  } else {
    last = first;
  }
  if (!has_end || *at) return WEFT_FAIL(WEFT_BAD_INPUT, "expected N, FIRST:LAST, FIRST: or :LAST, got \"%s\"", text);
  if (first > last) return WEFT_FAIL(WEFT_BAD_INPUT, "the range \"%s\" ends before it starts", text);
  options->window = window;
  options->first = first;
  options->last = last;
  return WEFT_OK;
}

static weft_status set_limit(weft_waves_options *options, const char *text) {
  static const char units[] = "KMG";
  const char *at = text;
  uint64_t count = 0;
  bool counted = read_number(&at, &count);
  const char *unit = *at ? strchr(units, toupper((unsigned char)*at)) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  if (!counted || count == 0 || at[unit != NULL] || count > UINT64_MAX >> shift) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected a size such as 500000, 64K, 20M or 2G, got \"%s\"", text);
  }
  options->byte_limit = count << shift;
  return WEFT_OK;
}

static weft_status set_on_error(weft_waves_options *options, const char *text) {
  const char *at = text;
  uint64_t cycles = DEFAULT_ON_ERROR_CYCLES;
  if (*text && (!read_number(&at, &cycles) || *at || cycles == 0 || cycles > WEFT_WAVES_ON_ERROR_LIMIT)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected 1 to %d cycles, got \"%s\"", WEFT_WAVES_ON_ERROR_LIMIT, text);
  }
  options->on_error_cycles = (uint32_t)cycles;
  return WEFT_OK;
}

weft_status weft_waves_set(weft_waves_options *options, const char *key, const char *text) {
  if (!options || !key || !text) return WEFT_FAIL(WEFT_BAD_INPUT, "weft_waves_set: an argument is NULL");
  if (strcmp(key, "layer") == 0) return set_window(options, WEFT_WINDOW_LAYERS, text);
  if (strcmp(key, "instructions") == 0) return set_window(options, WEFT_WINDOW_INSTRUCTIONS, text);
  if (strcmp(key, "cycles") == 0) return set_window(options, WEFT_WINDOW_CYCLES, text);
  if (strcmp(key, "limit") == 0) return set_limit(options, text);
  if (strcmp(key, "on-error") == 0) return set_on_error(options, text);
  if (strcmp(key, "scope") != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "unknown wave option \"%s\"; expected layer, instructions, cycles, scope, limit or on-error", key);
  }
  options->scope = text;
  return WEFT_OK;
}

weft_status waves_complete_options(weft_waves_options *options) {
  const char *suffix = options->path ? strrchr(options->path, '.') : NULL;
  if (!suffix || (strcmp(suffix, ".fst") != 0 && strcmp(suffix, ".vcd") != 0)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves: expected a file name that ends in .fst or .vcd, got \"%s\"",
                     options->path ? options->path : "");
  }
  if ((unsigned)options->window > WEFT_WINDOW_CYCLES) return WEFT_FAIL(WEFT_BAD_INPUT, "waves: unknown kind of window");
  if (options->first > options->last) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves: the window ends at %" PRIu64 ", before its start at %" PRIu64,
                     options->last, options->first);
  }
  if (options->on_error_cycles > WEFT_WAVES_ON_ERROR_LIMIT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves: at most %d cycles can be kept for an error", WEFT_WAVES_ON_ERROR_LIMIT);
  }
  if (options->on_error_cycles && options->window != WEFT_WINDOW_ALL) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves on error show the cycles before the error, and take no other window");
  }
  if (options->byte_limit == 0) options->byte_limit = DEFAULT_BYTE_LIMIT;
  return WEFT_OK;
}
