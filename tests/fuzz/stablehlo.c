// Any bytes as a StableHLO artifact.
#include "compiler/import/stablehlo/stablehlo.h"

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  graph *g;
  char name[16];
  if (stablehlo_name(bytes, size, name, sizeof name) == WEFT_OK && import_stablehlo(bytes, size, &g) == WEFT_OK)
    exercise(g);
  return 0;
}
