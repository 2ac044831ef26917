// The .weft file, whose schema is program.proto.
#ifndef COMPILER_PROGRAM_CONTAINER_H
#define COMPILER_PROGRAM_CONTAINER_H

#include "compiler/program/program.h"

enum { CONTAINER_VERSION = 1 };

bool container_recognize(const uint8_t *bytes, size_t size);

// The caller frees `*bytes`.
WEFT_CHECKED weft_status container_pack(const program *p, uint8_t **bytes, size_t *size);

// The program has passed program_check.
WEFT_CHECKED weft_status container_unpack(const uint8_t *bytes, size_t size, program **unpacked);

// Sets the checksum of a file whose other bytes have been changed.
void container_seal(uint8_t *bytes, size_t size);

#endif
