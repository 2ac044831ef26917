// The public model API, with arguments on the host and on the device.
#include <stdlib.h>

#include "compiler/graph/interpret.h"
#include "driver/api/build.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"
#include "weft.h"

enum { GUARD = 3, GUARD_BYTE = 0x5a };

typedef struct {
  pool memory;
  graph *graph;
  program *program;
  weft_device *device;
  weft_model *model;
} rig;

static rig open_rig(graph *g, const char *backend) {
  rig r = {.graph = g};
  CHECK_OK(build_program(g, NULL, NULL, &r.program));
  CHECK_OK(
      weft_device_open(&(weft_device_options){.size = sizeof(weft_device_options), .backend = backend}, &r.device));
  CHECK_OK(weft_model_load(r.device, r.program, &r.model));
  return r;
}

static void close_rig(rig *r) {
  weft_model_unload(r->model);
  weft_device_close(r->device);
  weft_program_destroy(r->program);
  graph_destroy(r->graph);
  pool_free(&r->memory);
}

static graph *one_dense_layer(void) {
  graph *g = net_create();
  return net_finish(g, net_dense(g, net_input(g, NET_TYPE(WEFT_INT8, 3, 17)), (net_product){.channels = 5}));
}

// Random bytes. On the device they lie at an odd address, between guard bytes.
static weft_argument make_argument(rig *r, int tensor, bool on_device) {
  const weft_type *type = &r->graph->tensors[tensor].type;
  size_t size = weft_type_bytes(type) + 2 * (size_t)GUARD;
  uint8_t *bytes = pool_alloc(&r->memory, size, 1);
  memset(bytes, GUARD_BYTE, size);
  test_fill(bytes + GUARD, weft_type_bytes(type));
  weft_argument argument = {.tensor = {*type, bytes + GUARD}};
  if (!on_device) return argument;
  CHECK_OK(weft_device_allocate(r->device, size, &argument.address));
  CHECK_OK(weft_device_write(r->device, argument.address, bytes, size));
  argument.address += GUARD;
  return argument;
}

static void check_holds(rig *r, const weft_argument *argument, const void *expected) {
  size_t size = weft_type_bytes(&argument->tensor.type);
  uint8_t *bytes = pool_copy(&r->memory, (uint8_t *)argument->tensor.data - GUARD, size + 2 * (size_t)GUARD);
  if (argument->address)
    CHECK_OK(weft_device_read(r->device, bytes, argument->address - GUARD, size + 2 * (size_t)GUARD));
  CHECK(memcmp(bytes + GUARD, expected, size) == 0);
  CHECK(bytes[GUARD - 1] == GUARD_BYTE && bytes[GUARD + size] == GUARD_BYTE);
}

static void run_with_any_mix(rig *r) {
  const graph *g = r->graph;
  weft_argument *inputs = pool_alloc(&r->memory, g->input_count, sizeof *inputs);
  weft_argument *outputs = pool_alloc(&r->memory, g->output_count, sizeof *outputs);
  const void **data = pool_alloc(&r->memory, g->input_count, sizeof *data);
  for (int i = 0; i < g->input_count; i++) {
    inputs[i] = make_argument(r, g->inputs[i], test_between(0, 1));
    data[i] = pool_copy(&r->memory, inputs[i].tensor.data, weft_type_bytes(&inputs[i].tensor.type));
  }
  for (int i = 0; i < g->output_count; i++) outputs[i] = make_argument(r, g->outputs[i], test_between(0, 1));
  const void *const *values;
  CHECK_OK(interpret_graph(g, data, &r->memory, &values));
  CHECK_OK(weft_model_run(r->model, inputs, g->input_count, outputs, g->output_count, NULL));
  for (int i = 0; i < g->input_count; i++) check_holds(r, &inputs[i], data[i]);
  for (int i = 0; i < g->output_count; i++) check_holds(r, &outputs[i], values[g->outputs[i]]);
}

TEST(arguments_may_be_on_the_host_or_the_device) {
  FOR_SEEDS(30) {
    rig r = open_rig(random_graph(5, 8), "func");
    for (int run = 0; run < 3; run++) run_with_any_mix(&r);
    CHECK_EQUAL(weft_model_report(r.model)->samples, 3);
    close_rig(&r);
  }
}

TEST(any_program_survives_its_file) {
  FOR_SEEDS(30) {
    rig r = open_rig(random_graph(5, 8), "func");
    void *bytes, *again;
    size_t size, size_again;
    int inputs = r.program->graph->input_count, outputs = r.program->graph->output_count;
    CHECK_OK(weft_program_to_bytes(r.program, &bytes, &size));
    weft_model_unload(r.model);
    weft_program_destroy(r.program);
    CHECK_OK(weft_program_from_bytes(bytes, size, &r.program));
    CHECK_OK(weft_program_to_bytes(r.program, &again, &size_again));
    CHECK(weft_program_input_count(r.program) == inputs && weft_program_output_count(r.program) == outputs);
    CHECK_OK(weft_config_match(weft_program_config(r.program), weft_device_config(r.device)));
    CHECK(size == size_again && memcmp(bytes, again, size) == 0);
    CHECK_OK(weft_model_load(r.device, r.program, &r.model));
    run_with_any_mix(&r);
    free(bytes);
    free(again);
    close_rig(&r);
  }
}

TEST(device_arguments_are_used_in_place_and_nothing_leaks) {
  rig r = open_rig(one_dense_layer(), "func");
  weft_argument input = make_argument(&r, r.graph->inputs[0], true),
                output = make_argument(&r, r.graph->outputs[0], true);
  uint64_t allocated = weft_device_allocated_bytes(r.device);
  CHECK_OK(weft_model_run(r.model, &input, 1, &output, 1, NULL));
  CHECK_EQUAL(weft_device_allocated_bytes(r.device), allocated);
  CHECK_OK(weft_device_free(r.device, input.address - GUARD));
  CHECK_OK(weft_device_free(r.device, output.address - GUARD));
  input.address = output.address = 0;
  CHECK_OK(weft_model_run(r.model, &input, 1, &output, 1, NULL));
  weft_model_unload(r.model);
  r.model = NULL;
  CHECK_EQUAL(weft_device_allocated_bytes(r.device), 0);
  close_rig(&r);
}

TEST(a_devices_totals_have_the_whole_cost_of_its_model) {
  for (int timed = 0; timed < 2; timed++) {
    rig r = open_rig(one_dense_layer(), timed ? "cycle" : "func");
    run_with_any_mix(&r), run_with_any_mix(&r);
    weft_report totals;
    weft_device_totals(r.device, &totals, sizeof totals, false);
    CHECK_EQUAL(totals.cost.energy.logic_pj > 0, timed);
    CHECK(memcmp(&totals.cost, &weft_model_report(r.model)->cost, sizeof totals.cost) == 0);
    close_rig(&r);
  }
}

TEST(a_failed_run_leaves_the_report_and_the_device_as_they_were) {
  rig r = open_rig(one_dense_layer(), "rtl");
  weft_argument input = make_argument(&r, r.graph->inputs[0], false),
                output = make_argument(&r, r.graph->outputs[0], false);
  weft_argument wrong = output;
  wrong.tensor.type.dtype = WEFT_INT64;
  CHECK_FAILS(weft_model_run(r.model, &input, 1, &wrong, 1, NULL), WEFT_BAD_INPUT, "got int64 of shape (3, 5)");
  CHECK_FAILS(weft_model_run(r.model, &input, 0, &output, 1, NULL), WEFT_BAD_INPUT, "expected 1 input, got 0");
  wrong = (weft_argument){.tensor.type = output.tensor.type};
  CHECK_FAILS(weft_model_run(r.model, &input, 1, &wrong, 1, NULL), WEFT_BAD_INPUT, "neither data nor");
  wrong.address = 0x7000000;
  CHECK_FAILS(weft_model_run(r.model, &input, 1, &wrong, 1, NULL), WEFT_BAD_INPUT, "alloc");
  weft_wait_options hurry = {.size = sizeof hurry, .cycle_limit = 20};
  CHECK_EQUAL(weft_model_run(r.model, &input, 1, &output, 1, &hurry), WEFT_TIMEOUT);
  CHECK_EQUAL(weft_model_report(r.model)->cost.cycles, 0);
  run_with_any_mix(&r);
  CHECK_EQUAL(weft_model_report(r.model)->cost.macs, 3 * 17 * 5);
  CHECK_EQUAL(weft_model_layer_report(r.model, 0)->cost.cycles, weft_model_report(r.model)->cost.cycles);
  CHECK(!weft_model_layer_report(r.model, 1));
  weft_model_clear_report(r.model);
  CHECK_EQUAL(weft_model_layer_report(r.model, 0)->cost.cycles + weft_model_report(r.model)->samples, 0);
  close_rig(&r);
}
