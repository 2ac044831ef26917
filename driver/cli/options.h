// Parses a command's arguments and prints its help.
#ifndef DRIVER_CLI_OPTIONS_H
#define DRIVER_CLI_OPTIONS_H

#include "driver/cli/cli.h"

// Stores the options' values, and moves the operands to the front of `arguments`, leaving their number in `*count`.
WEFT_CHECKED weft_status options_parse(const cli_command *command, int *count, char **arguments);

// After the parse: the first option of a table that was given, or NULL.
const cli_option *options_first_given(const cli_option *table);

// Fails with "--NAME WHY" if one was.
WEFT_CHECKED weft_status options_refuse_given(const cli_option *table, const char *why);

void options_print_help(const cli_command *command);

#endif
