// weft vectors: a bench for a team's own simulator, emulator or tester.
#include "driver/tools/check/vectors.h"

#include <stdio.h>

#include "driver/cli/groups.h"
#include "driver/cli/validation.h"

static const char *folder;
static int64_t samples;
static const cli_option options[] = {
    {"output", 'o', "DIR", "The folder to write", .text = &folder, .required = true},
    {"samples", 0, "N", "Take the first N samples (default: all that are given)", .number = &samples, .least = 1},
    {0}};

static weft_status export(cli_subject *s) {
  if (s->model) WEFT_TRY(cli_compile(s->model, NULL, &s->program));
  WEFT_TRY(vectors_export(s->program, s->inputs, s->samples, folder));
  printf("wrote a bench of %d %ssample%s; %s/README.txt says how to run it\n", s->samples, s->seeded ? "seeded " : "",
         s->samples == 1 ? "" : "s", cli_printable(folder));
  return WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count;
  return cli_with_subject(operands[0], samples, 1, export);
}

CLI_COMMAND(.name = "vectors", .operands = "MODEL", .least = 1, .most = 1,
            .summary = "Export a self-checking Verilog bench that needs no C",
            .groups = {options, cli_subject_options, cli_compile_options}, .run = run)
