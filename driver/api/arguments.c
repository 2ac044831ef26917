#include "driver/api/arguments.h"

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

static weft_status size_of(const void *theirs, const char *name, size_t *size) {
  memcpy(size, theirs, sizeof *size);
  if (*size >= sizeof *size && *size <= LARGEST_STRUCT) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s.size is %zu: set it to the struct's sizeof", name, *size);
}

weft_status arguments_take_struct(void *ours, size_t size, const void *theirs, const char *name) {
  memset(ours, 0, size);
  if (theirs) {
    size_t given;
    WEFT_TRY(size_of(theirs, name, &given));
    for (size_t at = size; at < given; at++) {
      if (((const char *)theirs)[at])
        return WEFT_FAIL(WEFT_UNSUPPORTED, "%s sets a field that is newer than this library", name);
    }
    memcpy(ours, theirs, given < size ? given : size);
  }
  memcpy(ours, &size, sizeof size);
  return WEFT_OK;
}

weft_status arguments_give_struct(void *theirs, const void *ours, size_t size, const char *name) {
  if (!theirs) return WEFT_FAIL(WEFT_BAD_INPUT, "%s is NULL", name);
  size_t given;
  WEFT_TRY(size_of(theirs, name, &given));
  memset(theirs, 0, given);
  memcpy(theirs, ours, given < size ? given : size);
  memcpy(theirs, &given, sizeof given);
  return WEFT_OK;
}
