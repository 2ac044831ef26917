// Words the findings.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "compiler/verify/checks.h"

const char *verify_kind_name(verify_kind kind) {
  static const char *const names[VERIFY_KIND_COUNT] = {"layout",    "encoding", "tokens", "range",
                                                       "unwritten", "output",   "race",   "overflow",
                                                       "constants", "result",   "passes", "model"};
  return names[kind];
}

// An illegal instruction still has its header decoded.
static weft_header_fields header_at(const program *p, int64_t index) {
  weft_instr instr;
  weft_status ignored = decode_at(p, index, &instr);
  (void)ignored;
  return instr.header;
}

const char *instr_phrase(const program *p, int64_t instr, char text[PHRASE_BYTES]) {
  weft_header_fields header = header_at(p, instr);
  const weft_opcode_info *info = weft_opcode_find(header.opcode);
  bool named = header.layer < p->graph->layer_count;
  snprintf(text, PHRASE_BYTES, "instruction %" PRId64 " (%s, layer %" PRId64 "%s%.120s%s)", instr,
           info ? info->name : "unknown", header.layer, named ? " \"" : "",
           named ? p->graph->layers[header.layer].name : "", named ? "\"" : "");
  return text;
}

const char *element_phrase(const graph *g, int tensor, int64_t element, char text[PHRASE_BYTES]) {
  const weft_type *type = &g->tensors[tensor].type;
  int64_t stride = weft_type_elements(type);
  int used = snprintf(text, PHRASE_BYTES, "\"%.120s\"[", g->tensors[tensor].name);
  for (int axis = 0; axis < type->rank; axis++) {
    stride /= type->shape[axis];
    used += snprintf(text + used, PHRASE_BYTES - used, "%s%" PRId64, axis ? ", " : "",
                     element / stride % type->shape[axis]);
  }
  snprintf(text + used, PHRASE_BYTES - used, "]");
  return text;
}

static const char *range_phrase(verify_range range, char text[PHRASE_BYTES]) {
  int used;
  if (range.space == WEFT_SRAM_ACC) {
    used = snprintf(text, PHRASE_BYTES, "accumulator rows");
  } else if (range.space >= VERIFY_REGION) {
    used = snprintf(text, PHRASE_BYTES, "region %d bytes", range.space - VERIFY_REGION);
  } else {
    used = snprintf(text, PHRASE_BYTES, "%s SRAM bytes", weft_sram_values[range.space].name);
  }
  snprintf(text + used, PHRASE_BYTES - used, " %" PRIu64 " to %" PRIu64, range.first, range.last);
  return text;
}

verify_finding *report_finding(verifier *v, verify_kind kind, int64_t instr, verify_range range, const char *format,
                               ...) {
  v->kinds |= 1u << kind;
  if (report_is_full(v)) return NULL;
  char what[4 * PHRASE_BYTES], who[PHRASE_BYTES], where[PHRASE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);

  bool has_instr = instr >= 0, has_range = range.space != VERIFY_NOWHERE;
  const char *text = pool_format(&v->report->memory, "%s: %s%s%s%s%s", verify_kind_name(kind),
                                 has_instr ? instr_phrase(v->program, instr, who) : "", has_instr ? ": " : "",
                                 has_range ? range_phrase(range, where) : "", has_range ? ": " : "", what);
  verify_finding *finding = &v->report->findings[v->report->finding_count++];
  *finding = (verify_finding){.kind = kind,
                              .instr = instr,
                              .other = -1,
                              .layer = has_instr ? (int)header_at(v->program, instr).layer : GRAPH_NONE,
                              .range = range,
                              .text = text ? text : verify_kind_name(kind)};
  return finding;
}

void report_tensor_finding(verifier *v, verify_kind kind, int tensor, verify_range range, const char *what) {
  const graph *g = v->program->graph;
  int layer = GRAPH_NONE;
  for (int i = 0; i < g->node_count && !report_is_full(v); i++) {
    if (g->nodes[i].output == tensor) layer = g->nodes[i].layer;
  }
  if (layer == GRAPH_NONE) {
    report_finding(v, kind, -1, range, "%s", what);
    return;
  }
  verify_finding *finding =
      report_finding(v, kind, -1, range, "%s (layer %d \"%.120s\")", what, layer, g->layers[layer].name);
  if (finding) finding->layer = layer;
}
