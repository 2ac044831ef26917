// Programs to and from the .weft file, whose layout is driver/base/image.h.
#ifndef COMPILER_PROGRAM_CONTAINER_H
#define COMPILER_PROGRAM_CONTAINER_H

#include "compiler/program/checksum.h"
#include "compiler/program/program.h"
#include "driver/base/image.h"

enum { CONTAINER_VERSION = IMAGE_VERSION };

// The caller frees `*bytes`.
WEFT_CHECKED weft_status container_pack(const program *p, uint8_t **bytes, size_t *size);

// An image that is only run leaves out the checksum, and does not look for the graph's weights among the constants.
// One that keeps its tensors lets none share memory, so that all can be read after a run.
typedef enum { CONTAINER_TO_STORE, CONTAINER_TO_RUN, CONTAINER_TO_RUN_KEEPING } container_purpose;

// Gives zeroed memory that is aligned to 8 at least.
typedef weft_status container_allocate(void *context, size_t size, void **bytes);

// Fails only before `allocate` has succeeded.
WEFT_CHECKED weft_status container_write(const program *p, container_purpose purpose, container_allocate *allocate,
                                         void *context);

// The program has passed program_check, and is what the runtime would run.
WEFT_CHECKED weft_status container_unpack(const uint8_t *bytes, size_t size, program **unpacked);

// The same with no copy: it takes over `bytes`, which come from malloc, even if it fails.
WEFT_CHECKED weft_status container_adopt(uint8_t *bytes, size_t size, program **unpacked);

#endif
