// Lets long work end in good order at a first Ctrl-C or SIGTERM. A second one ends the process.
#ifndef DRIVER_CLI_INTERRUPTION_H
#define DRIVER_CLI_INTERRUPTION_H

#include <stdatomic.h>

// From now until the release, those signals set the flag that this returns.
const atomic_bool *interruption_catch(void);
void interruption_release(void);

#endif
