// The loop nests of vector jobs. Each tile has a window of the accumulators for all its arrays, and windows take turns
// round the banks, so that loads, the array, the vector unit and drains each work in their own.
#include <math.h>

#include "compiler/schedule/search.h"
#include "compiler/schedule/vector_tile.h"
#include "driver/base/arithmetic.h"

// Rows count through all the job's outer axes.
typedef struct {
  int64_t first_row, rows, first_column, columns;
  int64_t acc, offsets[BODY_MAX_ARRAYS + 1];  // the window's first row, and each array's words from there
} vector_tile;

static void take_window(emitter *e, const vector_job *j, vector_tile *t) {
  const weft_config *config = &e->stream.machine.config;
  for (int i = 0; i < j->body.array_count; i++)
    t->offsets[i + 1] = t->offsets[i] + vector_array_words(config, j->body.arrays[i], t->rows, t->columns);
  t->acc = emitter_take_accumulators(e, t->offsets[j->body.array_count] / config->array_size);
}

static int64_t array_row(const emitter *e, const vector_tile *t, int array) {
  return t->acc + t->offsets[array] / e->stream.machine.config.array_size;
}

// Words for each row lie side by side, which loads them in few bursts.
static matrix part_of(const vector_job *j, const vector_operand *operand, body_spread spread, const vector_tile *t) {
  int64_t first = t->first_column * operand->stride[0];
  for (int64_t axis = 1, rest = t->first_row; axis < j->rank; rest /= j->shape[axis++])
    first += rest % j->shape[axis] * operand->stride[axis];
  location at = location_plus(operand->at, first * (int64_t)weft_dtype_bytes(operand->dtype));
  if (spread == SPREAD_ROWS) return (matrix){at, operand->dtype, 1, t->rows, 0, operand->stride[1]};
  return (matrix){at,
                  operand->dtype,
                  spread == SPREAD_LANES || spread & SPREAD_ROWS ? t->rows : 1,
                  spread & SPREAD_COLUMNS ? t->columns : 1,
                  operand->stride[1],
                  1};
}

static void load_inputs(emitter *e, const vector_job *j, const vector_tile *t) {
  for (int i = 0; i < j->input_count; i++) {
    matrix part = part_of(j, &j->operands[i], j->body.arrays[i], t);
    if (!j->operands[i].is_sums) vector_load(e, &part, array_row(e, t, i));
  }
}

static weft_step_fields placed_step(const weft_config *config, const body *b, const body_step *step,
                                    const vector_tile *t) {
  weft_step_fields placed = step->fields;
  if (step->array == BODY_NO_ARRAY) return placed;
  body_spread spread = b->arrays[step->array];
  placed.offset = t->offsets[step->array];
  placed.row_step =
      vector_array_words(config, spread, 1, t->columns) - vector_array_words(config, spread, 0, t->columns);
  if (spread == SPREAD_ROWS) placed.row_step = 1;
  placed.loop_step = spread & SPREAD_COLUMNS ? WEFT_VECTOR_WIDTH : 0;
  placed.broadcast = spread == SPREAD_ONE || spread == SPREAD_ROWS;
  return placed;
}

static void run_body(emitter *e, lower_context *constants, const vector_job *j, const vector_tile *t) {
  const weft_config *config = &e->stream.machine.config;
  int64_t iterations = divide_up(t->columns, WEFT_VECTOR_WIDTH);
  vector_call call = {.fields = {t->acc, .steps = j->body.step_count, .rows = t->rows, .iterations = iterations,
                                 .lanes = WEFT_VECTOR_WIDTH,
                                 .last_lanes = t->columns - (iterations - 1) * WEFT_VECTOR_WIDTH}};
  for (int i = 0; i < j->body.step_count; i++) call.steps[i] = placed_step(config, &j->body, &j->body.steps[i], t);
  footprint_add(&call.touches, config, SPACE_ACC, true, t->acc, array_row(e, t, j->body.array_count) - t->acc);
  if (j->has_table) {
    // Twice over, since `lookup` has one more bit of index than a recipe's table.
    box table = {j->table_at, {1, 1, WEFT_TABLE_BYTES / sizeof j->table, sizeof j->table}, {0, 0, 0, 1}};
    ring_stage(&e->table, &e->stream, WEFT_SRAM_TABLE, &table);
    footprint_add(&call.touches, config, SPACE_SRAM + WEFT_SRAM_TABLE, false, 0, WEFT_TABLE_BYTES);
  }
  vector_run(e, constants, &call);
}

// A row's own result fills all its lanes, which on a small array are several pixels. Those all go to one place.
static void drain_output(emitter *e, const vector_job *j, const vector_tile *t, int index) {
  const weft_config *config = &e->stream.machine.config;
  const vector_operand *output = &j->operands[j->input_count + index];
  body_spread spread = j->body.arrays[j->body.outputs[index]];
  weft_drain_fields fields = {.output = WEFT_OUTPUT_INT32};
  if (weft_dtype_bytes(output->dtype) == 1) fields = job_narrowing_drain(output->zero, output->low, output->high);
  if (spread == SPREAD_LANES) fields.width = divide_up(WEFT_VECTOR_WIDTH, config->array_size);
  matrix part = part_of(j, output, spread, t);
  vector_drain(e, &part, array_row(e, t, j->body.outputs[index]), fields);
}

static void finish_tile(emitter *e, lower_context *constants, const vector_job *j, const vector_tile *t) {
  run_body(e, constants, j, t);
  for (int i = 0; i < j->output_count; i++) drain_output(e, j, t, i);
}

static int64_t whole_rounds(int64_t rows) { return rows > WEFT_VECTOR_ROWS ? rows - rows % WEFT_VECTOR_ROWS : rows; }

// The fewest banks, and then the most columns, that leave the unit a full round of rows.
static void choose_tile(const weft_config *config, const vector_job *j, int64_t *rows, int64_t *columns) {
  int64_t wanted = least(j->shape[1], WEFT_VECTOR_ROWS);
  for (int banks = 1; banks <= WEFT_ACC_BANKS; banks *= 2) {
    for (int64_t pieces = 1;; pieces += divide_up(pieces, 8)) {
      *columns = least(j->shape[0], round_up(divide_up(j->shape[0], pieces), WEFT_VECTOR_WIDTH));
      *rows = whole_rounds(vector_most_rows(config, j, *columns, banks));
      if (*rows >= wanted) return;
      if (j->whole_rows || *columns <= WEFT_VECTOR_WIDTH) break;
    }
  }
}

void vector_job_emit(emitter *e, lower_context *constants, const vector_job *j) {
  int64_t rows, columns, all = 1;
  choose_tile(&e->stream.machine.config, j, &rows, &columns);
  for (int axis = 1; axis < j->rank; axis++) all *= j->shape[axis];
  e->stream.status =
      stream_check_room(&e->stream, 2.0 * (double)divide_up(all, rows) * (double)divide_up(j->shape[0], columns));
  for (int64_t row = 0, taken; row < all && e->stream.status == WEFT_OK; row += taken) {
    taken = least(rows, j->shape[1] - row % j->shape[1]);
    for (int64_t column = 0; column < j->shape[0]; column += columns) {
      vector_tile t = {row, taken, column, .columns = least(columns, j->shape[0] - column)};
      take_window(e, j, &t);
      load_inputs(e, j, &t);
      finish_tile(e, constants, j, &t);
    }
  }
}

// The bus cycles of one tile, on average. An operand that stays in its ring is loaded once for the tiles that share it.
static double tile_bus_cycles(const emitter *e, const vector_job *j, const vector_products *p, const tiling *t) {
  const machine *m = &e->stream.machine;
  const int64_t *extent = p->jobs->shape.extent;
  tile largest = tile_largest(p->jobs, t);
  box weights = tile_weights(p->jobs, t, &largest), input = tile_find_input(p->jobs, t, &largest).bytes;
  int64_t parts = tiling_parts(t);
  bool pixels_outer = algorithm_pixels_outer(t->algorithm);
  int64_t rows = pixels_outer ? largest.count[AXIS_Y] : extent[AXIS_Y];
  int64_t columns = pixels_outer ? extent[AXIS_CHANNEL] : largest.count[AXIS_CHANNEL];
  bool inputs_stay = p->inputs * rows * extent[AXIS_DEPTH] <= ring_capacity(&e->act);
  bool weights_stay = p->matrices * columns * extent[AXIS_DEPTH] <= ring_capacity(&e->weight);
  double input_cycles = (double)(p->inputs * parts * box_load_cycles(m, &input));
  double weight_cycles = (double)(p->matrices * parts * box_load_cycles(m, &weights));
  return input_cycles / (double)(inputs_stay ? t->cuts[AXIS_CHANNEL].pieces : 1) +
         weight_cycles / (double)(weights_stay ? t->cuts[AXIS_Y].pieces : 1) +
         (double)((2 * vector_operand_count(j) + parts * p->count) * timing_fetch_beats(m));
}

// The slowest of the array, the vector unit and the bus, and then the ends, which nothing overlaps.
static double epilogue_cycles(const emitter *e, const vector_job *j, const vector_products *p, const tiling *t) {
  const weft_config *config = &e->stream.machine.config;
  tile largest = tile_largest(p->jobs, t);
  int64_t rows = largest.count[AXIS_Y], columns = largest.count[AXIS_CHANNEL], n = config->array_size;
  double array =
      (double)(p->count * divide_up(columns, n) * divide_up(p->jobs->shape.extent[AXIS_DEPTH], n) * most(rows, n));
  double vector =
      (double)(j->body.step_count * vector_step_cycles(config, rows) * divide_up(columns, WEFT_VECTOR_WIDTH));
  double tiles = (double)tiling_tiles(t), bus = tile_bus_cycles(e, j, p, t);
  return tiles * fmax(fmax(array, vector), bus) + tiles * bus / 16 + fmin(array, vector) +
         fmin(array, bus) / (double)tiling_parts(t);
}

// Cuts the depth until the operands leave room for the next tile's.
static bool cut_depth(const emitter *e, const vector_products *p, tiling *t) {
  const job *product = p->jobs;
  int64_t depth = product->shape.extent[AXIS_DEPTH];
  int64_t finest = divide_up(depth, e->stream.machine.config.array_size);
  cut *c = &t->cuts[AXIS_DEPTH];
  for (c->granule = e->stream.machine.config.array_size; cut_is_valid(c, depth);
       c->pieces = c->pieces < finest ? least(search_next_size(c->pieces), finest) : finest + 1) {
    tile largest = tile_largest(product, t);
    int64_t piece = 2 * largest.count[AXIS_DEPTH];
    bool roomy = piece * p->inputs * largest.count[AXIS_Y] <= ring_capacity(&e->act) &&
                 piece * p->matrices * largest.count[AXIS_CHANNEL] <= ring_capacity(&e->weight);
    for (int i = 0; i < p->count; i++) roomy = roomy && cost_fits(e, &p->jobs[i], t);
    if (roomy) return true;
  }
  return false;
}

static bool try_columns(const emitter *e, const vector_job *j, const vector_products *p, int64_t pieces, int banks,
                        tiling *t) {
  const weft_config *config = &e->stream.machine.config;
  for (int axis = 0; axis < AXIS_COUNT; axis++) t->cuts[axis] = (cut){.pieces = 1, .granule = 1};
  t->cuts[AXIS_CHANNEL] = (cut){.pieces = pieces, .granule = most(config->array_size, WEFT_VECTOR_WIDTH)};
  if (!cut_is_valid(&t->cuts[AXIS_CHANNEL], j->shape[0])) return false;
  int64_t rows = vector_most_rows(config, j, cut_longest(&t->cuts[AXIS_CHANNEL], j->shape[0]), banks);
  rows = whole_rounds(least(rows, ring_capacity(&e->act) / 2 / p->inputs / config->array_size));
  if (e->share.most_rows) rows = least(rows, e->share.most_rows);
  if (rows == 0) return false;
  t->cuts[AXIS_Y] =
      (cut){divide_up(p->jobs->shape.extent[AXIS_Y], rows), .granule = rows < WEFT_VECTOR_ROWS ? 1 : WEFT_VECTOR_ROWS};
  return cut_depth(e, p, t);
}

static bool choose_tiling(const emitter *e, const vector_job *j, const vector_products *p, tiling *best) {
  double least_cycles = INFINITY;
  int64_t most_pieces = j->whole_rows ? 1 : divide_up(j->shape[0], WEFT_VECTOR_WIDTH);
  for (int banks = 1; banks <= WEFT_ACC_BANKS; banks *= 2) {
    // Two banks for each tile leave less overlap, which only a fuller round of rows can make up for.
    bool may_gain = 2 * banks <= emitter_banks(e) && best->cuts[AXIS_Y].granule < WEFT_VECTOR_ROWS;
    if (!isinf(least_cycles) && !may_gain) break;
    for (int64_t columns = 1; columns <= most_pieces; columns = search_next_size(columns)) {
      for (int id = ALGORITHM_ARRAY_CHANNELS_OUTER; id <= ALGORITHM_ARRAY_PIXELS_OUTER; id++) {
        tiling t = {.algorithm = id};
        if (!(p->allowed >> id & 1) || !try_columns(e, j, p, divide_up(most_pieces, columns), banks, &t)) continue;
        double cycles = epilogue_cycles(e, j, p, &t);
        if (cycles < least_cycles) least_cycles = cycles, *best = t;
      }
    }
  }
  return !isinf(least_cycles);
}

// The first weights need not wait for the task before, as all other loads may.
static void prefetch_weights(emitter *e, const job *product, const tiling *t) {
  tile first = tile_numbered(product, t, 0);
  tile_take_part(&first, product, t, 0);
  box weights = tile_weights(product, t, &first);
  ring_stage(&e->weight, &e->stream, WEFT_SRAM_WEIGHT, &weights);
}

// The other inputs go first: a load would wait for the whole of a `gemm` that writes its bank.
weft_status vector_epilogue_emit(emitter *e, lower_context *constants, const vector_job *j,
                                 const vector_products *products, int *algorithm) {
  const job *product = products->jobs;
  tiling chosen = {0};
  if (!choose_tiling(e, j, products, &chosen)) return WEFT_FAIL(WEFT_INTERNAL, "no tile of the product fits");
  *algorithm = chosen.algorithm;
  WEFT_TRY(stream_check_room(&e->stream, tiling_least_instructions(&chosen)));
  prefetch_weights(e, product, &chosen);
  for (int64_t i = 0, tiles = tiling_tiles(&chosen); i < tiles && e->stream.status == WEFT_OK; i++) {
    tile part = tile_numbered(product, &chosen, i);
    vector_tile t = {products->first_row + part.begin[AXIS_Y], part.count[AXIS_Y], part.begin[AXIS_CHANNEL],
                     .columns = part.count[AXIS_CHANNEL]};
    take_window(e, j, &t);
    load_inputs(e, j, &t);
    for (int64_t piece = 0, pieces = tiling_parts(&chosen); piece < pieces; piece++) {
      tile_take_part(&part, product, &chosen, piece);
      for (int p = 0; p < products->count; p++)
        emit_compute(e, &products->jobs[p], &chosen, &part, &part, array_row(e, &t, j->sums[p]));
    }
    finish_tile(e, constants, j, &t);
  }
  return e->stream.status;
}
