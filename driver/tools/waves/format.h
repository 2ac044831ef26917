// How a signal's bits are shown: as a number, or by the names that the instruction table gives its values.
#ifndef DRIVER_TOOLS_WAVES_FORMAT_H
#define DRIVER_TOOLS_WAVES_FORMAT_H

#include "sim/waves/signals.h"

typedef enum { FORMAT_HEX, FORMAT_BINARY, FORMAT_UNSIGNED, FORMAT_SIGNED, FORMAT_FLOAT, FORMAT_NAMED } format_kind;
enum { FORMAT_MOST_NAMES = 64 };

typedef struct {
  format_kind kind;
  const char *filter;  // FORMAT_NAMED: the path of GTKWave's file of the names
  const char *names[FORMAT_MOST_NAMES];
} wave_format;

// `word` is hex, binary, unsigned, signed, float, or a filter's name such as state.
WEFT_CHECKED weft_status format_find(const char *word, pool *memory, wave_format *format);

// A value that the format cannot show, such as an unknown one, comes out in hexadecimal.
void format_print(const wave_format *format, const waves_signals *s, const waves_signal *signal, text_buffer *text);

// The most characters that format_print writes.
int format_width(const wave_format *format, const waves_signal *signal);

#endif
