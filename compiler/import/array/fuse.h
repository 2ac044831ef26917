// Moves the work that follows a product into the core's output pipeline, wherever every result stays the same.
#ifndef COMPILER_IMPORT_ARRAY_FUSE_H
#define COMPILER_IMPORT_ARRAY_FUSE_H

#include "compiler/import/array/builder.h"

// Adds the fused nodes, and notes each as the replacement of the tensor that ends its chain.
void fuse_epilogues(builder *b);

#endif
