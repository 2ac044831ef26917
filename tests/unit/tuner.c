// The tuner's search, on made-up cycle counts, and what it does with a wrong candidate.
#include <stdlib.h>

#include "compiler/tune/topology.h"
#include "driver/base/hosted/file.h"
#include "driver/tools/check/measure.h"
#include "driver/tools/npy.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

enum { LAYERS = 3, WRONG_ALGORITHM = 2 };

static graph *dense_layers(void) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 4, 9));
  for (int i = 0; i < LAYERS; i++) x = net_dense(g, x, (net_product){.channels = 10 + i});
  return net_finish(g, x);
}

static tune_selection anything(void) {
  return (tune_selection){.target = {{weft_config_built(), WEFT_REFERENCE_LATENCY}, weft_rtl_hash()}};
}

// Cycles of the whole graph, by which layers use algorithm 2. Alone, all candidates tie.
static weft_status look_up(void *cycles_by_choices, const tune_trial *trial, int64_t *cycles) {
  int choices = 0;
  for (int i = 0; i < trial->program->choice_count; i++) choices |= (trial->program->choices[i].algorithm == 2) << i;
  *cycles = trial->program->choice_count == LAYERS ? ((const int64_t *)cycles_by_choices)[choices] : 1;
  return WEFT_OK;
}

TEST(the_result_is_real_and_no_single_change_of_the_start_beats_it) {
  FOR_SEEDS(20) {
    int64_t cycles[1 << LAYERS];
    for (int i = 0; i < 1 << LAYERS; i++) cycles[i] = test_between(100, 200);
    graph *g = dense_layers();
    pool memory = {0};
    tune_selection selection = anything();
    tune_result result;
    CHECK_OK(tune_graph(g, &selection, NULL, look_up, cycles, &memory, &result));
    CHECK_EQUAL(result.count, LAYERS);
    int untuned = 0, tuned = 0;
    for (int i = 0; i < LAYERS; i++) {
      untuned |= (result.operators[i].untuned == 2) << i;
      tuned |= (result.operators[i].winner == 2) << i;
    }
    CHECK_EQUAL(result.untuned_cycles, cycles[untuned]);
    CHECK_EQUAL(result.tuned_cycles, cycles[tuned]);
    bool could_gain = false;
    for (int i = 0; i < LAYERS; i++) could_gain |= cycles[untuned ^ 1 << i] < cycles[untuned];
    CHECK(could_gain ? cycles[tuned] < cycles[untuned] : tuned == untuned);
    pool_free(&memory);
    graph_destroy(g);
  }
}

// Stands for an erratum that one algorithm meets.
static weft_status measure_with_erratum(void *bench, const tune_trial *trial, int64_t *cycles) {
  const program *p = trial->program;
  bool meets = false;
  for (int i = 0; i < p->choice_count; i++) meets |= p->choices[i].algorithm == WRONG_ALGORITHM;
  for (uint32_t i = 0; meets && i < p->region_bytes[PROGRAM_CONSTANT_REGION]; i += 5) p->constants[i] ^= 8;
  return measure_trial(bench, trial, cycles);
}

static const char *in_folder(pool *memory, const measure_bench *bench, const char *name) {
  return pool_format(memory, "%s/%s", bench->reproducer_folder, name);
}

static void check_reproduces(pool *memory, const measure_bench *bench) {
  weft_program *p;
  weft_tensor input, expected;
  weft_report report;
  CHECK_OK(weft_program_load(in_folder(memory, bench, "program.weft"), &p));
  CHECK_OK(npy_read(in_folder(memory, bench, "input.npy"), memory, &input));
  CHECK_OK(npy_read(in_folder(memory, bench, "expected.npy"), memory, &expected));
  const void **values = pool_alloc(memory, p->graph->tensor_count, sizeof *values);
  values[p->graph->outputs[0]] = expected.data;
  measure_data data = {.graph = p->graph, .inputs = (const void *[]){input.data}, .values = values};
  CHECK_EQUAL(measure_program(&data, p, &bench->device, 0, &report), WEFT_MISMATCH);
  weft_program_destroy(p);
}

TEST(a_wrong_candidate_leaves_a_reproducer_and_the_entry_that_bars_it) {
  graph *g = net_create();
  net_finish(g, net_dense(g, net_input(g, NET_TYPE(WEFT_INT8, 4, 9)), (net_product){.channels = 10}));
  pool memory = {0};
  tune_selection selection = anything();
  measure_bench bench = {.device = {.size = sizeof bench.device, .backend = "rtl"}, .target = selection.target};
  bench.reproducer_folder = pool_format(&memory, "%s", test_temporary("reproducer"));
  tune_result result;
  CHECK_FAILS(tune_graph(g, &selection, NULL, measure_with_erratum, &bench, &memory, &result), WEFT_MISMATCH,
              "algorithm 2 (array-pixels) is wrong for matmul-");
  check_reproduces(&memory, &bench);
  CHECK_OK(
      tune_entries_read(in_folder(&memory, &bench, "denylist.csv"), &selection.target, &memory, &selection.denied));
  CHECK_OK(tune_graph(g, &selection, NULL, measure_with_erratum, &bench, &memory, &result));
  CHECK(result.operators->candidate_count == 1 && result.operators->winner == 1);
  pool_free(&memory);
  graph_destroy(g);
}

TEST(scale_sims_own_topologies_are_read) {
  static const struct {
    const char *name;
    int layers;
    int64_t first_outputs;
  } files[] = {{"NCF", 12, 256 * 128},         {"Resnet18", 21, 110 * 110 * 64}, {"Resnet50", 54, 110 * 110 * 64},
               {"alexnet", 5, 55 * 55 * 96},   {"gpt2", 6, 1024 * 1024},         {"vit_s", 5, 196 * 192},
               {"yolo_tiny", 9, 414 * 414 * 4}};
  const char *folder = test_model_file("../workloads/scalesim");
  pool memory = {0};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    const char *path = pool_format(&memory, "%s/%s.csv", folder, files[i].name);
    uint8_t *bytes;
    size_t size;
    topology_layer *layers;
    int count;
    CHECK_OK(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
    CHECK_OK(topology_parse(path, bytes, size, &memory, &layers, &count));
    CHECK_EQUAL(count, files[i].layers);
    CHECK_EQUAL(weft_type_elements(&layers->workload.result), files[i].first_outputs);
    free(bytes);
  }
  pool_free(&memory);
}
