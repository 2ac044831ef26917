// Keeps a model's report: shares out each run's cycles and stalls among the layers.
#ifndef DRIVER_API_LEDGER_H
#define DRIVER_API_LEDGER_H

#include "compiler/program/program.h"
#include "weft_model.h"

// The cycles, and each queue's cycles by state, from the start of a device step up to some moment.
typedef struct {
  int64_t cycles, state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
} ledger_clock;

typedef struct {
  bool runs;                                     // it has a node or an instruction
  bool device_works, host_works, host_has_node;  // a reshape is a node, but no work
  weft_cost sample;                              // of the sample that runs now, or ran last
  int64_t overlap_cycles;                        // of that sample
  int64_t began;                                 // the cycle of this step at which it began to compute, or -1
  ledger_clock completed;                        // at its latest retirement in this step
  int64_t retirement;                            // that retirement's number, from 1; 0 if it has had none in this step
} ledger_entry;

typedef struct {
  const program *program;
  weft_report report;
  weft_layer_report *layers;
  ledger_entry *entries;
  weft_report sample;
  int *active, active_count;  // the layers that have computed or retired in this step
  int64_t retirements;
  ledger_clock clock;
  int state[WEFT_QUEUE_COUNT];
} ledger;

WEFT_CHECKED weft_status ledger_init(ledger *l, const program *p, bool timed, pool *memory);
void ledger_clear(ledger *l);

// A sample counts only once it has ended.
void ledger_begin_sample(ledger *l);
void ledger_begin_step(ledger *l);
void ledger_observe(ledger *l, const weft_event *event);
void ledger_end_step(ledger *l, const weft_counters *counters);
void ledger_end_sample(ledger *l);

// Adds the report of another model of the same program.
void ledger_merge(ledger *l, const ledger *other);

// The elements that a node writes if the host runs it, and their sum over one sample of a program.
int64_t ledger_node_elements(const graph *g, const graph_node *node);
int64_t ledger_host_elements(const program *p);

// macs / (array cells x cycles), or -1 without timing.
double ledger_utilization(const weft_config *config, const weft_cost *cost);

#endif
