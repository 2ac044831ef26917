#include <stdlib.h>

#include "compiler/program/assembly.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/cli.h"
#include "driver/tools/c_source.h"
#include "weft_sim.h"

static const char *output, *config_path;

static const cli_option options[] = {
    {"output", 'o', "P.weft", "Where to write the program; NAME.c gives C source and NAME.h", .text = &output,
     .required = true},
    {"config", 0, "FILE", "The configuration, where the text does not give it", .text = &config_path},
    {0}};

static weft_status run(int count, char **operands) {
  (void)count;
  WEFT_TRY(c_source_check_output(output));
  assembly_source source = {.name = operands[0], .config = weft_config_built()};
  if (config_path) WEFT_TRY(weft_config_read(config_path, &source.config, NULL));
  uint8_t *text;
  WEFT_TRY(file_read(operands[0], FILE_LIMIT, &text, &source.text_bytes));
  source.text = text;
  program *p;
  weft_status status = assemble(&source, &p);
  free(text);
  if (status == WEFT_OK) status = c_source_save_output(p, output);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "asm", .operands = "P.s", .least = 1, .most = 1, .summary = "Assemble text into a program file",
            .groups = {options}, .run = run)
