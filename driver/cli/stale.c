#include "driver/cli/stale.h"

#include <string.h>
#include <sys/stat.h>

#include "driver/base/hosted/file.h"

enum { HEAD_BYTES = 16384 };

static bool is_regular(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

// Not every input is known yet, so a slip such as `--report weights.bin` must not cost the file.
static bool has_mark(const char *path, const char *mark) {
  FILE *stream = is_regular(path) ? fopen(path, "rbe") : NULL;
  if (!stream) return false;
  char head[HEAD_BYTES + 1];
  head[fread(head, 1, HEAD_BYTES, stream)] = 0;
  fclose(stream);
  return strstr(head, mark) != NULL;
}

weft_status stale_remove(const char *path, const char *mark) {
  struct stat info;
  if (!path || !has_mark(path, mark) || lstat(path, &info) != 0) return WEFT_OK;
  return S_ISLNK(info.st_mode) ? file_write(path, "", 0) : file_remove(path);
}

weft_status stale_remove_reports(const cli_command *command) {
  for (int g = 0; g < CLI_MAX_GROUPS && command->groups[g]; g++) {
    for (const cli_option *option = command->groups[g]; option->name; option++) {
      if (option->report_mark) WEFT_TRY(stale_remove(*option->text, option->report_mark));
    }
  }
  return WEFT_OK;
}
