// Between an array's name, which may be any bytes, and its member's in a .npz archive. NULL is for lack of memory.
#ifndef DRIVER_TOOLS_NPZ_NAMES_H
#define DRIVER_TOOLS_NPZ_NAMES_H

#include "driver/tools/npy.h"

// A byte that is not UTF-8, or would lead out of the archive when it is unpacked, becomes %XX. An array without a name
// of its own is arr_INDEX, as in NumPy.
const char *npz_member_name(const npz_entry *entries, int count, int index, pool *memory);

const char *npz_array_name(const char *member, pool *memory);

#endif
