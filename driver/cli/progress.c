#include "driver/cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double first_delay = 0.5, redraw_interval = 0.2;
static const char full[] = "##############################", clear_to_end[] = "\033[K";
enum { WIDTH = sizeof full - 1 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void progress_start(progress *bar) {
  *bar = (progress){.started = now(), .on_terminal = isatty(STDERR_FILENO)};
  bar->next_drawing = bar->started + first_delay;
}

static bool begin_drawing(progress *bar) {
  if (!bar->on_terminal || now() < bar->next_drawing) return false;
  bar->next_drawing = now() + redraw_interval;
  return bar->drawn = true;
}

void progress_count(progress *bar, int count, const char *what) {
  if (begin_drawing(bar)) fprintf(stderr, "\r%d %s%s", count, what, clear_to_end);
}

void progress_show(progress *bar, double fraction) {
  if (!begin_drawing(bar)) return;
  if (fraction > 1) fraction = 1;
  fprintf(stderr, "\r[%-*.*s] %3d%%", WIDTH, (int)(fraction * WIDTH), full, (int)(fraction * 100));
  if (fraction > 0.01) fprintf(stderr, "  %.0f s left", (now() - bar->started) * (1 - fraction) / fraction);
  fputs(clear_to_end, stderr);
}

void progress_end(progress *bar) {
  if (bar->drawn) fprintf(stderr, "\r%s", clear_to_end);
  bar->drawn = false;
}
