#include "driver/tools/waves/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"
#include "sim/installed.h"
#include "sim/rtl/srams.h"
#include "sim/waves/focus.h"

// ---- Following the failure

static const waves_signal *find_signal(const waves_signals *signals, const char *pattern, int64_t skipped) {
  for (const waves_signal *s = signals->items; s < signals->items + signals->count; s++) {
    if (signals_match_whole(pattern, s->name) && skipped-- == 0) return s;
  }
  return NULL;
}

// Reads the file to its end if it has a focus, or if `needs_end`.
static weft_status read_focus(wave_file *file, bool needs_end, waves_focus *focus) {
  static const char *const names[FOCUS_COUNT] = {FOCUS_NAMES};
  const waves_signal *wanted[FOCUS_COUNT];
  uint32_t values[FOCUS_COUNT] = {0};
  int count = 0;
  for (char name[64]; count < FOCUS_COUNT; count++) {
    snprintf(name, sizeof name, "probes.failure.%s", names[count]);
    if (!(wanted[count] = find_signal(&file->signals, name, 0))) break;
  }
  if (!count && !needs_end) return WEFT_OK;
  WEFT_TRY(wave_file_read(file, &(wave_request){wanted, count, .first = UINT64_MAX, .last = UINT64_MAX}));
  for (int i = 0; i < count; i++) values[i] = (uint32_t)signals_number(&file->signals, wanted[i]);
  memcpy(focus, values, sizeof values);
  return WEFT_OK;
}

static const char *view_of(const waves_focus *focus) {
  static const char *const of_unit[WEFT_UNIT_COUNT] = {[WEFT_UNIT_LOAD] = "scratchpads",
                                                       [WEFT_UNIT_MATRIX] = "array",
                                                       [WEFT_UNIT_DEPTHWISE] = "depthwise",
                                                       [WEFT_UNIT_DRAIN] = "output",
                                                       [WEFT_UNIT_VECTOR] = "vector"};
  if (!focus->failed || focus->unit >= WEFT_UNIT_COUNT) return "overview";
  if (focus->stray) return focus->space < WEFT_SRAM_COUNT ? "scratchpads" : "axi";
  return of_unit[focus->unit];
}

weft_status view_follow_failure(wave_file *file, view_choice *choice, bool *failed) {
  waves_focus focus = {0};
  WEFT_TRY(read_focus(file, choice->cycle >= 0, &focus));
  *failed = focus.failed;
  bool in_sram = focus.space < WEFT_SRAM_COUNT, written_in_file = file->last_cycle - file->first_cycle >= focus.age;
  if (!choice->name) choice->name = view_of(&focus);
  if (choice->cycle < 0 && focus.failed)
    choice->cycle = (int64_t)(file->last_cycle - (written_in_file ? focus.age : 0));
  if (choice->lane < 0) choice->lane = focus.lane;
  if (choice->sram < 0) choice->sram = in_sram ? focus.space : WEFT_SRAM_ACT;
  if (choice->bank < 0) choice->bank = choice->sram == focus.space ? focus.bank : 0;
  return WEFT_OK;
}

// ---- Composing

typedef struct {
  const waves_signals *signals;
  const view_choice *choice;
  pool *memory;
  view *v;
  const char *bank, *title;  // the title waits for its first signal
  bool lacks_lane, has_lane;
} composer;

static weft_status add_row(composer *c, view_row row) {
  c->v->rows = pool_grow(c->memory, c->v->rows, (size_t)c->v->count, sizeof row);
  if (!c->v->rows) return WEFT_NO_MEMORY;
  c->v->rows[c->v->count++] = row;
  return WEFT_OK;
}

static char *filled(const composer *c, char *line, const char *key, const char *value) {
  for (const char *at; line && value && (at = strstr(line, key));) {
    line = pool_format(c->memory, "%.*s%s%s", (int)(at - line), line, value, at + strlen(key));
  }
  return line;
}

// Without a label, or among several, a signal goes by its name from the scope in which the pattern varies.
static const char *label_of(const composer *c, const char *pattern, const char *label, const waves_signal *signal) {
  size_t fixed = strcspn(pattern, "*");
  if (*label && !pattern[fixed]) return label;
  while (fixed && pattern[fixed - 1] != '.') fixed--;
  return pool_format(c->memory, "%s%s%s", label, *label ? " " : "", signal->name + fixed);
}

static weft_status add_signals(composer *c, const char *format, const char *pattern, const char *label) {
  view_row row;
  WEFT_TRY(format_find(format, c->memory, &row.format));
  for (row.signal = c->signals->items; row.signal < c->signals->items + c->signals->count; row.signal++) {
    if (!signals_match_whole(pattern, row.signal->name)) continue;
    if (c->title) WEFT_TRY(add_row(c, (view_row){.label = c->title}));
    c->title = NULL;
    WEFT_TRY((row.label = label_of(c, pattern, label, row.signal)) ? add_row(c, row) : WEFT_NO_MEMORY);
  }
  return WEFT_OK;
}

static weft_status add_file(composer *c, const char *name, const char *suffix, const char *n);

static weft_status add_line(composer *c, char *line, const char *n) {
  bool by_lane = *line != '-' && strstr(line, "{lane}"), by_bank = strstr(line, "{bank}");
  const char *lane = pool_format(c->memory, "%" PRId64, c->choice->lane);
  if (*line == '#' || (by_bank && !c->bank)) return WEFT_OK;
  char *rest = filled(c, filled(c, filled(c, line, "{lane}", lane), "{bank}", c->bank), "{n}", n);
  if (!rest) return WEFT_NO_MEMORY;
  const char *first = strtok_r(NULL, " ", &rest);
  if (first && *first == '-') c->title = rest;
  const char *second = first && *first != '-' ? strtok_r(NULL, " ", &rest) : NULL;
  if (!second) return WEFT_OK;
  rest += strspn(rest, " ");
  if (strcmp(first, "include") == 0) return add_file(c, second, "part", rest);
  int before = c->v->count;
  WEFT_TRY(add_signals(c, first, second, rest));
  if (by_lane) *(c->v->count > before ? &c->has_lane : &c->lacks_lane) = true;
  return WEFT_OK;
}

static weft_status add_file(composer *c, const char *name, const char *suffix, const char *n) {
  char path[PATH_MAX];
  const char *relative = pool_format(c->memory, "share/weft/waves/%s.%s", name, suffix);
  WEFT_TRY(installed_path("share/weft/waves", path));
  if (!relative || strchr(name, '/') || installed_path(relative, path) != WEFT_OK) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--view: expected " VIEW_NAMES ", got \"%s\"", name);
  }
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
  char *rest = pool_copy(c->memory, bytes, size + 1);
  free(bytes);
  if (!rest) return WEFT_NO_MEMORY;
  for (char *line; (line = strtok_r(NULL, "\n", &rest));) WEFT_TRY(add_line(c, line, n));
  return WEFT_OK;
}

// The waves may have been recorded without that SRAM's scope.
static weft_status find_bank(composer *c) {
  const char *pattern = pool_format(c->memory, "%s.write_i", srams_pattern((int)c->choice->sram));
  if (!pattern) return WEFT_NO_MEMORY;
  const waves_signal *port = find_signal(c->signals, pattern, c->choice->bank);
  if (port) c->bank = pool_format(c->memory, "%.*s", (int)(strrchr(port->name, '.') - port->name), port->name);
  if (port || !find_signal(c->signals, pattern, 0)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the %s SRAM has no bank %" PRId64, weft_sram_values[c->choice->sram].name,
                   c->choice->bank);
}

weft_status view_compose(const wave_file *file, const view_choice *choice, pool *memory, view *v) {
  composer c = {&file->signals, choice, memory, v, .title = NULL};
  *v = (view){.cycle = choice->cycle, .last_cycle = (int64_t)file->last_cycle};
  WEFT_TRY(find_bank(&c));
  WEFT_TRY(add_file(&c, choice->name, "view", NULL));
  if (choice->lane && c.lacks_lane && !c.has_lane) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the waves have no lane %" PRId64 " for the view %s; choose another with --lane",
                     choice->lane, choice->name);
  }
  return add_file(&c, "probes", "part", NULL);
}
