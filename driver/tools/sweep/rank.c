// Sums a sweep's parts, and ranks the configurations whose cycles can be compared.
#include <stdlib.h>

#include "driver/api/energy/meter.h"
#include "driver/tools/sweep/sweep.h"

static void add_result(sweep_result *total, const sweep_result *part) {
  if (!total->problem) total->problem = part->problem;
  total->placement = 31 * total->placement + part->placement;
  total->cost.cycles += part->cost.cycles;
  energy_add(&total->cost.energy, part->cost.energy);
  total->cost.macs += part->cost.macs;
  total->cost.host_macs += part->cost.host_macs;
  total->cost.host_elements += part->cost.host_elements;
  total->cost.bytes_loaded += part->cost.bytes_loaded;
  total->cost.bytes_stored += part->cost.bytes_stored;
}

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

// The least host work comes first, and within one placement the fewest cycles.
static int by_merit(const void *left, const void *right) {
  const sweep_result *a = *(sweep_result *const *)left, *b = *(sweep_result *const *)right;
  int order = compare(a->cost.host_macs, b->cost.host_macs);
  if (!order) order = compare(a->cost.host_elements, b->cost.host_elements);
  if (!order) order = compare((int64_t)a->placement, (int64_t)b->placement);
  return order ? order : compare(a->cost.cycles, b->cost.cycles);
}

static void rank(sweep_result *results, int count, sweep_result **order) {
  int measured = 0;
  for (int i = 0; i < count; i++) {
    results[i].rank = 0;
    if (!results[i].problem) order[measured++] = &results[i];
  }
  qsort(order, (size_t)measured, sizeof(sweep_result *), by_merit);
  for (int i = 0; i < measured && order[i]->placement == order[0]->placement; i++) {
    order[i]->rank = i && order[i]->cost.cycles == order[i - 1]->cost.cycles ? order[i - 1]->rank : i + 1;
  }
}

weft_status sweep_rank(sweep *s) {
  int configs = s->config_count;
  sweep_result **order = calloc((size_t)configs, sizeof(sweep_result *));
  if (!order) return WEFT_OUT_OF_MEMORY();
  for (sweep_workload *w = s->workloads; w < s->workloads + s->workload_count; w++) {
    for (int c = 0; c < configs; c++) w->totals[c] = (sweep_result){0};
    for (int i = 0; i < w->part_count; i++) {
      sweep_result *results = w->parts + (size_t)i * configs;
      for (int c = 0; c < configs; c++) add_result(&w->totals[c], &results[c]);
      rank(results, configs, order);
    }
    rank(w->totals, configs, order);
  }
  free(order);
  return WEFT_OK;
}
