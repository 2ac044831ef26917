// Parses a command's arguments and prints its help.
#ifndef DRIVER_CLI_OPTIONS_H
#define DRIVER_CLI_OPTIONS_H

#include "driver/cli/cli.h"

// Stores the options' values, and moves the operands to the front of `arguments`, leaving their number in `*count`.
WEFT_CHECKED weft_status options_parse(const cli_command *command, int *count, char **arguments);

void options_print_help(const cli_command *command);

#endif
