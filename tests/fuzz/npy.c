// Any bytes as a .npy or .npz file. What is read must be whole, and must read the same once it is written again.
#include "driver/tools/npy.h"

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  pool memory = {0};
  npz_entry *entries;
  int count;
  if (npz_parse(bytes, size, &memory, &entries, &count) != WEFT_OK) count = 0;
  for (int i = 0; i < count; i++) {
    const weft_tensor *read = &entries[i].tensor;
    text_buffer file = {0};
    npy_header(&read->type, &file);
    text_append(&file, read->data, weft_type_bytes(&read->type));
    weft_tensor again;
    require(npy_parse((const uint8_t *)file.bytes, file.size, &memory, &again) == WEFT_OK &&
                weft_type_equal(&again.type, &read->type) &&
                memcmp(again.data, read->data, weft_type_bytes(&read->type)) == 0,
            "the array changes when it is written and read");
    text_free(&file);
  }
  pool_free(&memory);
  return 0;
}
