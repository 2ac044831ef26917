// Any bytes as a TFLite file.
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  graph *g;
  if (import_model(bytes, size, NULL, &g) == WEFT_OK) exercise(g);
  return 0;
}
