// A product of floats on the vector unit. Registers hold the sums of some rows of the result, one run of lanes wide,
// while a loop runs down the depth. The unit's own rows spread down the result, across it, or over its batches, and a
// tile is long that way. The longer operand takes turns in banks 0 and 1; the sums, with the other operand, in 2 and 3.
#include "compiler/schedule/vector_tile.h"
#include "driver/base/arithmetic.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, FACTOR = WEFT_VECTOR_REGISTERS - 1, ROUND = WEFT_VECTOR_ROWS };
// Each piece of the depth loads and stores the sums, which a shorter one would not be worth.
enum { TILE_SIDE = 16, GOOD_DEPTH = 32 };

typedef enum { DOWN, ACROSS, OVER_BATCHES } direction;

// Matrices of one shape, `stride` elements apart. In the accumulators they follow each other.
typedef struct {
  matrix first;
  int64_t count, stride;
} stack;

typedef struct {
  emitter *e;
  lower_context *constants;
  int64_t n, bank;  // words in an accumulator row, and in a bank
  direction way;
  int64_t batches, rows, columns, depth;  // of a tile, at most
  stack loaded;                           // the latest piece of the long operand
  int long_turn, short_turn, result_turn;
} nest;

// An array in the accumulators, in words. Each of the unit's rows starts `row_step` further on.
typedef struct {
  int64_t first, pitch, row_step;
} array;

typedef struct {
  array a, b, sums;
  bool resumes;
} piece;

static void add_step(vector_call *call, weft_step_fields step, const array *at, int64_t row) {
  step.offset = at->first + row * at->pitch, step.row_step = at->row_step;
  call->steps[call->fields.steps++] = step;
}

static void add_rows(vector_call *call, const piece *p, int64_t first, int64_t count) {
  int start = p->resumes ? WEFT_OPERAND_MEMORY : WEFT_OPERAND_CONSTANT;
  for (int i = 0; i < count; i++)
    add_step(call, (weft_step_fields){WEFT_FUNCTION_COPY, start, .writes = 1, .result = i}, &p->sums, first + i);
  add_step(call,
           (weft_step_fields){WEFT_FUNCTION_COPY, WEFT_OPERAND_MEMORY, .writes = 1, .result = FACTOR, .opens = 1,
                              .loop_step = p->b.pitch},
           &p->b, 0);
  for (int i = 0; i < count; i++) {
    add_step(call,
             (weft_step_fields){WEFT_FUNCTION_FMA, WEFT_OPERAND_MEMORY, FACTOR, i, .writes = 1, .result = i,
                                .broadcast = 1, .closes = i == count - 1, .loop_step = 1},
             &p->a, first + i);
  }
  for (int i = 0; i < count; i++)
    add_step(call, (weft_step_fields){WEFT_FUNCTION_COPY, i, .stores = 1}, &p->sums, first + i);
}

static void touch(const nest *s, vector_call *call, const array *at, int64_t rows, bool writes) {
  footprint_add(&call->touches, &s->e->stream.machine.config, SPACE_ACC, writes, at->first / s->n,
                rows * at->pitch / s->n);
}

static void multiply(nest *s, piece p, const stack *a, const stack *b) {
  int64_t rows = a->first.rows, depth = b->first.rows, lanes = least(b->first.columns, WIDTH);
  int64_t unit_rows = s->way == DOWN ? least(rows, ROUND) : a->count * b->first.columns / lanes;
  int64_t each = s->way == DOWN ? rows / unit_rows : rows, block = divide_up(each, divide_up(each, FACTOR));
  if (s->way == ACROSS) p.b.row_step = p.sums.row_step = WIDTH;
  if (s->way != ACROSS && unit_rows > 1) p.a.row_step = each * p.a.pitch, p.sums.row_step = each * p.sums.pitch;
  if (s->way == OVER_BATCHES && unit_rows > 1) p.b.row_step = depth * p.b.pitch;
  vector_call call = {.fields = {.rows = unit_rows, .iterations = depth, .lanes = lanes, .last_lanes = lanes}};
  for (int64_t first = 0; first < each; first += block) add_rows(&call, &p, first, least(block, each - first));
  touch(s, &call, &p.a, a->count * rows, false);
  touch(s, &call, &p.b, a->count * depth, false);
  touch(s, &call, &p.sums, a->count * rows, true);
  vector_run(s->e, s->constants, &call);
}

static stack part_of(stack whole, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  matrix *m = &whole.first;
  m->at.offset += (row * m->row_stride + column * m->column_stride) * (int64_t)sizeof(float);
  m->rows = least(rows, m->rows - row), m->columns = least(columns, m->columns - column);
  return whole;
}

static void transfer(const nest *s, stack all, const array *at, bool drains) {
  matrix *m = &all.first;
  if (m->rows == 1) m->rows = all.count, m->row_stride = all.stride, all.count = 1;
  for (int64_t i = 0; i < all.count; i++, m->at.offset += all.stride * (int64_t)sizeof(float)) {
    int64_t acc = (at->first + i * m->rows * at->pitch) / s->n;
    drains ? vector_drain(s->e, m, acc, (weft_drain_fields){.output = WEFT_OUTPUT_INT32}) : vector_load(s->e, m, acc);
  }
}

static array stage_long(nest *s, const stack *wanted) {
  const matrix *m = &wanted->first, *old = &s->loaded.first;
  bool is_new = m->at.offset != old->at.offset || m->rows != old->rows || m->columns != old->columns ||
                wanted->count != s->loaded.count;
  array at = {(s->long_turn += is_new) % 2 * s->bank, .pitch = round_up(m->columns, s->n)};
  if (is_new) transfer(s, s->loaded = *wanted, &at, false);
  return at;
}

static int64_t a_words(const nest *s) { return s->batches * s->rows * round_up(s->depth, s->n); }
static int64_t b_words(const nest *s) { return s->batches * s->depth * round_up(s->columns, s->n); }
static int64_t short_words(const nest *s) { return s->way == DOWN ? b_words(s) : a_words(s); }

// It has two places at the end of the sums' bank.
static array stage_short(nest *s, const stack *wanted, const array *sums) {
  array at = {sums->first + s->bank - (1 + s->short_turn++ % 2) * short_words(s),
              .pitch = round_up(wanted->first.columns, s->n)};
  transfer(s, *wanted, &at, false);
  return at;
}

// `a` has the tile's rows, and `b` its columns.
static void emit_tile(nest *s, const stack *a, const stack *b, const stack *result) {
  piece p = {.sums = {(2 + s->result_turn++ % 2) * s->bank, .pitch = round_up(b->first.columns, s->n)}};
  for (int64_t k = 0; k < b->first.rows; k += s->depth, p.resumes = true) {
    stack left = part_of(*a, 0, s->rows, k, s->depth), right = part_of(*b, k, s->depth, 0, s->columns);
    p.a = s->way == DOWN ? stage_long(s, &left) : stage_short(s, &left, &p.sums);
    p.b = s->way == DOWN ? stage_short(s, &right, &p.sums) : stage_long(s, &right);
    multiply(s, p, &left, &right);
  }
  transfer(s, *result, &p.sums, true);
}

// The lanes, and the unit's rows, all do the same, so a ragged end is a tile of its own.
static int64_t next_length(int64_t left, int64_t longest, int64_t granule) {
  int64_t length = least(left, longest);
  return length < granule ? length : length - length % granule;
}

// The longer operand's piece changes in the outer loop.
static void emit_stacks(nest *s, const stack *a, const stack *b, const stack *result) {
  const int64_t extent[2] = {a->first.rows, b->first.columns}, longest[2] = {s->rows, s->columns};
  const int64_t granule[2] = {s->way == DOWN ? ROUND : 1, WIDTH}, depth = b->first.rows;
  int64_t at[2], count[2], outer = s->way != DOWN, inner = !outer;
  for (at[outer] = 0; at[outer] < extent[outer]; at[outer] += count[outer]) {
    count[outer] = next_length(extent[outer] - at[outer], longest[outer], granule[outer]);
    for (at[inner] = 0; at[inner] < extent[inner] && s->e->stream.status == WEFT_OK; at[inner] += count[inner]) {
      count[inner] = next_length(extent[inner] - at[inner], longest[inner], granule[inner]);
      stack left = part_of(*a, at[0], count[0], 0, depth), right = part_of(*b, 0, depth, at[1], count[1]);
      stack out = part_of(*result, at[0], count[0], at[1], count[1]);
      emit_tile(s, &left, &right, &out);
    }
  }
}

static bool tile_fits(const nest *s) {
  int64_t sums = s->batches * s->rows * round_up(s->columns, s->n);
  return (s->way == DOWN ? a_words(s) : b_words(s)) <= s->bank && sums + 2 * short_words(s) <= s->bank;
}

// Gives up depth down to a good one, then rows, then the rest.
static void choose_tile(nest *s, const float_product *p, int64_t batches) {
  s->batches = s->way == OVER_BATCHES ? least(batches, ROUND) : 1;
  s->rows = least(p->rows, s->way == DOWN ? ROUND * TILE_SIDE : TILE_SIDE);
  s->columns = least(p->columns, s->way == ACROSS ? ROUND * WIDTH : WIDTH);
  for (s->depth = least(p->depth, s->bank / WIDTH); !tile_fits(s);) {
    int64_t fewest_rows = s->way == DOWN ? ROUND : 1;
    if (s->depth <= GOOD_DEPTH && s->rows > fewest_rows) {
      s->rows = round_up(s->rows / 2, fewest_rows);
    } else if (s->depth > 1) {
      s->depth--;
    } else if (s->columns > WIDTH) {
      s->columns = round_up(s->columns / 2, WIDTH);
    } else {
      s->batches > 1 ? s->batches-- : s->rows--;
    }
  }
  s->depth = divide_up(p->depth, divide_up(p->depth, s->depth));
}

// A step for each row of sums, and one for the factor of each block of them.
static int64_t count_steps(int64_t rows) { return rows + divide_up(rows, FACTOR); }

// Tiles that go down load the least, so another way must save a good share of the steps.
static direction choose_way(const float_product *p, int64_t batches) {
  int64_t whole_runs = p->columns / WIDTH, ragged = p->columns % WIDTH != 0;
  int64_t down = (count_steps(p->rows / ROUND) + count_steps(p->rows % ROUND != 0)) * (whole_runs + ragged) * batches;
  int64_t across = count_steps(p->rows) * (divide_up(whole_runs, ROUND) + ragged) * batches;
  int64_t over = count_steps(p->rows) * (whole_runs + ragged) * divide_up(batches, ROUND);
  return 4 * least(across, over) > 3 * down ? DOWN : 2 * over > across ? ACROSS : OVER_BATCHES;
}

static stack stack_of(const float_product *p, int operand, int64_t batch, int64_t count) {
  const int64_t *stride = p->operands[operand].stride;
  matrix m = {p->operands[operand].at,
              WEFT_FLOAT32,
              operand == FLOAT_B ? p->depth : p->rows,
              operand == FLOAT_A ? p->depth : p->columns,
              stride[1],
              stride[0]};
  for (int64_t axis = p->batches.rank - 1, rest = batch; axis >= 0; rest /= p->batches.shape[axis--])
    m.at.offset += rest % p->batches.shape[axis] * stride[p->batches.rank + 1 - axis] * (int64_t)sizeof(float);
  return (stack){m, count, stride[2]};
}

void float_product_emit(emitter *e, lower_context *constants, const float_product *p) {
  const weft_config *config = &e->stream.machine.config;
  int64_t in_line = p->batches.rank ? p->batches.shape[p->batches.rank - 1] : 1;
  nest s = {e, constants, config->array_size, vector_bank_words(config), .way = choose_way(p, in_line)};
  choose_tile(&s, p, in_line);
  for (int64_t i = 0, count; i < weft_type_elements(&p->batches) && e->stream.status == WEFT_OK; i += count) {
    count = least(s.batches, in_line - i % in_line);
    stack a = stack_of(p, FLOAT_A, i, count), b = stack_of(p, FLOAT_B, i, count);
    stack result = stack_of(p, FLOAT_RESULT, i, count);
    emit_stacks(&s, &a, &b, &result);
  }
}
