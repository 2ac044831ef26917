// What every version of the .weft file shares: its opening and its checksum.
#ifndef COMPILER_PROGRAM_CHECKSUM_H
#define COMPILER_PROGRAM_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool container_recognize(const uint8_t *bytes, size_t size);

// What a file's last four bytes must hold.
uint32_t container_checksum(const uint8_t *bytes, size_t size);

// Sets the checksum of a file whose other bytes have been changed.
void container_seal(uint8_t *bytes, size_t size);

#endif
