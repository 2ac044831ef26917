// Any bytes as an ONNX file. The importer must refuse them or build a graph that passes the check, which is what the
// other targets start from. Folding constants runs the operators too.
#include <stdio.h>
#include <stdlib.h>

#include "compiler/import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static float scale = 0.5F;
  const import_constant offer = {.value = {{.dtype = WEFT_FLOAT32}, &scale}};
  const import_constant offers[] = {offer, offer};
  const import_options options = {.offered_count = 2, .offered = offers, .streams = size % 4 == 0};
  graph *g = NULL;
  weft_status status = import_onnx(bytes, size, &options, &g);
  if (status == WEFT_INTERNAL || (status == WEFT_OK && graph_check(g) != WEFT_OK)) {
    fprintf(stderr, "the importer built a bad graph: %s\n", weft_last_error());
    abort();
  }
  graph_destroy(g);
  import_outline outline = {0};
  if (import_onnx_outline(bytes, size, &outline) == WEFT_INTERNAL) abort();
  pool_free(&outline.memory);
  return 0;
}
