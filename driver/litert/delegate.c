// The external delegate: chooses the nodes that Weft takes, and has the interpreter replace them.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/litert/kernel.h"
#include "driver/litert/partition.h"

#define INTERPRETER_TRY(call) \
  if (context->call != kTfLiteOk) return WEFT_FAIL(WEFT_INTERNAL, "the interpreter failed in %s", #call)

static void leave(const TfLiteContext *context, int index, const TfLiteNode *node, int code, const char *reason) {
  char name[32], op[32];
  snprintf(name, sizeof name, "operator_%d", index);
  snprintf(op, sizeof op, "builtin %d", code);
  bool writes = node->outputs->size && node->outputs->data[0] != kTfLiteOptionalTensor;
  weft_leave_node(writes ? context->tensors[node->outputs->data[0]].name : name, op, reason);
}

static weft_status list_candidates(TfLiteContext *context, const TfLiteIntArray *plan, TfLiteIntArray *nodes) {
  for (int i = 0; i < plan->size; i++) {
    TfLiteNode *node;
    TfLiteRegistration *kind;
    INTERPRETER_TRY(GetNodeAndRegistration(context, plan->data[i], &node, &kind));
    const char *obstacle = partition_obstacle(context, node, kind);
    if (obstacle) leave(context, plan->data[i], node, kind->builtin_code, obstacle);
    if (!obstacle) nodes->data[nodes->size++] = plan->data[i];
  }
  return WEFT_OK;
}

// Until tensors are allocated, a shape is the file's: with 1 for an open axis, and none if even the rank is open.
static bool is_guessed(const TfLiteTensor *tensor, const weft_type *type) {
  for (int i = 1; tensor->dims_signature && i < tensor->dims_signature->size; i++)
    if (tensor->dims_signature->data[i] < 0) return true;
  return type->rank == 0;
}

static weft_status ask(const TfLiteContext *context, const weft_session *session, const partition *p, int node_count,
                       bool *taken) {
  weft_type *types = calloc((size_t)p->inputs->size + 1, sizeof *types);
  if (!types) return WEFT_OUT_OF_MEMORY();
  weft_candidate candidate = {sizeof candidate, p->model.bytes, p->model.size, types, .node_count = node_count};
  candidate.input_count = p->inputs->size - p->variable_count;
  for (int i = 0; i < candidate.input_count; i++) {
    const TfLiteTensor *tensor = &context->tensors[p->inputs->data[i]];
    partition_type(tensor, &types[i]);
    candidate.guessed |= is_guessed(tensor, &types[i]);
  }
  memset(taken, true, (size_t)node_count);
  weft_status status = weft_session_ask(session, &candidate, taken);
  free(types);
  return status;
}

// Appends those of the partition's nodes that Weft takes.
static weft_status sift(TfLiteContext *context, const weft_session *session, const TfLiteDelegateParams *params,
                        TfLiteIntArray *kept) {
  const TfLiteIntArray *nodes = params->nodes_to_replace;
  bool *taken = malloc((size_t)nodes->size + 1);
  if (!taken) return WEFT_OUT_OF_MEMORY();
  partition p;
  weft_status status = partition_write(context, params, &p);
  if (status == WEFT_OK) status = ask(context, session, &p, nodes->size, taken);
  for (int i = 0; status == WEFT_OK && i < nodes->size; i++)
    if (taken[i]) kept->data[kept->size++] = nodes->data[i];
  partition_free(&p);
  free(taken);
  return status;
}

static weft_status take_nodes(TfLiteContext *context, TfLiteDelegate *delegate, const TfLiteIntArray *plan,
                              TfLiteIntArray *nodes) {
  WEFT_TRY(list_candidates(context, plan, nodes));
  for (int before = INT_MAX; nodes->size && nodes->size < before;) {
    TfLiteDelegateParams *partitions;
    int count;
    INTERPRETER_TRY(PreviewDelegatePartitioning(context, nodes, &partitions, &count));
    before = nodes->size, nodes->size = 0;
    for (int i = 0; i < count; i++) WEFT_TRY(sift(context, delegate->data, &partitions[i], nodes));
  }
  INTERPRETER_TRY(ReplaceNodeSubsetsWithDelegateKernels(context, kernel_registration, nodes, delegate));
  return WEFT_OK;
}

// The interpreter calls this for each subgraph.
static TfLiteStatus prepare(TfLiteContext *context, TfLiteDelegate *delegate) {
  TfLiteIntArray *plan;
  if (context->GetExecutionPlan(context, &plan) != kTfLiteOk) return kTfLiteError;
  TfLiteIntArray *nodes = partition_array((size_t)plan->size);
  weft_status status = nodes ? take_nodes(context, delegate, plan, nodes) : WEFT_OUT_OF_MEMORY();
  free(nodes);
  return kernel_status(context, status);
}

TfLiteDelegate *tflite_plugin_create_delegate(const char *const *keys, const char *const *values, size_t count,
                                              void (*report_error)(const char *)) {
  TfLiteDelegate *delegate = malloc(sizeof *delegate);
  weft_session *session = NULL;
  if ((delegate ? weft_session_create(keys, values, (int)count, &session) : WEFT_OUT_OF_MEMORY()) != WEFT_OK) {
    if (report_error) report_error(weft_last_error());
    return free(delegate), NULL;
  }
  *delegate = (TfLiteDelegate){session, prepare, .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
  return delegate;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate *delegate) {
  if (delegate) weft_session_destroy(delegate->data);
  free(delegate);
}
