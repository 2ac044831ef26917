#include "compiler/program/assembly.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/groups.h"

static const char *output;
static bool brief;

static const cli_option options[] = {
    {"output", 'o', "P.s", "Write to a file, not to the standard output", .text = &output},
    {"brief", 0, NULL, "Leave out the graph and the constants; the text is then only for reading", .flag = &brief},
    {0}};

static weft_status print(const program *p) {
  if (!output) return disassemble(p, !brief, stdout);
  file_writer writer;
  WEFT_TRY(file_begin(output, &writer));
  return file_finish(&writer, disassemble(p, !brief, writer.stream));
}

static weft_status run(int count, char **operands) {
  (void)count;
  program *p;
  WEFT_TRY(cli_load_program(operands[0], NULL, 0, &p));
  weft_status status = print(p);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "disasm", .operands = "P.weft", .least = 1, .most = 1,
            .summary = "Print a program as text that `weft asm` turns back into it",
            .details = "A model in place of P.weft is compiled first.", .groups = {options, cli_compile_options},
            .run = run)
