// An image as a program, for the tools. The graph is read from the tables that the runtime runs, so what the verifier
// proves holds for the firmware too. The code and the constants stay in the file's bytes.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/assembly.h"
#include "compiler/program/container.h"
#include "compiler/program/version1.h"
#include "compiler/program/weights.h"
#include "driver/base/hosted/file.h"
#include "driver/base/kernels/registry.h"

typedef struct {
  const image *im;
  program *p;
  graph *g;
  size_t copied;
} reader;

// Tables may share a name or an array, of which the graph keeps a copy for each.
static weft_status count_copy(reader *r, size_t bytes) {
  r->copied += bytes;
  return r->copied <= FILE_LIMIT ? WEFT_OK : WEFT_FAIL(WEFT_UNSUPPORTED, "the program's graph is larger than 2 GiB");
}

static const char *name_at(reader *r, uint32_t name) {
  r->copied += strlen(image_at(r->im, name));
  return image_at(r->im, name);
}

static size_t quant_bytes(const graph_quant *quant) { return (size_t)quant->count * (sizeof(float) + sizeof(int32_t)); }

static weft_status read_constant(reader *r, const image_tensor *stored, graph_tensor *tensor) {
  tensor->data = image_at(r->im, stored->offset);
  if (stored->home == IMAGE_HOME_IMAGE) return WEFT_OK;
  WEFT_TRY(count_copy(r, weft_type_bytes(&tensor->type)));
  void *own_order = pool_alloc(&r->g->memory, weft_type_bytes(&tensor->type), 1);
  if (!own_order) return WEFT_NO_MEMORY;
  weights_transpose(&tensor->type, false, tensor->data, own_order);
  tensor->data = own_order;
  return WEFT_OK;
}

static weft_status read_tensor(reader *r, const image_tensor *stored) {
  weft_type type;
  int index;
  image_type(r->im, stored, &type);
  graph_quant quant = image_tensor_quant(r->im, stored);
  WEFT_TRY(count_copy(r, quant_bytes(&quant)));
  WEFT_TRY(graph_add_tensor(r->g, name_at(r, stored->name), &type, NULL, &index));
  graph_tensor *tensor = &r->g->tensors[index];
  if (quant.count) tensor->quant = quant;
  bool is_constant = stored->home == IMAGE_HOME_IMAGE || stored->home == IMAGE_HOME_TRANSPOSED;
  return is_constant ? read_constant(r, stored, tensor) : WEFT_OK;
}

static weft_status read_layer(reader *r, const image_layer *stored) {
  int index;
  WEFT_TRY(count_copy(r, 0));
  WEFT_TRY(graph_add_layer(r->g, name_at(r, stored->name), name_at(r, stored->op), &index));
  r->g->layers[index].output = stored->output;
  r->g->layers[index].merged_into = stored->merged_into;
  r->g->layers[index].channels_first = stored->channels_first;
  return WEFT_OK;
}

static weft_status read_node(reader *r, const image_node *stored) {
  const char *name = image_at(r->im, stored->op);
  int op = 0;
  while (op < GRAPH_OP_COUNT && strcmp(op_descriptors[op]->name, name) != 0) op++;
  if (op == GRAPH_OP_COUNT) return WEFT_FAIL(WEFT_UNSUPPORTED, "unknown operator \"%.80s\"", name);
  graph_node node;
  WEFT_TRY(weft_error_at(image_read_node(r->im, stored, op_descriptors[op], &node), "%s", name));
  WEFT_TRY(count_copy(
      r, quant_bytes(&node.input_quant[0]) + quant_bytes(&node.input_quant[1]) + quant_bytes(&node.output_quant)));
  return graph_add_node(r->g, &node);
}

static weft_status read_port(reader *r, const image_port *stored, bool output) {
  WEFT_TRY(count_copy(r, 0));
  WEFT_TRY((output ? graph_add_output : graph_add_input)(r->g, (int)stored->tensor));
  graph_ports ports = output ? graph_outputs(r->g) : graph_inputs(r->g);
  return graph_set_alias(r->g, ports, ports.count - 1, stored->alias ? name_at(r, stored->alias) : NULL);
}

static weft_status read_graph(reader *r) {
  const image *im = r->im;
  IMAGE_FOR(image_tensor, tensor, im, im->tensors) WEFT_TRY(read_tensor(r, tensor));
  IMAGE_FOR(image_layer, layer, im, im->layers) WEFT_TRY(read_layer(r, layer));
  IMAGE_FOR(image_node, node, im, im->nodes) WEFT_TRY(read_node(r, node));
  IMAGE_FOR(image_port, port, im, im->inputs) WEFT_TRY(read_port(r, port, false));
  IMAGE_FOR(image_port, port, im, im->outputs) WEFT_TRY(read_port(r, port, true));
  r->g->state_count = (int)im->state_count;
  return WEFT_OK;
}

static weft_status read_placements(reader *r, image_table table, program_placement **placements, int *count) {
  if (table.count && !(*placements = pool_alloc(&r->p->memory, table.count, sizeof **placements)))
    return WEFT_NO_MEMORY;
  IMAGE_FOR(image_placement, at, r->im, table) {
    (*placements)[(*count)++] = (program_placement){(int)at->tensor, (int)at->region, at->offset};
  }
  return WEFT_OK;
}

static weft_status read_steps(reader *r) {
  program *p = r->p;
  p->steps = pool_alloc(&p->memory, r->im->steps.count, sizeof *p->steps);
  p->choices = pool_alloc(&p->memory, r->im->choices.count, sizeof *p->choices);
  if (!p->steps || !p->choices) return WEFT_NO_MEMORY;
  uint32_t instructions = 0;
  IMAGE_FOR(image_step, stored, r->im, r->im->steps) {
    program_step *step = &p->steps[p->step_count++];
    *step = (program_step){.on_device = stored->on_device,
                           (int)stored->first_node,
                           (int)stored->node_count,
                           stored->instr_count ? stored->first_instr : instructions,
                           stored->instr_count};
    instructions += step->instr_count;
    WEFT_TRY(read_placements(r, stored->inputs, &step->inputs, &step->input_count));
    WEFT_TRY(read_placements(r, stored->outputs, &step->outputs, &step->output_count));
  }
  IMAGE_FOR(image_choice, choice, r->im, r->im->choices) {
    p->choices[p->choice_count++] = (program_choice){(int)choice->node, (int)choice->algorithm};
  }
  return WEFT_OK;
}

// ---- Checks

static bool is_word(const char *name) {
  for (const char *at = name; *at; at++) {
    if (iscntrl((unsigned char)*at) || strchr(" #;", *at)) return false;
  }
  return *name;
}

static bool places_ports(const graph *g, graph_ports ports, const program_placement *placements, int count) {
  bool same = count == ports.count;
  for (int i = 0; same && i < count; i++) {
    const graph_tensor *tensor = &g->tensors[ports.tensors[i]];
    same = placements[i].tensor == ports.tensors[i] && !tensor->data && is_word(tensor->name);
  }
  return same;
}

// Such a program's graph only names its ports and layers, as lines of assembly do.
static weft_status check_bare(const program *p) {
  const graph *g = p->graph;
  bool sound = places_ports(g, graph_inputs(g), p->steps->inputs, p->steps->input_count) &&
               places_ports(g, graph_outputs(g), p->steps->outputs, p->steps->output_count);
  for (int i = 0; i < g->layer_count; i++) {
    const graph_layer *layer = &g->layers[i];
    sound &=
        is_word(layer->name) && is_word(layer->op) && layer->output == GRAPH_NONE && layer->merged_into == GRAPH_NONE;
  }
  return sound ? WEFT_OK : image_damaged("step", 0);
}

static weft_status check_homes(const reader *r) {
  tensor_home *homes = pool_alloc(&r->p->memory, r->im->tensors.count, sizeof *homes), *next = homes;
  if (!homes) return WEFT_NO_MEMORY;
  IMAGE_FOR(image_tensor, tensor, r->im, r->im->tensors) *next++ = (tensor_home){tensor->home, tensor->offset};
  return homes_check(r->p, homes);
}

static weft_status check_file(const uint8_t *bytes, size_t size) {
  WEFT_TRY(image_check_header(bytes, size));
  if (((const image *)bytes)->bytes != size)
    return WEFT_FAIL(WEFT_BAD_INPUT, "the program file has bytes past its end");
  uint32_t sum;
  memcpy(&sum, bytes + size - IMAGE_CHECKSUM_BYTES, sizeof sum);
  if (sum == container_checksum(bytes, size)) return image_check(bytes, size);
  return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is damaged: its checksum is wrong");
}

static weft_status read_image(uint8_t *bytes, size_t size, program *p) {
  WEFT_TRY(graph_create(&p->graph));
  WEFT_TRY(check_file(bytes, size));
  reader r = {.im = (const image *)bytes, .p = p, .g = p->graph};
  image_config(r.im, &p->config);
  WEFT_TRY(weft_config_check(&p->config));
  memcpy(p->region_bytes, r.im->region_bytes, sizeof p->region_bytes);
  p->writable_regions = r.im->writable;
  p->instr_count = r.im->code.count;
  p->code = bytes + r.im->code.at;
  p->constants = bytes + r.im->constants;
  WEFT_TRY(read_graph(&r));
  WEFT_TRY(read_steps(&r));
  WEFT_TRY(assembly_is_bare(p) ? check_bare(p) : graph_check(p->graph));
  WEFT_TRY(program_check(p));
  return check_homes(&r);
}

weft_status container_adopt(uint8_t *bytes, size_t size, program **unpacked) {
  program *p = NULL;
  weft_config config = weft_config_reference();
  bool is_version1 = container_recognize(bytes, size) && size > IMAGE_MAGIC_BYTES && bytes[IMAGE_MAGIC_BYTES] == 1;
  weft_status status = is_version1 ? version1_unpack(bytes, size, &p) : program_create(&config, &p);
  if (is_version1 || status != WEFT_OK) {
    free(bytes);
  } else {
    status = read_image(p->file = bytes, size, p);
  }
  if (status != WEFT_OK) program_destroy(p);
  *unpacked = status == WEFT_OK ? p : NULL;
  return status;
}

weft_status container_unpack(const uint8_t *bytes, size_t size, program **unpacked) {
  *unpacked = NULL;
  uint8_t *copy = malloc(size ? size : 1);
  return copy ? container_adopt(memcpy(copy, bytes, size), size, unpacked) : WEFT_OUT_OF_MEMORY();
}
