#include "compiler/tune/entries.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "compiler/compile.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"

enum { FORMAT_VERSION = 1, MAX_CELLS = 32, HASH_DIGITS = 16, LEAST_HASH_DIGITS = 6 };
enum { FINGERPRINT, CONFIG, RTL, COMPILER, ALGORITHM, NOTE, COLUMN_COUNT };
static const char *const column_names[COLUMN_COUNT] = {"fingerprint", "config", "rtl", "compiler", "algorithm", "note"};

static const char auto_name[] = "auto";

typedef struct {
  const tune_target *target;
  pool *memory;
  tune_entries *entries;
  int cell_of[COLUMN_COUNT];  // -1 for a column that the header leaves out
} reader;

const char *tune_algorithm_name(int algorithm) {
  for (const compile_algorithm *known = compile_algorithms; known->id; known++) {
    if (known->id == algorithm) return known->name;
  }
  return "unknown";
}

weft_status tune_algorithm_parse(const char *text, int *algorithm) {
  int64_t id;
  if (lines_number("algorithm", text, 1, INT32_MAX, &id) != WEFT_OK) id = 0;
  weft_set_error("unknown algorithm \"%.80s\"; the algorithms are", text);
  for (const compile_algorithm *known = compile_algorithms; known->id; known++) {
    *algorithm = known->id;
    if (known->id == id || lines_same_name(text, known->name)) return WEFT_OK;
    weft_set_error("%s%s %d (%s)", weft_last_error(), known == compile_algorithms ? "" : ",", known->id, known->name);
  }
  return WEFT_BAD_INPUT;
}

static bool is_any(const char *cell) { return !*cell || strcmp(cell, "*") == 0; }

// Removes the spaces around each '=', so that spaces only separate settings.
static void join_settings(char *cell) {
  char *to = cell;
  for (const char *from = cell; *from; from++) {
    if (*from != ' ' || (from[strspn(from, " ")] != '=' && (to == cell || to[-1] != '='))) *to++ = *from;
  }
  *to = 0;
}

static weft_status match_config(const config_file *target, char *cell, bool *holds) {
  if (is_any(cell)) return WEFT_OK;
  config_file named = *target;
  join_settings(cell);
  for (char *setting; (setting = strsep(&cell, " ,;"));) {
    if (!*setting) continue;
    const char *name = strsep(&setting, "=");
    int key;
    WEFT_TRY(config_key_find(name, &key));
    WEFT_TRY(config_file_set(&named, key, setting ? setting : ""));
  }
  *holds &= memcmp(&named, target, sizeof named) == 0;
  return WEFT_OK;
}

static weft_status match_revisions(const tune_target *target, const char *rtl, const char *compiler, bool *holds) {
  if (!is_any(rtl)) {
    if (strlen(rtl) < LEAST_HASH_DIGITS || rtl[strspn(rtl, "0123456789abcdefABCDEF")]) {
      return WEFT_FAIL(WEFT_BAD_INPUT,
                       "rtl: expected * or at least %d digits of the hash that `weft info` prints, "
                       "got \"%.80s\"",
                       LEAST_HASH_DIGITS, rtl);
    }
    *holds &= strncasecmp(rtl, target->rtl_hash, strlen(rtl)) == 0;
  }
  int64_t version = COMPILE_VERSION;
  if (!is_any(compiler)) WEFT_TRY(lines_number("compiler", compiler, 1, INT32_MAX, &version));
  *holds &= version == COMPILE_VERSION;
  return WEFT_OK;
}

static weft_status read_entry(reader *r, char **cells, int count, int number) {
  char *row[COLUMN_COUNT], nothing[1] = "";
  for (int c = 0; c < COLUMN_COUNT; c++) {
    row[c] = r->cell_of[c] >= 0 && r->cell_of[c] < count ? cells[r->cell_of[c]] : nothing;
  }
  if (!*row[FINGERPRINT] || !*row[ALGORITHM]) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "no %s in this row; the columns are fingerprint, config, rtl, compiler, algorithm",
                     column_names[*row[FINGERPRINT] ? ALGORITHM : FINGERPRINT]);
  }
  if (strpbrk(row[FINGERPRINT], " \t,;")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "fingerprint: expected one word, got \"%.80s\"", row[FINGERPRINT]);
  }
  bool holds = true;
  WEFT_TRY(match_config(&r->target->config, row[CONFIG], &holds));
  WEFT_TRY(match_revisions(r->target, row[RTL], row[COMPILER], &holds));
  tune_entries *entries = r->entries;
  entries->others += !holds;
  if (!holds) return WEFT_OK;
  tune_entry entry = {.fingerprint = pool_format(r->memory, "%s", row[FINGERPRINT]), .line = number};
  if (!lines_same_name(row[ALGORITHM], auto_name)) WEFT_TRY(tune_algorithm_parse(row[ALGORITHM], &entry.algorithm));
  entries->items = pool_grow(r->memory, entries->items, (size_t)entries->count, sizeof entry);
  if (!entries->items || !entry.fingerprint) return WEFT_NO_MEMORY;
  entries->items[entries->count++] = entry;
  return WEFT_OK;
}

static int column_named(const char *name) {
  int column = 0;
  while (column < COLUMN_COUNT && !lines_same_name(name, column_names[column])) column++;
  return column;
}

// A misspelt key would silently widen every entry, so an unknown column is an error unless no key is missing.
static weft_status read_header(reader *r, char **cells, int count, int keys) {
  for (int c = 0; c < COLUMN_COUNT; c++) r->cell_of[c] = -1;
  for (int i = 0; i < count; i++) {
    int column = column_named(cells[i]);
    if (!*cells[i] || (column == COLUMN_COUNT && keys == NOTE)) continue;
    if (column == COLUMN_COUNT) {
      return WEFT_FAIL(WEFT_BAD_INPUT,
                       "unknown column \"%.80s\"; the columns are fingerprint, config, rtl, compiler, "
                       "algorithm, note",
                       cells[i]);
    }
    if (r->cell_of[column] >= 0) return WEFT_FAIL(WEFT_BAD_INPUT, "two columns are named %s", column_names[column]);
    r->cell_of[column] = i;
  }
  return WEFT_OK;
}

static weft_status read_line(void *context, char *line, int number) {
  char *cells[MAX_CELLS];
  int count, names = 0;
  if (line[*line == '"'] == '#' || strncasecmp(line, "sep=", 4) == 0) return WEFT_OK;
  WEFT_TRY(lines_split(line, ",;\t", cells, MAX_CELLS, &count));
  if (count == 0) return WEFT_OK;
  if (count == 2 && lines_same_name(cells[0], "version")) return lines_version(cells[1], FORMAT_VERSION);
  for (int i = 0; i < count; i++) names += column_named(cells[i]) < NOTE;
  return names >= 2 ? read_header(context, cells, count, names) : read_entry(context, cells, count, number);
}

weft_status tune_entries_parse(const char *name, const uint8_t *bytes, size_t size, const tune_target *target,
                               pool *memory, tune_entries *entries) {
  *entries = (tune_entries){.path = name};
  reader r = {.target = target, .memory = memory, .entries = entries};
  for (int c = 0; c < COLUMN_COUNT; c++) r.cell_of[c] = c;
  return lines_parse(name, bytes, size, read_line, &r);
}

weft_status tune_entries_read(const char *path, const tune_target *target, pool *memory, tune_entries *entries) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
  weft_status status = tune_entries_parse(path, bytes, size, target, memory, entries);
  free(bytes);
  return status;
}

const tune_entry *tune_entries_find(const tune_entries *entries, const char *fingerprint, int algorithm) {
  for (int i = entries->count - 1; i >= 0; i--) {
    const tune_entry *entry = &entries->items[i];
    if (algorithm && entry->algorithm != algorithm) continue;
    if (fnmatch(entry->fingerprint, fingerprint, FNM_CASEFOLD) == 0) return entry;
  }
  return NULL;
}

void tune_entries_print_header(text_buffer *text) {
  text_printf(text, "version,%d\n", FORMAT_VERSION);
  for (int c = 0; c < COLUMN_COUNT; c++) text_printf(text, "%s%c", column_names[c], c == NOTE ? '\n' : ',');
}

void tune_entries_print_row(const tune_target *target, const char *fingerprint, int algorithm, const char *note,
                            text_buffer *text) {
  text_printf(text, "%s,", fingerprint);
  config_describe(&target->config.hardware, text);
  if (target->config.latency) text_printf(text, " latency=%d", target->config.latency);
  text_printf(text, ",%.*s,%d,", HASH_DIGITS, target->rtl_hash, COMPILE_VERSION);
  algorithm == TUNE_AUTO ? text_printf(text, "%s,", auto_name) : text_printf(text, "%d,", algorithm);
  text_csv(text, note);
  text_printf(text, "\n");
}
