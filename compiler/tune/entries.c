#include "compiler/tune/entries.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "compiler/compile.h"
#include "compiler/tune/patterns.h"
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
  bool has_header;
  uint32_t spare_cells;  // a bit for each that is under a heading of the user's own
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
  uint32_t given = 0;
  join_settings(cell);
  for (char *setting; (setting = strsep(&cell, " ,;"));) {
    if (!*setting) continue;
    const char *name = strsep(&setting, "=");
    int key;
    WEFT_TRY(config_key_find(name, &key));
    if (given >> key & 1)
      return WEFT_FAIL(WEFT_BAD_INPUT, "config: %s is given twice; write a row for each value", config_key_name(key));
    given |= 1U << key;
    WEFT_TRY(config_file_set(&named, key, setting ? setting : ""));
  }
  *holds &= memcmp(&named, target, sizeof named) == 0;
  return WEFT_OK;
}

static weft_status match_rtl(const tune_target *target, const char *rtl, bool *holds) {
  if (is_any(rtl)) return WEFT_OK;
  if (strlen(rtl) < LEAST_HASH_DIGITS || rtl[strspn(rtl, "0123456789abcdefABCDEF")]) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "rtl: expected * or at least %d digits of the hash that `weft info` prints, got \"%.80s\"",
                     LEAST_HASH_DIGITS, rtl);
  }
  *holds = strncasecmp(rtl, target->rtl_hash, strlen(rtl)) == 0;
  return WEFT_OK;
}

// A note may run on past commas of its own. A lone id there, with no header to call it a note, is a second algorithm.
static weft_status check_stray_cells(const reader *r, char **cells, int count) {
  int id;
  uint32_t named = r->spare_cells;
  for (int c = 0; c < COLUMN_COUNT; c++) named |= r->cell_of[c] < 0 ? 0 : 1U << r->cell_of[c];
  if (!r->has_header && count > NOTE && isdigit((unsigned char)*cells[NOTE]) &&
      tune_algorithm_parse(cells[NOTE], &id) == WEFT_OK) {
    named &= ~(1U << NOTE);
  }
  for (int i = 0; i < count && !(i == r->cell_of[NOTE] && named >> i == 1); i++) {
    if (!*cells[i] || *cells[i] == '#' || named >> i & 1) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "cell %d, \"%.80s\", is under no column; a row names one algorithm", i + 1,
                     cells[i]);
  }
  return WEFT_OK;
}

static weft_status add_entry(reader *r, tune_entry entry) {
  tune_entry **items = entry.unmet ? &r->entries->others : &r->entries->items;
  int *count = entry.unmet ? &r->entries->other_count : &r->entries->count;
  *items = pool_grow(r->memory, *items, (size_t)*count, sizeof entry);
  if (!*items || !(entry.fingerprint = pool_format(r->memory, "%s", entry.fingerprint))) return WEFT_NO_MEMORY;
  (*items)[(*count)++] = entry;
  return WEFT_OK;
}

static weft_status read_row(reader *r, char **row, int number) {
  tune_entry entry = {.fingerprint = row[FINGERPRINT], .line = number};
  bool same_config = true, same_rtl = true;
  int64_t version = COMPILE_VERSION;
  WEFT_TRY(match_config(&r->target->config, row[CONFIG], &same_config));
  WEFT_TRY(match_rtl(r->target, row[RTL], &same_rtl));
  if (!is_any(row[COMPILER])) WEFT_TRY(lines_number("compiler", row[COMPILER], 1, INT32_MAX, &version));
  if (!same_config || !same_rtl || version != COMPILE_VERSION) {
    entry.unmet = column_names[!same_config ? CONFIG : !same_rtl ? RTL : COMPILER];
  }
  if (version > COMPILE_VERSION)
    return add_entry(r, entry);  // a later compiler may have other operators and algorithms
  if (!lines_same_name(row[ALGORITHM], auto_name)) WEFT_TRY(tune_algorithm_parse(row[ALGORITHM], &entry.algorithm));
  bool usable;
  WEFT_TRY(tune_pattern_check(entry.fingerprint, entry.algorithm, &usable));
  entry.idle = !usable;
  return add_entry(r, entry);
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
  WEFT_TRY(check_stray_cells(r, cells, count));
  return read_row(r, row, number);
}

static int column_named(const char *name) {
  int column = 0;
  while (column < COLUMN_COUNT && !lines_same_name(name, column_names[column])) column++;
  return column;
}

// A misspelt key would silently widen every entry, so an unknown column is an error unless no key is missing.
static weft_status read_header(reader *r, char **cells, int count, int keys) {
  for (int c = 0; c < COLUMN_COUNT; c++) r->cell_of[c] = -1;
  r->has_header = true;
  r->spare_cells = 0;
  for (int i = 0; i < count; i++) {
    int column = column_named(cells[i]);
    if (*cells[i] && column == COLUMN_COUNT && keys == NOTE) r->spare_cells |= 1U << i;
    if (!*cells[i] || r->spare_cells >> i & 1) continue;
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

static reader new_reader(const tune_target *target, pool *memory, tune_entries *entries) {
  reader r = {.target = target, .memory = memory, .entries = entries};
  for (int c = 0; c < COLUMN_COUNT; c++) r.cell_of[c] = c;
  return r;
}

weft_status tune_entries_parse(const char *name, const uint8_t *bytes, size_t size, const tune_target *target,
                               pool *memory, tune_entries *entries) {
  *entries = (tune_entries){.path = name};
  reader r = new_reader(target, memory, entries);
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

bool tune_entry_names(const tune_entry *entry, const char *fingerprint, int algorithm) {
  return (!algorithm || entry->algorithm == algorithm) && fnmatch(entry->fingerprint, fingerprint, FNM_CASEFOLD) == 0;
}

const tune_entry *tune_entries_find(const tune_entries *entries, const char *fingerprint, int algorithm) {
  for (int i = entries->count - 1; i >= 0; i--) {
    if (tune_entry_names(&entries->items[i], fingerprint, algorithm)) return &entries->items[i];
  }
  return NULL;
}

// ---- Writing

typedef struct {
  reader reader;
  const char *rows;
  text_buffer *text;
} merger;

static bool has_usual_columns(const reader *r) {
  bool usual = true;
  for (int c = 0; c < COLUMN_COUNT; c++) usual &= r->cell_of[c] == c;
  return usual;
}

static bool is_replaced(const char *line, const char *rows) {
  for (const char *row = rows; *row; row = strchr(row, '\n') + 1) {
    const char *end = row;
    for (int c = 0; c < ALGORITHM; c++) end = strchr(end, ',') + 1;
    if (strncmp(line, row, (size_t)(end - row)) == 0) return true;
  }
  return false;
}

static weft_status merge_line(void *context, char *line, int number) {
  merger *m = context;
  if (!has_usual_columns(&m->reader) || !is_replaced(line, m->rows)) text_printf(m->text, "%s\n", line);
  return read_line(&m->reader, line, number);
}

weft_status tune_entries_merge(const char *name, const uint8_t *earlier, size_t size, const char *rows,
                               const tune_target *target, pool *memory, text_buffer *text) {
  merger m = {.reader = new_reader(target, memory, &(tune_entries){0}), .rows = rows, .text = text};
  if (size) WEFT_TRY(lines_parse(name, earlier, size, merge_line, &m));
  if (!m.reader.has_header || !has_usual_columns(&m.reader)) tune_entries_print_header(text);
  text_printf(text, "%s", rows);
  return text_status(text);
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
