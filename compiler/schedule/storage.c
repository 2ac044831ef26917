// Gives each tensor of a device step its home: the activation SRAM, a region of its own, or scratch memory.
#include <string.h>

#include "compiler/schedule/scheduler.h"
#include "driver/base/arithmetic.h"

enum { SCRATCH_DELAY = 2 };

static int64_t chip_bytes(const scheduler *s, int tensor) {
  return round_up(tensor_bytes(s, tensor), weft_word_bytes(&s->machine.config));
}

// A result that the next plan walks over lies at the other end of the SRAM from this one's input.
act_room settle_homes(scheduler *s, const plan *p) {
  int input = s->tasks[p->first].input;
  act_room room = {.size = weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT), .near_is_top = true};
  if (p->input_on_chip) {
    room.near_is_top = root_of(s, input)->chip_address > 0;
    room_take(&room, true, chip_bytes(s, input));
  }
  for (const task *t = &s->tasks[p->first], *last = t + p->count - 1; t <= last; t++) {
    for (int i = 0; i < task_output_count(t); i++) {
      tensor_state *result = &s->tensors[task_output(t, i)];
      result->on_chip = t == last && p->output_on_chip;
      result->in_memory = (t == last && !result->on_chip) || result->root_reads > 1 || result->leaves_step;
      if (result->on_chip) result->chip_address = room_take(&room, false, chip_bytes(s, task_output(t, i)));
    }
  }
  return room;
}

// The tensors in scratch memory that are still needed, by address.
typedef struct {
  int count;
  int *tensors;
} scratch;

static weft_status allocate_scratch(scheduler *s, scratch *live, int tensor) {
  int64_t size = tensor_bytes(s, tensor), offset = 0;
  int at = 0;
  for (; at < live->count && offset + size > s->tensors[live->tensors[at]].memory.offset; at++) {
    offset = lower_aligned(&s->machine.config,
                           s->tensors[live->tensors[at]].memory.offset + tensor_bytes(s, live->tensors[at]), size);
  }
  if (offset + size > UINT32_MAX) return WEFT_FAIL(WEFT_UNSUPPORTED, "the live tensors are past the limit of 4 GiB");
  memmove(&live->tensors[at + 1], &live->tensors[at], (live->count++ - at) * sizeof *live->tensors);
  live->tensors[at] = tensor;
  s->tensors[tensor].memory = (location){PROGRAM_SCRATCH_REGION, offset};
  uint32_t *bytes = &s->program->region_bytes[PROGRAM_SCRATCH_REGION];
  *bytes = most(*bytes, offset + size);
  return WEFT_OK;
}

static void release_scratch(const scheduler *s, scratch *live, int finished_task) {
  int kept = 0;
  for (int i = 0; i < live->count; i++) {
    const tensor_state *t = &s->tensors[live->tensors[i]];
    if (t->last_task > finished_task || t->leaves_step || t->graph_input) live->tensors[kept++] = live->tensors[i];
  }
  live->count = kept;
}

static weft_status allocate(scheduler *s, scratch *live, int tensor) {
  tensor_state *t = &s->tensors[tensor];
  bool wants_region = (t->graph_input || t->holds_output) && tensor_bytes(s, tensor) > 0;
  if (wants_region && !t->region && s->next_region < WEFT_REGIONS) {
    t->region = s->next_region++;
    s->program->region_bytes[t->region] = tensor_bytes(s, tensor);
    if (t->holds_output) s->program->writable_regions |= 1U << t->region;
  }
  t->memory = (location){t->region, 0};
  return t->region ? WEFT_OK : allocate_scratch(s, live, tensor);
}

static void fill_placements(const scheduler *s, program_placement *placements, int count) {
  for (int i = 0; i < count; i++) {
    location at = root_of(s, placements[i].tensor)->memory;
    placements[i].region = (int)at.space;
    placements[i].offset = at.offset;
  }
}

weft_status plan_storage(scheduler *s) {
  program_step *step = s->step;
  // Memory that is used again at once would keep the tasks of a braid from overlapping.
  int delay = 0;
  for (int i = 0; i < s->task_count; i++) delay = s->tasks[i].vector ? SCRATCH_DELAY : delay;
  scratch live = {0, pool_alloc(&s->memory, step->input_count + step->node_count, sizeof(int))};
  if (!live.tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < step->input_count; i++) WEFT_TRY(allocate(s, &live, step->inputs[i].tensor));
  for (const plan *p = s->plans; p < s->plans + s->task_count; p += p->count) {
    settle_homes(s, p);
    for (const task *t = &s->tasks[p->first]; t < &s->tasks[p->first + p->count]; t++) {
      for (int i = 0; i < task_output_count(t); i++)
        if (s->tensors[task_output(t, i)].in_memory) WEFT_TRY(allocate(s, &live, task_output(t, i)));
    }
    release_scratch(s, &live, p->first + p->count - 1 - delay);
  }
  fill_placements(s, step->inputs, step->input_count);
  fill_placements(s, step->outputs, step->output_count);
  return WEFT_OK;
}

static location located(const scheduler *s, location at, bool on_chip) {
  if (at.space >= 0) return at;
  const tensor_state *root = root_of(s, location_tensor(at));
  return location_plus(on_chip ? (location){SPACE_ACT, root->chip_address} : root->memory, at.offset);
}

location located_in_memory(const scheduler *s, location at) { return located(s, at, false); }

job located_job(const scheduler *s, const plan *p, int task_index, job j) {
  const tensor_state *result = &s->tensors[s->tasks[task_index].output];
  location output = j.outputs[0];
  j.input.at = located(s, j.input.at, p->input_on_chip);
  j.weights = located(s, j.weights, false);
  j.bias = located(s, j.bias, false);
  j.side.at = located(s, j.side.at, false);
  j.output_count = 0;
  if (result->on_chip) j.outputs[j.output_count++] = located(s, output, true);
  if (result->in_memory) j.outputs[j.output_count++] = located(s, output, false);
  return j;
}

void start_lone_task(scheduler *s, const plan *p, emitter *e) {
  act_room room = settle_homes(s, p);
  int64_t bytes = room_left(&room), address = room_take(&room, true, bytes);
  emitter_start_chain(e, address, address + bytes);
  e->stream.layer = s->graph->nodes[s->tasks[p->first].node].layer;
}

// The stage that makes the tensor at `at`, or CHAIN_NONE.
static int stage_of(const scheduler *s, const plan *p, location at) {
  for (int i = 0; i < p->count && at.space < 0; i++) {
    if (s->tasks[p->first + i].output == s->tensors[location_tensor(at)].root) return i;
  }
  return CHAIN_NONE;
}

bool start_chain(scheduler *s, const plan *p, emitter *e, chain *c) {
  act_room room = settle_homes(s, p);
  c->how = p->how;
  c->count = p->count;
  for (int i = 0; i < p->count; i++) {
    const task *t = &s->tasks[p->first + i];
    const job *j = &t->series->first;
    if (stage_of(s, p, j->weights) != CHAIN_NONE || stage_of(s, p, j->bias) != CHAIN_NONE) return false;
    c->stages[i] = (stage){located_job(s, p, p->first + i, *j), p->first + i, s->graph->nodes[t->node].layer,
                           t->allowed, .side_stage = stage_of(s, p, j->side.at)};
  }
  bool fits = chain_cut(c, e, &room);
  for (int i = 0; fits && i < c->count; i++) fits = stage_choose_tiles(c, i, e);
  return fits;
}
