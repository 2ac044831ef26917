// Any bytes as assembly text.
#include "tests/fuzz/exercise_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  assembly_source source = {.name = "input", .text = bytes, .text_bytes = size, .config = weft_config_reference()};
  program *p;
  if (assemble(&source, &p) == WEFT_OK) exercise_program(p, true);
  return 0;
}
