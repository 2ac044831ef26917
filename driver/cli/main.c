// Finds the subcommand, runs it, and turns its status into a message and an exit status.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file_claims.h"
#include "driver/cli/groups.h"
#include "driver/cli/options.h"
#include "driver/cli/overview.h"
#include "driver/cli/stale.h"

enum { EXIT_OK, EXIT_WRONG_RESULT, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 128 + SIGINT };

static int exit_status(weft_status status) {
  switch (status) {
    case WEFT_OK: return EXIT_OK;
    case WEFT_FAULT:
    case WEFT_TIMEOUT:
    case WEFT_MISMATCH:
    case WEFT_INTERNAL: return EXIT_WRONG_RESULT;
    case WEFT_INTERRUPTED: return EXIT_INTERRUPTED;
    default: return EXIT_BAD_INPUT;
  }
}

static bool asks_for_help(int count, char **arguments) {
  for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++) {
    if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0) return true;
  }
  return false;
}

static weft_status claim_list(const char *paths) {
  char *rest = pool_format(&cli_memory, "%s", paths ? paths : "");
  if (!rest) return WEFT_NO_MEMORY;
  while (rest) WEFT_TRY(file_claim_input(strsep(&rest, ":")));
  return WEFT_OK;
}

// file_read claims each input as it comes to it. These are claimed ahead, since the loader and Icarus read some of
// them.
static weft_status claim_inputs(int count, char **operands) {
  static const char *const variables[] = {"WEFT_CORE", "WEFT_NETLIST"};
  for (int i = 0; i < count; i++) WEFT_TRY(file_claim_input(operands[i]));
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) WEFT_TRY(claim_list(getenv(variables[i])));
  return claim_list(cli_hardware.core_path);
}

static weft_status run_command(const char *name, bool help, int count, char **arguments) {
  const cli_command *command = cli_find(name);
  if (!command) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown command %s (see `weft --help`)", name);
  if (help || asks_for_help(count, arguments)) {
    options_print_help(command);
    return WEFT_OK;
  }
  weft_status status = options_parse(command, &count, arguments);
  if (status == WEFT_OK) WEFT_TRY(claim_inputs(count, arguments));
  WEFT_TRY(stale_remove_reports(command));
  if (status != WEFT_OK)
    return WEFT_FAIL(status, "%s (see `weft%c%s --help`)", weft_last_error(), cli_joint(command), name);
  return command->run(count, arguments);
}

static weft_status dispatch(int count, char **arguments) {
  if (count && strcmp(arguments[0], "--version") == 0) {
    printf("weft %s\n", WEFT_VERSION);
    return WEFT_OK;
  }
  if (cli_commands->is_program) return run_command(cli_commands->name, false, count, arguments);
  bool help = strcmp(arguments[0], "help") == 0 || asks_for_help(1, arguments);
  if (help && count == 1) {
    overview_print(stdout);
    return WEFT_OK;
  }
  return run_command(arguments[help], help, count - 1, arguments + 1);
}

int main(int argc, char **argv) {
  if (argc < 2 && !cli_commands->is_program) {
    overview_print(stderr);
    return EXIT_BAD_INPUT;
  }
  // A file size limit then fails the write, which can be reported, instead of ending the process.
  signal(SIGXFSZ, SIG_IGN);
  cli_begin(argc, argv);
  weft_status status = dispatch(argc - 1, argv + 1);
  if (status == WEFT_OK && (fflush(stdout) != 0 || ferror(stdout))) {
    status = WEFT_FAIL(WEFT_IO, "cannot write the standard output: %s", strerror(errno));
  }
  cli_end(status);
  return exit_status(status);
}
