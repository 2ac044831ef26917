// Hides the vector unit's work behind the array's. A braid is neighbouring tasks on strands, each with its own
// share of the SRAMs: those that the vector unit bounds, and the others. They are emitted in turn and then reordered,
// which keeps their meaning whatever the shares are.
#include <math.h>

#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/vector_tile.h"
#include "driver/base/arithmetic.h"

// Reordering takes time in the square of the instructions.
enum { MAX_TASKS = 16, MAX_INSTRUCTIONS = 16000 };

// A task can start on its producer's first results only if those are whole columns, or else whole rows. If it has two
// producers, as attention's scores do, they must advance together: the leading tasks take two strands in turn, or just
// the last two of them do.
typedef enum {
  BRAID_BY_COLUMNS,
  BRAID_BY_ROWS,
  BRAID_BY_FEW_ROWS,
  BRAID_IN_PAIRS,
  BRAID_IN_ONE_PAIR,
  BRAID_NONE
} braid_kind;

enum { VECTOR_STRAND = STREAM_STRANDS - 1, ROW_BLOCKS = 4 };

typedef struct {
  int first, count;
  int leading;      // tasks before the first that the vector unit bounds after a product
  int before_norm;  // tasks before a normalisation that follows a product, or 0
  braid_kind kind;
  core_share array, vector;
} braid;

static bool is_vector_bound(const scheduler *s, const task *t) {
  if (!t->vector) return false;
  const vector_job *j = t->vector;
  double turns = (double)(j->body.step_count * divide_up(j->shape[0], WEFT_VECTOR_WIDTH)),
         n = s->machine.config.array_size;
  for (int axis = 1; axis < j->rank; axis++) turns *= (double)j->shape[axis];
  return turns * (double)vector_step_cycles(&s->machine.config, 1) / WEFT_VECTOR_ROWS >
         (double)graph_node_macs(s->graph, &s->graph->nodes[t->node]) * t->series_count / n / n;
}

// Chains, float products and long rows need all the banks.
static bool can_braid(const scheduler *s, const plan *p) {
  const task *t = &s->tasks[p->first];
  if (!s->options->chain || p->how.stripes || t->floats) return false;
  const vector_job *j = t->vector;
  return !j || !j->whole_rows ||
         vector_most_rows(&s->machine.config, j, j->shape[0], 1) >= least(j->shape[1], WEFT_VECTOR_ROWS * 3 / 4);
}

// Such weights can stay on chip for their other readers, unless a share crowds them out.
static bool has_recurring_weights(const scheduler *s, const task *t) {
  const graph_node *node = &s->graph->nodes[t->node];
  if (!lower_row_of(node)->algorithms || !s->graph->tensors[node->inputs[1]].data) return false;
  return s->tensors[node->inputs[1]].reads > 1 &&
         tensor_bytes(s, node->inputs[1]) <= weft_sram_bytes(&s->machine.config, WEFT_SRAM_WEIGHT);
}

// The bodies share their SRAM only if the longest of each strand both fit.
static void set_shares(const scheduler *s, braid *b) {
  const weft_config *config = &s->machine.config;
  int64_t word = weft_word_bytes(config), bodies[2] = {0}, all_bodies = WEFT_BODY_STEPS * WEFT_STEP_BYTES, kept = 0;
  int64_t weights = weft_sram_bytes(config, WEFT_SRAM_WEIGHT), half = weft_sram_bytes(config, WEFT_SRAM_ACT) / 2;
  for (const task *t = &s->tasks[b->first]; t < &s->tasks[b->first + b->count]; t++) {
    int strand = is_vector_bound(s, t);
    if (t->vector) bodies[strand] = most(bodies[strand], round_up(t->vector->body.step_count * WEFT_STEP_BYTES, word));
    if (strand && t->series) kept = round_up(weights / 3, word);
  }
  b->array = (core_share){0, WEFT_ACC_BANKS / 2, .act = {0, half}, .weight = {kept, weights}};
  b->vector = (core_share){WEFT_ACC_BANKS / 2, WEFT_ACC_BANKS / 2, .act = {half, half / 2 * 3}, .weight = {0, kept}};
  for (const task *t = &s->tasks[b->first]; t < &s->tasks[b->first + b->count]; t++)
    if (has_recurring_weights(s, t)) b->array.weight[0] = b->array.weight[1] = b->vector.weight[1] = 0;
  if (2 * bodies[0] + bodies[1] > all_bodies) return;
  b->array.body[1] = b->vector.body[0] = 2 * bodies[0];
  b->vector.body[1] = all_bodies;
}

static bool normalises(const task *t) {
  for (int n = 0; t->group && n < t->group->count; n++)
    if (t->group->nodes[n]->op == GRAPH_LAYER_NORM || t->group->nodes[n]->op == GRAPH_RMS_NORM) return true;
  return false;
}

// It has no tasks unless there is work for both units. The product after a normalisation begins a new block of a
// model, which another kind of braid may suit.
static braid find_braid(const scheduler *s, int first) {
  braid b = {.first = first};
  bool has_vector = false, has_array = false, has_led = false;
  for (int i = first; i < s->task_count && b.count < MAX_TASKS && can_braid(s, &s->plans[i]); i++, b.count++) {
    if (b.before_norm && s->tasks[i].series) break;
    if (has_array && !b.before_norm && normalises(&s->tasks[i])) b.before_norm = b.count;
    bool bound = is_vector_bound(s, &s->tasks[i]);
    has_vector |= bound;
    has_led |= bound && has_array;
    b.leading += !has_led;
    has_array |= !bound && graph_node_macs(s->graph, &s->graph->nodes[s->tasks[i].node]) > 0;
  }
  if (!has_vector || !has_array) b.count = 0;
  set_shares(s, &b);
  return b;
}

static void halve(int64_t span[2], int half, int64_t word) { span[!half] = (span[0] + span[1]) / 2 / word * word; }

// Sets the strand and the share of one of the braid's tasks.
static void take_share(scheduler *s, const braid *b, int index) {
  emitter *e = &s->emitter;
  bool bound = is_vector_bound(s, &s->tasks[b->first + index]);
  bool by_rows = b->kind == BRAID_BY_ROWS || b->kind == BRAID_BY_FEW_ROWS;
  int first_paired = b->kind == BRAID_IN_PAIRS ? 0 : b->kind == BRAID_IN_ONE_PAIR ? b->leading - 2 : b->leading;
  bool paired = !bound && index >= first_paired && index < b->leading;
  e->stream.strand = bound ? VECTOR_STRAND : paired && index % 2;
  e->share = e->stream.strand == VECTOR_STRAND ? b->vector : b->array;
  e->share.preferred = 1U << (by_rows ? ALGORITHM_ARRAY_PIXELS_OUTER : ALGORITHM_ARRAY_CHANNELS_OUTER);
  e->share.most_rows =
      by_rows ? ROW_BLOCKS * (int64_t)s->machine.config.array_size / (1 + (b->kind == BRAID_BY_FEW_ROWS)) : 0;
  if (!paired) return;
  e->share.banks /= 2;
  e->share.first_bank = e->stream.strand * e->share.banks;
  int64_t *spans[] = {e->share.act, e->share.weight, e->share.body};
  for (size_t i = 0; i < sizeof spans / sizeof *spans; i++)
    halve(spans[i], e->stream.strand, weft_word_bytes(&s->machine.config));
}

static weft_status emit_in_turn(scheduler *s, const braid *b) {
  for (int i = 0; i < b->count; i++) {
    if (b->kind != BRAID_NONE) take_share(s, b, i);
    WEFT_TRY(emit_plan(s, &s->plans[b->first + i]));
  }
  return WEFT_OK;
}

static weft_status emit_braid(scheduler *s, const braid *b) {
  if (b->kind == BRAID_NONE) return emit_in_turn(s, b);
  const stream before = s->emitter.stream;
  text_buffer records = {0};
  s->emitter.stream.code = NULL;
  s->emitter.stream.records = &records;
  weft_status status = emit_in_turn(s, b);
  s->emitter.stream = before;
  s->emitter.share = (core_share){0};
  if (status == WEFT_OK) stream_add_reordered(&s->emitter.stream, &records);
  text_free(&records);
  explain_braid(s, b->count, s->emitter.stream.cycles - before.cycles);
  return status == WEFT_OK ? s->emitter.stream.status : status;
}

typedef struct {
  double score;
  int64_t instructions;
} outcome;

// A trial that fails, as when a share is too small for a tile, scores infinity. Only a lack of memory is passed on.
static weft_status try_out(scheduler *s, const braid *b, outcome *result) {
  const emitter before = s->emitter;
  int algorithms[MAX_TASKS];
  for (int i = 0; i < b->count; i++) algorithms[i] = s->tasks[b->first + i].algorithm;
  s->emitter.stream.code = NULL;
  s->trying = true;
  weft_status status = emit_braid(s, b);
  s->emitter.last_task = false;
  *result = (outcome){status == WEFT_OK ? emitter_score(&s->emitter) : INFINITY,
                      s->emitter.stream.total - before.stream.total};
  s->trying = false;
  s->emitter = before;
  for (int i = 0; i < b->count; i++) s->tasks[b->first + i].algorithm = algorithms[i];
  return status == WEFT_NO_MEMORY ? status : WEFT_OK;
}

// If no kind pays, the normalisation is left to begin the next braid.
static weft_status emit_best(scheduler *s, braid *b) {
  outcome best, tried;
  braid_kind best_kind = b->kind = BRAID_NONE;
  WEFT_TRY(try_out(s, b, &best));
  bool is_short = best.score < INFINITY && best.instructions <= MAX_INSTRUCTIONS;
  for (b->kind = 0; is_short && b->kind < (b->leading > 1 ? BRAID_NONE : BRAID_IN_PAIRS); b->kind++) {
    WEFT_TRY(try_out(s, b, &tried));
    if (tried.score < best.score) best = tried, best_kind = b->kind;
  }
  b->kind = best_kind;
  if (b->kind == BRAID_NONE && b->before_norm) b->count = b->before_norm;
  return emit_braid(s, b);
}

weft_status emit_plans(scheduler *s) {
  for (int first = 0, count; first < s->task_count; first += count) {
    braid b = find_braid(s, first);
    WEFT_TRY(b.count ? emit_best(s, &b) : emit_plan(s, &s->plans[first]));
    count = b.count ? b.count : s->plans[first].count;
  }
  return WEFT_OK;
}
