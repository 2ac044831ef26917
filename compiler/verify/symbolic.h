// Runs a device step's nodes, and then its instructions, on terms in place of bytes.
#ifndef COMPILER_VERIFY_SYMBOLIC_H
#define COMPILER_VERIFY_SYMBOLIC_H

#include "compiler/verify/body.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/terms.h"

// The graph's side. bytes[t] has a term for each byte of tensor t, or is NULL for a constant or a tensor not yet known.
typedef struct {
  const graph *graph;
  terms *terms;
  term **bytes;
} symbolic_graph;

static inline term symbolic_byte(const symbolic_graph *s, int tensor, size_t at) {
  return s->bytes[tensor] ? s->bytes[tensor][at] : ((const uint8_t *)s->graph->tensors[tensor].data)[at];
}

// Whether the operator has a form on terms of its own. Every one that the device runs must have that or a recipe.
bool symbolic_follows(const graph *g, const graph_node *node);

// These give a tensor its terms, in `memory`. An operator that has neither is WEFT_UNSUPPORTED.
WEFT_CHECKED weft_status symbolic_unknown_tensor(symbolic_graph *s, int tensor, pool *memory);
WEFT_CHECKED weft_status symbolic_run_node(symbolic_graph *s, const graph_node *node, pool *memory);

// Two of those forms. They fill the node's output, and work in `memory`.
WEFT_CHECKED weft_status symbolic_recipe(const symbolic_graph *s, const graph_node *node, pool *memory);
WEFT_CHECKED weft_status symbolic_float_matmul(const symbolic_graph *s, const graph_node *node, pool *memory);

// The first result of a drain that is none of the graph's terms.
typedef struct {
  term value;  // 0 if there is none
  int64_t instr, y, x, channel;
  verify_range range;
} stray_result;

// What last wrote an accumulator word.
enum { FROM_SUMS, FROM_VECTOR, FROM_LOAD };

typedef struct {
  word value;
  term bytes[4];  // if it is FROM_LOAD
} held_word;

// The program's side. Every address that it uses has been shown to be in range and written.
typedef struct {
  verifier *v;
  terms *terms;
  term *spaces[VERIFY_SPACES];  // NULL for the accumulators and the constant region
  sum *accumulators;
  uint8_t *origins;  // for each of those
  held_word *words;  // for each that is not FROM_SUMS
  body_sram body;
  memo adds;  // from the constants of an add to its table of pairs
  stray_result stray;
  int64_t instr;
} symbolic_core;

WEFT_CHECKED weft_status symbolic_gemm(symbolic_core *core, const weft_compute_fields *c);
void symbolic_channel_sums(symbolic_core *core, const weft_compute_fields *c, bool weighted);
WEFT_CHECKED weft_status symbolic_max(symbolic_core *core, const weft_compute_fields *c);
WEFT_CHECKED weft_status symbolic_drain(symbolic_core *core, const weft_drain_fields *d);
WEFT_CHECKED weft_status symbolic_vector(symbolic_core *core, const weft_vector_fields *vector);
void symbolic_load_word(symbolic_core *core, size_t lane, const term bytes[4]);

// Takes note of a sum that the instruction reads from `lane`, and reports the first that can leave int32. `noun` and
// `number` name it.
void symbolic_bound_sum(symbolic_core *core, sum total, size_t lane, const char *noun, int64_t number, bool *reported);

#endif
