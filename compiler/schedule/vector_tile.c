#include "compiler/schedule/vector_tile.h"

#include "driver/base/arithmetic.h"

enum { WORD = sizeof(uint32_t) };

// A sum over a window of one byte is that byte, widened.
static void widen(emitter *e, const matrix *m, int64_t acc) {
  box bytes = {m->at, {1, 1, m->rows, m->columns}, {0, 0, m->row_stride, m->column_stride}};
  weft_instr sum = {.header.opcode = WEFT_OP_SUM,
                    .compute = {.act = ring_stage(&e->act, &e->stream, WEFT_SRAM_ACT, &bytes),
                                .acc = acc,
                                .height = 1,
                                .width = m->rows,
                                .channels = m->columns,
                                .depth = 1,
                                .kernel_height = 1,
                                .kernel_width = 1,
                                .y_limit = 1,
                                .x_step = m->columns,
                                .x_limit = m->rows * m->columns,
                                .act_unsigned = m->dtype != WEFT_INT8}};
  stream_add(&e->stream, &sum);
}

void vector_load(emitter *e, const matrix *m, int64_t acc) {
  int64_t n = e->stream.machine.config.array_size, pitch = round_up(m->columns, n) * WORD;
  if (weft_dtype_bytes(m->dtype) == 1) {
    widen(e, m, acc);
    return;
  }
  weft_instr load = {
      .header.opcode = WEFT_OP_LOAD,
      .load = {WEFT_SRAM_ACC, acc * n * WORD, m->at.space, m->at.offset, .bytes = m->columns * WORD, .rows = 1,
               .planes = m->rows, .plane_stride = m->row_stride * WORD, .plane_pitch = pitch}};
  weft_load_fields *l = &load.load;
  if (m->columns > 1 && m->column_stride != 1) {
    l->bytes = l->row_pitch = WORD, l->rows = m->columns, l->row_stride = m->column_stride * WORD;
  } else if (l->bytes == pitch && l->plane_stride == pitch) {
    l->bytes *= l->planes, l->planes = 1;
  }
  stream_add(&e->stream, &load);
}

void vector_drain(emitter *e, const matrix *m, int64_t acc, weft_drain_fields fields) {
  int64_t size = (int64_t)weft_dtype_bytes(m->dtype);
  weft_instr drain = {.header.opcode = WEFT_OP_DRAIN, .drain = fields};
  weft_drain_fields *d = &drain.drain;
  d->acc = acc, d->height = m->rows, d->width = most(d->width, 1), d->channels = m->columns;
  d->region = m->at.space, d->offset = m->at.offset, d->y_stride = m->row_stride * size;
  stream_add(&e->stream, &drain);
}

int64_t vector_step_cycles(const weft_config *config, int64_t rows) {
  return round_up(rows, WEFT_VECTOR_ROWS) * WEFT_VECTOR_WIDTH / least(config->vector_lanes, config->array_size);
}

static int64_t count_turns(const vector_call *call) {
  int64_t turns = 0;
  bool looping = false;
  for (const weft_step_fields *step = call->steps; step < call->steps + call->fields.steps; step++) {
    looping |= step->opens;
    turns += looping ? call->fields.iterations : 1;
    looping &= !step->closes;
  }
  return turns;
}

void vector_run(emitter *e, lower_context *constants, vector_call *call) {
  const weft_config *config = &e->stream.machine.config;
  uint8_t bytes[WEFT_BODY_STEPS * WEFT_STEP_BYTES] = {0};
  for (int i = 0; i < call->fields.steps && e->stream.status == WEFT_OK; i++) {
    if (weft_step_encode(&call->steps[i], bytes + i * WEFT_STEP_BYTES) != WEFT_OK)
      e->stream.status = weft_error_at(WEFT_INTERNAL, "scheduled an illegal step");
  }
  int64_t size = round_up(call->fields.steps * WEFT_STEP_BYTES, config->bus_bytes);
  box body = box_run(lower_shared_constant(constants, bytes, size), size);
  int64_t address = ring_stage(&e->body, &e->stream, WEFT_SRAM_BODY, &body);
  footprint_add(&call->touches, config, SPACE_SRAM + WEFT_SRAM_BODY, false, address, size);
  weft_instr instr = {.header.opcode = WEFT_OP_VECTOR, .vector = call->fields};
  instr.vector.body = address / WEFT_STEP_BYTES;
  stream_add_vector(&e->stream, &instr, &call->touches,
                    count_turns(call) * vector_step_cycles(config, call->fields.rows));
}
