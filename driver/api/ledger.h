// Keeps a model's report: shares out each run's cycles and stalls among the layers.
#ifndef DRIVER_API_LEDGER_H
#define DRIVER_API_LEDGER_H

#include "compiler/program/program.h"
#include "driver/api/energy/meter.h"
#include "weft_model.h"

typedef struct {
  bool runs;  // it has a node or an instruction
  bool has_instruction;
  bool device_works, host_works, host_has_node;  // a reshape is a node, but no work
  weft_cost sample;                              // of the sample that runs now, or ran last
  int64_t overlap_cycles;                        // of that sample
  weft_energy work_energy;                       // of its instructions, without that of their cycles
} ledger_entry;

typedef struct {
  int state, running;    // `running` counts its instructions that have started and not retired
  ledger_entry *latest;  // the layer of the one that started last
} ledger_queue;

typedef struct {
  const program *program;
  weft_report report;
  weft_layer_report *layers;
  ledger_entry *entries;
  weft_report sample;
  energy_meter meter;
  // Of the device step that runs
  int64_t cycle;
  ledger_queue queues[WEFT_QUEUE_COUNT];
  bool *retired;          // for each instruction of the program
  uint32_t oldest, last;  // the first instruction that has not retired, and the step's last
  ledger_entry *awaited;  // the layer of `oldest`
} ledger;

WEFT_CHECKED weft_status ledger_init(ledger *l, const program *p, bool timed, pool *memory);
void ledger_clear(ledger *l);

// A sample counts only once it has ended.
void ledger_begin_sample(ledger *l);
void ledger_begin_step(ledger *l, const program_step *step);
void ledger_observe(ledger *l, const weft_event *event);
void ledger_end_step(ledger *l, const weft_counters *counters);
void ledger_end_sample(ledger *l);

// Adds the report of another model of the same program.
void ledger_merge(ledger *l, const ledger *other);
// Adds all but `utilization` and `layer_count`. If either has no timing, nor has the sum.
void ledger_sum_reports(weft_report *sum, const weft_report *report);

// False for a layer that is fused, merged or folded away, or is only a view: it has nothing to show in a table.
bool ledger_layer_works(const ledger *l, int layer);

// The elements that a node writes if the host runs it, and their sum over one sample of a program.
int64_t ledger_node_elements(const graph *g, const graph_node *node);
int64_t ledger_host_elements(const program *p);

// macs / (array cells x cycles), or -1 without timing.
double ledger_utilization(const weft_config *config, const weft_cost *cost);

#endif
