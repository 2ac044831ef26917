#include "driver/base/hosted/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"

// Makes room for `size` more bytes and a NUL.
static bool reserve(text_buffer *buffer, size_t size) {
  if (buffer->failed) return false;
  if (size < buffer->capacity - buffer->size) return true;
  size_t capacity = buffer->size + size + buffer->size / 2 + 32;
  char *larger = size < SIZE_MAX / 4 ? realloc(buffer->bytes, capacity) : NULL;
  buffer->failed = !larger;
  if (!larger) return false;
  buffer->bytes = larger;
  buffer->capacity = capacity;
  return true;
}

void *text_extend(text_buffer *buffer, size_t size) {
  if (!reserve(buffer, size)) return NULL;
  buffer->size += size;
  buffer->bytes[buffer->size] = 0;
  return buffer->bytes + buffer->size - size;
}

void text_append(text_buffer *buffer, const void *bytes, size_t size) {
  void *to = text_extend(buffer, size);
  if (to && size) memcpy(to, bytes, size);
}

void text_append_byte(text_buffer *buffer, uint8_t byte) { text_append(buffer, &byte, 1); }

void text_append_string(text_buffer *buffer, const char *string) { text_append(buffer, string, strlen(string)); }

static ssize_t write_stream(void *buffer, const char *bytes, size_t size) {
  text_append(buffer, bytes, size);
  return (ssize_t)size;
}

FILE *text_stream(text_buffer *buffer) {
  FILE *stream = fopencookie(buffer, "w", (cookie_io_functions_t){.write = write_stream});
  buffer->failed |= !stream;
  return stream;
}

void text_printf(text_buffer *buffer, const char *format, ...) {
  for (size_t needed = 0; reserve(buffer, needed);) {
    size_t room = buffer->capacity - buffer->size;
    va_list arguments;
    va_start(arguments, format);
    needed = (size_t)vsnprintf(buffer->bytes + buffer->size, room, format, arguments);
    va_end(arguments);
    if (needed < room) {
      buffer->size += needed;
      return;
    }
  }
}

void text_real(text_buffer *buffer, double value) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.15g", value);
  if (strtod(digits, NULL) != value) snprintf(digits, sizeof digits, "%.17g", value);
  char *comma = strchr(digits, ',');
  if (comma) *comma = '.';
  text_printf(buffer, "%s", digits);
}

size_t text_character_bytes(const char *at) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  uint8_t first = (uint8_t)*at;
  if (first < 0x80) return 1;
  size_t length = first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : first < 0xf8 ? 4 : 0;
  uint32_t code = first & (0x7fu >> length);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3f);
  }
  return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

// Appends `string` with bad UTF-8 as '?', and each control character or member of `special` through `escape`.
static void append_escaped(text_buffer *buffer, const char *string, const char *special,
                           void (*escape)(text_buffer *, char)) {
  while (*string) {
    size_t length = text_character_bytes(string);
    if ((uint8_t)*string < ' ' || strchr(special, *string)) {
      escape(buffer, *string);
    } else {
      text_append(buffer, length ? string : "?", length ? length : 1);
    }
    string += length ? length : 1;
  }
}

static void escape_json(text_buffer *buffer, char c) { text_printf(buffer, c < ' ' ? "\\u%04x" : "\\%c", c); }
static void escape_markup(text_buffer *buffer, char c) { text_printf(buffer, "&#%d;", c < ' ' ? ' ' : c); }
static void escape_csv(text_buffer *buffer, char c) { text_printf(buffer, c == '"' ? "\"\"" : " "); }

void text_quoted(text_buffer *buffer, const char *string) {
  text_printf(buffer, "\"");
  append_escaped(buffer, string, "\"\\", escape_json);
  text_printf(buffer, "\"");
}

void text_markup(text_buffer *buffer, const char *string) { append_escaped(buffer, string, "<>&\"'", escape_markup); }

void text_shell(text_buffer *buffer, const char *string) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (*string && !string[strspn(string, plain)]) {
    text_printf(buffer, "%s", string);
    return;
  }
  text_printf(buffer, "'");
  for (; *string; string++) text_printf(buffer, *string == '\'' ? "'\\''" : "%c", *string);
  text_printf(buffer, "'");
}

void text_csv(text_buffer *buffer, const char *string) {
  const char *quote = strpbrk(string, ",;\"") ? "\"" : "";
  text_printf(buffer, "%s%s", quote, *string && strchr("=+-@", *string) ? "'" : "");
  append_escaped(buffer, string, "\"", escape_csv);
  text_printf(buffer, "%s", quote);
}

const char *text_string(const text_buffer *buffer) { return buffer->bytes ? buffer->bytes : ""; }

weft_status text_status(const text_buffer *buffer) {
  return buffer->failed ? WEFT_FAIL(WEFT_NO_MEMORY, "out of host memory after %zu bytes of text", buffer->size)
                        : WEFT_OK;
}

void text_free(text_buffer *buffer) {
  free(buffer->bytes);
  *buffer = (text_buffer){0};
}

weft_status text_hand_over(text_buffer *buffer, char **bytes) {
  weft_status status = text_status(buffer);
  if (status != WEFT_OK) text_free(buffer);
  *bytes = buffer->bytes;
  return status;
}

weft_status text_save(text_buffer *buffer, const char *path) {
  weft_status status = text_status(buffer);
  if (status == WEFT_OK) status = file_write(path, buffer->bytes, buffer->size);
  text_free(buffer);
  return status;
}
