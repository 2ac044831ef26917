// A product of floats on the vector unit. Registers hold the sums of some rows of the result, one run of lanes wide,
// while a loop runs down the depth. The unit's own rows spread either down the result or across it, and a tile is long
// that way. The operand that is long too takes turns in banks 0 and 1; the sums, with the other operand, in 2 and 3.
#include "compiler/schedule/vector_tile.h"
#include "driver/base/arithmetic.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, FACTOR = WEFT_VECTOR_REGISTERS - 1, ROUND = WEFT_VECTOR_ROWS };
// Each piece of the depth loads and stores the sums, which a shorter one would not be worth.
enum { TILE_SIDE = 16, GOOD_DEPTH = 32 };

typedef struct {
  emitter *e;
  lower_context *constants;
  int64_t n, bank;  // words in an accumulator row, and in a bank
  bool across;
  int64_t rows, columns, depth;  // of a tile, at most
  matrix loaded;                 // the latest piece of the long operand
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

static void multiply(nest *s, piece p, const matrix *a, const matrix *b) {
  int64_t lanes = least(b->columns, WIDTH), unit_rows = s->across ? b->columns / lanes : least(a->rows, ROUND);
  int64_t each = s->across ? a->rows : a->rows / unit_rows, block = divide_up(each, divide_up(each, FACTOR));
  if (s->across) p.b.row_step = p.sums.row_step = WIDTH;
  if (!s->across && unit_rows > 1) p.a.row_step = each * p.a.pitch, p.sums.row_step = each * p.sums.pitch;
  vector_call call = {.fields = {.rows = unit_rows, .iterations = a->columns, .lanes = lanes, .last_lanes = lanes}};
  for (int64_t first = 0; first < each; first += block) add_rows(&call, &p, first, least(block, each - first));
  touch(s, &call, &p.a, a->rows, false);
  touch(s, &call, &p.b, b->rows, false);
  touch(s, &call, &p.sums, a->rows, true);
  vector_run(s->e, s->constants, &call);
}

static matrix part_of(matrix m, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  m.at.offset += (row * m.row_stride + column * m.column_stride) * (int64_t)sizeof(float);
  m.rows = least(rows, m.rows - row), m.columns = least(columns, m.columns - column);
  return m;
}

static array stage_long(nest *s, const matrix *m) {
  bool is_new = m->at.offset != s->loaded.at.offset || m->rows != s->loaded.rows || m->columns != s->loaded.columns;
  array at = {(s->long_turn += is_new) % 2 * s->bank, .pitch = round_up(m->columns, s->n)};
  if (is_new) vector_load(s->e, m, at.first / s->n), s->loaded = *m;
  return at;
}

static int64_t short_words(const nest *s) {
  return s->across ? s->rows * round_up(s->depth, s->n) : s->depth * round_up(s->columns, s->n);
}

// It has two places at the end of the sums' bank.
static array stage_short(nest *s, const matrix *m, const array *sums) {
  array at = {sums->first + s->bank - (1 + s->short_turn++ % 2) * short_words(s), .pitch = round_up(m->columns, s->n)};
  vector_load(s->e, m, at.first / s->n);
  return at;
}

// `a` has the tile's rows, and `b` its columns.
static void emit_tile(nest *s, const matrix *a, const matrix *b, const matrix *result) {
  piece p = {.sums = {(2 + s->result_turn++ % 2) * s->bank, .pitch = round_up(b->columns, s->n)}};
  for (int64_t k = 0; k < b->rows; k += s->depth, p.resumes = true) {
    matrix left = part_of(*a, 0, a->rows, k, s->depth), right = part_of(*b, k, s->depth, 0, b->columns);
    p.a = s->across ? stage_short(s, &left, &p.sums) : stage_long(s, &left);
    p.b = s->across ? stage_long(s, &right) : stage_short(s, &right, &p.sums);
    multiply(s, p, &left, &right);
  }
  vector_drain(s->e, result, p.sums.first / s->n, (weft_drain_fields){.output = WEFT_OUTPUT_INT32});
}

// The lanes, and the unit's rows, all do the same, so a ragged end is a tile of its own.
static int64_t next_length(int64_t left, int64_t longest, int64_t granule) {
  int64_t length = least(left, longest);
  return length < granule ? length : length - length % granule;
}

// The long operand's piece changes in the outer loop.
static void emit_matrices(nest *s, const matrix *a, const matrix *b, const matrix *result) {
  const int64_t extent[2] = {a->rows, b->columns}, longest[2] = {s->rows, s->columns};
  const int64_t granule[2] = {s->across ? 1 : ROUND, WIDTH};
  int64_t at[2], count[2], outer = s->across, inner = !s->across;
  for (at[outer] = 0; at[outer] < extent[outer]; at[outer] += count[outer]) {
    count[outer] = next_length(extent[outer] - at[outer], longest[outer], granule[outer]);
    for (at[inner] = 0; at[inner] < extent[inner] && s->e->stream.status == WEFT_OK; at[inner] += count[inner]) {
      count[inner] = next_length(extent[inner] - at[inner], longest[inner], granule[inner]);
      matrix left = part_of(*a, at[0], count[0], 0, a->columns), right = part_of(*b, 0, b->rows, at[1], count[1]);
      matrix out = part_of(*result, at[0], count[0], at[1], count[1]);
      emit_tile(s, &left, &right, &out);
    }
  }
}

static bool tile_fits(const nest *s) {
  int64_t pitch = round_up(s->columns, s->n);
  int64_t long_words = s->across ? s->depth * pitch : s->rows * round_up(s->depth, s->n);
  return long_words <= s->bank && s->rows * pitch + 2 * short_words(s) <= s->bank;
}

// Gives up depth down to a good one, then rows, then the rest.
static void choose_tile(nest *s, const float_product *p) {
  s->rows = least(p->rows, s->across ? TILE_SIDE : ROUND * TILE_SIDE);
  s->columns = least(p->columns, s->across ? ROUND * WIDTH : WIDTH);
  for (s->depth = least(p->depth, s->bank / WIDTH); !tile_fits(s);) {
    if (s->depth <= GOOD_DEPTH && s->rows > ROUND) s->rows = round_up(s->rows / 2, ROUND);
    else if (s->depth > 1) s->depth--;
    else if (s->columns > WIDTH) s->columns = round_up(s->columns / 2, WIDTH);
    else s->rows--;
  }
  s->depth = divide_up(p->depth, divide_up(p->depth, s->depth));
}

// The steps for one unit of depth: one for each row of sums, and one for the factor of each block of them.
static int64_t count_steps(int64_t rows, int64_t runs) { return (rows + divide_up(rows, FACTOR)) * runs; }

void float_product_emit(emitter *e, lower_context *constants, const float_product *p) {
  const weft_config *config = &e->stream.machine.config;
  nest s = {e, constants, config->array_size, .bank = vector_bank_words(config)};
  int64_t runs = divide_up(p->columns, WIDTH);
  s.across = count_steps(p->rows, divide_up(runs, ROUND)) < count_steps(divide_up(p->rows, ROUND), runs) * 7 / 8;
  choose_tile(&s, p);
  const int64_t shapes[FLOAT_OPERANDS][2] = {{p->rows, p->depth}, {p->depth, p->columns}, {p->rows, p->columns}};
  for (int64_t i = 0, end = weft_type_elements(&p->batches); i < end && e->stream.status == WEFT_OK; i++) {
    matrix m[FLOAT_OPERANDS];
    for (int k = 0; k < FLOAT_OPERANDS; k++) {
      const int64_t *stride = p->operands[k].stride;
      m[k] = (matrix){p->operands[k].at, WEFT_FLOAT32, shapes[k][0], shapes[k][1], stride[1], stride[0]};
      for (int64_t axis = p->batches.rank - 1, rest = i; axis >= 0; rest /= p->batches.shape[axis--])
        m[k].at.offset += rest % p->batches.shape[axis] * stride[p->batches.rank + 1 - axis] * (int64_t)sizeof(float);
    }
    emit_matrices(&s, &m[FLOAT_A], &m[FLOAT_B], &m[FLOAT_RESULT]);
  }
}
