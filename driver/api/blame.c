#include "driver/api/blame.h"

#include "compiler/verify/checks.h"

static bool find_placed(const graph *g, const program_placement *placements, int count, const weft_difference *where,
                        char text[PHRASE_BYTES]) {
  for (int i = 0; i < count; i++) {
    const weft_type *type = &g->tensors[placements[i].tensor].type;
    uint32_t within = where->offset - placements[i].offset;
    if (placements[i].region != where->region || within >= weft_type_bytes(type)) continue;
    element_phrase(g, placements[i].tensor, (int64_t)(within / weft_dtype_bytes(type->dtype)), text);
    return true;
  }
  return false;
}

// A layer's drains write the result of its last node that computes, or that of an add or table fused into it, which
// has the same shape.
static bool find_result(const graph *g, const program_step *step, const weft_difference *where,
                        char text[PHRASE_BYTES]) {
  for (int n = step->first_node + step->node_count - 1; n >= step->first_node; n--) {
    const graph_node *node = &g->nodes[n];
    if (node->layer != where->layer || node->op == GRAPH_RESHAPE) continue;
    if ((uint64_t)weft_type_elements(&g->tensors[node->output].type) != where->element_count) return false;
    element_phrase(g, node->output, (int64_t)where->element, text);
    return true;
  }
  return false;
}

// Tensors take turns in the scratch region, so an offset there names none.
static bool find_element(const graph *g, const program_step *step, const weft_difference *where,
                         char text[PHRASE_BYTES]) {
  if (find_result(g, step, where, text)) return true;
  return where->region != PROGRAM_SCRATCH_REGION && (find_placed(g, step->outputs, step->output_count, where, text) ||
                                                     find_placed(g, step->inputs, step->input_count, where, text));
}

weft_status blame_in_model(weft_device *device, const graph *g, const program_step *step, weft_status status) {
  weft_fault fault = {.size = sizeof fault};
  if (status != WEFT_FAULT && status != WEFT_MISMATCH) return status;
  if (weft_device_fault(device, &fault) != WEFT_OK) return status;
  char element[PHRASE_BYTES];
  if (find_element(g, step, &fault.difference, element)) {
    weft_error_at(status, "element %s", element);
  } else if (fault.difference.region == PROGRAM_CONSTANT_REGION) {
    weft_error_at(status, "byte %u of the packed constants", fault.difference.offset);
  }
  if (fault.layer < 0 || fault.layer >= g->layer_count) return status;
  return weft_error_at(status, "%s \"%s\"", g->layers[fault.layer].op, g->layers[fault.layer].name);
}
