// A gather with constant indices is strided copies: one for each run of evenly spaced indices. Resizing and tiling
// repeat their steps, so a run may take only every so many indices.
#include "compiler/lower/copy.h"
#include "driver/base/arithmetic.h"
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/shapes.h"

enum { LONGEST_PERIOD = 64 };

typedef struct {
  const graph_tensor *indices;
  int64_t count, size;  // of the indices, and of the axis that they pick from
  int64_t period;
} picks;

// It starts at index number `first`.
typedef struct {
  int64_t first, count, step;
} run;

static int64_t source_of(const picks *p, int64_t at) {
  int64_t index = array_load(p->indices->type.dtype, p->indices->data, at).whole;
  return index < 0 ? index + p->size : index;
}

// Starts from a zeroed run, and returns false after the last. Loads cannot walk backwards.
static bool next_run(const picks *p, run *r) {
  int64_t next = r->first + r->count * p->period, phase = r->first % p->period + 1;
  if (next >= p->count && phase == p->period) return false;
  *r = (run){next < p->count ? next : phase, .count = 1};
  for (int64_t at = r->first + p->period; at < p->count; at += p->period, r->count++) {
    int64_t step = source_of(p, at) - source_of(p, at - p->period);
    if (step < 0 || (r->count > 1 && step != r->step)) break;
    r->step = step;
  }
  return true;
}

static picks picks_of(const lowering *l) {
  const graph_tensor *indices = &l->graph->tensors[l->node->inputs[1]];
  return (picks){indices, weft_type_elements(&indices->type),
                 .size = op_input(l->graph, l->node, 0)->shape[l->node->gather.axis]};
}

// Sets the period that takes the fewest runs, and returns false if those are too many.
static bool choose_period(picks *p) {
  int64_t fewest = COPY_MAX_JOBS + 1;
  p->period = 1;
  for (picks tried = *p; tried.period <= least(p->count, LONGEST_PERIOD); tried.period++) {
    int64_t runs = 0;
    for (run r = {0}; runs < fewest && next_run(&tried, &r);) runs++;
    if (runs < fewest) fewest = runs, p->period = tried.period;
  }
  return fewest <= COPY_MAX_JOBS;
}

const char *gather_obstacle(const lowering *l) {
  picks p = picks_of(l);
  if (!p.indices->data) return "its indices are not constants";
  for (int64_t at = 0; at < p.count; at++)
    if (source_of(&p, at) < 0 || source_of(&p, at) >= p.size) return "an index is outside its axis";
  return choose_period(&p) ? NULL : "it would take too many short jobs";
}

weft_status lower_gather(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0);
  int axis = (int)l->node->gather.axis;
  int64_t bytes = op_volume(x, axis + 1, x->rank) * (int64_t)weft_dtype_bytes(x->dtype);
  picks p = picks_of(l);
  choose_period(&p);
  for (run r = {0}; next_run(&p, &r);) {
    job j = l->base;
    j.input.at.offset += source_of(&p, r.first) * bytes;
    j.outputs[0].offset += r.first * bytes;
    copy c = {3,
              {{op_volume(x, 0, axis), {[INPUT] = p.size * bytes, [OUTPUT] = p.count * bytes}},
               {r.count, {[INPUT] = r.step * bytes, [OUTPUT] = p.period * bytes}},
               {bytes, {[INPUT] = 1, [OUTPUT] = 1}}}};
    WEFT_TRY(copy_append(l, &j, c));
  }
  return WEFT_OK;
}
