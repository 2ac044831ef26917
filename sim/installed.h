// Finds the files that are installed with the library, wherever that is now.
#ifndef SIM_INSTALLED_H
#define SIM_INSTALLED_H

#include <limits.h>

#include "weft_status.h"

// `relative` is a path under the prefix or the build folder, such as "lib/weft/weft.vpi". Fails if nothing is there.
WEFT_CHECKED weft_status installed_path(const char *relative, char path[PATH_MAX]);

#endif
