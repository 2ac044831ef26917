#include "driver/base/image.h"

#include <string.h>

uint64_t image_region_offset(const uint32_t region_bytes[WEFT_REGIONS], int region) {
  uint64_t offset = 0;
  for (int r = IMAGE_SCRATCH_REGION; r < region; r++) offset += image_aligned(region_bytes[r]);
  return offset;
}

weft_status image_damaged(const char *item, uint32_t index) {
  return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is damaged at %s %u", item, (unsigned)index);
}

void image_config(const image *im, weft_config *config) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    memcpy((char *)config + weft_parameters[i].offset, &im->config[i], sizeof im->config[i]);
  }
}

void image_type(const image *im, const image_tensor *tensor, weft_type *type) {
  const uint32_t *shape = image_at(im, tensor->shape.at);
  type->dtype = (weft_dtype)tensor->dtype;
  type->rank = (int)tensor->shape.count;
  for (int axis = 0; axis < WEFT_MAX_RANK; axis++) type->shape[axis] = axis < type->rank ? shape[axis] : 0;
}

size_t image_tensor_bytes(const image *im, const image_tensor *tensor) {
  size_t bytes = weft_dtype_bytes((weft_dtype)tensor->dtype);
  IMAGE_FOR(uint32_t, extent, im, tensor->shape) bytes *= *extent;
  return bytes;
}

static graph_quant quant_at(const image *im, uint32_t offset) {
  const image_quant *quant = image_at(im, offset);
  return (graph_quant){(int)quant->count, image_at(im, quant->scales), image_at(im, quant->zeros)};
}

graph_quant image_tensor_quant(const image *im, const image_tensor *tensor) { return quant_at(im, tensor->quant); }

// ---- Bounds

static bool fits(uint32_t offset, size_t bytes, uint32_t room) { return offset <= room && bytes <= room - offset; }

static bool has_items(const image *im, uint32_t at, uint32_t count, uint32_t item_bytes, uint32_t alignment) {
  return at % alignment == 0 && at <= im->bytes && count <= (im->bytes - at) / item_bytes;
}

static bool has_table(const image *im, image_table table, uint32_t item_bytes) {
  return has_items(im, table.at, table.count, item_bytes, sizeof(uint32_t));
}

static bool has_name(const image *im, uint32_t name) { return name < im->bytes - IMAGE_CHECKSUM_BYTES; }

static bool has_quant(const image *im, uint32_t offset) {
  if (!has_table(im, (image_table){offset, 1}, sizeof(image_quant))) return false;
  const image_quant *quant = image_at(im, offset);
  return has_table(im, (image_table){quant->scales, quant->count}, sizeof(float)) &&
         has_table(im, (image_table){quant->zeros, quant->count}, sizeof(int32_t));
}

// ---- Nodes

static bool read_choice(const image *im, uint32_t name, const op_attribute *attribute, graph_node *node) {
  if (!has_name(im, name)) return false;
  const char *wanted = image_at(im, name), *word;
  size_t length = strlen(wanted);
  for (int choice = 0; (word = op_choice_word(attribute, choice)); choice++) {
    if (strncmp(word, wanted, length) != 0 || word[length] != ' ') continue;
    op_set(node, attribute, 0, choice);
    return true;
  }
  return false;
}

static bool read_values(const image *im, uint32_t at, const op_attribute *attribute, graph_node *node) {
  if (attribute->kind == OP_IS_CHOICE) return read_choice(im, at, attribute, node);
  if (attribute->kind == OP_IS_QUANT) {
    if (!has_quant(im, at)) return false;
    *(graph_quant *)op_member(node, attribute) = quant_at(im, at);
    return true;
  }
  if (!has_items(im, at, attribute->count, sizeof(int64_t), sizeof(int64_t))) return false;
  const int64_t *values = image_at(im, at);
  if (attribute->kind == OP_IS_REAL) memcpy(op_member(node, attribute), values, sizeof(double));
  for (int i = 0; attribute->kind != OP_IS_REAL && i < attribute->count; i++) op_set(node, attribute, i, values[i]);
  return true;
}

// An attribute that the image leaves out, such as one that is newer than it, keeps this.
static void set_initial(graph_node *node, const op_attribute *attribute) {
  if (attribute->kind == OP_IS_REAL) *(double *)op_member(node, attribute) = attribute->initial;
  for (int i = 0; attribute->kind != OP_IS_REAL && i < attribute->count; i++) {
    op_set(node, attribute, i, attribute->initial);
  }
}

weft_status image_read_node(const image *im, const image_node *stored, const op_descriptor *descriptor,
                            graph_node *node) {
  *node = (graph_node){.op = descriptor->op, .layer = (int)stored->layer, .output = (int)stored->output};
  node->input_count = (int)stored->inputs.count;
  node->inputs = (int *)image_at(im, stored->inputs.at);
  for (const op_attribute *known = descriptor->attributes; known->name; known++) {
    if (known->initial) set_initial(node, known);
  }
  IMAGE_FOR(image_attribute, attribute, im, stored->attributes) {
    const char *name = image_at(im, attribute->name);
    const op_attribute *known = descriptor->attributes;
    while (known->name && strcmp(known->name, name) != 0) known++;
    if (!known->name) return WEFT_FAIL(WEFT_UNSUPPORTED, "unknown attribute \"%.40s\"", name);
    if (!read_values(im, attribute->values, known, node)) return WEFT_FAIL(WEFT_BAD_INPUT, "its %s is damaged", name);
  }
  return WEFT_OK;
}

// ---- Checks

static bool is_at_home(const image *im, const image_tensor *tensor) {
  size_t bytes = image_tensor_bytes(im, tensor);
  if (tensor->offset % weft_dtype_bytes((weft_dtype)tensor->dtype)) return false;
  switch (tensor->home) {
    case IMAGE_HOME_HOST:
      return tensor->offset / IMAGE_OPERAND_BYTES >= im->operand_count && fits(tensor->offset, bytes, im->host_bytes);
    case IMAGE_HOME_IMAGE: return fits(tensor->offset, bytes, im->bytes);
    case IMAGE_HOME_TRANSPOSED: return tensor->shape.count && fits(tensor->offset, bytes, im->bytes);
    case IMAGE_HOME_NONE: return true;
    default:
      return tensor->home >= IMAGE_FIRST_TENSOR_REGION && tensor->home < WEFT_REGIONS && tensor->offset == 0 &&
             bytes == im->region_bytes[tensor->home];
  }
}

static bool is_tensor(const image *im, const image_tensor *tensor) {
  if (!has_name(im, tensor->name) || !has_quant(im, tensor->quant) || tensor->dtype >= WEFT_DTYPE_COUNT ||
      tensor->shape.count > WEFT_MAX_RANK || !has_table(im, tensor->shape, sizeof(uint32_t))) {
    return false;
  }
  weft_type type;
  image_type(im, tensor, &type);
  return weft_type_check(&type) == WEFT_OK && is_at_home(im, tensor);
}

// Lists of inputs and placements are not shared, so together they fit in the file. That keeps the checks linear.
static bool has_own_table(const image *im, image_table table, uint32_t item_bytes, uint32_t *room) {
  if (!has_table(im, table, item_bytes) || table.count * item_bytes > *room) return false;
  *room -= table.count * item_bytes;
  return true;
}

static bool is_node(const image *im, const image_node *node, uint32_t *room) {
  if (!has_name(im, node->op) || !has_name(im, node->kernel) || node->layer >= im->layers.count ||
      node->output >= im->tensors.count || !has_own_table(im, node->inputs, sizeof(int32_t), room) ||
      node->attributes.count > IMAGE_MOST_ATTRIBUTES || !has_table(im, node->attributes, sizeof(image_attribute))) {
    return false;
  }
  bool sound = true;
  IMAGE_FOR(int32_t, input, im, node->inputs) sound &= *input == GRAPH_NONE || (uint32_t)*input < im->tensors.count;
  IMAGE_FOR(image_attribute, attribute, im, node->attributes) sound &= has_name(im, attribute->name);
  return sound;
}

static bool are_placements(const image *im, image_table table, uint32_t allowed_regions, uint32_t *room) {
  if (!has_own_table(im, table, sizeof(image_placement), room)) return false;
  IMAGE_FOR(image_placement, at, im, table) {
    if (at->tensor >= im->tensors.count || at->region >= WEFT_REGIONS || !(allowed_regions >> at->region & 1)) {
      return false;
    }
    size_t bytes = image_tensor_bytes(im, IMAGE_ITEMS(image_tensor, im, im->tensors) + at->tensor);
    if (!fits(at->offset, bytes, im->region_bytes[at->region])) return false;
  }
  return true;
}

static bool is_step(const image *im, const image_step *step, uint32_t first_node, uint32_t *room) {
  return step->first_node == first_node && fits(step->first_node, step->node_count, im->nodes.count) &&
         fits(step->first_instr, step->instr_count, im->code.count) &&
         are_placements(im, step->inputs, UINT32_MAX, room) && are_placements(im, step->outputs, im->writable, room);
}

static bool are_ports(const image *im, image_table table) {
  if (!has_table(im, table, sizeof(image_port))) return false;
  bool sound = true;
  IMAGE_FOR(image_port, port, im, table) sound &= port->tensor < im->tensors.count && has_name(im, port->alias);
  return sound;
}

static bool has_sections(const image *im) {
  return ((const uint8_t *)im)[im->bytes - IMAGE_CHECKSUM_BYTES - 1] == 0 && has_name(im, im->producer) &&
         im->arena_bytes == image_region_offset(im->region_bytes, WEFT_REGIONS) + im->host_bytes &&
         im->operand_count <= im->host_bytes / IMAGE_OPERAND_BYTES && !(im->writable >> IMAGE_CONSTANT_REGION & 1) &&
         !(im->writable >> WEFT_REGIONS) && !(im->code.count >> WEFT_INDEX_BITS) &&
         has_items(im, im->code.at, im->code.count, WEFT_INSTR_BYTES, WEFT_ALIGNMENT) &&
         has_items(im, im->constants, im->region_bytes[IMAGE_CONSTANT_REGION], 1, WEFT_ALIGNMENT) &&
         has_table(im, im->tensors, sizeof(image_tensor)) && has_table(im, im->nodes, sizeof(image_node)) &&
         has_table(im, im->steps, sizeof(image_step)) && has_table(im, im->layers, sizeof(image_layer)) &&
         has_table(im, im->choices, sizeof(image_choice)) && are_ports(im, im->inputs) && are_ports(im, im->outputs) &&
         im->state_count <= im->inputs.count && im->state_count <= im->outputs.count / 2;
}

weft_status image_check_header(const void *bytes, size_t size) {
  const image *im = bytes;
  if (size <= IMAGE_MAGIC_BYTES || memcmp(bytes, IMAGE_MAGIC, IMAGE_MAGIC_BYTES) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "not a .weft program file");
  }
  int version = ((const uint8_t *)bytes)[IMAGE_MAGIC_BYTES];
  if (version != IMAGE_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program file has version %d, and this Weft reads version %d", version,
                     IMAGE_VERSION);
  }
  if (size < sizeof *im || im->bytes > size || im->bytes < sizeof *im + IMAGE_TRAILER_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is truncated or malformed");
  }
  if (im->isa_version == WEFT_ISA_VERSION) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "the program is for instruction set version %u, and this is version %d",
                   (unsigned)im->isa_version, WEFT_ISA_VERSION);
}

weft_status image_check(const void *bytes, size_t size) {
  WEFT_TRY(image_check_header(bytes, size));
  const image *im = bytes;
  if (!has_sections(im)) return image_damaged("its header, byte", 0);
  uint32_t room = im->bytes, nodes = 0;
  for (uint32_t i = 0; i < im->tensors.count; i++) {
    if (!is_tensor(im, IMAGE_ITEMS(image_tensor, im, im->tensors) + i)) return image_damaged("tensor", i);
  }
  for (uint32_t i = 0; i < im->layers.count; i++) {
    const image_layer *layer = IMAGE_ITEMS(image_layer, im, im->layers) + i;
    if (!has_name(im, layer->name) || !has_name(im, layer->op)) return image_damaged("layer", i);
  }
  for (uint32_t i = 0; i < im->nodes.count; i++) {
    if (!is_node(im, IMAGE_ITEMS(image_node, im, im->nodes) + i, &room)) return image_damaged("node", i);
  }
  for (uint32_t i = 0; i < im->steps.count; i++) {
    const image_step *step = IMAGE_ITEMS(image_step, im, im->steps) + i;
    if (!is_step(im, step, nodes, &room)) return image_damaged("step", i);
    nodes += step->node_count;
  }
  return WEFT_OK;
}
