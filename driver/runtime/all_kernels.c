// A file of its own, so that a linker draws in every kernel only for a program that asks for them all.
#include "driver/base/kernels/registry.h"
#include "weft_runtime.h"

const weft_kernel *const *weft_rt_all_kernels(void) { return op_kernels; }
