// Any bytes as a StableHLO artifact.
#include "compiler/import/stablehlo/stablehlo.h"

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  pool memory = {0};
  block_list list = {.memory = &memory};
  char name[16];
  if (stablehlo_name(bytes, size, name, sizeof name) == WEFT_OK &&
      import_stablehlo_blocks(bytes, size, &list) == WEFT_OK)
    for (int i = 0; i < list.count; i++) exercise(list.blocks[i].g), list.blocks[i].g = NULL;
  blocks_free(&list);
  pool_free(&memory);
  return 0;
}
