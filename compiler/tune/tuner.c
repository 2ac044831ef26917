// Each candidate first runs alone and is checked, with no ReLU or later layer to hide an error. A layer's neighbours
// change what is best, so the close ones then run in the whole graph, and a change stays only if that gets faster.
#include "compiler/tune/tuner.h"

#include <string.h>

#include "compiler/tune/workload.h"

// Alone, an operator also moves tensors that would stay on chip, which evens out its candidates. One that is still
// this much slower than the best does not win in the graph.
static const double hopeless_ratio = 1.25;

// Without the graph, a smaller gain than this may be a loss among the operator's neighbours.
static const double clear_gain_ratio = 1.02;

typedef struct {
  const graph *graph;
  tune_selection selection;
  const compile_options *extra;
  tune_measure *measure;
  void *context;
  pool *memory;
  tune_result *result;
  int *first_nodes;  // by operator, in the untuned program's graph
} tuner;

static weft_status run_trial(tuner *t, const tune_selection *selection, tune_trial trial, int64_t *cycles) {
  program *p;
  WEFT_TRY(tune_compile(trial.graph, selection, t->extra, &p));
  trial.program = p;
  weft_status status = t->measure(t->context, &trial, cycles);
  program_destroy(p);
  return status;
}

static weft_status find_operators(tuner *t, const program *untuned) {
  tune_result *r = t->result;
  r->operators = pool_alloc(t->memory, (size_t)untuned->choice_count, sizeof *r->operators);
  t->first_nodes = pool_alloc(t->memory, (size_t)untuned->choice_count, sizeof *t->first_nodes);
  t->selection.tuned.items = pool_alloc(t->memory, (size_t)untuned->choice_count, sizeof(tune_entry));
  if (!r->operators || !t->first_nodes || !t->selection.tuned.items) return WEFT_NO_MEMORY;
  for (const program_choice *c = untuned->choices; c < untuned->choices + untuned->choice_count; c++) {
    tune_operator fresh = {.untuned = c->algorithm};
    compile_fingerprint(untuned->graph, c->node, fresh.fingerprint);
    tune_operator *op = r->operators;
    while (op < r->operators + r->count && strcmp(op->fingerprint, fresh.fingerprint) != 0) op++;
    if (op == r->operators + r->count) {
      fresh.candidate_count = tune_allowed(&t->selection, untuned->graph, c->node, fresh.candidates);
      t->first_nodes[r->count++] = c->node;
      *op = fresh;
    }
    op->layer_count++;
    if (op->untuned != c->algorithm) op->untuned = 0;
  }
  return WEFT_OK;
}

static weft_status measure_alone(tuner *t, const graph *passed, int node, tune_operator *op) {
  workload w = workload_of_node(passed, &passed->nodes[node]);
  graph *alone;
  WEFT_TRY(workload_build(&w, op->fingerprint, &alone));
  weft_status status = WEFT_OK;
  for (int i = 0; i < op->candidate_count && status == WEFT_OK; i++) {
    tune_selection pinned = {.target = t->selection.target, .pin_count = 1, .pins = &(tune_pin){0, op->candidates[i]}};
    tune_trial trial = {.graph = alone, .fingerprint = op->fingerprint, .algorithm = op->candidates[i], .check = true};
    status = run_trial(t, &pinned, trial, &op->cycles_alone[i]);
  }
  graph_destroy(alone);
  return status;
}

// Runs the whole graph with the present winners.
static weft_status measure_whole(tuner *t, tune_trial trial, int64_t *cycles) {
  tune_entries *tuned = &t->selection.tuned;
  tuned->count = 0;
  for (const tune_operator *op = t->result->operators; op < t->result->operators + t->result->count; op++) {
    if (op->winner)
      tuned->items[tuned->count++] = (tune_entry){.fingerprint = op->fingerprint, .algorithm = op->winner};
  }
  trial.graph = t->graph;
  return run_trial(t, &t->selection, trial, cycles);
}

static int candidate_index(const tune_operator *op, int algorithm) {
  int i = op->candidate_count - 1;
  while (i >= 0 && op->candidates[i] != algorithm) i--;
  return i;
}

static int fastest_candidate(const tune_operator *op) {
  int best = 0;
  for (int i = 1; i < op->candidate_count; i++) best = op->cycles_alone[i] < op->cycles_alone[best] ? i : best;
  return best;
}

static weft_status try_in_graph(tuner *t, tune_operator *op) {
  int64_t fastest = op->cycles_alone[fastest_candidate(op)];
  for (int i = 0; i < op->candidate_count; i++) {
    if (op->candidates[i] == op->untuned || (double)op->cycles_alone[i] > hopeless_ratio * (double)fastest) continue;
    int previous = op->winner;
    int64_t cycles;
    op->winner = op->candidates[i];
    tune_trial trial = {.fingerprint = op->fingerprint, .algorithm = op->winner};
    WEFT_TRY(measure_whole(t, trial, &cycles));
    if (cycles >= t->result->tuned_cycles) {
      op->winner = previous;
      continue;
    }
    trial.check = true;
    WEFT_TRY(measure_whole(t, trial, &t->result->tuned_cycles));
  }
  return WEFT_OK;
}

// Where the compiler's own choice has won, it is recorded too, unless fixing it loses cycles elsewhere.
static weft_status record_untuned_winners(tuner *t) {
  tune_result *r = t->result;
  tune_operator *before = pool_copy(t->memory, r->operators, (size_t)r->count * sizeof *before);
  if (!before) return WEFT_NO_MEMORY;
  for (tune_operator *op = r->operators; op < r->operators + r->count; op++) {
    if (!op->winner) op->winner = op->untuned;
  }
  int64_t cycles;
  WEFT_TRY(measure_whole(t, (tune_trial){.check = true}, &cycles));
  if (cycles > r->tuned_cycles) {
    r->operators = before;
  } else {
    r->tuned_cycles = cycles;
  }
  return WEFT_OK;
}

static weft_status choose_in_graph(tuner *t, const program *untuned) {
  tune_result *r = t->result;
  tune_trial trial = {.graph = t->graph, .program = untuned, .check = true};
  WEFT_TRY(t->measure(t->context, &trial, &r->untuned_cycles));
  r->tuned_cycles = r->untuned_cycles;
  for (int i = 0; i < r->count; i++) WEFT_TRY(try_in_graph(t, &r->operators[i]));
  return record_untuned_winners(t);
}

static bool is_clearly_slower(const tune_operator *op, int candidate, int best) {
  return (double)op->cycles_alone[candidate] > clear_gain_ratio * (double)op->cycles_alone[best];
}

// The compiler may choose either way again: as it did in the model, or as it does for the operator alone.
static void choose_alone(tune_operator *op, int logged, tune_result *r) {
  int alone = candidate_index(op, op->untuned), best = fastest_candidate(op);
  if (candidate_index(op, logged) >= 0) op->untuned = logged;
  int usual = candidate_index(op, op->untuned);
  bool gains = is_clearly_slower(op, usual, best) || is_clearly_slower(op, alone, best);
  if (gains) op->winner = op->candidates[best];
  r->untuned_cycles += op->cycles_alone[usual];
  r->tuned_cycles += op->cycles_alone[gains ? best : usual];
}

// `*untuned` is the caller's to destroy, after a failure too.
static weft_status measure_candidates(tuner *t, program **untuned) {
  tune_result *r = t->result;
  *r = (tune_result){0};
  t->selection.tuned = (tune_entries){0};
  WEFT_TRY(tune_compile(t->graph, &t->selection, t->extra, untuned));
  WEFT_TRY(find_operators(t, *untuned));
  for (int i = 0; i < r->count; i++) WEFT_TRY(measure_alone(t, (*untuned)->graph, t->first_nodes[i], &r->operators[i]));
  return WEFT_OK;
}

weft_status tune_graph(const graph *g, const tune_selection *selection, const compile_options *extra,
                       tune_measure *measure, void *context, pool *memory, tune_result *result) {
  tuner t = {g, *selection, extra, measure, context, memory, result, NULL};
  program *untuned = NULL;
  weft_status status = measure_candidates(&t, &untuned);
  if (status == WEFT_OK) status = choose_in_graph(&t, untuned);
  program_destroy(untuned);
  return status;
}

weft_status tune_logged(const graph *g, int logged, const tune_selection *selection, const compile_options *extra,
                        tune_measure *measure, void *context, pool *memory, tune_result *result) {
  tuner t = {g, *selection, extra, measure, context, memory, result, NULL};
  program *untuned = NULL;
  weft_status status = measure_candidates(&t, &untuned);
  for (int i = 0; status == WEFT_OK && i < result->count; i++) choose_alone(&result->operators[i], logged, result);
  program_destroy(untuned);
  return status;
}
