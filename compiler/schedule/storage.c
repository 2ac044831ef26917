// Gives each tensor of a device step its home: the activation SRAM, a region of its own, or scratch memory.
#include <string.h>

#include "compiler/schedule/scheduler.h"
#include "driver/base/arithmetic.h"

// A result is drained twice, on chip and to memory, only if it takes this many array passes, which hide that.
enum { PASSES_TO_DRAIN_TWICE = 4 };

static int64_t tensor_bytes(const scheduler *s, int tensor) {
  return (int64_t)weft_type_bytes(&s->graph->tensors[tensor].type);
}

static int64_t chip_bytes(const scheduler *s, int tensor) {
  return round_up(tensor_bytes(s, tensor), weft_word_bytes(&s->machine.config));
}

static bool reads_from_chip(const scheduler *s, const task *reader, int tensor) {
  if (reader->input == GRAPH_NONE || s->tensors[reader->input].root != tensor) return false;
  const job *j = &reader->series->first;
  // A maximum cannot be cut, so its walk must be able to reach over the padding.
  if (j->opcode == WEFT_OP_MAX) return job_window_bytes(&j->shape) * j->input.stride[0] < 1 << 22;
  // Broadcasting is done by loads.
  bool may_broadcast = lower_row_of(&s->graph->nodes[reader->node])->walks == WALKS_OUTER;
  return !may_broadcast || tensor_bytes(s, tensor) == tensor_bytes(s, reader->output);
}

// The part of the activation SRAM that a task's staged input needs at least.
static int64_t staging_bytes(const scheduler *s, int index) {
  const job *j = &s->tasks[index].series->first;
  int64_t share = weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT) / 4;
  if (input_on_chip(s, index)) return 0;
  return j->opcode == WEFT_OP_MAX ? most(share, job_window_bytes(&j->shape) * s->machine.config.array_size) : share;
}

static bool should_stay(scheduler *s, int index) {
  const task *t = &s->tasks[index];
  const tensor_state *result = &s->tensors[t->output];
  if (!s->options->keep_on_chip || index + 1 == s->task_count || !reads_from_chip(s, t + 1, t->output)) return false;
  if (chip_bytes(s, t->output) + staging_bytes(s, index) > result->staging_end - result->staging_begin) return false;
  if (result->root_reads == 1 && result->only_kept) *s->options->keeping_changed = true;
  if (result->root_reads == 1 && !result->leaves_step) return true;
  int64_t macs = graph_node_macs(s->graph, &s->graph->nodes[t->node]);
  return macs >= PASSES_TO_DRAIN_TWICE * s->machine.config.array_size * tensor_bytes(s, t->output);
}

// A result that the next task walks over stays on chip, at the other end of the SRAM from the task's own input.
static void plan_chip(scheduler *s) {
  for (int i = 0; i < s->task_count; i++) {
    const task *t = &s->tasks[i];
    tensor_state *result = &s->tensors[t->output];
    result->staging_begin = 0;
    result->staging_end = weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT);
    if (input_on_chip(s, i)) {
      int64_t address = s->tensors[t[-1].output].chip_address;
      if (address == 0) result->staging_begin = chip_bytes(s, t->input);
      if (address > 0) result->staging_end = address;
    }
    result->on_chip = should_stay(s, i);
    result->in_memory = !result->on_chip || result->root_reads > 1 || result->leaves_step;
    if (!result->on_chip) continue;
    if (result->staging_begin > 0) {
      result->chip_address = result->staging_end -= chip_bytes(s, t->output);
    } else {
      result->chip_address = 0;
      result->staging_begin = chip_bytes(s, t->output);
    }
  }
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
  plan_chip(s);
  scratch live = {0, pool_alloc(&s->memory, step->input_count + s->task_count, sizeof(int))};
  if (!live.tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < step->input_count; i++) WEFT_TRY(allocate(s, &live, step->inputs[i].tensor));
  for (int i = 0; i < s->task_count; i++) {
    if (s->tensors[s->tasks[i].output].in_memory) WEFT_TRY(allocate(s, &live, s->tasks[i].output));
    release_scratch(s, &live, i);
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

void locate_operands(const scheduler *s, int task_index, job *j) {
  const tensor_state *result = &s->tensors[s->tasks[task_index].output];
  location output = j->outputs[0];
  j->input.at = located(s, j->input.at, input_on_chip(s, task_index));
  j->weights = located(s, j->weights, false);
  j->bias = located(s, j->bias, false);
  j->side.at = located(s, j->side.at, false);
  j->output_count = 0;
  if (result->on_chip) j->outputs[j->output_count++] = located(s, output, true);
  if (result->in_memory) j->outputs[j->output_count++] = located(s, output, false);
}
