// The loop nest of a tiled job. For each tile of the result: load, compute and accumulate, then drain.
#include "compiler/schedule/tile.h"
#include "driver/base/arithmetic.h"

void emitter_start_task(emitter *e, int layer, int64_t act_begin, int64_t act_end) {
  const weft_config *config = &e->stream.machine.config;
  int64_t word = weft_word_bytes(config);
  e->stream.layer = layer;
  ring_reset(&e->act, act_begin, act_end, word);
  ring_reset(&e->weight, 0, weft_sram_bytes(config, WEFT_SRAM_WEIGHT), word);
  ring_reset(&e->side, 0, weft_sram_bytes(config, WEFT_SRAM_SIDE), word);
  ring_reset(&e->params, 0, config->param_channels, word);
  ring_reset(&e->table, 0, WEFT_TABLE_BYTES, WEFT_TABLE_BYTES);
}

// Tiles in flight get banks of their own, so that a drain never waits for the compute queue's reads.
static int64_t take_accumulators(emitter *e, const tile *part) {
  const weft_config *config = &e->stream.machine.config;
  int64_t bank_rows = weft_acc_rows(config) / WEFT_ACC_BANKS;
  int banks = (int)divide_up(tile_acc_rows(config, part), bank_rows);
  int first = e->next_bank + banks <= WEFT_ACC_BANKS ? e->next_bank : 0;
  e->next_bank = first + banks;
  return first * bank_rows;
}

static void correct_weight_zeros(emitter *e, const job *j, const tiling *t, const tile *part, weft_instr instr) {
  box corrections = tile_corrections(&e->stream.machine.config, j, t, part);
  weft_compute_fields *c = &instr.compute;
  c->weight = ring_stage(&e->weight, &e->stream, WEFT_SRAM_WEIGHT, &corrections);
  c->weight_pitch = c->tap_pitch = c->weight_zero = 0;
  c->weight_unsigned = c->accumulate = 1;
  c->by_row = j->opcode == WEFT_OP_GEMM;
  stream_add(&e->stream, &instr);
}

// Weights are loaded first: the input may have to wait for the previous task, and the load queue is in order.
static void compute_part(emitter *e, const job *j, const tiling *t, const tile *staged, const tile *part, int64_t acc) {
  const weft_config *config = &e->stream.machine.config;
  int64_t weight = 0;
  if (job_has_weights(j)) {
    box weights = tile_weights(config, j, t, part);
    weight = ring_stage(&e->weight, &e->stream, WEFT_SRAM_WEIGHT, &weights);
  }
  tile_input input = tile_find_input(j, t, staged);
  if (j->input.at.space != SPACE_ACT && box_bytes(&input.bytes)) {
    input.address = ring_stage(&e->act, &e->stream, WEFT_SRAM_ACT, &input.bytes);
  }
  weft_instr instr = tile_compute(config, j, t, part, &input);
  instr.compute.weight = weight;
  instr.compute.acc = acc;
  stream_add(&e->stream, &instr);
  if (j->corrected) correct_weight_zeros(e, j, t, part, instr);
}

// Returns the entry of the tile's first channel.
static int64_t stage_params(emitter *e, const job *j, const tile *part) {
  int64_t wanted = j->first_param + part->begin[AXIS_CHANNEL], entry;
  bool all = 2 * j->param_count <= e->params.end;
  int64_t first = all ? 0 : wanted, count = all ? j->param_count : part->count[AXIS_CHANNEL];
  box channels = box_run((location){0, first}, count);
  if (!ring_reserve(&e->params, &channels, count, &entry)) return entry + wanted - first;
  const struct {
    bool needed;
    int sram, size;
    location at;
  } arrays[] = {{j->drain.biased, WEFT_SRAM_BIAS, 4, j->bias},
                {j->drain.per_channel, WEFT_SRAM_MULTIPLIER, 4, j->multipliers},
                {j->drain.per_channel, WEFT_SRAM_SHIFT, 1, j->shifts}};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
    box entries = box_run(location_plus(arrays[i].at, first * arrays[i].size), count * arrays[i].size);
    if (arrays[i].needed) box_load(&e->stream, &entries, arrays[i].sram, entry * arrays[i].size);
  }
  return entry + wanted - first;
}

static void drain_part(emitter *e, const job *j, const tile *part, int64_t acc) {
  int64_t param = j->drain.biased || j->drain.per_channel ? stage_params(e, j, part) : 0, side = 0;
  bool adds = j->drain.output == WEFT_OUTPUT_ADD;
  if (adds || j->drain.output == WEFT_OUTPUT_TABLE) {
    box table = box_run(j->table, adds ? WEFT_TABLE_BYTES : WEFT_TABLE_BYTES / 2);
    ring_stage(&e->table, &e->stream, WEFT_SRAM_TABLE, &table);
  }
  if (adds) {
    box operand = tile_side(j, part);
    side = ring_stage(&e->side, &e->stream, WEFT_SRAM_SIDE, &operand);
  }
  for (int output = 0; output < j->output_count; output++) {
    weft_instr instr = tile_drain(j, part, output);
    instr.drain.acc = acc;
    instr.drain.param = param;
    instr.drain.side = side;
    stream_add(&e->stream, &instr);
  }
}

// Tiles of the result that are summed together. Each `part` is its `staged`, or some of the pixels of that.
typedef struct {
  int count;
  struct {
    tile staged, part;
    int64_t acc;
  } tiles[WEFT_ACC_BANKS];
} batch;

static void emit_batch(emitter *e, const job *j, const tiling *t, batch *b) {
  int64_t depths = t->cuts[AXIS_DEPTH].pieces, columns = t->cuts[AXIS_KX].pieces;
  int64_t parts = t->cuts[AXIS_KY].pieces * columns * depths;
  for (int64_t i = 0; i < parts && e->stream.status == WEFT_OK; i++) {
    const int64_t turns[] = {i / depths / columns, i / depths % columns, i % depths};
    for (int n = 0; n < b->count; n++) {
      tile *staged = &b->tiles[n].staged, *part = &b->tiles[n].part;
      for (int axis = AXIS_KY; axis < AXIS_COUNT; axis++) {
        tile_take_piece(part, j, t, axis, turns[axis - AXIS_KY]);
        staged->begin[axis] = part->begin[axis];
        staged->count[axis] = part->count[axis];
      }
      compute_part(e, j, t, staged, part, b->tiles[n].acc);
      if (i == parts - 1) drain_part(e, j, part, b->tiles[n].acc);
    }
  }
  b->count = 0;
}

static void add_tile(emitter *e, const job *j, const tiling *t, batch *b, const tile *staged, const tile *part) {
  b->tiles[b->count].staged = *staged;
  b->tiles[b->count].part = *part;
  b->tiles[b->count++].acc = take_accumulators(e, part);
  if (!t->interleaved || b->count == WEFT_ACC_BANKS) emit_batch(e, j, t, b);
}

static void add_halved(emitter *e, const job *j, const tiling *t, batch *b, const tile *whole, int times) {
  tile rest = *whole;
  for (int i = 0; i < times; i++) {
    int axis = rest.count[AXIS_Y] > 1 ? AXIS_Y : AXIS_X;
    tile first = rest;
    first.count[axis] = round_up(divide_up(rest.count[axis], 2), t->cuts[axis].granule);
    if (first.count[axis] >= rest.count[axis]) break;
    add_tile(e, j, t, b, whole, &first);
    rest.begin[axis] += first.count[axis];
    rest.count[axis] -= first.count[axis];
  }
  add_tile(e, j, t, b, whole, &rest);
}

void job_emit(emitter *e, const job *j, const tiling *t) {
  int64_t columns = t->cuts[AXIS_X].pieces, pixels = t->cuts[AXIS_Y].pieces * columns;
  int64_t channels = t->cuts[AXIS_CHANNEL].pieces;
  bool pixels_outer = algorithm_pixels_outer(t->algorithm);
  batch b = {0};
  for (int64_t i = 0; i < pixels * channels && e->stream.status == WEFT_OK; i++) {
    int64_t pixel = pixels_outer ? i / channels : i % pixels;
    tile part = {0};
    tile_take_piece(&part, j, t, AXIS_Y, pixel / columns);
    tile_take_piece(&part, j, t, AXIS_X, pixel % columns);
    tile_take_piece(&part, j, t, AXIS_CHANNEL, pixels_outer ? i % channels : i / pixels);
    add_halved(e, j, t, &b, &part, i + 1 == pixels * channels ? t->taper : 0);
  }
  if (b.count) emit_batch(e, j, t, &b);
}
