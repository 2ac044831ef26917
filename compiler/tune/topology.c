#include "compiler/tune/topology.h"

#include <ctype.h>
#include <string.h>

#include "compiler/tune/extra_columns.h"
#include "driver/base/hosted/lines.h"

enum { MAX_CELLS = 64, MAX_LAYERS = 100000, MAX_ALIASES = 4, MAX_EXTENT = 1 << 24 };
enum {
  HEIGHT,
  WIDTH,
  FILTER_HEIGHT,
  FILTER_WIDTH,
  CHANNELS,
  FILTERS,
  STRIDE,
  STRIDE_WIDTH,
  M,
  N,
  K,
  BATCH,
  GROUPS,
  SPARSITY,
  NAME,
  COLUMNS
};

static const char *const column_names[COLUMNS][MAX_ALIASES] = {[HEIGHT] = {"IFMAP Height", "input height"},
                                                               [WIDTH] = {"IFMAP Width", "input width"},
                                                               [FILTER_HEIGHT] = {"Filter Height", "kernel height"},
                                                               [FILTER_WIDTH] = {"Filter Width", "kernel width"},
                                                               [CHANNELS] = {"Channels", "channel", "num channels"},
                                                               [FILTERS] = {"Num Filter", "num filters", "filters"},
                                                               [STRIDE] = {"Strides", "stride", "stride height"},
                                                               [STRIDE_WIDTH] = {"Stride Width"},
                                                               [M] = {"M"},
                                                               [N] = {"N"},
                                                               [K] = {"K"},
                                                               [BATCH] = {"Batch", "batch size"},
                                                               [GROUPS] = {"Groups", "group", "num groups"},
                                                               [SPARSITY] = {"Sparsity"},
                                                               [NAME] = {"Layer name", "layer", "name"}};

typedef struct {
  pool *memory;
  topology_layer *layers;
  int count;
  bool has_columns;
  bool in_header;         // no layer has followed the latest header
  int cell_of[COLUMNS];   // -1 where there is none
  const char *misplaced;  // a column that the header names, but not in SCALE-Sim's place
  int heading_count;      // 0 without a header
  const char *headings[MAX_CELLS];
} reader;

static bool names_column(const char *cell, int column) {
  for (int alias = 0; alias < MAX_ALIASES && column_names[column][alias]; alias++) {
    if (lines_same_name(cell, column_names[column][alias])) return true;
  }
  return false;
}

static int usual_cell(int column) { return 1 + column - (column < M ? HEIGHT : M); }

static void find_named_columns(reader *r, char **cells, int count) {
  r->in_header = true;
  r->misplaced = NULL;
  for (int column = 0; column < COLUMNS; column++) {
    r->cell_of[column] = -1;
    for (int i = count - 1; i >= 0; i--) {
      if (names_column(cells[i], column)) r->cell_of[column] = i;
    }
    if (column > K || r->cell_of[column] < 0) continue;
    int usual = usual_cell(column);
    if (usual >= count || !names_column(cells[usual], column)) r->misplaced = column_names[column][0];
  }
  bool convolution = true;
  for (int column = HEIGHT; column <= STRIDE; column++) convolution &= r->cell_of[column] >= 0;
  r->has_columns = convolution || (r->cell_of[M] >= 0 && r->cell_of[N] >= 0 && r->cell_of[K] >= 0);
  if (!convolution) r->cell_of[HEIGHT] = -1;
}

static weft_status read_header(reader *r, char **cells, int count) {
  find_named_columns(r, cells, count);
  for (r->heading_count = 0; r->heading_count < count; r->heading_count++) {
    if (!(r->headings[r->heading_count] = pool_format(r->memory, "%s", cells[r->heading_count]))) return WEFT_NO_MEMORY;
  }
  return WEFT_OK;
}

static const char *heading_at(const reader *r, int cell) {
  return cell < r->heading_count ? r->headings[cell] : r->heading_count ? "" : NULL;
}

// The cells after the name that can be sizes. A header must have a place for each, and none that is for something else.
static int count_sizes(const reader *r, char **cells, int count) {
  int at = 1;
  for (; at < count && cell_is_number(cells[at]) && !strchr(cells[at], ':'); at++) {
    const char *heading = heading_at(r, at);
    if (!heading) continue;
    if (!*heading || at == r->cell_of[BATCH] || at == r->cell_of[GROUPS]) break;
    if (at == usual_cell(STRIDE_WIDTH) && !strcasestr(heading, "stride")) break;
  }
  return at - 1;
}

// SCALE-Sim itself goes by position and ignores the header, so files with any header, or none, are in use.
static weft_status take_usual_columns(reader *r, char **cells, int count) {
  if (r->misplaced) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "the header moves %s, so columns go by name, but one is missing or misspelt; they are M, N, K, or "
                     "IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides",
                     r->misplaced);
  }
  int numbers = count_sizes(r, cells, count);
  if (numbers != 3 && numbers != STRIDE + 1 && numbers != STRIDE_WIDTH + 1) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "expected a name and then M, N, K, or a name and then IFMAP Height, IFMAP Width, "
                     "Filter Height, Filter Width, Channels, Num Filter, Strides; got %d numbers",
                     numbers);
  }
  for (int column = 0; column < COLUMNS; column++) {
    if (!r->heading_count || column <= K) r->cell_of[column] = -1;
  }
  for (int i = 0; i < numbers; i++) r->cell_of[(numbers == 3 ? M : HEIGHT) + i] = 1 + i;
  r->cell_of[NAME] = 0;
  if (1 + numbers < count && strchr(cells[1 + numbers], ':')) r->cell_of[SPARSITY] = 1 + numbers;
  r->has_columns = true;
  return WEFT_OK;
}

static const char *cell_at(const reader *r, char **cells, int count, int column) {
  return r->cell_of[column] >= 0 && r->cell_of[column] < count ? cells[r->cell_of[column]] : "";
}

// SCALE-Sim's mark is "DP" anywhere in the name. In lower case it must not be part of a word.
static bool is_depthwise(const char *name) {
  for (const char *at = name; (at = strcasestr(at, "dp")); at++) {
    bool in_word = (at > name && isalpha((unsigned char)at[-1])) || isalpha((unsigned char)at[2]);
    if (!in_word || strncmp(at, "DP", 2) == 0) return true;
  }
  return false;
}

// As in SCALE-Sim, a last window that overhangs the image counts.
static weft_status make_convolution(const char *name, const int64_t *v, workload *w) {
  bool marked = v[GROUPS] <= 1 && is_depthwise(name);
  int64_t groups = marked ? v[CHANNELS] : v[GROUPS], outputs = (marked ? groups : 1) * v[FILTERS];
  if (v[CHANNELS] % groups || outputs % groups) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "Groups is %d, which must divide both Channels and Num Filter", (int)groups);
  }
  *w = (workload){.op = GRAPH_CONV, .operand_count = WORKLOAD_BIAS, .groups = (int)groups};
  w->operands[WORKLOAD_DATA] = (weft_type){WEFT_INT8, 4, {v[BATCH], v[HEIGHT], v[WIDTH], v[CHANNELS]}};
  w->operands[WORKLOAD_WEIGHTS] =
      (weft_type){WEFT_INT8, 4, {outputs, v[FILTER_HEIGHT], v[FILTER_WIDTH], v[CHANNELS] / groups}};
  w->result = (weft_type){WEFT_INT8, 4, {v[BATCH], 0, 0, outputs}};
  for (int axis = 0; axis < 2; axis++) {
    int64_t size = v[HEIGHT + axis], filter = v[FILTER_HEIGHT + axis], stride = v[STRIDE + axis];
    if (filter > size) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "%s is %d, more than %s, %d", column_names[FILTER_HEIGHT + axis][0], (int)filter,
                       column_names[HEIGHT + axis][0], (int)size);
    }
    int64_t steps = (size - filter + stride - 1) / stride;
    w->window.kernel[axis] = (int32_t)filter;
    w->window.stride[axis] = (int32_t)stride;
    w->window.dilation[axis] = 1;
    w->window.pad_after[axis] = (int32_t)(steps * stride + filter - size);
    w->result.shape[1 + axis] = steps + 1;
  }
  return WEFT_OK;
}

// Beside a convolution's sizes, M, N and K only follow from them. A product's Batch could mean either shared weights
// or its own for each, so it is not read.
static bool is_read(const reader *r, int cell) {
  bool convolution = r->cell_of[HEIGHT] >= 0;
  for (int column = convolution ? HEIGHT : M; column < COLUMNS; column++) {
    if (r->cell_of[column] == cell && (convolution || (column != BATCH && column != GROUPS))) return true;
  }
  return false;
}

static weft_status read_workload(const reader *r, char **cells, int count, const char *name, workload *w) {
  bool convolution = r->cell_of[HEIGHT] >= 0;
  int64_t values[COLUMNS] = {0};
  for (int column = convolution ? HEIGHT : M; column <= (convolution ? STRIDE_WIDTH : K); column++) {
    const char *cell = cell_at(r, cells, count, column);
    if (column == STRIDE_WIDTH && !*cell) cell = cell_at(r, cells, count, STRIDE);
    WEFT_TRY(lines_number(column_names[column][0], cell, 1, MAX_EXTENT, &values[column]));
  }
  for (int column = BATCH; convolution && column <= GROUPS; column++) {
    const char *cell = cell_at(r, cells, count, column);
    WEFT_TRY(lines_number(column_names[column][0], *cell ? cell : "1", 1, MAX_EXTENT, &values[column]));
  }
  for (int i = 0; i < count; i++) {
    if (!is_read(r, i)) WEFT_TRY(extra_cell_check(heading_at(r, i), cells[i], i));
  }
  const char *sparsity = cell_at(r, cells, count, SPARSITY);
  if (*sparsity && strcmp(sparsity, "1:1") != 0) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "Sparsity is %.20s, but the core has only dense arithmetic", sparsity);
  }
  if (convolution) {
    WEFT_TRY(make_convolution(name, values, w));
  } else {
    *w = workload_gemm(values[M], values[N], values[K], false);
    w->result.dtype = WEFT_INT8;
  }
  w->constant[WORKLOAD_WEIGHTS] = true;
  for (int i = 0; i < w->operand_count; i++) WEFT_TRY(weft_type_check(&w->operands[i]));
  return weft_type_check(&w->result);
}

static weft_status read_line(void *context, char *line, int number) {
  reader *r = context;
  char *cells[MAX_CELLS];
  int count, numbers = 0, filled = 0;
  if (line[*line == '"'] == '#') return WEFT_OK;
  WEFT_TRY(lines_split(line, ",;\t|", cells, MAX_CELLS, &count));
  for (int i = 0; i < count; i++) {
    numbers += cell_is_number(cells[i]);
    filled += *cells[i] != 0;
  }
  // A title has one cell. A header has no number, and nor has a row of units below it.
  if (filled == 0 || (filled == 1 && !numbers && !r->has_columns)) return WEFT_OK;
  if (!numbers && r->in_header && r->has_columns) return WEFT_OK;
  if (!numbers && (filled > 3 || !r->has_columns)) return read_header(r, cells, count);
  if (!r->has_columns) WEFT_TRY(take_usual_columns(r, cells, count));
  r->in_header = false;
  if (r->count == MAX_LAYERS) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d layers", MAX_LAYERS);
  const char *name = r->cell_of[NAME] < 0 && !cell_is_number(cells[0]) ? cells[0] : cell_at(r, cells, count, NAME);
  if (lines_same_name(name, "total") || lines_same_name(name, "totals")) return WEFT_OK;  // a spreadsheet's sums
  name = *name ? pool_format(r->memory, "%s", name) : pool_format(r->memory, "line %d", number);
  r->layers = pool_grow(r->memory, r->layers, (size_t)r->count, sizeof *r->layers);
  if (!name || !r->layers) return WEFT_NO_MEMORY;
  r->layers[r->count].name = name;
  return read_workload(r, cells, count, name, &r->layers[r->count++].workload);
}

weft_status topology_parse(const char *name, const uint8_t *bytes, size_t size, pool *memory, topology_layer **layers,
                           int *count) {
  reader r = {.memory = memory};
  WEFT_TRY(lines_parse(name, bytes, size, read_line, &r));
  *layers = r.layers;
  *count = r.count;
  return r.count ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "%s has no row with a layer's sizes", name);
}
