// A progress bar on stderr, which appears only on a terminal and only once a run has taken a while.
#ifndef DRIVER_CLI_PROGRESS_H
#define DRIVER_CLI_PROGRESS_H

#include <stdbool.h>

typedef struct {
  double started, next_drawing;
  bool on_terminal, drawn;
} progress;

void progress_start(progress *bar);
void progress_show(progress *bar, double fraction);
void progress_count(progress *bar, int count, const char *what);  // for work whose end is not known
void progress_end(progress *bar);

#endif
