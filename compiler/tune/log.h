// The operator log's records: one line of JSON for each convolution or matrix product that ran.
#ifndef COMPILER_TUNE_LOG_H
#define COMPILER_TUNE_LOG_H

#include "compiler/program/program.h"
#include "compiler/tune/workload.h"
#include "driver/base/hosted/text.h"

enum { LOG_RESULT = WORKLOAD_OPERANDS, LOG_ADDRESSES };

// What one run adds to a program's choice.
typedef struct {
  const char *backend;
  int64_t cycles;                     // -1 without timing
  uint32_t addresses[LOG_ADDRESSES];  // of the operands and the result; 0 for one that is not in external memory
} log_run;

void log_print(const program *p, const program_choice *choice, const log_run *run, text_buffer *line);

// Whether the bytes start as a log does.
bool log_recognize(const uint8_t *bytes, size_t size);

// All the records that have one fingerprint.
typedef struct {
  workload workload;
  int algorithm;  // 0 unless they all name the same
} log_operator;

// The distinct operators of a log, in the order in which they first ran.
WEFT_CHECKED weft_status log_parse(const char *name, const uint8_t *bytes, size_t size, pool *memory,
                                   log_operator **operators, int *count);

#endif
