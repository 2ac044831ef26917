// Finds the graph's constants in the constant region, so that a file stores each once. It goes by content, and so needs
// nothing of the scheduler, and gives the same file for a program and for its assembly.
#ifndef COMPILER_PROGRAM_WEIGHTS_H
#define COMPILER_PROGRAM_WEIGHTS_H

#include "compiler/program/homes.h"

// Gives each constant that it finds its offset in the region, and sets its `found`. One that had IMAGE_HOME_NONE may
// become IMAGE_HOME_TRANSPOSED; the others become IMAGE_HOME_IMAGE.
WEFT_CHECKED weft_status weights_find(const program *p, pool *memory, tensor_home *homes, bool *found);

// Between a tensor's own order and that of IMAGE_HOME_TRANSPOSED.
void weights_transpose(const weft_type *type, bool first_axis_to_last, const void *from, void *to);

#endif
