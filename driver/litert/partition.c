#include "driver/litert/partition.h"

#include <stdlib.h>
#include <string.h>

#include "driver/litert/options.h"

// The fields of the file's tables.
enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_FIELDS, SCHEMA_VERSION = 3 };
enum { CODE_CUSTOM_NAME = 1, CODE_BUILTIN = 3, CODE_FIELDS };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_NODES, GRAPH_FIELDS };
enum { NODE_CODE, NODE_INPUTS, NODE_OUTPUTS, NODE_OPTIONS = 4, NODE_CUSTOM, NODE_INTERMEDIATES = 8, NODE_FIELDS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANT, TENSOR_IS_VARIABLE, TENSOR_FIELDS };
enum { QUANT_SCALES = 2, QUANT_ZEROS, QUANT_AXIS = 6, QUANT_FIELDS };
enum { BUFFER_DATA, BUFFER_FIELDS };

typedef struct {
  TfLiteContext *context;
  flat_writer *w;
  TfLiteIntArray *used;  // the interpreter's tensors, in the order in which the nodes first name them
  int *numbers;          // for each of the interpreter's, one more than its place there
} writer;

TfLiteIntArray *partition_array(size_t room) { return calloc(1, sizeof(TfLiteIntArray) + room * sizeof(int)); }

bool partition_type(const TfLiteTensor *tensor, weft_type *type) {
  static const TfLiteType types[WEFT_DTYPE_COUNT] = {
      [WEFT_INT8] = kTfLiteInt8,       [WEFT_UINT8] = kTfLiteUInt8,   [WEFT_INT16] = kTfLiteInt16,
      [WEFT_UINT16] = kTfLiteUInt16,   [WEFT_INT32] = kTfLiteInt32,   [WEFT_UINT32] = kTfLiteUInt32,
      [WEFT_INT64] = kTfLiteInt64,     [WEFT_UINT64] = kTfLiteUInt64, [WEFT_FLOAT32] = kTfLiteFloat32,
      [WEFT_FLOAT64] = kTfLiteFloat64, [WEFT_BOOL] = kTfLiteBool};
  *type = (weft_type){.rank = tensor->dims ? tensor->dims->size : 0};
  for (int i = 0; i < type->rank && i < WEFT_MAX_RANK; i++) type->shape[i] = tensor->dims->data[i];
  while (type->dtype < WEFT_DTYPE_COUNT && types[type->dtype] != tensor->type) type->dtype++;
  return type->dtype < WEFT_DTYPE_COUNT && type->rank <= WEFT_MAX_RANK;
}

static bool is_constant(const TfLiteTensor *tensor) { return tensor->allocation_type == kTfLiteMmapRo; }

// The importer judges a constant's type.
static const char *tensor_obstacle(const TfLiteContext *context, const TfLiteIntArray *indices) {
  for (int i = 0; i < indices->size; i++) {
    if (indices->data[i] == kTfLiteOptionalTensor) continue;
    const TfLiteTensor *tensor = &context->tensors[indices->data[i]];
    if (tensor->sparsity) return "it has a sparse tensor";
    if (tensor->quantization.type > kTfLiteAffineQuantization) return "it has a tensor that is quantised in blocks";
    if (!is_constant(tensor) && !partition_type(tensor, &(weft_type){0}))
      return "it reads or writes a resource, or a tensor of a type or rank that Weft lacks";
  }
  return NULL;
}

const char *partition_obstacle(const TfLiteContext *context, const TfLiteNode *node, const TfLiteRegistration *kind) {
  const char *obstacle = tensor_obstacle(context, node->inputs);
  if (!obstacle) obstacle = tensor_obstacle(context, node->outputs);
  if (obstacle || options_are_known(kind->builtin_code, node)) return obstacle;
  return "it calls a subgraph, is another delegate's, or has options that Weft does not know";
}

// ---- Writing

static void write_indices(writer *to, size_t table, int field, const TfLiteIntArray *indices) {
  size_t at = flat_set_vector(to->w, table, field, NULL, (size_t)indices->size, sizeof(int));
  for (int i = 0; i < indices->size; i++) {
    int index = indices->data[i];
    if (index != kTfLiteOptionalTensor && !to->numbers[index])
      to->used->data[to->used->size++] = index, to->numbers[index] = to->used->size;
    int number = index == kTfLiteOptionalTensor ? index : to->numbers[index] - 1;
    flat_put(to->w, at + i * sizeof number, &number, sizeof number);
  }
}

static void write_text(flat_writer *w, size_t table, int field, const char *text) {
  if (text) flat_set_vector(w, table, field, text, strlen(text), 1);
}

// Each node has a code of its own.
static weft_status write_node(writer *to, size_t codes, size_t nodes, int place, int index) {
  TfLiteNode *node;
  TfLiteRegistration *kind;
  if (to->context->GetNodeAndRegistration(to->context, index, &node, &kind) != kTfLiteOk)
    return WEFT_FAIL(WEFT_INTERNAL, "the interpreter has no node %d", index);
  size_t code = flat_add_table(to->w, codes, place, CODE_FIELDS);
  size_t table = flat_add_table(to->w, nodes, place, NODE_FIELDS);
  flat_set(to->w, code, CODE_BUILTIN, kind->builtin_code);
  write_text(to->w, code, CODE_CUSTOM_NAME, kind->custom_name);
  flat_set(to->w, table, NODE_CODE, place);
  write_indices(to, table, NODE_INPUTS, node->inputs);
  write_indices(to, table, NODE_OUTPUTS, node->outputs);
  if (node->intermediates) write_indices(to, table, NODE_INTERMEDIATES, node->intermediates);
  options_write(to->w, table, NODE_OPTIONS, kind->builtin_code, node);
  if (kind->builtin_code == kTfLiteBuiltinCustom)
    flat_set_vector(to->w, table, NODE_CUSTOM, node->custom_initial_data, (size_t)node->custom_initial_data_size, 1);
  return WEFT_OK;
}

static void write_quantization(flat_writer *w, size_t tensor, const TfLiteAffineQuantization *quant) {
  size_t table = flat_set_table(w, tensor, TENSOR_QUANT, QUANT_FIELDS);
  flat_set(w, table, QUANT_AXIS, quant->quantized_dimension);
  flat_set_vector(w, table, QUANT_SCALES, quant->scale->data, (size_t)quant->scale->size, sizeof(float));
  int count = quant->zero_point ? quant->zero_point->size : 0;
  size_t zeros = flat_set_vector(w, table, QUANT_ZEROS, NULL, (size_t)count, sizeof(int64_t));
  for (int i = 0; i < count; i++)
    flat_put(w, zeros + i * sizeof(int64_t), &(int64_t){quant->zero_point->data[i]}, sizeof(int64_t));
}

// Each tensor has a buffer of its own.
static void write_tensor(flat_writer *w, size_t tensors, size_t buffers, int place, const TfLiteTensor *tensor) {
  size_t table = flat_add_table(w, tensors, place, TENSOR_FIELDS);
  size_t buffer = flat_add_table(w, buffers, place, BUFFER_FIELDS);
  if (tensor->dims)
    flat_set_vector(w, table, TENSOR_SHAPE, tensor->dims->data, (size_t)tensor->dims->size, sizeof(int));
  flat_set(w, table, TENSOR_TYPE, options_file_type(tensor->type));
  flat_set(w, table, TENSOR_BUFFER, place);
  flat_set(w, table, TENSOR_IS_VARIABLE, tensor->is_variable);
  write_text(w, table, TENSOR_NAME, tensor->name);
  if (tensor->quantization.type == kTfLiteAffineQuantization) write_quantization(w, table, tensor->quantization.params);
  if (is_constant(tensor)) flat_set_vector(w, buffer, BUFFER_DATA, tensor->data, tensor->bytes, 1);
}

static void write_tensors(const writer *to, size_t model, size_t graph) {
  size_t tensors = flat_set_list(to->w, graph, GRAPH_TENSORS, to->used->size);
  size_t buffers = flat_set_list(to->w, model, MODEL_BUFFERS, to->used->size);
  for (int i = 0; i < to->used->size; i++)
    write_tensor(to->w, tensors, buffers, i, &to->context->tensors[to->used->data[i]]);
}

static void list_ports(const TfLiteContext *context, const TfLiteIntArray *all, TfLiteIntArray *ports) {
  for (int i = 0; i < all->size; i++) {
    const TfLiteTensor *tensor = all->data[i] == kTfLiteOptionalTensor ? NULL : &context->tensors[all->data[i]];
    if (tensor && !is_constant(tensor) && !tensor->is_variable) ports->data[ports->size++] = all->data[i];
  }
}

// The importer also takes them in the order in which they are first read.
static void list_variables(const writer *to, partition *p) {
  for (int i = 0; i < to->used->size; i++) {
    if (!to->context->tensors[to->used->data[i]].is_variable) continue;
    p->inputs->data[p->inputs->size++] = p->outputs->data[p->outputs->size++] = to->used->data[i];
    p->variable_count++;
  }
}

static weft_status write_model(writer *to, const TfLiteDelegateParams *params, partition *p) {
  const TfLiteIntArray *chosen = params->nodes_to_replace;
  size_t model = flat_start(to->w, "TFL3", MODEL_FIELDS);
  size_t graph = flat_add_table(to->w, flat_set_list(to->w, model, MODEL_SUBGRAPHS, 1), 0, GRAPH_FIELDS);
  size_t codes = flat_set_list(to->w, model, MODEL_CODES, chosen->size);
  size_t nodes = flat_set_list(to->w, graph, GRAPH_NODES, chosen->size);
  flat_set(to->w, model, MODEL_VERSION, SCHEMA_VERSION);
  for (int i = 0; i < chosen->size; i++) WEFT_TRY(write_node(to, codes, nodes, i, chosen->data[i]));
  list_ports(to->context, params->input_tensors, p->inputs);
  list_ports(to->context, params->output_tensors, p->outputs);
  write_indices(to, graph, GRAPH_INPUTS, p->inputs);
  write_indices(to, graph, GRAPH_OUTPUTS, p->outputs);
  list_variables(to, p);
  write_tensors(to, model, graph);
  return to->w->failed ? WEFT_FAIL(WEFT_NO_MEMORY, "a part is over 2 GiB, or the host is out of memory") : WEFT_OK;
}

weft_status partition_write(TfLiteContext *context, const TfLiteDelegateParams *params, partition *made) {
  size_t room = context->tensors_size;
  *made = (partition){.inputs = partition_array(room), .outputs = partition_array(room)};
  writer to = {context, &made->model, partition_array(room), calloc(room + 1, sizeof(int))};
  bool has_room = made->inputs && made->outputs && to.used && to.numbers;
  weft_status status = has_room ? write_model(&to, params, made) : WEFT_OUT_OF_MEMORY();
  free(to.used), free(to.numbers);
  return status;
}

void partition_free(partition *p) { free(p->model.bytes), free(p->inputs), free(p->outputs); }
