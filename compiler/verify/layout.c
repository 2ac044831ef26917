// Checks that the steps cover the graph, that each has what it reads, and that its tensors lie where they can.
#include <stdlib.h>

#include "compiler/verify/checks.h"

uint32_t space_size(const program *p, int space) {
  return space >= VERIFY_REGION ? p->region_bytes[space - VERIFY_REGION] : weft_sram_bytes(&p->config, space);
}

unsigned output_regions(const program_step *step) {
  unsigned regions = 0;
  for (int i = 0; i < step->output_count; i++) regions |= 1u << step->outputs[i].region;
  return regions;
}

#define REJECT(v, ...) (report_finding(v, VERIFY_LAYOUT, -1, NO_RANGE, __VA_ARGS__), false)

static bool placements_fit(verifier *v, int step, const program_placement *placements, int count) {
  const program *p = v->program;
  for (const program_placement *at = placements; at < placements + count; at++) {
    if (at->tensor < 0 || at->tensor >= p->graph->tensor_count || at->region <= PROGRAM_CONSTANT_REGION ||
        at->region >= WEFT_REGIONS) {
      return REJECT(v, "step %d places tensor %d in region %d", step, at->tensor, at->region);
    }
    if (at->offset + placement_bytes(p, at) > p->region_bytes[at->region]) {
      return REJECT(v, "step %d places \"%.120s\" past the end of region %d", step, p->graph->tensors[at->tensor].name,
                    at->region);
    }
  }
  return true;
}

static bool inputs_lie_apart(verifier *v, int index, const program_step *step) {
  const program *p = v->program;
  for (const program_placement *a = step->inputs; a < step->inputs + step->input_count; a++) {
    for (const program_placement *b = step->inputs; b < a; b++) {
      uint64_t a_end = a->offset + placement_bytes(p, a), b_end = b->offset + placement_bytes(p, b);
      bool overlap = (a->offset > b->offset ? a->offset : b->offset) < (a_end < b_end ? a_end : b_end);
      if (a->region != b->region || !overlap || (a->tensor == b->tensor && a->offset == b->offset)) continue;
      return REJECT(v, "the inputs \"%.120s\" and \"%.120s\" of step %d overlap", p->graph->tensors[a->tensor].name,
                    p->graph->tensors[b->tensor].name, index);
    }
  }
  return true;
}

// `held` by the host between steps, and the latest step (counted from 1) that has it on the device.
typedef struct {
  bool held;
  int on_device;
} whereabouts;

static bool nodes_have_inputs(verifier *v, int index, const program_step *step, whereabouts *tensors) {
  const graph *g = v->program->graph;
  for (int n = step->first_node; n < step->first_node + step->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    for (int i = 0; i < node->input_count; i++) {
      int t = node->inputs[i];
      if (t == GRAPH_NONE || g->tensors[t].data) continue;
      if (step->on_device ? tensors[t].on_device == index + 1 : tensors[t].held) continue;
      return REJECT(v, "step %d is not given \"%.120s\", which layer %d reads", index, g->tensors[t].name, node->layer);
    }
    if (step->on_device) tensors[node->output].on_device = index + 1;
    tensors[node->output].held = !step->on_device;
  }
  return true;
}

static bool device_step_is_sound(verifier *v, int index, const program_step *step, whereabouts *tensors) {
  const graph *g = v->program->graph;
  if ((uint64_t)step->first_instr + step->instr_count > v->program->instr_count ||
      step->instr_count >> WEFT_INDEX_BITS) {
    return REJECT(v, "the instructions of step %d are out of range", index);
  }
  if (!placements_fit(v, index, step->inputs, step->input_count) ||
      !placements_fit(v, index, step->outputs, step->output_count) || !inputs_lie_apart(v, index, step)) {
    return false;
  }
  for (int i = 0; i < step->input_count; i++) {
    int t = step->inputs[i].tensor;
    if (!tensors[t].held && !g->tensors[t].data) {
      return REJECT(v, "no earlier step delivers \"%.120s\", an input of step %d", g->tensors[t].name, index);
    }
    tensors[t].on_device = index + 1;
  }
  if (!nodes_have_inputs(v, index, step, tensors)) return false;
  for (int i = 0; i < step->output_count; i++) {
    int t = step->outputs[i].tensor;
    if (has_graph(v->program) && tensors[t].on_device != index + 1 && !g->tensors[t].data) {
      return REJECT(v, "no node of step %d computes its output \"%.120s\"", index, g->tensors[t].name);
    }
    tensors[t].held = true;
  }
  v->output_regions |= output_regions(step);
  return true;
}

static bool steps_are_sound(verifier *v, whereabouts *tensors) {
  const program *p = v->program;
  const graph *g = p->graph;
  for (int i = 0; i < g->input_count; i++) tensors[g->inputs[i]].held = true;
  int covered = 0;
  for (int i = 0; i < p->step_count; i++) {
    const program_step *step = &p->steps[i];
    if (step->first_node != covered || step->node_count < 0 || step->node_count > g->node_count - covered) {
      return REJECT(v, "step %d does not take up the graph at node %d", i, covered);
    }
    covered += step->node_count;
    if (!(step->on_device ? device_step_is_sound : nodes_have_inputs)(v, i, step, tensors)) return false;
  }
  if (covered != g->node_count) return REJECT(v, "no step covers node %d", covered);
  for (int i = 0; i < g->output_count; i++) {
    const graph_tensor *output = &g->tensors[g->outputs[i]];
    if (!tensors[g->outputs[i]].held && !output->data) return REJECT(v, "no step delivers \"%.120s\"", output->name);
  }
  return true;
}

weft_status check_layout(verifier *v) {
  whereabouts *tensors = calloc(v->program->graph->tensor_count + 1, sizeof *tensors);
  if (!tensors) return WEFT_OUT_OF_MEMORY();
  steps_are_sound(v, tensors);
  free(tensors);
  return WEFT_OK;
}
