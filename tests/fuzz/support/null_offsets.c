// Loops here walk an empty array as `at < items + 0` with `items` NULL, which GCC and Clang both define. Older
// Clangs report that under the same check as real pointer overflow, so that check recovers, and all else stops here.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitiser's interface
void __ubsan_get_current_report_data(const char **kind, const char **message, const char **file, unsigned *line,
                                     unsigned *column, char **address);

void __ubsan_on_report(void) {
  const char *kind, *message, *file;
  unsigned line, column;
  char *address;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  if (strcmp(kind, "nullptr-with-nonzero-offset") == 0 || strcmp(kind, "nullptr-after-nonzero-offset") == 0 ||
      strcmp(kind, "pointer-overflow") == 0) {
    fprintf(stderr, "%s:%u: %s\n", file, line, message);
    abort();
  }
}
// NOLINTEND(bugprone-reserved-identifier)
