// Tiles and emits the jobs of one plan.
#include <string.h>

#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/search.h"
#include "compiler/schedule/vector_tile.h"

// One average pool can have a thousand shapes of job, and trials for them all would take many seconds.
enum { THOROUGH_SEARCHES = 64 };

static weft_status emit_series(scheduler *s, const plan *p, const job_series *series, const tiling *t) {
  int64_t length = series_length(series);
  WEFT_TRY(stream_check_room(&s->emitter.stream, (double)(length - 1) * tiling_least_instructions(t)));
  for (int64_t number = 0; number < length && s->emitter.stream.status == WEFT_OK; number++) {
    job j = series_job(series, number);
    j = located_job(s, p, p->first, job_joined(&j));
    job_emit(&s->emitter, &j, t);
  }
  return s->emitter.stream.status;
}

static weft_status emit_lone_task(scheduler *s, const plan *p) {
  task *t = &s->tasks[p->first];
  start_lone_task(s, p, &s->emitter);
  explain_task(s, p, p->first);
  tiling chosen;
  int searches = 0;
  for (const job_series *series = t->series; series < t->series + t->series_count; series++) {
    if (series == t->series || memcmp(&series[-1].first.shape, &series->first.shape, sizeof(job_shape)) != 0) {
      job j = located_job(s, p, p->first, job_joined(&series->first));
      WEFT_TRY(job_choose_tiling(&s->emitter, &j, emitter_narrows(&s->emitter, t->allowed),
                                 searches++ < THOROUGH_SEARCHES, &chosen));
      if (!t->algorithm) t->algorithm = chosen.algorithm;
      explain_job(s, &j, &chosen, t->algorithm);
    }
    WEFT_TRY(emit_series(s, p, series, &chosen));
  }
  return WEFT_OK;
}

static void add_product(vector_products *products, job j) {
  bool new_input = true, new_matrix = true;
  for (const job *earlier = products->jobs; earlier < products->jobs + products->count; earlier++) {
    new_input &= memcmp(&earlier->input.at, &j.input.at, sizeof(location)) != 0;
    new_matrix &= memcmp(&earlier->weights, &j.weights, sizeof(location)) != 0;
  }
  products->inputs += new_input, products->matrices += new_matrix;
  products->jobs[products->count++] = j;
}

static weft_status emit_epilogues(scheduler *s, const plan *p, task *t) {
  for (int64_t number = 0; number < series_length(t->series); number++) {
    vector_products products = {.allowed = emitter_narrows(&s->emitter, t->allowed)};
    for (int i = 0; i < t->series_count; i++) {
      job j = series_job(&t->series[i], number);
      products.first_row = j.outputs[0].offset / j.output_stride[0];
      add_product(&products, located_job(s, p, p->first, j));
    }
    WEFT_TRY(vector_epilogue_emit(&s->emitter, &s->lowering, t->vector, &products, &t->algorithm));
  }
  return WEFT_OK;
}

static weft_status emit_vector_task(scheduler *s, const plan *p) {
  task *t = &s->tasks[p->first];
  vector_job *j = t->vector;
  start_lone_task(s, p, &s->emitter);
  explain_task(s, p, p->first);
  for (int k = 0; t->floats && k < FLOAT_OPERANDS; k++)
    t->floats->operands[k].at = located_in_memory(s, t->floats->operands[k].at);
  for (int i = 0; j && i < vector_operand_count(j); i++) j->operands[i].at = located_in_memory(s, j->operands[i].at);
  if (t->series) return emit_epilogues(s, p, t);
  j ? vector_job_emit(&s->emitter, &s->lowering, j) : float_product_emit(&s->emitter, &s->lowering, t->floats);
  return s->emitter.stream.status;
}

static weft_status emit_chain(scheduler *s, const plan *p) {
  chain c;
  if (!start_chain(s, p, &s->emitter, &c)) return WEFT_FAIL(WEFT_INTERNAL, "a chain that was tried out does not fit");
  for (const stage *st = c.stages + p->how.unfolds; st < c.stages + c.count; st++) {
    if (!s->tasks[st->task].algorithm) s->tasks[st->task].algorithm = st->tiles.algorithm;
  }
  explain_chain(s, p, &c);
  chain_emit(&s->emitter, &c);
  return s->emitter.stream.status;
}

weft_status emit_plan(scheduler *s, const plan *p) {
  const stream *instructions = &s->emitter.stream;
  int64_t total = instructions->total, cycles = instructions->cycles;
  s->emitter.last_task = !p->how.stripes && p->first + 1 == s->task_count;
  weft_status (*emit)(scheduler *, const plan *) =
      task_uses_vector_unit(&s->tasks[p->first]) ? emit_vector_task : emit_lone_task;
  WEFT_TRY(at_task(s, p->first, p->how.stripes ? emit_chain(s, p) : emit(s, p)));
  explain_cost(s, p, instructions->total - total, instructions->cycles - cycles);
  return WEFT_OK;
}
