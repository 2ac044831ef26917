// A growing buffer of text or bytes.
#ifndef DRIVER_BASE_HOSTED_TEXT_H
#define DRIVER_BASE_HOSTED_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "weft_status.h"

// A zeroed buffer is empty. Running out of memory is remembered, so append freely and call text_status once.
typedef struct text_buffer {
  char *bytes;  // NULL while empty, else NUL-terminated
  size_t size, capacity;
  bool failed;
} text_buffer;

void text_append(text_buffer *buffer, const void *bytes, size_t size);
void text_append_byte(text_buffer *buffer, uint8_t byte);
void text_append_string(text_buffer *buffer, const char *string);
void *text_extend(text_buffer *buffer, size_t size);  // appends bytes for the caller to fill; NULL without memory
void text_printf(text_buffer *buffer, const char *format, ...) WEFT_PRINTF(2);
void text_real(text_buffer *buffer, double value);  // exact, and with a point whatever the locale

// A stream that appends, or NULL. Close it, then ask text_status. (open_memstream drops what it has no memory for, and
// reports no error.)
FILE *text_stream(text_buffer *buffer);

// The length of the well-formed UTF-8 character at `at`, or 0.
size_t text_character_bytes(const char *at);

// Users' text, made safe for its destination.
void text_quoted(text_buffer *buffer, const char *string);  // in double quotes with JSON's escapes; bad UTF-8 becomes ?
void text_markup(text_buffer *buffer, const char *string);  // for HTML and SVG, in content or in a quoted attribute
void text_shell(text_buffer *buffer, const char *string);   // as one word of a POSIX shell command
void text_csv(text_buffer *buffer, const char *string);     // as one cell, which a spreadsheet will not evaluate

// Never NULL.
const char *text_string(const text_buffer *buffer);
WEFT_CHECKED weft_status text_status(const text_buffer *buffer);
void text_free(text_buffer *buffer);

// Gives the bytes to a caller who will free() them. A buffer that failed is freed, and gives NULL.
WEFT_CHECKED weft_status text_hand_over(text_buffer *buffer, char **bytes);
// Writes the buffer whole or not at all, and frees it either way.
WEFT_CHECKED weft_status text_save(text_buffer *buffer, const char *path);

#endif
