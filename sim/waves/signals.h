// The signals of a waveform and their present values, as a reader of VCD or FST moves through it.
#ifndef SIM_WAVES_SIGNALS_H
#define SIM_WAVES_SIGNALS_H

#include "driver/base/hosted/pool.h"
#include "driver/base/hosted/text.h"

enum { SIGNAL_MOST_BITS = 1 << 16 };

typedef struct {
  const char *path, *name;  // from the file's root, and the same without a leading "weft_core."
  const char *range;        // such as "[7:0]", or ""
  uint32_t width;
  size_t net;  // the same for all the names of one value
} waves_signal;

// Zeroed, it is empty.
typedef struct {
  pool memory;
  int count;
  waves_signal *items;  // once declared, in the natural order of their names
  bool declared;
  uint64_t time;
  text_buffer scope, nets, digits;
} waves_signals;

void signals_open_scope(waves_signals *s, const char *name);
void signals_close_scope(waves_signals *s);
// `name` may end in a space and a range.
WEFT_CHECKED weft_status signals_declare(waves_signals *s, const char *name, uint64_t width, size_t net);
void signals_end_declarations(waves_signals *s);

// Takes one declaration, time or change. `line` ends in a NUL, and may be changed.
WEFT_CHECKED weft_status signals_take_vcd(waves_signals *s, char *line, size_t length);

// A character for each bit, the highest first, with no NUL. Those of all nets follow each other as they were declared.
char *signals_value(const waves_signals *s, const waves_signal *signal);

// The low 64 bits, where an unknown bit counts as 0.
uint64_t signals_number(const waves_signals *s, const waves_signal *signal);
void signals_print_hex(const waves_signals *s, const waves_signal *signal, text_buffer *text);

// In a pattern `*` is any text and `?` any character, and brackets are plain. This matches the whole name.
bool signals_match_whole(const char *pattern, const char *name);

// The same for what users type, which may leave out leading scopes and an array's indexes, or name only the scope.
bool signals_match(const char *pattern, const char *name);

void signals_free(waves_signals *s);

#endif
