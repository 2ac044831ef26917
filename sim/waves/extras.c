#include "sim/waves/extras.h"

#include <inttypes.h>
#include <stdio.h>

#include "sim/waves/vcd.h"

enum { LINE_BYTES = 64 };

static void feed(waves_writer *writer, const char *text) { waves_writer_feed(writer, text, strlen(text)); }

// Four characters, which is more than any core's own codes have.
static void feed_code(waves_writer *writer, int index) {
  feed(writer, (char[]){' ', (char)('!' + index % VCD_CODE_BASE), (char)('!' + index / VCD_CODE_BASE), '!', '!', 0});
}

static void declare(const waves_extra *signal, int index, waves_writer *writer) {
  char line[LINE_BYTES];
  snprintf(line, sizeof line, "$var wire %u", signal->width);
  feed(writer, line);
  feed_code(writer, index);
  feed(writer, " ");
  feed(writer, signal->name);
  snprintf(line, sizeof line, " [%u:0] $end\n", signal->width - 1);
  feed(writer, line);
}

void extras_declare(const waves_extras *extras, waves_writer *writer) {
  feed(writer, "$scope module probes $end\n");
  for (int i = 0; i < extras->count;) {
    const char *scope = extras->signals[i].scope;
    feed(writer, "$scope module ");
    feed(writer, scope);
    feed(writer, " $end\n");
    for (; i < extras->count && strcmp(extras->signals[i].scope, scope) == 0; i++)
      declare(&extras->signals[i], i, writer);
    feed(writer, "$upscope $end\n");
  }
  feed(writer, "$upscope $end\n");
}

void extras_sample(const waves_extras *extras, const uint32_t *values, uint32_t *shown, bool first, uint64_t time,
                   waves_writer *writer) {
  char line[LINE_BYTES];
  snprintf(line, sizeof line, "#%" PRIu64 "\n", time);
  feed(writer, line);
  for (int i = 0; i < extras->count; i++) {
    if (!first && shown[i] == values[i]) continue;
    shown[i] = values[i];
    feed(writer, "b");
    for (uint32_t bit = extras->signals[i].width; bit-- > 0;) feed(writer, values[i] >> bit & 1 ? "1" : "0");
    feed_code(writer, i);
    feed(writer, "\n");
  }
}
