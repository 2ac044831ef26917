// Writes some of a view's nodes as an ONNX model.
#include <stdlib.h>

#include "driver/ort/view.h"

typedef struct {
  Onnx__ValueInfoProto info;
  Onnx__TypeProto type;
  Onnx__TypeProto__Tensor tensor;
} port;

static weft_status write_ports(view *scratch, view_values values, Onnx__ValueInfoProto ***infos, size_t *count) {
  port *ports;
  VIEW_NEW(scratch, ports, values.count);
  VIEW_NEW(scratch, *infos, *count = values.count);
  for (size_t i = 0; i < values.count; i++) {
    port *p = &ports[i];
    *p = (port){ONNX__VALUE_INFO_PROTO__INIT, ONNX__TYPE_PROTO__INIT, ONNX__TYPE_PROTO__TENSOR__INIT};
    p->info.name = (char *)values.items[i]->name, p->info.type = &p->type;
    p->type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE, p->type.tensor_type = &p->tensor;
    p->tensor.has_elem_type = true, p->tensor.elem_type = (int32_t)values.items[i]->type.element;
    (*infos)[i] = &p->info;
  }
  return WEFT_OK;
}

static weft_status write_graph(view *v, view *scratch, const view_part *part, Onnx__GraphProto *graph) {
  int walk = ++v->walks;
  VIEW_NEW(scratch, graph->node, graph->n_node = part->node_count);
  VIEW_NEW(scratch, graph->initializer, v->value_count);
  for (size_t n = 0; n < part->node_count; n++) {
    graph->node[n] = &part->nodes[n]->proto;
    for (size_t i = 0; i < part->nodes[n]->inputs.count; i++) {
      view_value *value = part->nodes[n]->inputs.items[i];
      if (!value || !value->constant || value->mark == walk) continue;
      value->mark = walk;
      graph->initializer[graph->n_initializer++] = value->constant;
    }
  }
  WEFT_TRY(write_ports(scratch, part->inputs, &graph->input, &graph->n_input));
  return write_ports(scratch, part->outputs, &graph->output, &graph->n_output);
}

static weft_status pack(const view *v, Onnx__GraphProto *graph, uint8_t **bytes, size_t *size) {
  Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
  model.has_ir_version = true, model.ir_version = ONNX__VERSION__IR_VERSION;
  model.n_opset_import = v->opset_count, model.opset_import = v->opsets, model.graph = graph;
  if (!(*bytes = malloc(onnx__model_proto__get_packed_size(&model)))) return WEFT_OUT_OF_MEMORY();
  *size = onnx__model_proto__pack(&model, *bytes);
  return WEFT_OK;
}

static int by_id(const void *a, const void *b) {
  size_t first = (*(view_node *const *)a)->id, second = (*(view_node *const *)b)->id;
  return (first > second) - (first < second);
}

weft_status view_write(view *v, const view_part *part, uint8_t **bytes, size_t *size) {
  Onnx__GraphProto graph = ONNX__GRAPH_PROTO__INIT;
  view scratch = {0};
  qsort(part->nodes, part->node_count, sizeof(view_node *), by_id);
  weft_status status = write_graph(v, &scratch, part, &graph);
  if (status == WEFT_OK) status = pack(v, &graph, bytes, size);
  view_free(&scratch);
  return status;
}
