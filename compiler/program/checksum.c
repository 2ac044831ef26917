#include "compiler/program/checksum.h"

#include <string.h>
#include <zlib.h>

#include "driver/base/image.h"

bool container_recognize(const uint8_t *bytes, size_t size) {
  return size >= IMAGE_MAGIC_BYTES && memcmp(bytes, IMAGE_MAGIC, IMAGE_MAGIC_BYTES) == 0;
}

uint32_t container_checksum(const uint8_t *bytes, size_t size) {
  return crc32_z(0, bytes, size - IMAGE_CHECKSUM_BYTES);
}

void container_seal(uint8_t *bytes, size_t size) {
  uint32_t sum = container_checksum(bytes, size);
  memcpy(bytes + size - IMAGE_CHECKSUM_BYTES, &sum, sizeof sum);
}
