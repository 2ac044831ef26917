#include "compiler/import/tflite/signatures.h"

#include <stdio.h>

#include "compiler/import/tflite/schema.h"

enum { MAX_PORTS = 4096, MAX_ALIAS_BYTES = 1024, MAX_LISTED = 20, LISTED_BYTES = 200 };

static flat_vector key_of(flat_vector signatures, int i) {
  return flat_list(flat_table_at(signatures, i), SIGNATURE_KEY, 1);
}

static weft_status refuse_name(flat_vector signatures, const char *name) {
  weft_set_error("the file has no signature '%s'; %s", name, signatures.count ? "name one of" : "it has none");
  for (int i = 0; i < signatures.count && i < MAX_LISTED; i++) {
    flat_vector key = key_of(signatures, i);
    weft_set_error("%s%s '%.*s'", weft_last_error(), i ? "," : "", key.count < LISTED_BYTES ? key.count : LISTED_BYTES,
                   flat_bytes(key));
  }
  if (signatures.count > MAX_LISTED) weft_set_error("%s and %d more", weft_last_error(), signatures.count - MAX_LISTED);
  return WEFT_BAD_INPUT;
}

weft_status tflite_find_signature(flat_table model, const char *name, flat_table *signature) {
  flat_vector signatures = flat_list(model, MODEL_SIGNATURES, FLAT_OFFSET_BYTES);
  *signature = signatures.count ? flat_table_at(signatures, 0) : (flat_table){.file = model.file};
  if (!name && signatures.count <= 1) return WEFT_OK;
  if (!name) name = "serving_default";
  for (int i = 0; i < signatures.count; i++) {
    *signature = flat_table_at(signatures, i);
    if (flat_is_text(key_of(signatures, i), name)) return WEFT_OK;
  }
  return refuse_name(signatures, name);
}

bool tflite_names_input(flat_table signature, const char *name, int64_t tensor) {
  flat_vector ports = flat_list(signature, SIGNATURE_INPUTS, FLAT_OFFSET_BYTES);
  for (int i = 0; i < ports.count && i < MAX_PORTS; i++) {
    flat_table port = flat_table_at(ports, i);
    if (flat_is_text(flat_list(port, PORT_NAME, 1), name))
      return flat_integer(port, PORT_TENSOR, sizeof(uint32_t), 0) == tensor;
  }
  return false;
}

static int find_unnamed(graph_ports ports, int tensor) {
  for (int i = 0; i < ports.count; i++) {
    if (ports.tensors[i] == tensor && !ports.aliases[i]) return i;
  }
  return GRAPH_NONE;
}

static weft_status name_port(graph *g, bool is_output, int tensor, flat_vector name) {
  char alias[MAX_ALIAS_BYTES + 1];
  OP_SUPPORTS(name.count <= MAX_ALIAS_BYTES, "a name is past the limit of %d bytes", MAX_ALIAS_BYTES);
  snprintf(alias, sizeof alias, "%.*s", name.count, flat_bytes(name));
  OP_REQUIRE(tensor != GRAPH_NONE, "'%s' is not a tensor that has a value", alias);
  // A function may return one tensor under several names.
  if (is_output && find_unnamed(graph_outputs(g), tensor) == GRAPH_NONE) WEFT_TRY(graph_add_output(g, tensor));
  graph_ports ports = is_output ? graph_outputs(g) : graph_inputs(g);
  int port = find_unnamed(ports, tensor);
  OP_REQUIRE(port != GRAPH_NONE, "'%s' is not an input of its own", alias);
  return graph_set_alias(g, ports, port, alias);
}

weft_status tflite_name_ports(flat_table signature, const int *tensors, int count, graph *g) {
  for (int side = SIGNATURE_INPUTS; side <= SIGNATURE_OUTPUTS; side++) {
    flat_vector ports = flat_list(signature, side, FLAT_OFFSET_BYTES);
    OP_SUPPORTS(ports.count <= MAX_PORTS, "it is past the limit of %d inputs or outputs", MAX_PORTS);
    for (int i = 0; i < ports.count; i++) {
      flat_table port = flat_table_at(ports, i);
      int64_t index = flat_integer(port, PORT_TENSOR, sizeof(uint32_t), 0);
      int tensor = index >= 0 && index < count ? tensors[index] : GRAPH_NONE;
      WEFT_TRY(name_port(g, side == SIGNATURE_OUTPUTS, tensor, flat_list(port, PORT_NAME, 1)));
    }
  }
  return WEFT_OK;
}
