#include "driver/tools/waves/listing.h"

#include <inttypes.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/tools/waves/format.h"

enum { CYCLE_WIDTH = 8 };

typedef struct {
  const wave_format *format;
  int width;
} column;

typedef struct {
  pool memory;
  const waves_signals *all;
  const listing_options *options;
  FILE *out;
  int count;
  const waves_signal **signals;
  column *columns;
  text_buffer cell;
  bool has_rows;
} listing;

// A probe's scope is its format.
static const char *own_format(const char *name) {
  if (signals_match_whole("probes.signed.*", name)) return "signed";
  if (signals_match_whole("probes.float.*", name)) return "float";
  return signals_match_whole("probes.*", name) ? "unsigned" : "hex";
}

static weft_status add_column(listing *l, const waves_signal *signal, const char *word) {
  wave_format *format = pool_alloc(&l->memory, 1, sizeof *format);
  l->signals = pool_grow(&l->memory, l->signals, (size_t)l->count, sizeof(waves_signal *));
  l->columns = pool_grow(&l->memory, l->columns, (size_t)l->count, sizeof *l->columns);
  if (!format || !l->signals || !l->columns) return WEFT_NO_MEMORY;
  l->signals[l->count] = signal;
  l->columns[l->count++] = (column){format, 0};
  return format_find(word ? word : own_format(signal->name), &l->memory, format);
}

static weft_status add_pattern(listing *l, char *pattern) {
  char *format = strchr(pattern, ':');
  if (format && strchr(format, ']')) return WEFT_FAIL(WEFT_BAD_INPUT, "\"%s\": leave out the range of bits", pattern);
  if (format) *format++ = '\0';
  int before = l->count;
  for (const waves_signal *signal = l->all->items; signal < l->all->items + l->all->count; signal++) {
    if (signals_match(pattern, signal->name)) WEFT_TRY(add_column(l, signal, format));
  }
  if (l->count > before) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "no signal matches \"%s\"; a * stands for any text, as in \"*%s*\"", pattern,
                   pattern);
}

static weft_status add_patterns(listing *l) {
  for (int i = 0; i < l->options->count; i++) {
    char *rest = pool_format(&l->memory, "%s", l->options->patterns[i]);
    if (!rest) return WEFT_NO_MEMORY;
    for (char *pattern; (pattern = strtok_r(NULL, ", ", &rest));) WEFT_TRY(add_pattern(l, pattern));
  }
  return l->count ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "expected a pattern of signals, such as \"m_axi_w*\"");
}

// The length of the scopes that all the columns share.
static int shared_scope(const listing *l) {
  const char *first = l->signals[0]->name;
  int length = (int)strlen(first);
  for (int i = 0; i < l->count; i++) {
    while (length && (first[length - 1] != '.' || strncmp(first, l->signals[i]->name, (size_t)length) != 0)) length--;
  }
  return length;
}

static void print_cell(listing *l, const column *c) {
  fprintf(l->out, l->options->csv ? ",%*s" : "  %*s", c->width, l->cell.size ? l->cell.bytes : "");
  l->cell.size = 0;
}

static void print_titles(listing *l) {
  bool csv = l->options->csv;
  int shared = csv ? 0 : shared_scope(l);
  if (shared) fprintf(l->out, "in %.*s:\n", shared - 1, l->signals[0]->name);
  fprintf(l->out, "%*s", csv ? 0 : CYCLE_WIDTH, "cycle");
  for (int i = 0; i < l->count; i++) {
    column *c = &l->columns[i];
    (csv ? text_csv : text_append_string)(&l->cell, l->signals[i]->name + shared);
    c->width = csv ? 0 : (int)most((int64_t)l->cell.size, format_width(c->format, l->signals[i]));
    print_cell(l, c);
  }
  fputc('\n', l->out);
}

static weft_status print_row(void *context, uint64_t cycle) {
  listing *l = context;
  if (!l->has_rows) print_titles(l);
  l->has_rows = true;
  fprintf(l->out, "%*" PRIu64, l->options->csv ? 0 : CYCLE_WIDTH, cycle);
  for (int i = 0; i < l->count; i++) {
    format_print(l->columns[i].format, l->all, l->signals[i], &l->cell);
    print_cell(l, &l->columns[i]);
  }
  fputc('\n', l->out);
  return text_status(&l->cell);
}

static weft_status print(listing *l, wave_file *file) {
  WEFT_TRY(add_patterns(l));
  WEFT_TRY(
      wave_file_read(file, &(wave_request){l->signals, l->count, l->options->first, l->options->last, print_row, l}));
  if (l->has_rows) return WEFT_OK;
  if (!file->has_cycles) return WEFT_FAIL(WEFT_BAD_INPUT, "%s holds no cycle", file->path);
  bool early = l->options->last < file->first_cycle;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s has none of those cycles: it %s cycle %" PRIu64, file->path,
                   early ? "starts at" : "ends at", early ? file->first_cycle : file->last_cycle);
}

weft_status listing_print(wave_file *file, const listing_options *options, FILE *out) {
  listing l = {.all = &file->signals, .options = options, .out = out};
  weft_status status = print(&l, file);
  text_free(&l.cell);
  pool_free(&l.memory);
  return status;
}
