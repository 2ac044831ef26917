// Runs single operators, and keeps their programs.
#include <stdlib.h>
#include <string.h>

#include "driver/api/arguments.h"
#include "driver/api/bitcast.h"
#include "driver/api/build.h"
#include "driver/api/ops_graph.h"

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
  REQUIRE(created);
  *created = NULL;
  REQUIRE(device);
  weft_compile_options given;
  WEFT_TRY(arguments_take_struct(&given, sizeof given, options, "weft_compile_options"));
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
  options.pins = &pin;
  options.pin_count = call->algorithm != 0;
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
    if (status != WEFT_OK) evict(found);
    WEFT_TRY(status);
  }
  found->last_used = ++ops->calls;
  *model = found->model;
  return WEFT_OK;
}

// `described` is the outcome of filling in the call.
static weft_status run_call(weft_ops *ops, weft_status described, const ops_call *call,
                            const weft_argument *const arguments[OPS_ARGUMENTS]) {
  REQUIRE(ops);
  ops->latest = NULL;
  WEFT_TRY(described);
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
  return run_call(ops, ops_describe_gemm(options, arguments, &call), &call, arguments);
}

weft_status weft_conv(weft_ops *ops, const weft_conv_options *options, const weft_argument *input,
                      const weft_argument *kernel, const weft_argument *bias, const weft_argument *side_input,
                      const weft_argument *result) {
  const weft_argument *arguments[] = {input, kernel, side_input, bias, result};
  ops_call call;
  return run_call(ops, ops_describe_conv(options, arguments, &call), &call, arguments);
}

weft_status weft_bitcast(weft_ops *ops, const weft_argument *source, const weft_layout *source_layout,
                         const weft_layout *result_layout, weft_argument *result) {
  REQUIRE(ops);
  ops->latest = NULL;
  return bitcast_run(ops->device, source, source_layout, result_layout, result);
}
