// Workloads on a grid of configurations: measuring them, and printing the results as a table and as a plot.
#ifndef DRIVER_TOOLS_SWEEP_SWEEP_H
#define DRIVER_TOOLS_SWEEP_SWEEP_H

#include <stdatomic.h>

#include "compiler/tune/selection.h"
#include "compiler/tune/topology.h"
#include "driver/base/hosted/config_file.h"
#include "weft_model.h"

enum { SWEEP_MAX_JOBS = 256 };

// One model, or one layer of a topology file, on one configuration.
typedef struct {
  weft_cost cost;
  uint64_t placement;   // a hash of the set of nodes that the host runs
  const char *problem;  // why it has no counts, or NULL
  // Host work takes no cycles, so only points with the placement that has least of it compete. The others have rank 0.
  int rank;
} sweep_result;

typedef struct {
  const char *path;
  graph *model;  // or NULL, for a topology file
  topology_layer *layers;
  int part_count;        // the layers, or 1 for a model
  sweep_result *parts;   // part p on configuration c is at p x config_count + c
  sweep_result *totals;  // by configuration
} sweep_workload;

typedef struct {
  int config_count, workload_count;
  config_file *configs;
  sweep_workload *workloads;
} sweep;

typedef struct {
  weft_device_options device;  // with its back end named
  uint64_t cycle_limit;        // for each point, or 0
  int jobs;
  pool *memory;  // for the results' texts
  // How to compile a graph for a configuration. Only one job at a time calls any of these functions.
  weft_status (*select)(const graph *g, const config_file *target, tune_selection *selection, compile_options *extra);
  void (*show_progress)(double fraction);
  const atomic_bool *stop;  // once it is set, the sweep ends with WEFT_INTERRUPTED
  // Receives the results so far after a point, at most about once a second. May be NULL.
  weft_status (*save)(const sweep *s);
} sweep_options;

// Fills in the results. They, and the error if there is one, do not depend on `jobs`. After a failure, those that were
// finished stand.
WEFT_CHECKED weft_status sweep_measure(sweep *grid, const sweep_options *options);

// Works out each workload's totals, and all ranks, from the parts.
WEFT_CHECKED weft_status sweep_rank(sweep *s);

// A row for each workload and configuration, or with `by_part` for each part and configuration.
void sweep_print_csv(const sweep *s, bool by_part, text_buffer *csv);

void sweep_print_plot(const sweep *s, text_buffer *svg);

#endif
