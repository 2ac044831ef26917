#include "compiler/program/homes.h"

#include <string.h>

enum { TENSOR_ALIGNMENT = 16, NEVER = -1 };
static const int64_t FOR_EVER = INT64_MAX;

// In ticks: one for each host node, and two for a device step, whose inputs are gone before its outputs come.
typedef struct {
  int64_t born, dies;
  bool is_port, read_unborn;
  int region;  // that it may have to itself, or 0
} lifetime;

typedef struct {
  const program *p;
  lifetime *lives;
  int *births, birth_count;  // the tensors in order of birth
  int *live, live_count;     // those in the arena at the present tick, in order of offset
  uint32_t operand_count;
} survey;

static uint64_t bytes_of(const survey *s, int tensor) { return weft_type_bytes(&s->p->graph->tensors[tensor].type); }

// ---- Lifetimes

static void note_read(survey *s, int tensor, int64_t tick) {
  lifetime *life = &s->lives[tensor];
  life->read_unborn |= life->born == NEVER;
  if (tick > life->dies) life->dies = tick;
}

static void note_write(survey *s, int tensor, int64_t tick) {
  lifetime *life = &s->lives[tensor];
  if (life->born == NEVER) {
    life->born = tick;
    s->births[s->birth_count++] = tensor;
  }
  if (tick > life->dies) life->dies = tick;
}

static void follow_host_step(survey *s, const program_step *step, int64_t *tick) {
  const graph_node *nodes = s->p->graph->nodes;
  for (int n = step->first_node; n < step->first_node + step->node_count; n++) {
    ++*tick;
    for (int i = 0; i < nodes[n].input_count; i++) {
      if (op_has_input(&nodes[n], i)) note_read(s, nodes[n].inputs[i], *tick);
    }
    note_write(s, nodes[n].output, *tick);
    if ((uint32_t)nodes[n].input_count > s->operand_count) s->operand_count = (uint32_t)nodes[n].input_count;
  }
}

static void follow_device_step(survey *s, const program_step *step, int64_t *tick) {
  *tick += 2;
  for (int i = 0; i < step->input_count; i++) {
    if (step->inputs[i].region != PROGRAM_CONSTANT_REGION) note_read(s, step->inputs[i].tensor, *tick - 1);
  }
  for (int i = 0; i < step->output_count; i++) note_write(s, step->outputs[i].tensor, *tick);
}

// The caller may fill the inputs once and run many times, so they last like the outputs.
static void follow_program(survey *s) {
  const graph *g = s->p->graph;
  int64_t tick = 0;
  for (int i = 0; i < g->input_count; i++) note_write(s, g->inputs[i], tick);
  for (int i = 0; i < s->p->step_count; i++) {
    (s->p->steps[i].on_device ? follow_device_step : follow_host_step)(s, &s->p->steps[i], &tick);
  }
  for (int i = 0; i < g->input_count + g->output_count; i++) {
    int port = i < g->input_count ? g->inputs[i] : g->outputs[i - g->input_count];
    note_read(s, port, FOR_EVER);
    s->lives[port].is_port = true;
  }
}

// ---- Regions

typedef struct {
  int tensor;
  bool shared;
} tenancy;

static void note_tenants(const survey *s, const program_placement *placements, int count, tenancy *regions) {
  for (int i = 0; i < count; i++) {
    const program_placement *at = &placements[i];
    tenancy *region = &regions[at->region];
    region->shared |= (region->tensor != GRAPH_NONE && region->tensor != at->tensor) ||
                      bytes_of(s, at->tensor) != s->p->region_bytes[at->region];
    region->tensor = at->tensor;
  }
}

// An input or output that is all of a region can stay there. But a program may not write its caller's input.
static void find_own_regions(survey *s) {
  tenancy regions[WEFT_REGIONS];
  for (int r = 0; r < WEFT_REGIONS; r++) regions[r] = (tenancy){GRAPH_NONE, false};
  for (int i = 0; i < s->p->step_count; i++) {
    const program_step *step = &s->p->steps[i];
    if (!step->on_device) continue;
    note_tenants(s, step->inputs, step->input_count, regions);
    note_tenants(s, step->outputs, step->output_count, regions);
  }
  for (int r = WEFT_REGIONS - 1; r >= PROGRAM_FIRST_TENSOR_REGION; r--) {
    if (regions[r].tensor == GRAPH_NONE || regions[r].shared) continue;
    lifetime *life = &s->lives[regions[r].tensor];
    if (life->is_port && !(life->born == 0 && s->p->writable_regions >> r & 1)) life->region = r;
  }
}

static weft_status take_survey(const program *p, pool *memory, survey *s) {
  size_t count = (size_t)p->graph->tensor_count;
  *s = (survey){.p = p, .lives = pool_alloc(memory, count, sizeof *s->lives)};
  s->births = pool_alloc(memory, count, sizeof *s->births);
  s->live = pool_alloc(memory, count, sizeof *s->live);
  if (!s->lives || !s->births || !s->live) return WEFT_NO_MEMORY;
  for (size_t t = 0; t < count; t++) s->lives[t] = (lifetime){.born = NEVER, .dies = NEVER};
  follow_program(s);
  find_own_regions(s);
  return WEFT_OK;
}

// ---- The arena

static void forget_dead(survey *s, int64_t tick) {
  int kept = 0;
  for (int i = 0; i < s->live_count; i++) {
    if (s->lives[s->live[i]].dies >= tick) s->live[kept++] = s->live[i];
  }
  s->live_count = kept;
}

static void make_live(survey *s, int at, int tensor) {
  memmove(&s->live[at + 1], &s->live[at], (size_t)(s->live_count++ - at) * sizeof *s->live);
  s->live[at] = tensor;
}

static uint64_t aligned(uint64_t offset) {
  return (offset + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
}

static uint64_t first_gap(survey *s, const tensor_home *homes, uint64_t offset, int tensor) {
  forget_dead(s, s->lives[tensor].born);
  int at = 0;
  for (; at < s->live_count && offset + bytes_of(s, tensor) > homes[s->live[at]].offset; at++) {
    offset = aligned(homes[s->live[at]].offset + bytes_of(s, s->live[at]));
  }
  make_live(s, at, tensor);
  return offset;
}

static tensor_home home_of(const survey *s, int tensor, uint64_t start) {
  const lifetime *life = &s->lives[tensor];
  if (life->dies == NEVER) return (tensor_home){IMAGE_HOME_NONE, 0};
  if (s->p->graph->tensors[tensor].data) return (tensor_home){IMAGE_HOME_IMAGE, 0};
  if (life->read_unborn && bytes_of(s, tensor)) return (tensor_home){IMAGE_HOME_NONE, 0};
  return life->region ? (tensor_home){(uint32_t)life->region, 0} : (tensor_home){IMAGE_HOME_HOST, start};
}

weft_status homes_plan(const program *p, bool share, pool *memory, home_plan *plan) {
  survey s;
  WEFT_TRY(take_survey(p, memory, &s));
  uint64_t start = aligned((uint64_t)s.operand_count * IMAGE_OPERAND_BYTES);
  tensor_home *homes = pool_alloc(memory, (size_t)p->graph->tensor_count, sizeof *homes);
  if (!homes) return WEFT_NO_MEMORY;
  *plan = (home_plan){homes, s.operand_count, start};
  for (int t = 0; t < p->graph->tensor_count; t++) homes[t] = home_of(&s, t, start);
  for (int i = 0; i < s.birth_count; i++) {
    int t = s.births[i];
    if (homes[t].home != IMAGE_HOME_HOST || !bytes_of(&s, t)) continue;
    homes[t].offset = share ? first_gap(&s, homes, start, t) : plan->host_bytes;
    uint64_t end = aligned(homes[t].offset + bytes_of(&s, t));
    if (end > plan->host_bytes) plan->host_bytes = end;
  }
  return WEFT_OK;
}

// ---- Checking

static bool has_room(survey *s, const tensor_home *homes, int tensor) {
  forget_dead(s, s->lives[tensor].born);
  uint64_t start = homes[tensor].offset;
  int at = 0;
  while (at < s->live_count && homes[s->live[at]].offset + bytes_of(s, s->live[at]) <= start) at++;
  if (at < s->live_count && homes[s->live[at]].offset < start + bytes_of(s, tensor)) return false;
  make_live(s, at, tensor);
  return true;
}

static bool may_lie_at(const survey *s, int tensor, uint32_t home) {
  uint32_t planned = home_of(s, tensor, 0).home;
  if (s->p->graph->tensors[tensor].data) return planned == IMAGE_HOME_NONE || home == IMAGE_HOME_IMAGE;
  return home == planned || (home == IMAGE_HOME_HOST && planned < WEFT_REGIONS);
}

static weft_status check_homes(const program *p, const tensor_home *homes, pool *memory) {
  survey s;
  WEFT_TRY(take_survey(p, memory, &s));
  for (int t = 0; t < p->graph->tensor_count; t++) {
    if (may_lie_at(&s, t, homes[t].home)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "tensor \"%s\" has a home that does not suit it", p->graph->tensors[t].name);
  }
  for (int i = 0; i < s.birth_count; i++) {
    int t = s.births[i];
    if (homes[t].home != IMAGE_HOME_HOST || !bytes_of(&s, t) || has_room(&s, homes, t)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "tensor \"%s\" overwrites one that is still needed", p->graph->tensors[t].name);
  }
  return WEFT_OK;
}

weft_status homes_check(const program *p, const tensor_home *homes) {
  pool memory = {0};
  weft_status status = check_homes(p, homes, &memory);
  pool_free(&memory);
  return status;
}
