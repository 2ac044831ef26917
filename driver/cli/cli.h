// The frame of the `weft` command. Each subcommand is one file of this folder that registers itself:
//
//   static const char *output;
//   static const cli_option options[] = {
//       {"output", 'o', "FILE", "Where to write it", .text = &output, .required = true}, {0}};
//   static weft_status run(int count, char **operands) { ... }
//   CLI_COMMAND(.name = "x", .operands = "MODEL", .least = 1, .most = 1, .summary = "Do x",
//               .groups = {options, cli_compile_options}, .run = run)
//
// Its name also goes into overview.c, under its use.
//
// A command returns a status. main prints its message and exits with 1 for a mismatch, fault, timeout or internal
// error, with 130 for an interruption, and with 2 for the rest. Results go to stdout and notes to stderr.
#ifndef DRIVER_CLI_CLI_H
#define DRIVER_CLI_CLI_H

#include <stdbool.h>
#include <stdint.h>

#include "driver/base/hosted/pool.h"
#include "weft_status.h"

typedef struct {
  int count;
  const char **items;
} cli_list;

// Set exactly one of `flag`, `text`, `number` and `list`. It keeps its initial value unless the option is given.
// Only a list may be given twice. A table ends with {0}.
typedef struct {
  const char *name;   // without "--"
  char letter;        // or 0
  const char *value;  // what the help calls the value; NULL for a flag
  const char *help;
  bool *flag;
  const char **text;
  cli_list *list;
  int64_t *number;
  int64_t least, most;  // of a number; `most` 0 means no limit
  bool required;
  const char *report_mark;  // of a `text` that names a report: something near the start of every such report
} cli_option;

enum { CLI_MAX_GROUPS = 8, CLI_ANY_COUNT = 1 << 20 };

typedef struct cli_command {
  const char *name, *operands, *summary;
  const char *details;  // further paragraphs for --help, or NULL
  int least, most;      // operands
  bool is_program;      // it is all of the program weft-NAME, and no subcommand
  const cli_option *groups[CLI_MAX_GROUPS];
  weft_status (*run)(int count, char **operands);
  struct cli_command *next;
} cli_command;

// What stands between "weft" and its name, as a user types it.
static inline char cli_joint(const cli_command *command) { return command->is_program ? '-' : ' '; }

// In the order of their names.
extern cli_command *cli_commands;

void cli_register(cli_command *command);
const cli_command *cli_find(const char *name);  // or NULL

#define CLI_COMMAND(...)                                            \
  __attribute__((constructor)) static void register_command(void) { \
    static cli_command command = {__VA_ARGS__};                     \
    cli_register(&command);                                         \
  }

// For main, around the command. The end prints a failure's message.
void cli_begin(int count, char **arguments);
void cli_end(weft_status status);

// Lives until the command has returned, so a command need not free what it allocates here.
extern pool cli_memory;

// Prints "weft: <formatted>\n" to stderr.
void cli_note(const char *format, ...) WEFT_PRINTF(1);

// The command line as it was given, quoted for a shell.
const char *cli_command_line(void);

// A copy of this thread's error message, which later failures leave alone. Never NULL.
const char *cli_kept_error(void);

// An environment variable, or NULL if it is not set or is empty.
const char *cli_variable(const char *name);

// How many this process may use.
int cli_processors(void);

// A copy of a user's name in which control characters, which would drive the terminal, are '?'.
const char *cli_printable(const char *name);

#endif
