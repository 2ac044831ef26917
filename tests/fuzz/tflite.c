// Any bytes as a TFLite file.
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  graph *g;
  if (import_model(bytes, size, NULL, &g) == WEFT_OK) exercise(g);
  import_outline outline = {0};
  require(import_read_outline(bytes, size, NULL, &outline) != WEFT_INTERNAL, "the outline");
  pool_free(&outline.memory);
  return 0;
}
