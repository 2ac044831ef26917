#include "sim/installed.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char location[PATH_MAX];
static const char *prefix = "";

// This code is in <prefix>/lib/libweft.so, or in a program one folder under the prefix. The loader's name for it may be
// relative, so it is resolved before the working folder can change.
__attribute__((constructor)) static void find_prefix(void) {
  Dl_info info;
  struct link_map *object = NULL;
  if (!dladdr1(location, &info, (void **)&object, RTLD_DL_LINKMAP)) return;
  if (realpath(*object->l_name ? object->l_name : "/proc/self/exe", location)) prefix = dirname(dirname(location));
}

weft_status installed_path(const char *relative, char path[PATH_MAX]) {
  if (snprintf(path, PATH_MAX, "%s/%s", prefix, relative) < PATH_MAX && access(path, R_OK) == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_IO, "%s is missing: build or install Weft again", path);
}
