#include "compiler/verify/verify.h"

#include "compiler/verify/checks.h"
#include "compiler/verify/footprint.h"

// A few instructions can describe years of work. This is about 250 times that of ResNet-50.
static const double WORK_LIMIT = 1e12;

static void check_encodings(verifier *v) {
  for (uint32_t i = 0; i < v->step->instr_count; i++) {
    weft_instr instr;
    if (decode_at(v->program, v->step->first_instr + i, &instr) != WEFT_OK) {
      report_finding(v, VERIFY_ENCODING, v->step->first_instr + i, NO_RANGE, "%s", weft_last_error());
    } else if (!weft_config_runs(&v->program->config, &instr)) {
      report_finding(v, VERIFY_ENCODING, v->step->first_instr + i, NO_RANGE, "the core has no vector unit");
    }
  }
}

static weft_status check_work(const verifier *v, double *work) {
  const program *p = v->program;
  for (uint32_t i = 0; i < v->step->instr_count; i++) {
    weft_instr instr;
    WEFT_TRY(decode_at(p, v->step->first_instr + i, &instr));
    *work += footprint_work(&p->config, &instr);
  }
  for (int i = v->step->first_node; i < v->step->first_node + v->step->node_count; i++) {
    const graph_node *node = &p->graph->nodes[i];
    double window = (double)node->window.kernel[0] * node->window.kernel[1];
    *work += (double)graph_node_macs(p->graph, node) / 4;
    *work += window * (double)weft_type_elements(&p->graph->tensors[node->output].type);
  }
  if (*work <= WORK_LIMIT) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "the program does more than the verifier's limit of about 10^12 operations");
}

static weft_status check_step(verifier *v, double *work) {
  v->kinds = 0;
  check_encodings(v);
  if (v->kinds) return WEFT_OK;
  WEFT_TRY(check_work(v, work));
  WEFT_TRY(check_hazards(v));
  // Program order is one of the timings, so a step with nothing worse than races still has a meaning to compare.
  return v->kinds & ~(1u << VERIFY_RACE) || report_is_full(v) ? WEFT_OK : check_equivalence(v);
}

static weft_status check_source(verifier *v, const graph *source, verify_kind kind) {
  const graph *g = v->program->graph;
  weft_status status = has_graph(v->program) || (!source->node_count && !v->program->instr_count)
                           ? verify_rewrite(source, g, v->seed)
                           : WEFT_FAIL(WEFT_MISMATCH, "the program has no graph, so nothing ties it to a model");
  if (status != WEFT_MISMATCH) return status;
  report_finding(v, kind, -1, NO_RANGE, "%s%s", weft_last_error(),
                 kind == VERIFY_PASSES ? "; `weft check` names the pass" : "");
  return WEFT_OK;
}

static weft_status check_all(const program *p, const graph *source, verify_kind source_kind, uint64_t seed,
                             verify_report *report) {
  *report = (verify_report){0};
  verifier v = {.program = p, .seed = seed, .report = report};
  WEFT_TRY(weft_config_check(&p->config));
  if (has_graph(p)) WEFT_TRY(graph_check(p->graph));
  WEFT_TRY(check_layout(&v));
  bool sound_layout = report->finding_count == 0;
  if (source) WEFT_TRY(check_source(&v, source, source_kind));
  double work = 0;
  for (int i = 0; i < p->step_count && sound_layout && !report_is_full(&v); i++) {
    v.step = &p->steps[i];
    *(v.step->on_device ? &report->device_steps : &report->host_steps) += 1;
    if (v.step->on_device) WEFT_TRY(check_step(&v, &work));
  }
  return report->finding_count ? WEFT_FAIL(WEFT_MISMATCH, "%s", report->findings[0].text) : WEFT_OK;
}

weft_status verify_program(const program *p, const graph *source, uint64_t seed, verify_report *report) {
  return check_all(p, source, VERIFY_PASSES, seed, report);
}

weft_status verify_program_is(const program *p, const graph *model, uint64_t seed, verify_report *report) {
  return check_all(p, model, VERIFY_MODEL, seed, report);
}

void verify_report_free(verify_report *report) { pool_free(&report->memory); }

weft_status verify_verdict(const program *p) {
  verify_report report;
  weft_status status = verify_program(p, NULL, 0, &report);
  verify_report_free(&report);
  return status;
}
