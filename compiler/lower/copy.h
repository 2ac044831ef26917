// Strided arrays that are walked together, and the jobs that do so: each is a 1x1 `sum`.
#ifndef COMPILER_LOWER_COPY_H
#define COMPILER_LOWER_COPY_H

#include "compiler/lower/lowering.h"

enum { INPUT, WEIGHTS, SIDE, OUTPUT, OPERANDS };
enum { COPY_MAX_JOBS = 4096 };

// Outermost axis first. Strides are in bytes.
typedef struct {
  int rank;
  struct copy_axis {
    int64_t count, stride[OPERANDS];
  } axes[WEFT_MAX_RANK + 2];
} copy;

// An element of several bytes is one more axis, the innermost.
copy copy_of(const weft_type *counts, const weft_type *input, const weft_type *output);

// Reads a dense tensor of bytes, whose missing and single-element axes are broadcast.
void copy_set_strides(copy *c, int operand, const weft_type *type);

// Drops axes of one element, and joins those that follow each other in every operand.
copy copy_collapsed(const copy *c);

job_loop copy_loop(const struct copy_axis *axis);
job_series copy_series(const job *start, const copy *whole);
bool copy_has_too_many_jobs(copy c);
WEFT_CHECKED weft_status copy_append(lowering *l, const job *start, copy c);

#endif
