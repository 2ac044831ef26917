// A program as an image: the header, the code, the constants, and then the tables and all that they point to.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "compiler/program/container.h"
#include "compiler/program/weights.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "driver/base/kernels/registry.h"

_Static_assert((int)PROGRAM_SCRATCH_REGION == IMAGE_SCRATCH_REGION, "programs and images number their regions alike");

enum { WIDEST_ITEM = sizeof(int64_t) };

typedef struct piece {
  size_t at, size;
  struct piece *next;
} piece;

// Running out of memory is remembered in `tail`, so the functions that add to it return only where they did.
typedef struct {
  const program *p;
  container_purpose purpose;
  pool memory;
  image header;
  uint64_t tail_at;
  text_buffer tail;
  piece **pieces;  // by checksum
  size_t slot_count;
} writer;

static void *scratch(writer *w, size_t count, size_t size) {
  void *items = pool_alloc(&w->memory, count, size);
  w->tail.failed |= !items;
  return items;
}

static uint32_t add(writer *w, const void *bytes, size_t size, size_t alignment) {
  while (w->tail.size % alignment && !w->tail.failed) text_append_byte(&w->tail, 0);
  size_t at = w->tail.size;
  if (size) text_append(&w->tail, bytes, size);
  return (uint32_t)(w->tail_at + at);
}

// Names, shapes and scales mostly repeat.
static uint32_t add_once(writer *w, const void *bytes, size_t size, size_t alignment) {
  if (!size || w->tail.failed) return 0;
  piece **slot = &w->pieces[crc32_z(0, bytes, size) % w->slot_count];
  for (const piece *known = *slot; known; known = known->next) {
    if (known->size != size || known->at % alignment || memcmp(w->tail.bytes + known->at, bytes, size) != 0) continue;
    return (uint32_t)(w->tail_at + known->at);
  }
  uint32_t at = add(w, bytes, size, alignment);
  piece *added = scratch(w, 1, sizeof *added);
  if (!added) return 0;
  *added = (piece){w->tail.size - size, size, *slot};
  *slot = added;
  return at;
}

static uint32_t add_name(writer *w, const char *name) { return add_once(w, name, strlen(name) + 1, 1); }

static image_table add_table(writer *w, const void *items, int count, size_t size) {
  return (image_table){add(w, items, items ? (size_t)count * size : 0, sizeof(uint32_t)), (uint32_t)count};
}

static image_table add_table_once(writer *w, const void *items, int count, size_t size) {
  return (image_table){add_once(w, items, (size_t)count * size, sizeof(uint32_t)), (uint32_t)count};
}

static uint32_t add_quant(writer *w, const graph_quant *quant) {
  image_quant stored = {.count = (uint32_t)quant->count};
  stored.scales = add_table_once(w, quant->scales, quant->count, sizeof(float)).at;
  stored.zeros = add_table_once(w, quant->zeros, quant->count, sizeof(int32_t)).at;
  return add_table_once(w, &stored, 1, sizeof stored).at;
}

// ---- Tensors

static image_tensor add_tensor(writer *w, const graph_tensor *tensor, tensor_home home, bool in_region) {
  uint32_t shape[WEFT_MAX_RANK];
  for (int axis = 0; axis < tensor->type.rank; axis++) shape[axis] = (uint32_t)tensor->type.shape[axis];
  image_tensor stored = {.dtype = tensor->type.dtype, .home = home.home, .offset = (uint32_t)home.offset};
  stored.name = add_name(w, tensor->name);
  stored.shape = add_table_once(w, shape, tensor->type.rank, sizeof *shape);
  stored.quant = add_quant(w, &tensor->quant);
  if (in_region) {
    stored.offset += w->header.constants;
  } else if (home.home == IMAGE_HOME_IMAGE || (tensor->data && w->purpose == CONTAINER_TO_STORE)) {
    stored.home = IMAGE_HOME_IMAGE;
    stored.offset = add_once(w, tensor->data, weft_type_bytes(&tensor->type), WIDEST_ITEM);
  }
  return stored;
}

static weft_status size_arena(writer *w, const home_plan *plan) {
  uint64_t bytes = image_region_offset(w->p->region_bytes, WEFT_REGIONS) + plan->host_bytes;
  if (bytes > UINT32_MAX) return WEFT_FAIL(WEFT_UNSUPPORTED, "the program's tensors need an arena of 4 GiB or more");
  w->header.arena_bytes = (uint32_t)bytes;
  w->header.host_bytes = (uint32_t)plan->host_bytes;
  w->header.operand_count = plan->operand_count;
  return WEFT_OK;
}

static weft_status add_tensors(writer *w) {
  const graph *g = w->p->graph;
  home_plan plan;
  WEFT_TRY(homes_plan(w->p, w->purpose != CONTAINER_TO_RUN_KEEPING, &w->memory, &plan));
  WEFT_TRY(size_arena(w, &plan));
  bool *found = scratch(w, (size_t)g->tensor_count, sizeof *found);
  image_tensor *stored = scratch(w, (size_t)g->tensor_count, sizeof *stored);
  if (!found || !stored) return WEFT_NO_MEMORY;
  if (w->purpose == CONTAINER_TO_STORE) WEFT_TRY(weights_find(w->p, &w->memory, plan.tensors, found));
  for (int t = 0; t < g->tensor_count; t++) stored[t] = add_tensor(w, &g->tensors[t], plan.tensors[t], found[t]);
  w->header.tensors = add_table(w, stored, g->tensor_count, sizeof *stored);
  return WEFT_OK;
}

// ---- Nodes

// Returns 0 for an attribute that has its initial value, which the image leaves out.
static uint32_t add_values(writer *w, const graph_node *node, const op_attribute *attribute) {
  const void *member = op_member(node, attribute);
  if (attribute->kind == OP_IS_QUANT) return ((const graph_quant *)member)->count ? add_quant(w, member) : 0;
  int64_t values[WEFT_MAX_RANK] = {0}, initial = attribute->initial;
  if (attribute->kind == OP_IS_REAL) memcpy(&initial, &(double){attribute->initial}, sizeof initial);
  bool is_initial = true;
  for (int i = 0; i < attribute->count; i++) {
    if (attribute->kind == OP_IS_REAL) memcpy(&values[i], member, sizeof(double));
    if (attribute->kind != OP_IS_REAL) values[i] = op_get(node, attribute, i);
    is_initial &= values[i] == initial;
  }
  if (is_initial) return 0;
  if (attribute->kind != OP_IS_CHOICE) return add_once(w, values, attribute->count * sizeof *values, sizeof *values);
  const char *word = op_choice_word(attribute, *values);
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(word, " "), word);
  return add_name(w, name);
}

static image_table add_attributes(writer *w, const graph_node *node) {
  image_attribute stored[IMAGE_MOST_ATTRIBUTES];
  int count = 0;
  for (const op_attribute *attribute = op_descriptors[node->op]->attributes; attribute->name; attribute++) {
    uint32_t values = add_values(w, node, attribute);
    if (values) stored[count++] = (image_attribute){add_name(w, attribute->name), values};
  }
  return add_table_once(w, stored, count, sizeof *stored);
}

static weft_status add_node(writer *w, const graph_node *node, bool on_device, image_node *stored) {
  weft_tensor *x = graph_operands(w->p->graph, node);
  if (!x) return WEFT_OUT_OF_MEMORY();
  stored->op = add_name(w, op_descriptors[node->op]->name);
  stored->kernel = add_name(w, on_device ? "" : op_find_kernel(node, x)->name);
  free(x);
  stored->layer = (uint32_t)node->layer;
  stored->output = (uint32_t)node->output;
  stored->inputs = add_table(w, node->inputs, node->input_count, sizeof *node->inputs);
  stored->attributes = add_attributes(w, node);
  return WEFT_OK;
}

// ---- The rest

static image_table add_placements(writer *w, const program_placement *placements, int count) {
  image_placement *stored = scratch(w, (size_t)count, sizeof *stored);
  for (int i = 0; stored && i < count; i++) {
    stored[i] = (image_placement){(uint32_t)placements[i].tensor, (uint32_t)placements[i].region, placements[i].offset};
  }
  return add_table(w, stored, count, sizeof *stored);
}

static weft_status add_steps(writer *w) {
  const program *p = w->p;
  image_node *nodes = scratch(w, (size_t)p->graph->node_count, sizeof *nodes);
  image_step *steps = scratch(w, (size_t)p->step_count, sizeof *steps);
  if (!nodes || !steps) return WEFT_NO_MEMORY;
  for (int i = 0; i < p->step_count; i++) {
    const program_step *step = &p->steps[i];
    for (int n = step->first_node; n < step->first_node + step->node_count; n++) {
      WEFT_TRY(add_node(w, &p->graph->nodes[n], step->on_device, &nodes[n]));
    }
    steps[i] = (image_step){.on_device = step->on_device,
                            (uint32_t)step->first_node,
                            (uint32_t)step->node_count,
                            step->instr_count ? step->first_instr : 0,
                            step->instr_count};
    steps[i].inputs = add_placements(w, step->inputs, step->input_count);
    steps[i].outputs = add_placements(w, step->outputs, step->output_count);
  }
  w->header.nodes = add_table(w, nodes, p->graph->node_count, sizeof *nodes);
  w->header.steps = add_table(w, steps, p->step_count, sizeof *steps);
  return WEFT_OK;
}

static image_table add_layers(writer *w, const graph *g) {
  image_layer *stored = scratch(w, (size_t)g->layer_count, sizeof *stored);
  for (int i = 0; stored && i < g->layer_count; i++) {
    const graph_layer *layer = &g->layers[i];
    stored[i] = (image_layer){add_name(w, layer->name), 0, layer->output, layer->merged_into, layer->channels_first};
    stored[i].op = add_name(w, layer->op);
  }
  return add_table(w, stored, g->layer_count, sizeof *stored);
}

static image_table add_ports(writer *w, graph_ports ports) {
  image_port *stored = scratch(w, (size_t)ports.count, sizeof *stored);
  for (int i = 0; stored && i < ports.count; i++) {
    stored[i] = (image_port){(uint32_t)ports.tensors[i], ports.aliases[i] ? add_name(w, ports.aliases[i]) : 0};
  }
  return add_table(w, stored, ports.count, sizeof *stored);
}

static image_table add_choices(writer *w, const program *p) {
  image_choice *stored = scratch(w, (size_t)p->choice_count, sizeof *stored);
  for (int i = 0; stored && i < p->choice_count; i++) {
    stored[i] = (image_choice){(uint32_t)p->choices[i].node, (uint32_t)p->choices[i].algorithm};
  }
  return add_table(w, stored, p->choice_count, sizeof *stored);
}

static weft_status begin(writer *w) {
  const program *p = w->p;
  image *header = &w->header;
  memcpy(header->magic, IMAGE_MAGIC, sizeof header->magic);
  header->version = IMAGE_VERSION;
  header->isa_version = WEFT_ISA_VERSION;
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) header->config[i] = weft_config_get(&p->config, i);
  memcpy(header->region_bytes, p->region_bytes, sizeof header->region_bytes);
  header->writable = p->writable_regions;
  header->code = (image_table){(uint32_t)image_aligned(sizeof *header), p->instr_count};
  header->constants = (uint32_t)image_aligned(header->code.at + (uint64_t)p->instr_count * WEFT_INSTR_BYTES);
  w->tail_at = image_aligned((uint64_t)header->constants + p->region_bytes[PROGRAM_CONSTANT_REGION]);
  w->slot_count = 4 * ((size_t)p->graph->tensor_count + (size_t)p->graph->layer_count) + 1;
  return (w->pieces = scratch(w, w->slot_count, sizeof(piece *))) ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status draft(writer *w) {
  const graph *g = w->p->graph;
  WEFT_TRY(begin(w));
  WEFT_TRY(add_tensors(w));
  WEFT_TRY(add_steps(w));
  w->header.layers = add_layers(w, g);
  // With the state's ports, which graph_inputs and graph_outputs leave out.
  w->header.inputs = add_ports(w, (graph_ports){g->input_count, g->inputs, g->input_aliases});
  w->header.outputs = add_ports(w, (graph_ports){g->output_count, g->outputs, g->output_aliases});
  w->header.state_count = (uint32_t)g->state_count;
  w->header.choices = add_choices(w, w->p);
  w->header.producer = add_name(w, "weft " WEFT_VERSION);
  add(w, (uint8_t[IMAGE_TRAILER_BYTES]){0}, IMAGE_TRAILER_BYTES, sizeof(uint32_t));
  WEFT_TRY(text_status(&w->tail));
  uint64_t size = w->tail_at + w->tail.size;
  if (size > FILE_LIMIT) return WEFT_FAIL(WEFT_UNSUPPORTED, "the program would be larger than 2 GiB");
  w->header.bytes = (uint32_t)size;
  return WEFT_OK;
}

static void fill(const writer *w, uint8_t *bytes) {
  const program *p = w->p;
  uint32_t constant_bytes = p->region_bytes[PROGRAM_CONSTANT_REGION];
  memcpy(bytes, &w->header, sizeof w->header);
  if (p->instr_count) memcpy(bytes + w->header.code.at, p->code, (size_t)p->instr_count * WEFT_INSTR_BYTES);
  if (constant_bytes) memcpy(bytes + w->header.constants, p->constants, constant_bytes);
  memcpy(bytes + w->tail_at, w->tail.bytes, w->tail.size);
  if (w->purpose == CONTAINER_TO_STORE) container_seal(bytes, w->header.bytes);
}

weft_status container_write(const program *p, container_purpose purpose, container_allocate *allocate, void *context) {
  WEFT_TRY(program_check(p));
  writer w = {.p = p, .purpose = purpose};
  void *bytes;
  weft_status status = draft(&w);
  if (status == WEFT_OK) status = allocate(context, w.header.bytes, &bytes);
  if (status == WEFT_OK) fill(&w, bytes);
  text_free(&w.tail);
  pool_free(&w.memory);
  return status;
}

typedef struct {
  uint8_t **bytes;
  size_t *size;
} heap_result;

static weft_status allocate_on_heap(void *context, size_t size, void **bytes) {
  const heap_result *result = context;
  *result->size = size;
  return (*bytes = *result->bytes = calloc(size, 1)) ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

weft_status container_pack(const program *p, uint8_t **bytes, size_t *size) {
  return container_write(p, CONTAINER_TO_STORE, allocate_on_heap, &(heap_result){bytes, size});
}
