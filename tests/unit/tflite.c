// The TFLite importer and the interpreter, against what TensorFlow's reference kernels gave for whole models.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/import/import.h"
#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"
#include "tests/unit/test.h"

static const char *model_file(const char *model, const char *file) {
  char relative[128];
  snprintf(relative, sizeof relative, "%s/%s", model, file);
  return test_model_file(relative);
}

static uint8_t *read_model(const char *model, size_t *size) {
  uint8_t *bytes;
  CHECK_OK(file_read(model_file(model, "model.tflite"), FILE_LIMIT, &bytes, size));
  return bytes;
}

static void check_layers(const char *model, const graph *g, const void *const *values, pool *memory) {
  npz_entry *layers;
  int count;
  CHECK_OK(npz_read(model_file(model, "layers_sample0.npz"), memory, &layers, &count));
  CHECK_EQUAL(g->layer_count, count);
  for (int i = 0; i < count; i++) {
    const weft_tensor *want = &layers[i].tensor;
    int output = g->layers[i].output;
    CHECK(strstr(layers[i].name, g->layers[i].op));
    CHECK(weft_type_equal(&g->tensors[output].type, &want->type));
    CHECK_THAT(memcmp(values[output], want->data, weft_type_bytes(&want->type)) == 0, "%s: %s", model, layers[i].name);
  }
}

static void check_model(const char *model, size_t samples, bool has_layers, int64_t macs) {
  size_t size;
  uint8_t *bytes = read_model(model, &size);
  graph *g;
  CHECK_OK(import_model(bytes, size, NULL, &g));
  free(bytes);
  for (int i = 0; i < g->node_count; i++) macs -= graph_node_macs(g, &g->nodes[i]);
  CHECK_EQUAL(macs, 0);

  pool arrays = {0};
  weft_tensor input, expected;
  CHECK_OK(npy_read(model_file(model, "input.npy"), &arrays, &input));
  CHECK_OK(npy_read(model_file(model, "expected.npy"), &arrays, &expected));
  size_t in = weft_type_bytes(&g->tensors[g->inputs[0]].type), out = weft_type_bytes(&g->tensors[g->outputs[0]].type);
  CHECK(samples * in <= weft_type_bytes(&input.type));
  for (size_t i = 0; i < samples; i++) {
    pool memory = {0};
    const void *const *values;
    CHECK_OK(interpret_graph(g, (const void *[]){(char *)input.data + i * in}, &memory, &values));
    if (i == 0 && has_layers) check_layers(model, g, values, &memory);
    CHECK_THAT(memcmp(values[g->outputs[0]], (char *)expected.data + i * out, out) == 0, "%s: sample %zu", model, i);
    pool_free(&memory);
  }
  pool_free(&arrays);
  graph_destroy(g);
}

TEST(sine) { check_model("sine", 256, true, 288); }
TEST(shapes) { check_model("shapes", 20, true, 1553888); }
TEST(hello_world) { check_model("hello_world", 256, true, 288); }
TEST(ad01) { check_model("ad01", 196, true, 264192); }
TEST(kws) { check_model("kws", 50, true, 2656768); }
TEST(resnet8) { check_model("resnet8", 20, true, 12501632); }
TEST(micro_speech) { check_model("micro_speech", 2, true, 336000); }
TEST(mobilenet_v2) { check_model("mobilenet_v2", 1, false, 300774272); }
TEST(resnet18) { check_model("resnet18", 1, false, 1814073344); }
TEST(resnet50) { check_model("resnet50", 1, false, 4089184256); }

// The copy has its exact size, so that the sanitisers see a read past the end.
static weft_status import_copy(const uint8_t *bytes, size_t size) {
  pool memory = {0};
  graph *g;
  weft_status status = import_model(pool_copy(&memory, bytes, size), size, NULL, &g);
  graph_destroy(g);
  pool_free(&memory);
  return status;
}

TEST(truncated_files_are_refused) {
  size_t size;
  uint8_t *bytes = read_model("sine", &size);
  for (size_t kept = 8; kept < size; kept++) CHECK_FAILS(import_copy(bytes, kept), WEFT_BAD_INPUT, "truncated");
  free(bytes);
}

TEST(damaged_files_are_imported_or_refused) {
  size_t size;
  uint8_t *bytes = read_model("sine", &size);
  int refused = 0;
  for (size_t at = 0; at < size; at++) {
    uint8_t original = bytes[at];
    bytes[at] = original ^ 0x85;
    weft_status status = import_copy(bytes, size);
    CHECK_THAT(status == WEFT_OK || status == WEFT_BAD_INPUT || status == WEFT_UNSUPPORTED, "byte %zu: %s", at,
               weft_last_error());
    refused += status != WEFT_OK;
    bytes[at] = original;
  }
  CHECK(refused > 100);
  free(bytes);
}

TEST(other_files_are_named) {
  static const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";
  CHECK_FAILS(import_copy((const uint8_t *)pointer, sizeof pointer), WEFT_BAD_INPUT, "git lfs pull");
  CHECK_FAILS(import_copy((const uint8_t *)"PK\3\4....", 8), WEFT_BAD_INPUT, "zip archive");
  CHECK_FAILS(import_copy((const uint8_t *)"", 0), WEFT_BAD_INPUT, "empty");
  CHECK_FAILS(import_copy((const uint8_t *)"hello", 5), WEFT_BAD_INPUT, "not a TFLite or ONNX model");
}

TEST(a_long_list_of_refusals_keeps_every_cause_and_the_advice) {
  import_refusals refusals = {0};
  for (int i = 0; i < 5000; i++) {
    weft_set_error("reason %d", i == 4999);
    CHECK_OK(import_refuse(&refusals, i == 4999 ? "last" : "a/rather/long/name", "OP"));
  }
  CHECK_FAILS(import_finish_refusals(&refusals, WEFT_OK, "advice"), WEFT_UNSUPPORTED,
              " more\n  OP: reason 1: 'last'\nadvice");
}
