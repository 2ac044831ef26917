// A product of floats on the vector unit. Each row of the result is one of the unit's rows, whose registers hold the
// sums of some columns while a loop runs down the depth. Pieces of b take turns in banks 0 and 1, and tiles of the
// result, each with its piece of a, in banks 2 and 3.
#include "compiler/schedule/vector_tile.h"
#include "driver/base/arithmetic.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, FACTOR = WEFT_VECTOR_REGISTERS - 1, MOST_COLUMNS = 4 * FACTOR * WIDTH };

typedef struct {
  emitter *e;
  lower_context *constants;
  int64_t n, bank;  // words in an accumulator row, and in a bank
  matrix loaded;    // the latest piece of b
  int b_turn, result_turn;
} nest;

// Where the three arrays of one instruction start, in words.
typedef struct {
  int64_t a, b, sums;
} homes;

static weft_step_fields *add_step(vector_call *call, weft_step_fields step) {
  call->steps[call->fields.steps] = step;
  return &call->steps[call->fields.steps++];
}

// The sums of `count` runs of lanes, from the run `first`.
static void add_columns(vector_call *call, const homes *at, int64_t a_pitch, int64_t pitch, bool resumes, int first,
                        int count) {
  for (int i = 0; i < count; i++) {
    add_step(call,
             (weft_step_fields){WEFT_FUNCTION_COPY, resumes ? WEFT_OPERAND_MEMORY : WEFT_OPERAND_CONSTANT, .writes = 1,
                                .result = i, .offset = at->sums + (first + i) * WIDTH, .row_step = pitch});
  }
  weft_step_fields *last = add_step(
      call, (weft_step_fields){WEFT_FUNCTION_COPY, WEFT_OPERAND_MEMORY, .writes = 1, .result = FACTOR, .broadcast = 1,
                               .opens = 1, .offset = at->a, .row_step = a_pitch, .loop_step = 1});
  for (int i = 0; i < count; i++) {
    last = add_step(call, (weft_step_fields){WEFT_FUNCTION_FMA, FACTOR, WEFT_OPERAND_MEMORY, i, .writes = 1,
                                             .result = i, .offset = at->b + (first + i) * WIDTH, .loop_step = pitch});
  }
  last->closes = 1;
  for (int i = 0; i < count; i++)
    add_step(call, (weft_step_fields){WEFT_FUNCTION_COPY, i, .stores = 1, .offset = at->sums + (first + i) * WIDTH,
                                      .row_step = pitch});
}

static void multiply(nest *s, const homes *at, const matrix *a, const matrix *b, bool resumes) {
  const weft_config *config = &s->e->stream.machine.config;
  int64_t lanes = least(b->columns, WIDTH), pitch = round_up(b->columns, s->n), a_pitch = round_up(a->columns, s->n);
  vector_call call = {.fields = {.rows = a->rows, .iterations = a->columns, .lanes = lanes, .last_lanes = lanes}};
  int runs = (int)divide_up(b->columns, WIDTH), each = (int)divide_up(runs, most(1, divide_up(runs, FACTOR)));
  for (int first = 0; first < runs; first += each)
    add_columns(&call, at, a_pitch, pitch, resumes, first, (int)least(each, runs - first));
  footprint_add(&call.touches, config, SPACE_ACC, false, at->b / s->n, b->rows * pitch / s->n);
  footprint_add(&call.touches, config, SPACE_ACC, true, at->sums / s->n, a->rows * (pitch + a_pitch) / s->n);
  vector_run(s->e, s->constants, &call);
}

static matrix part_of(matrix m, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  m.at.offset += (row * m.row_stride + column * m.column_stride) * (int64_t)sizeof(float);
  m.rows = least(rows, m.rows - row), m.columns = least(columns, m.columns - column);
  return m;
}

static bool same_part(const matrix *a, const matrix *b) {
  return a->at.offset == b->at.offset && a->rows == b->rows && a->columns == b->columns;
}

// `b` has the tile's columns, and `a` its rows.
static void emit_tile(nest *s, const matrix *a, const matrix *b, const matrix *result, int64_t depth) {
  homes at = {.sums = (2 + s->result_turn++ % 2) * s->bank};
  at.a = at.sums + a->rows * round_up(b->columns, s->n);
  for (int64_t k = 0; k < b->rows; k += depth) {
    matrix left = part_of(*a, 0, a->rows, k, depth), right = part_of(*b, k, depth, 0, b->columns);
    bool is_new = !same_part(&right, &s->loaded);
    at.b = (s->b_turn += is_new) % 2 * s->bank;
    if (is_new) vector_load(s->e, &right, at.b / s->n), s->loaded = right;
    vector_load(s->e, &left, at.a / s->n);
    multiply(s, &at, &left, &right, k > 0);
  }
  vector_drain(s->e, result, at.sums / s->n, (weft_drain_fields){.output = WEFT_OUTPUT_INT32});
}

// All lanes of an instruction are active together, so a ragged end of the columns is a tile of its own.
static void emit_matrices(nest *s, const matrix *a, const matrix *b, const matrix *result) {
  int64_t granule = most(s->n, WIDTH), fitting = least(s->bank / b->rows, least(s->bank / WIDTH, MOST_COLUMNS));
  int64_t widest = most(granule, fitting / granule * granule);
  for (int64_t column = 0, columns; column < b->columns && s->e->stream.status == WEFT_OK; column += columns) {
    int64_t left = b->columns - column;
    columns = left < WIDTH ? left : least(widest, left / WIDTH * WIDTH);
    int64_t pitch = round_up(columns, s->n), depth = least(b->rows, s->bank / pitch);
    int64_t rows = s->bank / (pitch + round_up(depth, s->n));
    if (rows > WEFT_VECTOR_ROWS) rows -= rows % WEFT_VECTOR_ROWS;
    matrix right = part_of(*b, 0, b->rows, column, columns);
    for (int64_t row = 0; row < a->rows && s->e->stream.status == WEFT_OK; row += rows) {
      matrix part = part_of(*a, row, rows, 0, a->columns), out = part_of(*result, row, rows, column, columns);
      emit_tile(s, &part, &right, &out, depth);
    }
  }
}

void float_product_emit(emitter *e, lower_context *constants, const float_product *p) {
  const weft_config *config = &e->stream.machine.config;
  nest s = {e, constants, config->array_size, .bank = vector_bank_words(config)};
  for (int64_t i = 0, end = weft_type_elements(&p->batches[FLOAT_RESULT]); i < end && e->stream.status == WEFT_OK;
       i++) {
    matrix m[FLOAT_OPERANDS] = {
        {p->at[FLOAT_A], WEFT_FLOAT32, p->rows, p->depth, p->depth, 1},
        {p->at[FLOAT_B], WEFT_FLOAT32, p->depth, p->columns, p->by_row ? p->columns : 1, p->by_row ? 1 : p->depth},
        {p->at[FLOAT_RESULT], WEFT_FLOAT32, p->rows, p->columns, p->columns, 1}};
    for (int k = 0; k < FLOAT_OPERANDS; k++) {
      int64_t index = op_broadcast_index(&p->batches[k], &p->batches[FLOAT_RESULT], i);
      m[k].at.offset += index * m[k].rows * m[k].columns * (int64_t)sizeof(float);
    }
    emit_matrices(&s, &m[FLOAT_A], &m[FLOAT_B], &m[FLOAT_RESULT]);
  }
}
