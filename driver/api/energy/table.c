#include "driver/api/energy/table.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"

static const char built_in[] =
#include "energy_tables.h"
    ;

#define NAME(name) #name,
#define OFFSET(name) offsetof(energy_table, name),
static const char *const names[] = {ENERGY_EVENTS(NAME)};
static const size_t offsets[] = {ENERGY_EVENTS(OFFSET)};

enum { EVENT_COUNT = sizeof names / sizeof *names, MOST_CELLS = 32, MOST_BYTES = 1 << 20, MOST_PJ = 1000000 };

typedef struct {
  energy_table *table;
  locale_t plain;
  int event_cell, pj_cell, header_cells;
  const char *separators;  // as the header has them, since a decimal comma must not split a row
  bool replaced[EVENT_COUNT], has_rows;
} reader;

static int find_name(const char *name, const char *const *list, int count) {
  int index = 0;
  while (index < count && !lines_same_name(name, list[index])) index++;
  return index;
}

static weft_status read_price(const reader *r, const char *text, double *pj) {
  char *rest;
  *pj = strtod_l(text, &rest, r->plain);
  if (*text && !*rest && *pj >= 0 && *pj <= MOST_PJ) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "pj: expected a number from 0 to %d, such as 2.5, got \"%.80s\"", MOST_PJ, text);
}

// The rows of one event, which are for different units, add up.
static weft_status read_row(reader *r, const char *name, const char *price) {
  int event = find_name(name, names, EVENT_COUNT);
  if (event == EVENT_COUNT) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown event \"%.80s\"", name);
  double pj, *sum = (double *)((char *)r->table + offsets[event]);
  WEFT_TRY(read_price(r, price, &pj));
  *sum = (r->replaced[event] ? *sum : 0) + pj;
  r->replaced[event] = r->has_rows = true;
  return WEFT_OK;
}

static weft_status read_line(void *context, char *line, int number) {
  (void)number;
  reader *r = context;
  char *cells[MOST_CELLS];
  int count;
  if (line[*line == '"'] == '#' || strncasecmp(line, "sep=", 4) == 0) return WEFT_OK;
  if (!r->header_cells) r->separators = strchr(line, ';') ? ";" : strchr(line, '\t') ? "\t" : ",";
  WEFT_TRY(lines_split(line, r->separators, cells, MOST_CELLS, &count));
  int event = find_name("event", (const char *const *)cells, count);
  int pj = find_name("pj", (const char *const *)cells, count);
  if (event < count && pj < count) r->event_cell = event, r->pj_cell = pj, r->header_cells = count;
  if (!count || (event < count && pj < count)) return WEFT_OK;
  if (!r->header_cells) return WEFT_FAIL(WEFT_BAD_INPUT, "expected a header with the columns event and pj");
  // A decimal comma would otherwise lose its fraction.
  if (count > r->header_cells) return WEFT_FAIL(WEFT_BAD_INPUT, "the row has more cells than the header");
  return read_row(r, r->event_cell < count ? cells[r->event_cell] : "", r->pj_cell < count ? cells[r->pj_cell] : "");
}

static weft_status parse(const char *name, const uint8_t *bytes, size_t size, energy_table *table) {
  reader r = {.table = table, .plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0)};
  if (!r.plain) return WEFT_OUT_OF_MEMORY();
  weft_status status = lines_parse(name, bytes, size, read_line, &r);
  freelocale(r.plain);
  return status == WEFT_OK && !r.has_rows ? WEFT_FAIL(WEFT_BAD_INPUT, "%s has no rows", name) : status;
}

weft_status energy_table_load(energy_table *table) {
  *table = (energy_table){0};
  WEFT_TRY(parse("the built-in energy table", (const uint8_t *)built_in, strlen(built_in), table));
  const char *path = getenv("WEFT_ENERGY");
  if (!path || !*path) return WEFT_OK;
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(weft_error_at(file_read(path, MOST_BYTES, &bytes, &size), "WEFT_ENERGY"));
  weft_status status = parse(path, bytes, size, table);
  free(bytes);
  return weft_error_at(status, "WEFT_ENERGY");
}
