// A StableHLO function as programs and the control flow between them, which is the host's to follow.
// A function with no `while` or `case` on data is one block. A flow never changes, so threads may share one.
#ifndef WEFT_FLOW_H
#define WEFT_FLOW_H

#include "weft_program.h"

#ifdef __cplusplus
extern "C" {
#endif

// Its program reads variables, and then gives variables new values. With several targets, the program's last output is
// an int32 scalar that picks the next block, where a number out of range picks the last. With none, the program's
// outputs are the function's results.
typedef struct {
  weft_program *program;
  const int32_t *reads, *writes;  // a variable for each of the program's inputs, and for each of its outputs
  const int32_t *targets;
  int32_t target_count;
} weft_block;

// It starts at the first block and ends with the last. The first variables are the arguments, which no block writes.
typedef struct {
  int32_t argument_count, variable_count, block_count;
  const int32_t *donated;  // for each argument, whether the caller gives it up
  const weft_block *blocks;
} weft_flow;

WEFT_CHECKED weft_status weft_flow_compile(const void *stablehlo, size_t size, const weft_compile_options *options,
                                           weft_flow **compiled);
void weft_flow_destroy(weft_flow *flow);  // takes NULL too

// One block with no donation is a .weft file. Loading validates all of it. The caller passes `*bytes` to free().
WEFT_CHECKED weft_status weft_flow_to_bytes(const weft_flow *flow, void **bytes, size_t *size);
WEFT_CHECKED weft_status weft_flow_from_bytes(const void *bytes, size_t size, weft_flow **loaded);

// Writes the one block as a .weft file, and refuses a flow of several.
WEFT_CHECKED weft_status weft_flow_save(const weft_flow *flow, const char *path);

#ifdef __cplusplus
}
#endif
#endif
