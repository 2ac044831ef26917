// The compiler's back end: passes over a graph, then its schedule. The same input always gives the same bytes.
#ifndef COMPILER_COMPILE_H
#define COMPILER_COMPILE_H

#include "compiler/program/program.h"

// Goes up whenever an algorithm's instructions may change. Denylists and tuning files are keyed by it.
enum { COMPILE_VERSION = 2 };

enum { COMPILE_DEFAULT_LATENCY = 64, COMPILE_MAX_ALGORITHMS = 16, COMPILE_FINGERPRINT_BYTES = 256 };

// The passes in the order in which they run, ended by a NULL name. Any of them can be disabled.
typedef struct {
  const char *name, *meaning;
} compile_pass_info;
const compile_pass_info *compile_passes(void);

// The ways to schedule a convolution or matrix product, ended by id 0. An id keeps its meaning and is never reused.
typedef struct {
  int id;
  const char *name, *meaning;
} compile_algorithm;
extern const compile_algorithm compile_algorithms[];

// Writes the ids that can schedule a node, in rising order, and returns how many: 0 unless it is a convolution or
// matrix product. `g` is a graph after the passes: program.graph, or the one given to `choose`.
int compile_candidates(const graph *g, int node, const weft_config *config, int ids[COMPILE_MAX_ALGORITHMS]);

// Names all that a node's schedule depends on (operator, types, shapes, window, layout, which operands are constant)
// and none of its values, in one word of letters, digits and "-_.". Returns `text`.
const char *compile_fingerprint(const graph *g, int node, char name[COMPILE_FINGERPRINT_BYTES]);

// A zeroed value, with `config` set, asks for the defaults. Any callback may be NULL, and each is given `context`.
// A callback's failure ends the compilation with its status and message.
typedef struct {
  weft_config config;
  int memory_latency;  // cycles; a hint that changes only speed. 0 stands for COMPILE_DEFAULT_LATENCY.
  int disabled_pass_count;
  const char *const *disabled_passes;  // an unknown name is refused with the list of names
  // Every layer's output becomes an output of its step, so nothing is fused or kept on chip alone.
  bool keep_layers;
  // If not NULL, receives whether keep_layers made the schedule differ from the usual one.
  bool *keeping_changed_schedule;
  void *context;
  // After each pass that is not disabled. Tensor and layer indices stay as in the source graph; node indices do not.
  weft_status (*after_pass)(void *context, const char *pass, const graph *g);
  // Receives the explanation line by line, with no newline.
  void (*explain)(void *context, const char *line);
  // Called once for each node that has candidates. It may remove ids and lower `count`: leave one to pin it. The cost
  // model picks among those left. If none is, the compilation fails with a message that says all are barred.
  weft_status (*choose)(void *context, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS], int *count);
} compile_options;

// `source` is only read. The program holds its own graph, and one program_choice for each node that had candidates.
WEFT_CHECKED weft_status compile(const graph *source, const compile_options *options, program **compiled);

#endif
