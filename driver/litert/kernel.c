#include "driver/litert/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "driver/litert/partition.h"

typedef struct {
  partition ports;
  weft_part *part;
  weft_argument *inputs, *outputs;
  // A variable's next value may not overlap its present one, so it goes here first.
  uint8_t *next_values;
} kernel;

TfLiteStatus kernel_status(TfLiteContext *context, weft_status status) {
  if (status != WEFT_OK) context->ReportError(context, "Weft: %s", weft_last_error());
  return status == WEFT_OK ? kTfLiteOk : kTfLiteError;
}

static void destroy(TfLiteContext *context, void *data) {
  (void)context;
  kernel *k = data;
  if (!k) return;
  weft_part_destroy(k->part);
  partition_free(&k->ports);
  free(k->inputs), free(k->next_values), free(k);
}

static weft_status build(TfLiteContext *context, const TfLiteDelegateParams *params, kernel *k) {
  flat_writer *model = &k->ports.model;
  WEFT_TRY(partition_write(context, params, &k->ports));
  WEFT_TRY(weft_part_create(params->delegate->data, model->bytes, model->size, &k->part));
  free(model->bytes), model->bytes = NULL;
  k->inputs = calloc((size_t)k->ports.inputs->size + k->ports.outputs->size + 1, sizeof *k->inputs);
  if (!k->inputs) return WEFT_OUT_OF_MEMORY();
  k->outputs = k->inputs + k->ports.inputs->size;
  return WEFT_OK;
}

// It has no way to fail, so `prepare` does that for it.
static void *create(TfLiteContext *context, const char *params, size_t length) {
  (void)length;
  kernel *k = calloc(1, sizeof *k);
  weft_status status = k ? build(context, (const TfLiteDelegateParams *)params, k) : WEFT_OUT_OF_MEMORY();
  return kernel_status(context, status) == kTfLiteOk ? k : (destroy(context, k), NULL);
}

static weft_status take_inputs(const TfLiteContext *context, kernel *k) {
  for (int i = 0; i < k->ports.inputs->size; i++) {
    const TfLiteTensor *tensor = &context->tensors[k->ports.inputs->data[i]];
    k->inputs[i].tensor.data = tensor->data;
    if (!partition_type(tensor, &k->inputs[i].tensor.type))
      return WEFT_FAIL(WEFT_UNSUPPORTED, "input %d has a type or rank that Weft lacks", i);
  }
  return WEFT_OK;
}

static weft_status resize(TfLiteContext *context, TfLiteTensor *tensor, const weft_type *type) {
  TfLiteIntArray *dims = partition_array((size_t)type->rank);
  if (!dims) return WEFT_OUT_OF_MEMORY();
  for (; dims->size < type->rank; dims->size++) dims->data[dims->size] = (int)type->shape[dims->size];
  if (context->ResizeTensor(context, tensor, dims) == kTfLiteOk) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "an output cannot take its shape");
}

static weft_status shape_outputs(TfLiteContext *context, kernel *k) {
  const TfLiteIntArray *outputs = k->ports.outputs;
  size_t variable_bytes = 0;
  WEFT_TRY(take_inputs(context, k));
  WEFT_TRY(weft_part_prepare(k->part, k->inputs, k->ports.inputs->size, k->outputs, outputs->size));
  for (int i = 0; i < outputs->size; i++) {
    TfLiteTensor *tensor = &context->tensors[outputs->data[i]];
    if (tensor->is_variable) variable_bytes += tensor->bytes;
    if (!tensor->is_variable) WEFT_TRY(resize(context, tensor, &k->outputs[i].tensor.type));
  }
  free(k->next_values);
  return (k->next_values = malloc(variable_bytes + 1)) ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

static TfLiteStatus prepare(TfLiteContext *context, TfLiteNode *node) {
  return node->user_data ? kernel_status(context, shape_outputs(context, node->user_data)) : kTfLiteError;
}

// The types are read again, so that the run checks them against the memory that is there.
static weft_status run(const TfLiteContext *context, kernel *k) {
  const TfLiteIntArray *outputs = k->ports.outputs;
  uint8_t *room = k->next_values;
  WEFT_TRY(take_inputs(context, k));
  for (int i = 0; i < outputs->size; i++) {
    const TfLiteTensor *tensor = &context->tensors[outputs->data[i]];
    partition_type(tensor, &k->outputs[i].tensor.type);
    k->outputs[i].tensor.data = tensor->is_variable ? room : tensor->data;
    if (tensor->is_variable) room += tensor->bytes;
  }
  WEFT_TRY(weft_part_run(k->part, k->inputs, k->ports.inputs->size, k->outputs, outputs->size));
  for (int i = outputs->size - k->ports.variable_count; i < outputs->size; i++) {
    const TfLiteTensor *variable = &context->tensors[outputs->data[i]];
    memcpy(variable->data, k->outputs[i].tensor.data, variable->bytes);
  }
  return WEFT_OK;
}

static TfLiteStatus invoke(TfLiteContext *context, TfLiteNode *node) {
  return kernel_status(context, run(context, node->user_data));
}

const TfLiteRegistration kernel_registration = {create, destroy, prepare, invoke, .custom_name = "WeftDelegate", 1};
