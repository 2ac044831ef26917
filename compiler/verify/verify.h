// A verdict on a program that holds for every input and every memory timing. docs/reference/validation.md says what is
// proven. It works from the encoded instructions, the constants, the placements and the graph, and from nothing else.
#ifndef COMPILER_VERIFY_VERIFY_H
#define COMPILER_VERIFY_VERIFY_H

#include "compiler/program/program.h"

typedef enum {
  VERIFY_LAYOUT,     // the steps and their placements
  VERIFY_ENCODING,   // an illegal instruction
  VERIFY_TOKENS,     // a deadlock, or too many tokens
  VERIFY_RANGE,      // an address that the instruction may not use
  VERIFY_UNWRITTEN,  // a read of what nothing wrote
  VERIFY_OUTPUT,     // an output byte that nothing writes
  VERIFY_RACE,
  VERIFY_OVERFLOW,
  VERIFY_CONSTANTS,  // a right sum with a wrong bias, rescale or table
  VERIFY_RESULT,     // any other difference from the graph
  VERIFY_PASSES,     // the program's graph differs from the one that it was compiled from
  VERIFY_MODEL,      // the same for a model that it is said to come from
  VERIFY_KIND_COUNT,
} verify_kind;

// Where an address lies: a WEFT_SRAM_*, or VERIFY_REGION plus a region's number.
enum { VERIFY_NOWHERE = -1, VERIFY_REGION = WEFT_SRAM_COUNT, VERIFY_SPACES = VERIFY_REGION + WEFT_REGIONS };

typedef struct {
  int space;
  uint64_t first, last;  // both included; bytes, or rows of the accumulators
} verify_range;

typedef struct {
  verify_kind kind;
  int64_t instr, other;  // indices in the program, or -1; `other` is the earlier instruction of a race
  int layer;             // or GRAPH_NONE
  verify_range range;
  const char *text;  // one line that says all of the above
} verify_finding;

enum { VERIFY_FINDING_LIMIT = 20 };

typedef struct {
  pool memory;
  int finding_count;  // the search ends at VERIFY_FINDING_LIMIT
  verify_finding findings[VERIFY_FINDING_LIMIT];
  int device_steps, host_steps;
  int proven_steps;       // device steps shown to compute their nodes; one without nodes has nothing to compare with
  uint64_t proven_bytes;  // of their outputs
  uint64_t greatest_sum;  // no sum that is read is larger in magnitude, leaving out run-time biases
  bool runtime_bias;      // some bias is not a constant, so adding it can wrap
  uint64_t most_terms;    // that were held at once, which is what takes the memory
} verify_report;

// Returns WEFT_OK, or WEFT_MISMATCH with the first finding as its message. Any other status means no verdict. `seed`
// picks the random point of the comparison with the graph. `source` is the graph before the passes, or NULL.
// Free the report whatever the status.
WEFT_CHECKED weft_status verify_program(const program *p, const graph *source, uint64_t seed, verify_report *report);

// The same for a program from anywhere: it must also be this model, host steps and constants included.
WEFT_CHECKED weft_status verify_program_is(const program *p, const graph *model, uint64_t seed, verify_report *report);

void verify_report_free(verify_report *report);

// verify_program for callers that want only the status and its message.
WEFT_CHECKED weft_status verify_verdict(const program *p);

// Whether `rewritten` is the same function as `source`, for every input. Both have passed graph_check. WEFT_MISMATCH
// names the first layer for which that cannot be shown, and WEFT_UNSUPPORTED a limit.
WEFT_CHECKED weft_status verify_rewrite(const graph *source, const graph *rewritten, uint64_t seed);

const char *verify_kind_name(verify_kind kind);

#endif
