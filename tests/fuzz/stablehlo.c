// Any bytes as a StableHLO artifact.
#include "compiler/import/stablehlo/stablehlo.h"

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  graph *g;
  char name[STABLEHLO_NAME_BYTES];
  if (import_stablehlo(bytes, size, name, &g) == WEFT_OK) exercise(g);
  return 0;
}
