// What `weft --help` prints: the commands, grouped by use.
#ifndef DRIVER_CLI_OVERVIEW_H
#define DRIVER_CLI_OVERVIEW_H

#include <stdio.h>

void overview_print(FILE *stream);

#endif
