#include "driver/tools/waves/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/hosted/file.h"
#include "sim/installed.h"

enum { FLOAT_BITS = 32, FLOAT_CHARACTERS = 15 };

// Each line is a value, a space, perhaps a colour between question marks, and a name.
static weft_status read_names(wave_format *format, pool *memory) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(format->filter, FILE_TEXT_LIMIT, &bytes, &size));
  char *rest = pool_copy(memory, bytes, size + 1);
  free(bytes);
  if (!rest) return WEFT_NO_MEMORY;
  for (char *line, *name; (line = strtok_r(NULL, "\n", &rest));) {
    unsigned long value = strtoul(line, &name, 10);
    if (value < FORMAT_MOST_NAMES && *name) format->names[value] = (strrchr(name, '?') ? strrchr(name, '?') : name) + 1;
  }
  return WEFT_OK;
}

weft_status format_find(const char *word, pool *memory, wave_format *format) {
  static const char *const words[FORMAT_NAMED] = {"hex", "binary", "unsigned", "signed", "float"};
  *format = (wave_format){0};
  while (format->kind < FORMAT_NAMED && strcmp(word, words[format->kind]) != 0) format->kind++;
  if (format->kind < FORMAT_NAMED) return WEFT_OK;
  char path[PATH_MAX];
  const char *relative = pool_format(memory, "share/weft/waves/%s.txt", word);
  if (!relative || strchr(word, '/') || installed_path(relative, path) != WEFT_OK) {
    return WEFT_FAIL(
        WEFT_BAD_INPUT,
        "unknown format \"%s\"; expected hex, binary, unsigned, signed, float, opcode, state, fault, sram, "
        "output, rule or function",
        word);
  }
  return (format->filter = pool_format(memory, "%s", path)) ? read_names(format, memory) : WEFT_NO_MEMORY;
}

static format_kind fitting_kind(const wave_format *format, const waves_signal *signal) {
  if (format->kind == FORMAT_FLOAT && signal->width != FLOAT_BITS) return FORMAT_HEX;
  return format->kind != FORMAT_BINARY && signal->width > 64 ? FORMAT_HEX : format->kind;
}

static bool is_known(const char *digits, uint32_t width) {
  while (width && (*digits == '0' || *digits == '1')) digits++, width--;
  return !width;
}

void format_print(const wave_format *format, const waves_signals *s, const waves_signal *signal, text_buffer *text) {
  const char *digits = signals_value(s, signal);
  format_kind kind = fitting_kind(format, signal);
  if (kind != FORMAT_BINARY && !is_known(digits, signal->width)) kind = FORMAT_HEX;
  uint64_t number = signals_number(s, signal), sign = UINT64_C(1) << (signal->width - 1) % 64;
  if (kind == FORMAT_NAMED && (number >= FORMAT_MOST_NAMES || !format->names[number])) kind = FORMAT_UNSIGNED;
  float real;
  memcpy(&real, &(uint32_t){(uint32_t)number}, sizeof real);
  switch (kind) {
    case FORMAT_HEX: signals_print_hex(s, signal, text); break;
    case FORMAT_BINARY: text_append(text, digits, signal->width); break;
    case FORMAT_UNSIGNED: text_printf(text, "%" PRIu64, number); break;
    case FORMAT_SIGNED: text_printf(text, "%" PRId64, (int64_t)((number ^ sign) - sign)); break;
    case FORMAT_FLOAT: text_printf(text, "%.9g", real); break;
    case FORMAT_NAMED: text_append_string(text, format->names[number]); break;
  }
}

int format_width(const wave_format *format, const waves_signal *signal) {
  format_kind kind = fitting_kind(format, signal);
  if (kind == FORMAT_HEX) return signal->width == 1 ? 1 : 2 + (int)divide_up(signal->width, 4);
  if (kind == FORMAT_BINARY) return (int)signal->width;
  if (kind == FORMAT_FLOAT) return FLOAT_CHARACTERS;
  int64_t width = snprintf(NULL, 0, "%" PRIu64, UINT64_MAX >> (64 - signal->width)) + (kind == FORMAT_SIGNED);
  for (int i = 0; i < FORMAT_MOST_NAMES; i++)
    width = most(width, format->names[i] ? (int64_t)strlen(format->names[i]) : 0);
  return (int)width;
}
