// The arrays that users give on the command line, and how they map to a model's inputs and outputs.
// All that these functions return lives in cli_memory.
#ifndef DRIVER_CLI_INPUTS_H
#define DRIVER_CLI_INPUTS_H

#include "compiler/graph/graph.h"
#include "driver/cli/stack.h"
#include "weft_program.h"

// What each `FILE` or `NAME=FILE` of a flag holds. An array that is matched by its position has the name NULL.
typedef struct {
  const char *flag;
  int count;
  weft_named_tensor *arrays;
  bool sole_archive_entry;  // the one array has a name only because it came from a .npz file
} array_set;

WEFT_CHECKED weft_status arrays_read(const char *flag, const cli_list *arguments, array_set *set);

// Appends the tensors' names and types to this thread's error message.
void arrays_list_ports(const graph *g, graph_ports ports);

// The index among `ports` of the one with this name. The message lists the names.
WEFT_CHECKED weft_status arrays_find_port(const graph *g, graph_ports ports, const char *name, int *port);

// A stack of zeros for each of the ports.
WEFT_CHECKED weft_status ports_allocate(const graph *g, graph_ports ports, int64_t samples, stack **stacks);

// Whether any node rounds by ONNX's rule.
bool inputs_follow_onnx(const graph *g);

// One stack for each input of the graph, and the number of samples: all, or if `limit` is not 0 the first `limit`.
// With `quantize`, real values are quantised for an input that has a scale.
WEFT_CHECKED weft_status inputs_match(const graph *g, const array_set *set, bool quantize, int64_t limit,
                                      stack **stacks, int64_t *samples);

#endif
