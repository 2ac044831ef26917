// SCALE-Sim's topology files: tables of convolution or GEMM sizes.
#ifndef COMPILER_TUNE_TOPOLOGY_H
#define COMPILER_TUNE_TOPOLOGY_H

#include "compiler/tune/workload.h"

// int8 in and out, with constant weights and no bias.
typedef struct {
  const char *name;
  workload workload;
} topology_layer;

WEFT_CHECKED weft_status topology_parse(const char *name, const uint8_t *bytes, size_t size, pool *memory,
                                        topology_layer **layers, int *count);

#endif
