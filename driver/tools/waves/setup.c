#include "driver/tools/waves/setup.h"

#include <inttypes.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "sim/waves/window.h"

// ---- GTKWave

// At this zoom it has room for a number in each cycle.
#define CLOSE_ZOOM "-4.9"
enum { CYCLES_BEFORE_MARKER = 8, WINDOW_TIME = 126 };

// GTKWave ignores a start that would leave its window partly empty.
static int64_t window_start(const view *v) {
  int64_t end = v->last_cycle * WAVES_CYCLE_TIME + WAVES_CYCLE_TIME / 2;
  return most(least((v->cycle - CYCLES_BEFORE_MARKER) * WAVES_CYCLE_TIME, end - WINDOW_TIME), 0);
}

// Filters are numbered from 1, and a number always means the same file.
static int filter_number(const view *v, const char *filter) {
  int number = 1;
  for (const view_row *row = v->rows;; row++) {
    if (!row->format.filter) continue;
    if (strcmp(row->format.filter, filter) == 0) return number;
    number++;
  }
}

void setup_gtkwave(const view *v, text_buffer *text) {
  static const char *const flags[] = {[FORMAT_HEX] = "22",     [FORMAT_BINARY] = "28",   [FORMAT_UNSIGNED] = "24",
                                      [FORMAT_SIGNED] = "420", [FORMAT_FLOAT] = "40020", [FORMAT_NAMED] = "2024"};
  text_printf(text,
              "[size] 1600 950\n[treeopen] " WAVES_ROOT ".\n[sst_width] 200\n[signals_width] 440\n[sst_expanded] 1\n");
  if (v->cycle >= 0) {
    text_printf(text, "[timestart] %" PRId64 "\n*" CLOSE_ZOOM " %" PRId64 "\n", window_start(v),
                v->cycle * WAVES_CYCLE_TIME);
  }
  for (const view_row *row = v->rows; row < v->rows + v->count; row++) {
    if (!row->signal) {
      text_printf(text, "@200\n-%s\n", row->label);
      continue;
    }
    text_printf(text, "@%s\n", flags[row->format.kind]);
    if (row->format.filter) text_printf(text, "^%d %s\n", filter_number(v, row->format.filter), row->format.filter);
    text_printf(text, "+{%s} %s%s\n", row->label, row->signal->path, row->signal->range);
  }
}

// ---- Surfer

// It makes a scope of each index of an array: sum[3][1] is sum.[3].[1].
static void put_variable(const char *path, text_buffer *text) {
  const char *leaf = strrchr(path, '.');
  for (const char *at = path; *at; at++) {
    if (*at == '[' && at > leaf) text_append_byte(text, '.');
    text_append_byte(text, (uint8_t)*at);
  }
}

// An item goes by its number in hexadecimal, with the letters a to p as the digits.
static void put_focus(int item, text_buffer *text) {
  text_printf(text, "item_focus ");
  for (int shift = 12; shift >= 0; shift -= 4) text_append_byte(text, (uint8_t)('a' + (item >> shift & 15)));
  text_append_byte(text, '\n');
}

// Each new item goes after the one in focus. Names of values need a file in Surfer's own folder, so those are numbers.
void setup_surfer(const view *v, text_buffer *text) {
  static const char *const formats[] = {[FORMAT_HEX] = "Hexadecimal",           [FORMAT_BINARY] = "Binary",
                                        [FORMAT_UNSIGNED] = "Unsigned",         [FORMAT_SIGNED] = "Signed",
                                        [FORMAT_FLOAT] = "FP: 32-bit IEEE 754", [FORMAT_NAMED] = "Unsigned"};
  for (int i = 0; i < v->count; i++) {
    const view_row *row = &v->rows[i];
    text_printf(text, row->signal ? "variable_add " : "divider_add group");
    if (row->signal) put_variable(row->signal->path, text);
    text_append_byte(text, '\n');
    put_focus(i, text);
    if (row->signal && row->signal->width > 1) text_printf(text, "item_set_format %s\n", formats[row->format.kind]);
    text_printf(text, "item_rename %s\n", row->label);
  }
  text_printf(text, "item_unfocus\nzoom_fit\n");
  if (v->cycle >= 0) text_printf(text, "cursor_set %" PRId64 "\n", v->cycle * WAVES_CYCLE_TIME);
}
