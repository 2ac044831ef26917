// The verifier's checks, and how they report. A status other than WEFT_OK means that a check could not be made.
#ifndef COMPILER_VERIFY_CHECKS_H
#define COMPILER_VERIFY_CHECKS_H

#include "compiler/verify/verify.h"

typedef struct {
  const program *program;
  const program_step *step;  // the device step under examination
  uint64_t seed;
  verify_report *report;
  unsigned output_regions;  // of all steps
  unsigned kinds;           // a bit for each kind of finding in this step
} verifier;

// Each check relies on those above it: on a sound layout, on legal encodings, and on reads of written data in range.
WEFT_CHECKED weft_status check_layout(verifier *v);
WEFT_CHECKED weft_status check_hazards(verifier *v);
WEFT_CHECKED weft_status check_equivalence(verifier *v);

#define NO_RANGE ((verify_range){.space = VERIFY_NOWHERE})

// Records a finding about an instruction, or with `instr` -1 about the program. Returns it, or NULL past the limit.
verify_finding *report_finding(verifier *v, verify_kind kind, int64_t instr, verify_range range, const char *format,
                               ...) WEFT_PRINTF(5);

// The same for a finding about a tensor, which names the layer that produces it.
void report_tensor_finding(verifier *v, verify_kind kind, int tensor, verify_range range, const char *what);

static inline bool report_is_full(const verifier *v) { return v->report->finding_count == VERIFY_FINDING_LIMIT; }

enum { PHRASE_BYTES = 256 };

// These write a phrase for a finding and return `text`.
const char *instr_phrase(const program *p, int64_t instr, char text[PHRASE_BYTES]);
const char *element_phrase(const graph *g, int tensor, int64_t element, char text[PHRASE_BYTES]);

static inline weft_status decode_at(const program *p, int64_t index, weft_instr *instr) {
  return weft_decode(p->code + index * WEFT_INSTR_BYTES, instr);
}

static inline size_t placement_bytes(const program *p, const program_placement *placement) {
  return weft_type_bytes(&p->graph->tensors[placement->tensor].type);
}

// Assembly text may declare only its inputs and outputs.
static inline bool has_graph(const program *p) { return p->graph->node_count > 0; }

// A bit for each region in which the step leaves an output.
unsigned output_regions(const program_step *step);

// In bytes.
uint32_t space_size(const program *p, int space);

#endif
