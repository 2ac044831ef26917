// An earlier run's report goes before the work starts, so that no failure, crash or kill can leave it to pass for this
// run's.
#ifndef DRIVER_CLI_STALE_H
#define DRIVER_CLI_STALE_H

#include "driver/cli/cli.h"

// Removes the file if it has `mark` near its start. One behind a symbolic link is emptied, so that the link stays.
// `path` may be NULL.
WEFT_CHECKED weft_status stale_remove(const char *path, const char *mark);

// The same for each of the command's options that has a `report_mark`.
WEFT_CHECKED weft_status stale_remove_reports(const cli_command *command);

#endif
