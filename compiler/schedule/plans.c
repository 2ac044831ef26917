// Divides a step's tasks into chains and lone tasks, and decides which results between them stay on chip. Each plan is
// tried out on an idle core, and dynamic programming finds the cheapest sequence.
#include <math.h>

#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/search.h"
#include "driver/base/arithmetic.h"

// A task of more than LONGEST_TRIAL instructions is only estimated, and joins no chain. The trials of the chains that
// end at one task may emit CHAIN_BUDGET in all, which keeps compile time in line with the model's size. Cutting a stage
// costs about as much as STAGE_START of them.
enum { LONGEST_TRIAL = 8000, CHAIN_BUDGET = 120000, STAGE_START = 50 };
enum { MAX_LEAD = 4 };

// The cheapest way to run the tasks before some index, by whether their last result is on chip.
typedef struct {
  double score;
  plan last;
} prefix;

typedef struct {
  scheduler *s;
  prefix (*best)[2];
  // For the task in hand.
  bool too_long;
  int64_t budget;
  emitter e;
  chain c;
} planner;

static const job *first_job(const task *t) { return &t->series->first; }
static bool has_one_job(const task *t) {
  return !task_uses_vector_unit(t) && t->series_count == 1 && series_length(t->series) == 1;
}

// Whether the task's walk can read the result of the one before from the activation SRAM.
static bool follows(const scheduler *s, const task *t) {
  if (!s->options->keep_on_chip || t == s->tasks || t == s->tasks + s->task_count) return false;
  if (t->input == GRAPH_NONE || task_uses_vector_unit(t - 1) || s->tensors[t->input].root != t[-1].output) return false;
  const job *j = first_job(t);
  // A maximum cannot be cut, so its walk must be able to reach over the padding.
  if (j->opcode == WEFT_OP_MAX) return job_window_bytes(&j->shape) * j->input.stride[0] < 1 << 22;
  // Broadcasting is done by loads.
  bool may_broadcast = lower_row_of(&s->graph->nodes[t->node])->walks == WALKS_OUTER;
  return !may_broadcast || tensor_bytes(s, t->input) == tensor_bytes(s, t->output);
}

// Whether it also sees that result as the image that was written.
static bool can_chain(const scheduler *s, const task *t) {
  if (!s->options->chain || !follows(s, t) || !has_one_job(t - 1) || !has_one_job(t)) return false;
  const job *writer = first_job(t - 1), *reader = first_job(t);
  const int64_t *extent = writer->shape.extent, channels = extent[AXIS_CHANNEL];
  for (int axis = 0; axis < 2; axis++) {
    int64_t dense = axis == AXIS_Y ? extent[AXIS_X] * channels : channels;
    if (writer->output_stride[axis] != dense || reader->input.stride[axis] != dense ||
        reader->shape.window[axis].size != extent[axis])
      return false;
  }
  return reader->shape.extent[job_input_axis(reader)] == channels && reader->input.stride[2] == 1 &&
         job_result_bytes(writer) == 1 && extent[AXIS_Y] * writer->output_stride[0] == tensor_bytes(s, t->input);
}

// The part of the activation SRAM that a task's staged input needs at least.
static int64_t staging_bytes(const scheduler *s, const plan *p) {
  const job *j = first_job(&s->tasks[p->first]);
  int64_t share = weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT) / 4;
  if (p->input_on_chip) return 0;
  return j->opcode == WEFT_OP_MAX ? most(share, job_window_bytes(&j->shape) * s->machine.config.array_size) : share;
}

static emitter *idle_core(planner *r, const plan *p) {
  if (p->input_on_chip) root_of(r->s, r->s->tasks[p->first].input)->chip_address = 0;
  r->e = (emitter){.stream = stream_start(&r->s->machine, NULL)};
  return &r->e;
}

// The plan before would hide the first loads, unless they wait for its result.
static double trial_score(const planner *r, const plan *p) {
  return emitter_score(&r->e) - (double)r->e.stream.first_compute +
         (p->input_on_chip ? 0 : 2 * (double)r->s->machine.latency);
}

// The first job stands for all. With nothing on chip, a task that cannot be tiled is left to fail with its message.
static double try_lone_task(planner *r, const plan *p) {
  const task *t = &r->s->tasks[p->first];
  if (task_uses_vector_unit(t)) return 0;  // it has only one way
  emitter *e = idle_core(r, p);
  start_lone_task(r->s, p, e);
  if (p->output_on_chip && e->act.end - e->act.begin < staging_bytes(r->s, p)) return INFINITY;
  job j = located_job(r->s, p, p->first, job_joined(first_job(t)));
  shortlist list;
  search_grid(e, &j, t->allowed, &list);
  if (list.count == 0) return p->input_on_chip || p->output_on_chip ? INFINITY : (double)INT32_MAX;
  double jobs = (double)(t->series_count * series_length(t->series));
  r->too_long |= list.best->instructions > LONGEST_TRIAL;
  if (r->too_long) return jobs * list.best->score;
  job_emit(e, &j, &list.best->tiling);
  return jobs * trial_score(r, p);
}

static double try_chain(planner *r, const plan *p) {
  emitter *e = idle_core(r, p);
  r->budget -= STAGE_START * p->count;
  if (r->budget < 0 || !start_chain(r->s, p, e, &r->c)) return INFINITY;
  chain_emit(e, &r->c);
  r->budget -= e->stream.total;
  return e->stream.status == WEFT_OK ? trial_score(r, p) : INFINITY;
}

// Returns the score of all tasks up to the plan's end.
static double consider(planner *r, const plan *p) {
  double score = r->best[p->first][p->input_on_chip].score + (p->how.stripes ? try_chain(r, p) : try_lone_task(r, p));
  prefix *best = &r->best[p->first + p->count][p->output_on_chip];
  if (score < best->score) *best = (prefix){score, *p};
  return score;
}

typedef struct {
  plan plan;
  double score;
} scored_plan;

static bool improves(planner *r, scored_plan *best, plan p) {
  double score = consider(r, &p);
  if (score >= best->score) return false;
  *best = (scored_plan){p, score};
  return true;
}

static double refined(planner *r, scored_plan best) {
  if (best.score == INFINITY) return INFINITY;
  plan p = best.plan;
  p.how.in_order = !p.how.in_order;
  improves(r, &best, p);
  for (p = best.plan; p.how.axis == AXIS_Y && ++p.how.lead <= MAX_LEAD && improves(r, &best, p);) continue;
  return best.score;
}

// More stripes need less room and overlap sooner, but take more instructions, so this stops once they no longer gain.
static double try_rows(planner *r, plan p) {
  int64_t rows = first_job(&r->s->tasks[p.first + p.count - 1])->shape.extent[AXIS_Y];
  scored_plan best = {.score = INFINITY};
  int losses = 0;
  for (int64_t size = 2; size < 2 * rows && size < CHAIN_MAX_STRIPES && losses < 2; size = search_next_size(size)) {
    int stripes = (int)divide_up(rows, divide_up(rows, size));
    if (stripes == p.how.stripes) continue;
    p.how.stripes = stripes;
    losses += !improves(r, &best, p) && best.score < INFINITY && !r->c.shares_a_half;
  }
  return refined(r, best);
}

static double try_channels(planner *r, plan p) {
  scored_plan best = {.score = INFINITY};
  for (p.how = (striping){AXIS_CHANNEL, 1, .in_order = true}; p.how.stripes <= 2; p.how.stripes++)
    improves(r, &best, p);
  return refined(r, best);
}

// A chain must overlap the two units, or hold a result that may be too large to stay on chip whole.
static double try_chains(planner *r, plan p) {
  const scheduler *s = r->s;
  const task *first = &s->tasks[p.first];
  int on_array = 0;
  bool large = false;
  for (const task *t = first; t < first + p.count; t++) {
    on_array += first_job(t)->opcode == WEFT_OP_GEMM;
    large |= t > first && tensor_bytes(s, t->input) > weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT) / 3;
  }
  p.how.in_order = true;
  bool overlaps = on_array > 0 && on_array < p.count;
  double best = fmin(overlaps || large ? try_rows(r, p) : INFINITY, overlaps ? try_channels(r, p) : INFINITY);
  p.how.in_order = false;  // a copy is never what the array waits for
  p.how.unfolds = p.count < CHAIN_MAX_STAGES && job_can_unfold(first_job(first), first->allowed, &s->machine.config);
  return p.how.unfolds ? fmin(best, try_rows(r, p)) : best;
}

// Tries the tasks from `first` up to `end` with their input and output in each home. Returns whether they came near
// enough to the best for a longer chain to be worth trying.
static bool try_homes(planner *r, int first, int end, bool chained) {
  bool promising = false;
  for (int homes = 0; homes < 4; homes++) {
    plan p = {first, end - first, homes & 1, .output_on_chip = homes >> 1};
    if (r->best[first][p.input_on_chip].score == INFINITY) continue;
    if (p.output_on_chip && !follows(r->s, &r->s->tasks[end])) continue;
    idle_core(r, &p);
    act_room room = settle_homes(r->s, &p);
    if (room_left(&room) < 0) continue;
    double score = chained ? try_chains(r, p) : consider(r, &p), before = r->best[first][p.input_on_chip].score;
    promising |= score - before < 1.1 * (r->best[end][p.output_on_chip].score - before);
  }
  return promising;
}

// Until scratch memory is allocated, each tensor has bytes of its own.
static void pretend_homes(scheduler *s) {
  int64_t offset = 0;
  for (int i = -s->step->input_count; i < s->task_count; i++) {
    int tensor = i < 0 ? s->step->inputs[-1 - i].tensor : s->tasks[i].output;
    offset = lower_aligned(&s->machine.config, offset, tensor_bytes(s, tensor));
    s->tensors[tensor].memory = (location){PROGRAM_SCRATCH_REGION, offset};
    offset = (offset + tensor_bytes(s, tensor)) % INT32_MAX;
  }
}

static void find_best(planner *r) {
  const scheduler *s = r->s;
  int misses[CHAIN_MAX_STAGES] = {0};  // of the chains from each recent task
  for (int end = 1, earliest = 0; end <= s->task_count; end++) {
    const task *t = &s->tasks[end - 1];
    r->best[end][0].score = r->best[end][1].score = INFINITY;
    r->too_long = false;
    r->budget = CHAIN_BUDGET;
    try_homes(r, end - 1, end, false);
    if (!can_chain(s, t)) earliest = end - 1;
    if (r->too_long || !has_one_job(t) || !s->options->chain) earliest = end;
    misses[(end - 1) % CHAIN_MAX_STAGES] = 0;
    for (int first = end - 1; first >= most(earliest, end - CHAIN_MAX_STAGES); first--) {
      int *missed = &misses[first % CHAIN_MAX_STAGES];
      if (*missed < 2) *missed = try_homes(r, first, end, true) || first == end - 1 ? 0 : *missed + 1;
    }
  }
}

weft_status choose_plans(scheduler *s) {
  s->plans[0] = (plan){.count = 1};
  bool may_unfold = s->task_count == 1 && !task_uses_vector_unit(s->tasks) &&
                    job_can_unfold(first_job(s->tasks), s->tasks->allowed, &s->machine.config);
  if (s->task_count <= 1 && !may_unfold) return WEFT_OK;  // there is nothing to choose
  planner r = {s, .best = pool_alloc(&s->memory, s->task_count + 1, sizeof *r.best)};
  if (!r.best) return WEFT_NO_MEMORY;
  r.best[0][true].score = INFINITY;
  pretend_homes(s);
  find_best(&r);
  for (plan p = {.first = s->task_count}; p.first > 0; s->plans[p.first] = p) p = r.best[p.first][p.input_on_chip].last;
  for (const task *t = s->tasks; t < s->tasks + s->task_count; t++) {
    const tensor_state *result = &s->tensors[t->output];
    *s->options->keeping_changed |= result->root_reads == 1 && result->only_kept && follows(s, t + 1);
  }
  return WEFT_OK;
}
