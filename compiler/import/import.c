#include "compiler/import/import.h"

#include <string.h>

#include "compiler/graph/text.h"
#include "compiler/graph/text_scan.h"
#include "compiler/import/stablehlo/stablehlo.h"
#include "driver/base/hosted/lines.h"

static bool has_at(const void *bytes, size_t size, size_t offset, const char *mark) {
  return size >= offset + strlen(mark) && memcmp((const char *)bytes + offset, mark, strlen(mark)) == 0;
}

static bool is_tflite(const void *bytes, size_t size) { return has_at(bytes, size, 4, "TFL3"); }

// A ModelProto has no signature, but starts with the tag of one of its fields: nearly always the IR version.
static bool may_be_onnx(const void *bytes) {
  static const uint8_t tags[] = {0x08, 0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72};
  return memchr(tags, *(const uint8_t *)bytes, sizeof tags) != NULL;
}

static weft_status refuse_other_format(const void *bytes, size_t size) {
  static const struct {
    const char *mark, *what;
  } formats[] = {
      {"version https://git-lfs", "a Git LFS pointer, not the model itself: fetch the model with `git lfs pull`"},
      {"PK\3\4", "a zip archive, such as a Keras or PyTorch file: convert the model to TFLite or ONNX"},
      {"\x89HDF", "an HDF5 file, such as a Keras model: convert the model to TFLite or ONNX"},
      {"\x1f\x8b", "compressed with gzip: unpack it first"},
      {"\x93NUMPY", "a NumPy array, not a model"},
      {"\xff\xfe", "UTF-16 text: " LINES_UTF16_ADVICE},
      {"\xfe\xff", "UTF-16 text: " LINES_UTF16_ADVICE},
      {"<!DOCTYPE", "a web page, not a model: download the raw file"},
  };
  for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
    if (has_at(bytes, size, 0, formats[i].mark)) return WEFT_FAIL(WEFT_BAD_INPUT, "this is %s", formats[i].what);
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "not a TFLite or ONNX model, or a truncated one (%zu bytes)", size);
}

static weft_status import_text(scanner s, graph **imported) {
  WEFT_TRY(graph_parse(&s.at, s.end, &s.line, imported));
  if (scan_accept(&s, "")) return WEFT_OK;
  graph_destroy(*imported);
  *imported = NULL;
  return WEFT_FAIL(WEFT_BAD_INPUT, "line %d: text follows the end of the graph", s.line);
}

static weft_status import_any(const void *bytes, size_t size, const import_options *options, graph **imported) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  if (is_tflite(bytes, size)) return import_tflite(bytes, size, options, imported);
  if (options->signature)
    return WEFT_FAIL(WEFT_BAD_INPUT, "no signature '%s': only TFLite files have signatures", options->signature);
  OP_REQUIRE(options->oracle != GRAPH_RULE_LITERT, "the oracle litert is only for TFLite files");
  if (has_at(bytes, size, 0, "ML\xefR")) return import_stablehlo(bytes, size, imported);
  if (size == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the model file is empty");
  scanner text = {bytes, (const char *)bytes + size, 1};
  if (has_at(bytes, size, 0, byte_order_mark)) text.at += strlen(byte_order_mark);
  scanner ahead = text;
  if (scan_accept(&ahead, "graph")) return import_text(text, imported);
  return may_be_onnx(bytes) ? import_onnx(bytes, size, options, imported) : refuse_other_format(bytes, size);
}

weft_status import_read_outline(const void *bytes, size_t size, const char *signature, import_outline *outline) {
  if (is_tflite(bytes, size)) return import_tflite_outline(bytes, size, signature, outline);
  return size && may_be_onnx(bytes) ? import_onnx_outline(bytes, size, outline) : refuse_other_format(bytes, size);
}

weft_status import_model(const void *bytes, size_t size, const import_options *options, graph **imported) {
  static const import_options defaults;
  *imported = NULL;
  if (!options) options = &defaults;
  WEFT_TRY(import_any(bytes, size, options, imported));
  return import_keep_states(options, options->states, options->state_count, imported);
}
