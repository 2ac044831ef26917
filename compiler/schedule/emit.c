// The loop nest of a tiled job. For each tile of the result: load, compute and accumulate, then drain.
#include "compiler/schedule/emit.h"

#include "driver/base/arithmetic.h"

enum { BYTES_WORTH_A_CYCLE = 64 };

// A share that leaves too little of the span is ignored, which only costs overlap.
static void start_shared(ring *r, ring_starter *start, int64_t begin, int64_t end, const int64_t share[2],
                         int64_t word) {
  bool keeps_to = share[1] && 2 * (least(end, share[1]) - most(begin, share[0])) >= share[1] - share[0];
  start(r, keeps_to ? most(begin, share[0]) : begin, keeps_to ? least(end, share[1]) : end, word);
}

// Weights, tables and bodies stay for any later task that has the same ones, as each step of a recurrence does.
void emitter_start_chain(emitter *e, int64_t act_begin, int64_t act_end) {
  const weft_config *config = &e->stream.machine.config;
  int64_t word = weft_word_bytes(config);
  start_shared(&e->act, ring_reset, act_begin, act_end, e->share.act, word);
  start_shared(&e->weight, ring_keep_constants, 0, weft_sram_bytes(config, WEFT_SRAM_WEIGHT), e->share.weight, word);
  ring_reset(&e->side, 0, weft_sram_bytes(config, WEFT_SRAM_SIDE), word);
  ring_reset(&e->params, 0, config->param_channels, word);
  ring_keep_constants(&e->table, 0, WEFT_TABLE_BYTES, WEFT_TABLE_BYTES);
  start_shared(&e->body, ring_keep_constants, 0, WEFT_BODY_STEPS * WEFT_STEP_BYTES, e->share.body, word);
}

// Tiles in flight get banks of their own, so that a drain never waits for the compute queue's reads.
int64_t emitter_take_accumulators(emitter *e, int64_t rows) {
  const weft_config *config = &e->stream.machine.config;
  int banks = (int)divide_up(rows, bank_rows(config));
  int begin = banks <= emitter_banks(e) ? e->share.first_bank : 0;
  int first = e->next_bank >= begin && e->next_bank + banks <= begin + emitter_banks(e) ? e->next_bank : begin;
  e->next_bank = first + banks;
  return first * bank_rows(config);
}

static void correct_weight_zeros(emitter *e, const job *j, const tiling *t, const tile *part, weft_instr instr) {
  box corrections = tile_corrections(j, t, part);
  weft_compute_fields *c = &instr.compute;
  c->weight = ring_stage(&e->weight, &e->stream, WEFT_SRAM_WEIGHT, &corrections);
  c->weight_pitch = c->tap_pitch = c->weight_zero = 0;
  c->weight_unsigned = c->accumulate = 1;
  c->by_row = j->opcode == WEFT_OP_GEMM;
  stream_add(&e->stream, &instr);
}

// Weights are loaded first: the input may have to wait for the previous task, and the load queue is in order.
void emit_compute(emitter *e, const job *j, const tiling *t, const tile *staged, const tile *part, int64_t acc) {
  int64_t weight = 0;
  if (job_has_weights(j)) {
    box weights = tile_weights(j, t, part);
    weight = ring_stage(&e->weight, &e->stream, WEFT_SRAM_WEIGHT, &weights);
  }
  tile_input input = tile_find_input(j, t, staged);
  if (j->input.at.space != SPACE_ACT && box_bytes(&input.bytes)) {
    input.address = ring_stage(&e->act, &e->stream, WEFT_SRAM_ACT, &input.bytes);
  }
  weft_instr instr = tile_compute(j, t, part, &input);
  instr.compute.weight = weight;
  instr.compute.acc = acc;
  stream_add(&e->stream, &instr);
  if (j->corrected) correct_weight_zeros(e, j, t, part, instr);
}

// Returns the entry of the tile's first channel.
static int64_t stage_params(emitter *e, const job *j, const tile *part, int64_t copies) {
  int64_t wanted = j->first_param + part->begin[AXIS_CHANNEL], entry;
  bool all = 2 * j->param_count <= e->params.end;
  int64_t first = all ? 0 : wanted, count = all ? j->param_count : part->count[AXIS_CHANNEL];
  // The layer tells apart the arrays of a chain's jobs.
  box channels = {{e->stream.layer, first}, {1, 1, copies, count}, {j->bias.space, j->bias.offset, j->shifts.offset}};
  if (!ring_reserve(&e->params, &channels, copies * count, &entry)) return entry + wanted - first;
  const struct {
    bool needed;
    int sram, size;
    location at;
  } arrays[] = {{j->drain.biased, WEFT_SRAM_BIAS, 4, j->bias},
                {j->drain.per_channel, WEFT_SRAM_MULTIPLIER, 4, j->multipliers},
                {j->drain.per_channel, WEFT_SRAM_SHIFT, 1, j->shifts}};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
    box entries = box_run(location_plus(arrays[i].at, first * arrays[i].size), count * arrays[i].size);
    entries.count[2] = copies;
    if (arrays[i].needed) box_load(&e->stream, &entries, arrays[i].sram, entry * arrays[i].size);
  }
  return entry + wanted - first;
}

// A padded operand is loaded over a tile of filler.
static int64_t stage_side(emitter *e, const job *j, const tile *part) {
  box operand = tile_side(j, part);
  int64_t channels = part->count[AXIS_CHANNEL], bytes = part->count[AXIS_Y] * part->count[AXIS_X] * channels, address;
  if (operand.count[3] == channels) return ring_stage(&e->side, &e->stream, WEFT_SRAM_SIDE, &operand);
  box filler = {
      j->side_pad.filler, {1, 1, divide_up(bytes, JOB_FILLER_BYTES), least(bytes, JOB_FILLER_BYTES)}, {0, 0, 0, 1}};
  ring_reserve(&e->side, &(box){.at = {-1, e->stream.total}}, box_bytes(&filler), &address);
  box_load(&e->stream, &filler, WEFT_SRAM_SIDE, address);
  int64_t before = most(j->side_pad.first - j->first_param - part->begin[AXIS_CHANNEL], 0);
  if (operand.count[3]) box_load_apart(&e->stream, &operand, WEFT_SRAM_SIDE, address + before, channels);
  return address;
}

// Leaves the pixels that an output takes, which are the tile's last, and returns false if there are none.
static bool clip_to_output(const job *j, tile *part, int output) {
  int axis = j->shape.extent[AXIS_Y] > 1 ? AXIS_Y : AXIS_X;
  int64_t skipped = most(j->first_row[output] - part->begin[axis], 0);
  part->begin[axis] += skipped;
  part->count[axis] -= skipped;
  return part->count[axis] > 0;
}

void emit_drain(emitter *e, const job *j, const tiling *t, const tile *part, int64_t acc) {
  const weft_config *config = &e->stream.machine.config;
  bool adds = j->drain.output == WEFT_OUTPUT_ADD, has_params = j->drain.biased || j->drain.per_channel;
  int64_t param = has_params ? stage_params(e, j, part, tiling_drain_fold(config, j, t)) : 0;
  if (adds || j->drain.output == WEFT_OUTPUT_TABLE) {
    box table = box_run(j->table, adds ? WEFT_TABLE_BYTES : WEFT_TABLE_BYTES / 2);
    ring_stage(&e->table, &e->stream, WEFT_SRAM_TABLE, &table);
  }
  int64_t side = adds ? stage_side(e, j, part) : 0;
  for (int output = 0; output < j->output_count; output++) {
    tile taken = *part;
    if (!clip_to_output(j, &taken, output)) continue;
    int64_t skipped = part->count[AXIS_Y] * part->count[AXIS_X] - taken.count[AXIS_Y] * taken.count[AXIS_X];
    weft_instr instr = tile_drain(config, j, t, &taken, output);
    instr.drain.acc = acc + tile_acc_rows(config, j, t, part) - tile_acc_rows(config, j, t, &taken);
    instr.drain.param = param;
    instr.drain.side = adds ? side + skipped * part->count[AXIS_CHANNEL] : 0;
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
  for (int64_t i = 0, parts = tiling_parts(t); i < parts && e->stream.status == WEFT_OK; i++) {
    for (int n = 0; n < b->count; n++) {
      tile *staged = &b->tiles[n].staged, *part = &b->tiles[n].part;
      tile_take_part(staged, j, t, i);
      tile_take_part(part, j, t, i);
      emit_compute(e, j, t, staged, part, b->tiles[n].acc);
      if (i == parts - 1) emit_drain(e, j, t, part, b->tiles[n].acc);
    }
  }
  b->count = 0;
}

static void add_tile(emitter *e, const job *j, const tiling *t, batch *b, const tile *staged, const tile *part) {
  b->tiles[b->count].staged = *staged;
  b->tiles[b->count].part = *part;
  b->tiles[b->count++].acc = emitter_take_accumulators(e, tile_acc_rows(&e->stream.machine.config, j, t, part));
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
  batch b = {0};
  for (int64_t i = 0, tiles = tiling_tiles(t); i < tiles && e->stream.status == WEFT_OK; i++) {
    tile part = tile_numbered(j, t, i);
    add_halved(e, j, t, &b, &part, i + 1 == tiles ? t->taper : 0);
  }
  if (b.count) emit_batch(e, j, t, &b);
}

// Fetches take read beats that the next task's weights could have had, and a byte over the bus costs far more energy
// than a cycle's share of the time. With no task to come, instructions only break ties.
double emitter_price(const emitter *e, double instructions, double bytes) {
  if (e->last_task) return instructions / 4;
  return instructions * (double)timing_fetch_beats(&e->stream.machine) + bytes / BYTES_WORTH_A_CYCLE;
}

double emitter_score(const emitter *e) {
  return (double)e->stream.cycles + emitter_price(e, (double)e->stream.total, (double)e->stream.bytes);
}
