// Shows that a device step computes its nodes: both run on terms, and each output byte must be the same term.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "compiler/verify/footprint.h"
#include "compiler/verify/pace.h"

typedef struct {
  verifier *v;
  terms terms;
  symbolic_graph graph;
  symbolic_core core;
  pace pace;
  pool memory;
} comparison;

static weft_status allocate_core(comparison *c) {
  const program *p = c->v->program;
  for (int space = 0; space < VERIFY_SPACES; space++) {
    if (space == WEFT_SRAM_ACC || space == VERIFY_REGION + PROGRAM_CONSTANT_REGION) continue;
    if (!(c->core.spaces[space] = pool_alloc(&c->memory, space_size(p, space), sizeof(term)))) return WEFT_NO_MEMORY;
  }
  size_t lanes = space_size(p, WEFT_SRAM_ACC) / sizeof(uint32_t);
  c->core.accumulators = pool_alloc(&c->memory, lanes, sizeof(sum));
  c->core.origins = pool_alloc(&c->memory, lanes, sizeof *c->core.origins);
  c->core.words = pool_alloc(&c->memory, lanes, sizeof *c->core.words);
  return c->core.accumulators && c->core.origins && c->core.words ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status place_inputs(comparison *c) {
  const program *p = c->v->program;
  for (int i = 0; i < c->v->step->input_count; i++) {
    const program_placement *in = &c->v->step->inputs[i];
    size_t bytes = placement_bytes(p, in);
    if (!p->graph->tensors[in->tensor].data && !c->graph.bytes[in->tensor]) {
      WEFT_TRY(symbolic_unknown_tensor(&c->graph, in->tensor, &c->memory));
    }
    term *memory = c->core.spaces[VERIFY_REGION + in->region] + in->offset;
    for (size_t at = 0; at < bytes; at++) memory[at] = symbolic_byte(&c->graph, in->tensor, at);
  }
  return WEFT_OK;
}

static void fetch(const symbolic_core *core, int64_t region, size_t source, size_t count, term *bytes) {
  if (region != PROGRAM_CONSTANT_REGION) {
    memcpy(bytes, core->spaces[VERIFY_REGION + region] + source, count * sizeof *bytes);
    return;
  }
  for (size_t i = 0; i < count; i++) bytes[i] = core->v->program->constants[source + i];
}

static void run_load(symbolic_core *core, const weft_load_fields *load) {
  body_sram_load(&core->body, core->v->program, load);
  for (int64_t row = 0; row < load->planes * load->rows; row++) {
    size_t source = load_source(load, row), target = load_target(load, row);
    if (load->sram != WEFT_SRAM_ACC) fetch(core, load->region, source, load->bytes, core->spaces[load->sram] + target);
    for (int64_t at = 0; load->sram == WEFT_SRAM_ACC && at < load->bytes; at += sizeof(uint32_t)) {
      term bytes[sizeof(uint32_t)];
      fetch(core, load->region, source + at, sizeof(uint32_t), bytes);
      symbolic_load_word(core, (target + at) / sizeof(uint32_t), bytes);
    }
  }
}

static weft_status run_instruction(symbolic_core *core, const weft_instr *instr) {
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: run_load(core, &instr->load); return WEFT_OK;
    case WEFT_OP_GEMM: return symbolic_gemm(core, &instr->compute);
    case WEFT_OP_DEPTHWISE: symbolic_channel_sums(core, &instr->compute, true); return WEFT_OK;
    case WEFT_OP_SUM: symbolic_channel_sums(core, &instr->compute, false); return WEFT_OK;
    case WEFT_OP_MAX: return symbolic_max(core, &instr->compute);
    case WEFT_OP_DRAIN: return symbolic_drain(core, &instr->drain);
    case WEFT_OP_VECTOR: return symbolic_vector(core, &instr->vector);
  }
  return WEFT_FAIL(WEFT_INTERNAL, "an unknown opcode was decoded");
}

static weft_status run_instructions(symbolic_core *core) {
  const program_step *step = core->v->step;
  for (core->instr = step->first_instr; core->instr < step->first_instr + step->instr_count; core->instr++) {
    weft_instr instr;
    WEFT_TRY(decode_at(core->v->program, core->instr, &instr));
    WEFT_TRY(run_instruction(core, &instr));
    WEFT_TRY(core->terms->status);
  }
  return WEFT_OK;
}

// ---- Findings

static int64_t element_of(const graph *g, int tensor, size_t byte) {
  return (int64_t)(byte / weft_dtype_bytes(g->tensors[tensor].type.dtype));
}

static const char *term_phrase(const comparison *c, term wanted, char text[PHRASE_BYTES]) {
  const graph *g = c->graph.graph;
  if (wanted < BYTE_VALUES) {
    snprintf(text, PHRASE_BYTES, "the constant 0x%02x", wanted);
    return text;
  }
  for (int tensor = 0; tensor < g->tensor_count && wanted < c->terms.supplied; tensor++) {
    size_t bytes = c->graph.bytes[tensor] ? weft_type_bytes(&g->tensors[tensor].type) : 0;
    for (size_t at = 0; at < bytes; at++) {
      if (c->graph.bytes[tensor][at] == wanted) return element_phrase(g, tensor, element_of(g, tensor, at), text);
    }
  }
  return "something else";
}

static void report_stray(comparison *c) {
  const stray_result *stray = &c->core.stray;
  char where[PHRASE_BYTES], how[PHRASE_BYTES], which[PHRASE_BYTES];
  snprintf(where, sizeof where, "pixel (%" PRId64 ", %" PRId64 "), channel %" PRId64, stray->y, stray->x,
           stray->channel);
  term twin = term_find_twin(&c->terms, stray->value, c->terms.supplied, how, sizeof how);
  if (twin) {
    report_finding(c->v, VERIFY_CONSTANTS, stray->instr, stray->range, "%s has the operands of %s, but %s", where,
                   term_phrase(c, twin, which), how);
  } else {
    report_finding(c->v, VERIFY_RESULT, stray->instr, stray->range,
                   "%s is the first result that the graph does not have: its operands, weights or steps are wrong",
                   where);
  }
}

typedef struct {
  verify_range byte;
  bool written;
} write_search;

static void note_write(void *context, int space, bool writes, uint64_t first, uint64_t count) {
  write_search *search = context;
  search->written |= writes && space == search->byte.space && search->byte.first - first < count;
}

static int64_t last_writer(const verifier *v, verify_range byte) {
  for (int64_t index = (int64_t)v->step->first_instr + v->step->instr_count - 1; index >= v->step->first_instr;
       index--) {
    weft_instr instr;
    write_search search = {.byte = byte};
    if (decode_at(v->program, index, &instr) != WEFT_OK || instr.header.opcode != WEFT_OP_DRAIN) continue;
    footprint_walk(&v->program->config, &instr, note_write, &search);
    if (search.written) return index;
  }
  return -1;
}

static bool compare_output(comparison *c, const program_placement *out, bool first_difference) {
  const program *p = c->v->program;
  verify_range wrong = {.space = VERIFY_REGION + out->region};
  const term *memory = c->core.spaces[wrong.space];
  size_t count = 0, bytes = placement_bytes(p, out);
  for (size_t at = 0; at < bytes; at++) {
    if (memory[out->offset + at] == symbolic_byte(&c->graph, out->tensor, at)) continue;
    wrong.last = out->offset + at;
    if (count++ == 0) wrong.first = wrong.last;
  }
  if (count == 0) return true;
  if (first_difference && c->core.stray.value) report_stray(c);
  if (report_is_full(c->v)) return false;
  char element[PHRASE_BYTES], found[PHRASE_BYTES], what[3 * PHRASE_BYTES];
  snprintf(what, sizeof what, "%zu of the output's %zu bytes differ from the graph; in place of %s is %s", count, bytes,
           element_phrase(p->graph, out->tensor, element_of(p->graph, out->tensor, wrong.first - out->offset), element),
           term_phrase(c, memory[wrong.first], found));
  int64_t writer = last_writer(c->v, wrong);
  if (writer < 0) report_tensor_finding(c->v, VERIFY_RESULT, out->tensor, wrong, what);
  if (writer >= 0) report_finding(c->v, VERIFY_RESULT, writer, wrong, "%s", what);
  return false;
}

static weft_status compare(comparison *c) {
  const program_step *step = c->v->step;
  WEFT_TRY(c->terms.status);
  if (!(c->graph.bytes = pool_alloc(&c->memory, c->graph.graph->tensor_count, sizeof(term *)))) return WEFT_NO_MEMORY;
  WEFT_TRY(allocate_core(c));
  WEFT_TRY(place_inputs(c));
  WEFT_TRY(pace_start(&c->pace));
  WEFT_TRY(run_instructions(&c->core));
  WEFT_TRY(pace_finish(&c->pace));
  if (!has_graph(c->v->program)) return WEFT_OK;
  bool equal = true;
  uint64_t bytes = 0;
  for (int i = 0; i < step->output_count; i++) {
    equal &= compare_output(c, &step->outputs[i], equal);
    bytes += placement_bytes(c->v->program, &step->outputs[i]);
  }
  c->v->report->proven_steps += equal;
  c->v->report->proven_bytes += equal ? bytes : 0;
  return WEFT_OK;
}

static weft_status try_proof(verifier *v, bool may_forget, bool *has_forgotten) {
  comparison c = {.v = v,
                  .graph = {.graph = v->program->graph, .terms = &c.terms},
                  .core = {.v = v, .terms = &c.terms},
                  .pace = {.graph = &c.graph, .step = v->step, .may_forget = may_forget}};
  terms_create(&c.terms, v->seed, 0);
  weft_status status = compare(&c);
  *has_forgotten = c.pace.has_forgotten;
  if (c.terms.store.most_held > v->report->most_terms) v->report->most_terms = c.terms.store.most_held;
  pace_free(&c.pace);
  terms_destroy(&c.terms);
  memo_free(&c.core.adds);
  pool_free(&c.memory);
  return status;
}

// A program may compute a result again long after the first time, so a difference only counts with nothing forgotten.
weft_status check_equivalence(verifier *v) {
  int findings = v->report->finding_count, proven = v->report->proven_steps;
  bool has_forgotten;
  WEFT_TRY(try_proof(v, true, &has_forgotten));
  if (!has_forgotten || v->report->proven_steps > proven) return WEFT_OK;
  v->report->finding_count = findings;
  return try_proof(v, false, &has_forgotten);
}
