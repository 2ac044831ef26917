// Runs single operators, and keeps their programs.
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/graph/operator.h"
#include "driver/api/build.h"
#include "driver/api/ops_graph.h"
#include "driver/core/device.h"

typedef struct {
  ops_call call;
  weft_program *program;
  weft_model *model;
  int64_t last_used;  // 0 for an empty entry
} cached;

struct weft_ops {
  pool memory;
  weft_device *device;
  weft_compile_options options;
  const weft_model *latest;
  int64_t calls, compilations;
  cached cache[WEFT_OPS_CACHED];
};

static bool keep_path(weft_ops *ops, const char *path, const char **kept) {
  return !path || (*kept = pool_format(&ops->memory, "%s", path));
}

weft_status weft_ops_create(weft_device *device, const weft_compile_options *options, weft_ops **created) {
  *created = NULL;
  OP_REQUIRE(device, "weft_ops_create needs a device");
  weft_compile_options given;
  WEFT_TRY(device_take_struct(&given, sizeof given, options, "weft_compile_options"));
  weft_ops *ops = calloc(1, sizeof *ops);
  if (!ops) return WEFT_OUT_OF_MEMORY();
  ops->device = device;
  ops->options.size = sizeof ops->options;
  ops->options.config = weft_device_config(device);
  ops->options.memory_latency = given.memory_latency;
  if (!(keep_path(ops, given.tuning_file, &ops->options.tuning_file) &&
        keep_path(ops, given.denylist_file, &ops->options.denylist_file))) {
    weft_ops_destroy(ops);
    return WEFT_NO_MEMORY;
  }
  *created = ops;
  return WEFT_OK;
}

static void evict(cached *entry) {
  weft_model_unload(entry->model);
  weft_program_destroy(entry->program);
  *entry = (cached){0};
}

void weft_ops_destroy(weft_ops *ops) {
  if (!ops) return;
  for (int i = 0; i < WEFT_OPS_CACHED; i++) evict(&ops->cache[i]);
  pool_free(&ops->memory);
  free(ops);
}

const weft_model *weft_ops_latest(const weft_ops *ops) { return ops->latest; }

int64_t weft_ops_compilations(const weft_ops *ops) { return ops->compilations; }

static weft_status compile_call(weft_ops *ops, const ops_call *call, cached *entry) {
  weft_compile_options options = ops->options;
  weft_pin pin = {.layer = -1, .algorithm = call->algorithm};
  if (call->algorithm) options.pins = &pin, options.pin_count = 1;
  graph *g;
  WEFT_TRY(ops_build_graph(call, &g));
  weft_status status = build_program(g, &options, NULL, &entry->program);
  graph_destroy(g);
  WEFT_TRY(status);
  ops->compilations++;
  memcpy(&entry->call, call, sizeof *call);
  return weft_model_load(ops->device, entry->program, &entry->model);
}

static weft_status find_model(weft_ops *ops, const ops_call *call, weft_model **model) {
  cached *oldest = ops->cache, *found = NULL;
  for (cached *entry = ops->cache; entry < ops->cache + WEFT_OPS_CACHED && !found; entry++) {
    if (entry->last_used && memcmp((const char *)&entry->call, (const char *)call, sizeof *call) == 0) found = entry;
    if (entry->last_used < oldest->last_used) oldest = entry;
  }
  if (!found) {
    evict(found = oldest);
    weft_status status = compile_call(ops, call, found);
    if (status != WEFT_OK) return evict(found), status;
  }
  found->last_used = ++ops->calls;
  *model = found->model;
  return WEFT_OK;
}

static weft_status run_call(weft_ops *ops, const ops_call *call, const weft_argument *const arguments[OPS_ARGUMENTS]) {
  weft_argument inputs[OPS_RESULT];
  int count = 0;
  for (int i = 0; i < OPS_RESULT; i++)
    if (call->has[i]) inputs[count++] = *arguments[i];
  weft_model *model;
  WEFT_TRY(find_model(ops, call, &model));
  weft_model_clear_report(model);
  WEFT_TRY(weft_model_run(model, inputs, count, arguments[OPS_RESULT], 1, NULL));
  ops->latest = model;
  return WEFT_OK;
}

weft_status weft_gemm(weft_ops *ops, const weft_gemm_options *options, const weft_argument *a, const weft_argument *b,
                      const weft_argument *c, const weft_argument *bias, const weft_argument *result) {
  const weft_argument *arguments[] = {a, b, c, bias, result};
  ops_call call;
  ops->latest = NULL;
  WEFT_TRY(ops_describe_gemm(options, arguments, &call));
  return run_call(ops, &call, arguments);
}

weft_status weft_conv(weft_ops *ops, const weft_conv_options *options, const weft_argument *input,
                      const weft_argument *kernel, const weft_argument *bias, const weft_argument *side_input,
                      const weft_argument *result) {
  const weft_argument *arguments[] = {input, kernel, side_input, bias, result};
  ops_call call;
  ops->latest = NULL;
  WEFT_TRY(ops_describe_conv(options, arguments, &call));
  return run_call(ops, &call, arguments);
}

// ---- Bitcast

// A bitcast is a transpose between the two tensors as they lie in memory.
typedef struct {
  weft_type stored_source, stored_result;
  int64_t order[WEFT_MAX_RANK];
  bool is_free;
} relayout;

// places[axis] is where a logical axis comes in memory, from the slowest.
static weft_status read_places(const weft_layout *layout, int rank, const char *name, int places[WEFT_MAX_RANK]) {
  for (int i = 0, seen = 0; i < rank; seen |= 1 << layout->minor_to_major[i++]) {
    int axis = layout->minor_to_major[i];
    OP_REQUIRE(axis >= 0 && axis < rank && !(seen >> axis & 1),
               "%s: expected each of the axes 0 to %d once, got %d at place %d", name, rank - 1, axis, i);
    places[axis] = rank - 1 - i;
  }
  return WEFT_OK;
}

static weft_status plan_relayout(const weft_type *type, const weft_layout *source, const weft_layout *result,
                                 relayout *plan) {
  int from[WEFT_MAX_RANK] = {0}, to[WEFT_MAX_RANK] = {0};
  WEFT_TRY(weft_error_at(weft_type_check(type), "source"));
  WEFT_TRY(read_places(source, type->rank, "source_layout", from));
  WEFT_TRY(read_places(result, type->rank, "result_layout", to));
  *plan = (relayout){*type, *type, .is_free = true};
  for (int axis = 0; axis < type->rank; axis++) {
    plan->stored_source.shape[from[axis]] = plan->stored_result.shape[to[axis]] = type->shape[axis];
    plan->order[to[axis]] = from[axis];
    for (int other = 0; other < axis && weft_type_elements(type) > 0; other++)
      if (type->shape[axis] > 1 && type->shape[other] > 1 && (from[axis] < from[other]) != (to[axis] < to[other]))
        plan->is_free = false;
  }
  return WEFT_OK;
}

weft_status weft_bitcast_is_free(const weft_type *type, const weft_layout *source_layout,
                                 const weft_layout *result_layout, bool *is_free) {
  relayout plan;
  WEFT_TRY(plan_relayout(type, source_layout, result_layout, &plan));
  *is_free = plan.is_free;
  return WEFT_OK;
}

static weft_status copy_relaid(weft_device *device, const relayout *plan, const weft_argument *source,
                               const weft_argument *result, pool *memory) {
  size_t bytes = weft_type_bytes(&plan->stored_source);
  OP_REQUIRE(source->address || source->tensor.data, "source: it has no data");
  OP_REQUIRE(result->address || result->tensor.data, "result: these layouts need a copy, so it needs storage");
  void *values[] = {pool_alloc(memory, bytes, 1), pool_alloc(memory, bytes, 1)};
  if (!values[0] || !values[1]) return WEFT_NO_MEMORY;
  if (source->address)
    WEFT_TRY(weft_error_at(weft_device_read(device, values[0], source->address, bytes), "source"));
  else
    memcpy(values[0], source->tensor.data, bytes);
  graph g = {.tensor_count = 2,
             .tensors = (graph_tensor[]){{.type = plan->stored_source}, {.type = plan->stored_result}}};
  graph_node node = {GRAPH_TRANSPOSE, GRAPH_INPUTS(0), .output = 1, .int_count = plan->stored_source.rank,
                     .ints = plan->order};
  WEFT_TRY(interpret_node(&g, &node, values));
  if (result->address) return weft_error_at(weft_device_write(device, result->address, values[1], bytes), "result");
  memcpy(result->tensor.data, values[1], bytes);
  return WEFT_OK;
}

weft_status weft_bitcast(weft_ops *ops, const weft_argument *source, const weft_layout *source_layout,
                         const weft_layout *result_layout, weft_argument *result) {
  relayout plan;
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  ops->latest = NULL;
  WEFT_TRY(plan_relayout(&source->tensor.type, source_layout, result_layout, &plan));
  WEFT_TRY(weft_error_at(weft_type_check(&result->tensor.type), "result"));
  OP_REQUIRE(weft_type_equal(&source->tensor.type, &result->tensor.type), "result: expected %s, got %s",
             weft_type_text(&source->tensor.type, wanted), weft_type_text(&result->tensor.type, got));
  if (plan.is_free) {
    *result = *source;
    return WEFT_OK;
  }
  pool memory = {0};
  weft_status status = copy_relaid(ops->device, &plan, source, result, &memory);
  pool_free(&memory);
  return status;
}
