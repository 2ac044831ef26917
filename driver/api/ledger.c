#include "driver/api/ledger.h"

#include <string.h>

#include "driver/base/layer_tag.h"

// Each queue `q` and state `s`.
#define FOR_STATES                           \
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) \
    for (int s = 0; s < WEFT_STATE_COUNT; s++)

static void set_timing(weft_cost *cost, int64_t value) {
  cost->cycles = value;
  FOR_STATES cost->state_cycles[q][s] = value;
}

static void add_cost(weft_cost *sum, const weft_cost *cost) {
  sum->macs += cost->macs;
  sum->host_macs += cost->host_macs;
  sum->host_elements += cost->host_elements;
  sum->bytes_loaded += cost->bytes_loaded;
  sum->bytes_stored += cost->bytes_stored;
  if (sum->cycles < 0 || cost->cycles < 0) {
    set_timing(sum, -1);
    sum->energy = (weft_energy){0};
    return;
  }
  sum->cycles += cost->cycles;
  energy_add(&sum->energy, cost->energy);
  FOR_STATES sum->state_cycles[q][s] += cost->state_cycles[q][s];
}

double ledger_utilization(const weft_config *config, const weft_cost *cost) {
  if (cost->cycles <= 0) return cost->cycles < 0 ? -1 : 0;
  return (double)cost->macs / ((double)config->array_size * config->array_size * (double)cost->cycles);
}

int64_t ledger_node_elements(const graph *g, const graph_node *node) {
  bool is_view = node->op == GRAPH_RESHAPE || node->op == GRAPH_REINTERPRET;
  return is_view ? 0 : weft_type_elements(&g->tensors[node->output].type);
}

int64_t ledger_host_elements(const program *p) {
  int64_t elements = 0;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int i = 0; i < step->node_count && !step->on_device; i++) {
      elements += ledger_node_elements(p->graph, &p->graph->nodes[step->first_node + i]);
    }
  }
  return elements;
}

bool ledger_layer_works(const ledger *l, int layer) {
  const ledger_entry *entry = &l->entries[layer];
  return entry->has_instruction || entry->sample.macs || entry->sample.host_elements;
}

// The core does not interpret tags, so a stray one is no error. It counts towards the last layer.
static ledger_entry *entry_of_tag(const ledger *l, int64_t tag) {
  return &l->entries[tag >= 0 && tag < l->report.layer_count ? tag : l->report.layer_count - 1];
}

static ledger_entry *entry_of_instruction(const ledger *l, uint32_t index) {
  return entry_of_tag(l, layer_tag(l->program->code + (size_t)index * WEFT_INSTR_BYTES));
}

static void count_instructions(ledger *l, const program_step *step) {
  for (uint32_t i = step->first_instr; i < step->first_instr + step->instr_count; i++) {
    weft_instr instr;
    if (weft_decode(l->program->code + (size_t)i * WEFT_INSTR_BYTES, &instr) != WEFT_OK) continue;  // it will fault
    ledger_entry *entry = entry_of_tag(l, instr.header.layer);
    entry->runs = entry->has_instruction = true;
    energy_add(&entry->work_energy, energy_of_instruction(&l->meter, &instr));
    weft_cost *cost = &entry->sample;
    program_work work = program_instr_work(&instr);
    // A wild instruction may claim more than a count can hold, so these sums wrap.
    cost->bytes_loaded = (int64_t)((uint64_t)cost->bytes_loaded + work.bytes_loaded);
    cost->bytes_stored = (int64_t)((uint64_t)cost->bytes_stored + work.bytes_stored);
    if (!l->program->graph->node_count) cost->macs = (int64_t)((uint64_t)cost->macs + work.macs);
  }
}

// Work and bytes do not depend on the data, so they are counted once.
static void count_fixed_costs(ledger *l) {
  const program *p = l->program;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int n = step->first_node; n < step->first_node + step->node_count; n++) {
      const graph_node *node = &p->graph->nodes[n];
      ledger_entry *entry = &l->entries[node->layer];
      *(step->on_device ? &entry->sample.macs : &entry->sample.host_macs) += graph_node_macs(p->graph, node);
      *(step->on_device ? &entry->device_works : &entry->host_works) |= node->op != GRAPH_RESHAPE;
      if (!step->on_device) entry->sample.host_elements += ledger_node_elements(p->graph, node);
      entry->runs = true;
      entry->host_has_node |= !step->on_device;
    }
    count_instructions(l, step);
  }
  for (int i = 0; i < p->choice_count; i++) {
    l->layers[p->graph->nodes[p->choices[i].node].layer].algorithm = p->choices[i].algorithm;
  }
}

static void describe_layer(ledger *l, int index) {
  const graph *g = l->program->graph;
  const graph_layer *source = &g->layers[index];
  int merged_into = l->entries[index].runs ? GRAPH_NONE : source->merged_into;
  const ledger_entry *doer = &l->entries[merged_into == GRAPH_NONE ? index : merged_into];
  weft_layer_report *layer = &l->layers[index];
  layer->name = source->name;
  layer->op = source->op;
  layer->merged_into = merged_into;
  layer->folded = !doer->runs;
  layer->on_host = layer->folded || doer->sample.host_macs || (doer->host_has_node && !doer->device_works);
  layer->host_helps = doer->host_works && !layer->on_host;
}

weft_status ledger_init(ledger *l, const program *p, bool timed, pool *memory) {
  size_t count = (size_t)p->graph->layer_count;
  *l = (ledger){.program = p, .report = {.cost.cycles = timed ? 0 : -1, .layer_count = (int)count}};
  l->layers = pool_alloc(memory, count, sizeof *l->layers);
  l->entries = pool_alloc(memory, count, sizeof *l->entries);
  l->retired = pool_alloc(memory, p->instr_count, sizeof *l->retired);
  if (!l->layers || !l->entries || !l->retired) return WEFT_NO_MEMORY;
  WEFT_TRY(energy_meter_init(&l->meter, p));
  count_fixed_costs(l);
  for (int i = 0; i < l->report.layer_count; i++) describe_layer(l, i);
  ledger_clear(l);
  return WEFT_OK;
}

void ledger_clear(ledger *l) {
  weft_cost nothing = {0};
  if (l->report.cost.cycles < 0) set_timing(&nothing, -1);
  l->report = (weft_report){.cost = nothing, .layer_count = l->report.layer_count};
  l->report.utilization = ledger_utilization(&l->program->config, &nothing);
  for (int i = 0; i < l->report.layer_count; i++) {
    l->layers[i].cost = nothing;
    l->layers[i].overlap_cycles = nothing.cycles;
    l->layers[i].utilization = l->report.utilization;
  }
}

void ledger_begin_sample(ledger *l) {
  l->sample = (weft_report){.samples = 1};
  for (int i = 0; i < l->report.layer_count; i++) {
    set_timing(&l->entries[i].sample, 0);
    l->entries[i].overlap_cycles = 0;
    l->entries[i].sample.energy = l->entries[i].work_energy;
  }
}

void ledger_begin_step(ledger *l, const program_step *step) {
  l->cycle = 0;
  l->oldest = step->first_instr;
  l->last = step->first_instr + step->instr_count - (step->instr_count > 0);
  memset(l->retired + step->first_instr, 0, step->instr_count * sizeof *l->retired);
  l->awaited = step->instr_count ? entry_of_instruction(l, l->oldest) : entry_of_tag(l, -1);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) l->queues[q] = (ledger_queue){.state = WEFT_STATE_IDLE};
}

// A unit's clock runs while it has an instruction, whichever layer owns the cycles.
static void charge_clocks(ledger *l, ledger_entry *owner, int64_t cycles) {
  owner->sample.energy.logic_pj += cycles * l->meter.cycle_pj;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    if (l->queues[q].running > 0) l->queues[q].latest->sample.energy.logic_pj += cycles * l->meter.queue_cycle_pj[q];
  }
}

// The array's time is what a schedule saves, so work that hides beside it costs its layer nothing.
static void advance(ledger *l, int64_t cycle) {
  int64_t passed = cycle - l->cycle;
  if (passed == 0) return;
  const ledger_queue *array = &l->queues[WEFT_QUEUE_COMPUTE];
  ledger_entry *owner = array->running ? array->latest : l->awaited;
  owner->sample.cycles += passed;
  charge_clocks(l, owner, passed);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) owner->sample.state_cycles[q][l->queues[q].state] += passed;
  const ledger_queue *depthwise = &l->queues[WEFT_QUEUE_DEPTHWISE], *vector = &l->queues[WEFT_QUEUE_VECTOR];
  ledger_entry *hidden = depthwise->running ? depthwise->latest : owner;
  if (hidden != owner) hidden->overlap_cycles += passed;
  if (vector->running && vector->latest != owner && vector->latest != hidden) vector->latest->overlap_cycles += passed;
  l->cycle = cycle;
}

// The last instruction also has the cycles from its retirement to the end of the run.
static void retire(ledger *l, uint32_t index) {
  l->retired[index] = true;
  while (l->oldest < l->last && l->retired[l->oldest]) l->oldest++;
  l->awaited = entry_of_instruction(l, l->oldest);
}

void ledger_observe(ledger *l, const weft_event *event) {
  advance(l, (int64_t)event->cycle);
  ledger_queue *queue = &l->queues[event->queue];
  switch (event->kind) {
    case WEFT_EVENT_STATE: queue->state = event->state; break;
    case WEFT_EVENT_START:
      queue->running++;
      queue->latest = entry_of_tag(l, event->layer);
      break;
    case WEFT_EVENT_RETIRE:
      queue->running--;
      // A broken core may name any instruction.
      if (event->index < l->program->instr_count) retire(l, event->index);
      break;
  }
}

void ledger_end_step(ledger *l, const weft_counters *counters) {
  l->sample.cost.cycles += (int64_t)counters->cycles;
  FOR_STATES l->sample.cost.state_cycles[q][s] += (int64_t)counters->state_cycles[q][s];
  l->sample.cost.bytes_loaded += (int64_t)counters->bytes_loaded;
  l->sample.cost.bytes_stored += (int64_t)counters->bytes_stored;
  l->sample.counted_macs += (int64_t)counters->macs;
  l->sample.sim_seconds += counters->sim_seconds;
  advance(l, (int64_t)counters->cycles);
}

void ledger_sum_reports(weft_report *sum, const weft_report *report) {
  sum->samples += report->samples;
  sum->counted_macs += report->counted_macs;
  sum->sim_seconds += report->sim_seconds;
  add_cost(&sum->cost, &report->cost);
}

static void add_report(ledger *l, const weft_report *report) {
  ledger_sum_reports(&l->report, report);
  l->report.utilization = ledger_utilization(&l->program->config, &l->report.cost);
}

static void add_to_layer(ledger *l, int index, const weft_cost *cost, int64_t overlap_cycles) {
  weft_layer_report *layer = &l->layers[index];
  add_cost(&layer->cost, cost);
  if (layer->cost.cycles < 0) return;
  layer->overlap_cycles += overlap_cycles;
  weft_cost whole = {.macs = layer->cost.macs, .cycles = layer->cost.cycles + layer->overlap_cycles};
  layer->utilization = ledger_utilization(&l->program->config, &whole);
}

void ledger_end_sample(ledger *l) {
  for (int i = 0; i < l->report.layer_count; i++) {
    add_to_layer(l, i, &l->entries[i].sample, l->entries[i].overlap_cycles);
    energy_add(&l->sample.cost.energy, l->entries[i].sample.energy);
    l->sample.cost.macs += l->entries[i].sample.macs;
    l->sample.cost.host_macs += l->entries[i].sample.host_macs;
    l->sample.cost.host_elements += l->entries[i].sample.host_elements;
  }
  if (l->report.cost.cycles < 0) set_timing(&l->sample.cost, -1);
  add_report(l, &l->sample);
}

void ledger_merge(ledger *l, const ledger *other) {
  for (int i = 0; i < l->report.layer_count; i++) {
    add_to_layer(l, i, &other->layers[i].cost, other->layers[i].overlap_cycles);
  }
  add_report(l, &other->report);
}
