// Any bytes as a .weft file, with the checksum put right so that the rest is reached.
#include "tests/fuzz/exercise_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  pool memory = {0};
  uint8_t *sealed = pool_copy(&memory, bytes, size);
  if (size >= sizeof(uint32_t)) container_seal(sealed, size);
  program *p;
  if (container_unpack(sealed, size, &p) == WEFT_OK) exercise_program(p, false);
  pool_free(&memory);
  return 0;
}
