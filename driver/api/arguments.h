// Checks what callers pass to the public functions.
#ifndef DRIVER_API_ARGUMENTS_H
#define DRIVER_API_ARGUMENTS_H

#include <stddef.h>

#include "weft_status.h"

#define REQUIRE(pointer) \
  if (!(pointer)) return WEFT_FAIL(WEFT_BAD_INPUT, "the argument `%s` is NULL", #pointer)

// Copies a struct that starts with its size from the caller's version of it, which may be NULL, into ours.
WEFT_CHECKED weft_status arguments_take_struct(void *ours, size_t size, const void *theirs, const char *name);
// And back, as much as theirs holds.
WEFT_CHECKED weft_status arguments_give_struct(void *theirs, const void *ours, size_t size, const char *name);

#endif
