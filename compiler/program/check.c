#include "compiler/program/program.h"

static weft_status check_placement(const program *p, const program_placement *at, bool output) {
  const graph *g = p->graph;
  if (at->tensor < 0 || at->tensor >= g->tensor_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "there is no tensor %d", at->tensor);
  }
  const graph_tensor *tensor = &g->tensors[at->tensor];
  if (at->region < 0 || at->region >= WEFT_REGIONS) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "there is no region %d", at->region);
  }
  size_t end = at->offset + weft_type_bytes(&tensor->type);
  if (end > p->region_bytes[at->region]) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "tensor \"%s\" ends at byte %zu of region %d, which has %u", tensor->name, end,
                     at->region, p->region_bytes[at->region]);
  }
  if (output && (tensor->data || !(p->writable_regions >> at->region & 1))) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "output \"%s\" is a constant, or its region is not writable", tensor->name);
  }
  if (at->region == PROGRAM_CONSTANT_REGION && !tensor->data) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "tensor \"%s\" is in the constant region, but is no constant", tensor->name);
  }
  return WEFT_OK;
}

static weft_status check_step(const program *p, const program_step *step, int first_node, uint32_t first_instr) {
  if (step->first_node != first_node || step->node_count < 0 || step->node_count > p->graph->node_count - first_node) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "its nodes must start at %d, and the graph has %d", first_node,
                     p->graph->node_count);
  }
  if (step->instr_count && !step->on_device) return WEFT_FAIL(WEFT_BAD_INPUT, "a host step has instructions");
  if (step->instr_count && (step->first_instr != first_instr || step->instr_count > p->instr_count - first_instr)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "its instructions must start at %u, and the program has %u", first_instr,
                     p->instr_count);
  }
  for (int i = 0; i < step->input_count; i++) WEFT_TRY(check_placement(p, &step->inputs[i], false));
  for (int i = 0; i < step->output_count; i++) WEFT_TRY(check_placement(p, &step->outputs[i], true));
  return WEFT_OK;
}

static weft_status check_steps(const program *p) {
  int nodes = 0;
  uint32_t instrs = 0;
  for (int i = 0; i < p->step_count; i++) {
    WEFT_TRY(weft_error_at(check_step(p, &p->steps[i], nodes, instrs), "step %d", i));
    nodes += p->steps[i].node_count;
    instrs += p->steps[i].instr_count;
  }
  if (nodes != p->graph->node_count || instrs != p->instr_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the steps cover %d of %d nodes and %u of %u instructions", nodes,
                     p->graph->node_count, instrs, p->instr_count);
  }
  return WEFT_OK;
}

static weft_status check_choice(const graph *g, const program_choice *choice) {
  if (choice->node >= 0 && choice->node < g->node_count) {
    graph_op op = g->nodes[choice->node].op;
    if (op == GRAPH_CONV || op == GRAPH_MATMUL) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "node %d has an algorithm, but is no convolution or matrix product", choice->node);
}

weft_status program_check(const program *p) {
  if (p->instr_count >> WEFT_INDEX_BITS) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program has more instructions than the core can count");
  }
  if (p->instr_count && !p->graph->layer_count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "there are instructions, but no layer");
  if (p->writable_regions >> PROGRAM_CONSTANT_REGION & 1) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "region %d holds the constants, and cannot be writable", PROGRAM_CONSTANT_REGION);
  }
  for (int i = 0; i < p->choice_count; i++) WEFT_TRY(check_choice(p->graph, &p->choices[i]));
  return check_steps(p);
}
