// What the validation commands share.
#ifndef DRIVER_CLI_VALIDATION_H
#define DRIVER_CLI_VALIDATION_H

#include "compiler/verify/verify.h"
#include "driver/cli/cli.h"

// Verifies, and prints the findings or what was proven. `source` and `json_path` may be NULL.
WEFT_CHECKED weft_status cli_verify(const program *p, const graph *source, uint64_t point, const char *json_path);

// --input and --seed.
extern const cli_option cli_subject_options[];

// A model or a program, with the inputs that the user gave or else seeded ones.
typedef struct {
  graph *model;        // NULL if the file held a program
  program *program;    // else NULL until the command compiles one
  const graph *graph;  // whichever of the two there is
  int samples;
  const void **inputs;  // input i of sample s is at s x input_count + i
  uint64_t seed;
  bool seeded;
} cli_subject;

// Reads the subject, calls `use`, and frees it. It has the first `samples` samples or, if that is 0, all that were
// given or else `seeded_samples`.
WEFT_CHECKED weft_status cli_with_subject(const char *path, int64_t samples, int seeded_samples,
                                          weft_status (*use)(cli_subject *subject));

#endif
