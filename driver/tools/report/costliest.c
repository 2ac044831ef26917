#include "driver/tools/report/costliest.h"

#include <stdio.h>

#include "driver/tools/report/table_cells.h"

// Other units work ahead of the array, so they are as busy as it is without holding it up.
static const double ARRAY_SETS_THE_PACE = 0.9;
static const double WELL_FILLED = 0.8;

static const char *const units[WEFT_QUEUE_COUNT] = {[WEFT_QUEUE_LOAD] = "the load unit",
                                                    [WEFT_QUEUE_COMPUTE] = "the array",
                                                    [WEFT_QUEUE_DRAIN] = "the drain",
                                                    [WEFT_QUEUE_DEPTHWISE] = "the depthwise unit",
                                                    [WEFT_QUEUE_VECTOR] = "the vector unit"};

// The states of a unit that has an instruction under way, and what it means when each is the commonest.
static const struct {
  int state;
  const char *remark;
} busy_states[] = {{WEFT_STATE_RUN, ""},
                   {WEFT_STATE_MEMORY, ", mostly waiting for memory"},
                   {WEFT_STATE_PIPELINE, ", mostly filling and emptying its pipeline"},
                   {WEFT_STATE_CONFLICT, ", mostly waiting for an SRAM port"}};
enum { BUSY_STATES = sizeof busy_states / sizeof *busy_states };

static double busy_share(const weft_cost *cost, int queue) {
  int64_t cycles = 0;
  for (int i = 0; i < BUSY_STATES; i++) cycles += cost->state_cycles[queue][busy_states[i].state];
  return (double)cycles / (double)cost->cycles;
}

static int busiest_queue(const weft_cost *cost) {
  int busiest = WEFT_QUEUE_COMPUTE;
  if (busy_share(cost, busiest) >= ARRAY_SETS_THE_PACE) return busiest;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) busiest = busy_share(cost, q) > busy_share(cost, busiest) ? q : busiest;
  return busiest;
}

static const char *remark_on(const weft_config *config, const weft_cost *cost, int queue) {
  const int64_t *cycles = cost->state_cycles[queue];
  int most = 0;
  for (int i = 0; i < BUSY_STATES; i++)
    most = cycles[busy_states[i].state] > cycles[busy_states[most].state] ? i : most;
  if (busy_states[most].state == WEFT_STATE_PIPELINE && queue == WEFT_QUEUE_COMPUTE)
    return ", mostly taking in weights that serve few pixels";
  if (busy_states[most].state != WEFT_STATE_RUN) return busy_states[most].remark;
  if (queue == WEFT_QUEUE_LOAD) return ", at the pace of the memory port";
  if (queue != WEFT_QUEUE_COMPUTE) return "";
  if (!cost->macs) return ", moving data";
  double filled = ledger_utilization(config, &(weft_cost){.macs = cost->macs, .cycles = cycles[WEFT_STATE_RUN]});
  return filled < WELL_FILLED ? ", but the layer's channels do not fill it" : ", and well filled";
}

static int64_t cycles_of(const weft_layer_report *layer) { return layer->cost.cycles; }
static int64_t host_elements_of(const weft_layer_report *layer) { return layer->cost.host_elements; }

// The layer that follows `before` in falling order of cost, or the first if that is -1. -1 if no other costs anything.
static int next_costliest(const ledger *l, int64_t (*cost_of)(const weft_layer_report *), int before) {
  int64_t limit = before < 0 ? INT64_MAX : cost_of(&l->layers[before]), most = 0;
  int found = -1;
  for (int i = 0; i < l->report.layer_count; i++) {
    int64_t cost = cost_of(&l->layers[i]);
    if (cost > most && (cost < limit || (cost == limit && i > before))) most = cost, found = i;
  }
  return found;
}

static costly_layer explain_cycles(const ledger *l, int layer) {
  const weft_cost *cost = &l->layers[layer].cost;
  int queue = busiest_queue(cost);
  costly_layer item = {.layer = layer};
  snprintf(item.why, sizeof item.why, "%.0f%% of the cycles: %s is busy for %.0f%% of them%s",
           100.0 * (double)cost->cycles / (double)l->report.cost.cycles, units[queue], 100 * busy_share(cost, queue),
           remark_on(&l->program->config, cost, queue));
  return item;
}

static costly_layer explain_host(const ledger *l, int layer) {
  costly_layer item = {.layer = layer};
  snprintf(item.why, sizeof item.why, "%s elements a sample on the host: `weft compile --explain` says why",
           TABLE_NUMBER(l->layers[layer].cost.host_elements / l->report.samples));
  return item;
}

costly_layers costliest_layers(const ledger *l) {
  costly_layers list = {0};
  for (int n = 0, at = -1; n < COSTLIEST_ON_DEVICE && (at = next_costliest(l, cycles_of, at)) >= 0; n++) {
    list.items[list.count++] = explain_cycles(l, at);
  }
  for (int n = 0, at = -1; n < COSTLIEST_ON_HOST && (at = next_costliest(l, host_elements_of, at)) >= 0; n++) {
    list.items[list.count++] = explain_host(l, at);
  }
  return list;
}
