#include "driver/cli/overview.h"

#include "driver/cli/cli.h"

enum { MAX_NAMES = 8 };

// A test fails while a command is in none of these.
static const struct {
  const char *title, *names[MAX_NAMES];
} uses[] = {
    {"Simulate a model", {"run", "gemm", "info"}},
    {"Find out where the cycles go", {"diff", "tune", "sweep"}},
    {"Find a bug in the hardware", {"waves", "fuzz", "core", "diverge"}},
    {"Validate a program before tape-out", {"check", "verify", "extract", "vectors"}},
    {"Make programs for firmware", {"compile", "asm", "disasm"}},
    {"Set up a shell", {"completion"}},
};

void overview_print(FILE *stream) {
  fprintf(stream, "usage: weft COMMAND [arguments]\n\nCompiles int8 networks for the Weft core and simulates them.\n");
  for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
    fprintf(stream, "\n%s:\n", uses[i].title);
    for (int n = 0; n < MAX_NAMES && uses[i].names[n]; n++) {
      const cli_command *command = cli_find(uses[i].names[n]);
      if (command) fprintf(stream, "  %-12s%s\n", command->name, command->summary);
    }
  }
  fprintf(stream,
          "\n`weft COMMAND --help` lists a command's options.\n"
          "Exit status: 0 success; 1 a mismatch, a failed verification or a device fault; 2 bad usage or input.\n");
}
