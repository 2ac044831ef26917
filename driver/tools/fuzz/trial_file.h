// A trial as assembly. What the bench does around the program stands in `#bench` lines, which the assembler takes for
// comments. docs/reference/debugging.md lists their settings.
#ifndef DRIVER_TOOLS_FUZZ_TRIAL_FILE_H
#define DRIVER_TOOLS_FUZZ_TRIAL_FILE_H

#include "compiler/program/program.h"
#include "driver/tools/fuzz/trial.h"

// The trial is tidy, and is as it was afterwards. Each line of `remark` becomes a comment.
WEFT_CHECKED weft_status trial_file_write(trial *t, const char *remark, const char *path);

// Whether the path is a plain file of assembly with a `#bench` line.
bool trial_file_is(const char *path);

// Also gives the assembled program, which the caller destroys. `config` is for the parameters that the text leaves out.
WEFT_CHECKED weft_status trial_file_read(const char *path, const weft_config *config, trial *t, program **assembled);

#endif
