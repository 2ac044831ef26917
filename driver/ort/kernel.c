#include "driver/ort/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "driver/ort/view.h"

// An input of the fused node. It has a name and a value if it is an initialiser that a run could override.
typedef struct {
  char *name;
  void *value;
  size_t bytes;
} fused_input;

typedef struct {
  OrtNodeComputeInfo info;
  weft_part *part;
  int input_count, output_count;
  size_t fused_count;
  fused_input fused[];
} kernel;

static weft_status take_input(OrtKernelContext *context, size_t position, weft_tensor *tensor) {
  const OrtValue *value;
  ort_type type = {0};
  ORT_TRY(KernelContext_GetInput(context, position, &value));
  WEFT_TRY(ort_read_tensor(value, &type, (const void **)&tensor->data));
  if (ort_convert_type(&type, &tensor->type)) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "an input has more than %d axes", WEFT_MAX_RANK);
}

static weft_status check_unchanged(OrtKernelContext *context, size_t position, const fused_input *input) {
  const OrtValue *value;
  const void *data;
  size_t bytes;
  ORT_TRY(KernelContext_GetInput(context, position, &value));
  ORT_TRY(GetTensorSizeInBytes(value, &bytes));
  ORT_TRY(GetTensorData(value, &data));
  if (bytes == input->bytes && (!bytes || memcmp(data, input->value, bytes) == 0)) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "the initialiser '%s' is compiled in; to feed it, take it out of the model",
                   input->name);
}

static weft_status make_output(OrtKernelContext *context, size_t position, weft_tensor *tensor) {
  OrtValue *value;
  ORT_TRY(KernelContext_GetOutput(context, position, tensor->type.shape, (size_t)tensor->type.rank, &value));
  ort_type declared = {0};
  weft_type type;
  WEFT_TRY(ort_read_tensor(value, &declared, (const void **)&tensor->data));
  if (ort_convert_type(&declared, &type) && weft_type_equal(&type, &tensor->type)) return WEFT_OK;
  return WEFT_FAIL(WEFT_MISMATCH, "output %zu is %s, but the model says otherwise", position,
                   weft_dtype_name(tensor->type.dtype));
}

static weft_status run(const kernel *k, OrtKernelContext *context, weft_argument *inputs) {
  weft_argument *outputs = inputs + k->input_count, *next = inputs;
  for (size_t i = 0; i < k->fused_count; i++)
    WEFT_TRY(k->fused[i].name ? check_unchanged(context, i, &k->fused[i]) : take_input(context, i, &next++->tensor));
  WEFT_TRY(weft_part_prepare(k->part, inputs, k->input_count, outputs, k->output_count));
  for (int i = 0; i < k->output_count; i++) WEFT_TRY(make_output(context, (size_t)i, &outputs[i].tensor));
  return weft_part_run(k->part, inputs, k->input_count, outputs, k->output_count);
}

// Several threads may run one session, so each run has its own arguments.
static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context) {
  (void)state;
  const kernel *k = (const kernel *)info;
  weft_argument *arguments = calloc((size_t)k->input_count + k->output_count, sizeof *arguments);
  weft_status status = arguments ? run(k, context, arguments) : WEFT_OUT_OF_MEMORY();
  free(arguments);
  return ort_status(status);
}

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context, void **state) {
  (void)context;
  *state = info;
  return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state) { (void)info, (void)state; }

static weft_status keep_constant(const view_value *value, fused_input *input) {
  ProtobufCBinaryData data = value->constant->raw_data;
  *input = (fused_input){strdup(value->name), malloc(data.len + 1), data.len};
  if (!input->name || !input->value) return WEFT_OUT_OF_MEMORY();
  if (data.len) memcpy(input->value, data.data, data.len);
  return WEFT_OK;
}

static weft_status drop_constants(view_values *inputs, kernel *k) {
  for (size_t i = 0; i < inputs->count; i++) {
    view_value *value = inputs->items[i];
    if (value->constant) WEFT_TRY(keep_constant(value, &k->fused[i]));
    if (!value->constant) inputs->items[k->input_count++] = value;
  }
  inputs->count = (size_t)k->input_count;
  return WEFT_OK;
}

static weft_status build(view *v, weft_session *session, const OrtNode *fused, kernel **made) {
  view_part part = {.node_count = v->node_count};
  VIEW_NEW(v, part.nodes, v->node_count);
  for (size_t n = 0; n < v->node_count; n++) part.nodes[n] = &v->nodes[n];
  WEFT_TRY(view_read_ports(v, fused, &part.inputs, &part.outputs));
  kernel *k = *made = calloc(1, sizeof *k + part.inputs.count * sizeof *k->fused);
  if (!k) return WEFT_OUT_OF_MEMORY();
  k->info = (OrtNodeComputeInfo){ORT_API_VERSION, create_state, compute, release_state};
  k->fused_count = part.inputs.count, k->output_count = (int)part.outputs.count;
  WEFT_TRY(drop_constants(&part.inputs, k));
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(view_write(v, &part, &bytes, &size));
  weft_status status = weft_part_create(session, bytes, size, &k->part);
  free(bytes);
  return status;
}

weft_status kernel_create(weft_session *session, const OrtGraph *graph, const OrtNode *fused,
                          OrtNodeComputeInfo **created) {
  view v = {0};
  kernel *k = NULL;
  weft_status status = view_read(&v, graph);
  if (status == WEFT_OK) status = build(&v, session, fused, &k);
  view_free(&v);
  if (status != WEFT_OK) return kernel_destroy((OrtNodeComputeInfo *)k), status;
  *created = &k->info;
  return WEFT_OK;
}

void kernel_destroy(OrtNodeComputeInfo *info) {
  kernel *k = (kernel *)info;
  if (!k) return;
  for (size_t i = 0; i < k->fused_count; i++) free(k->fused[i].name), free(k->fused[i].value);
  weft_part_destroy(k->part);
  free(k);
}
