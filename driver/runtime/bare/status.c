// weft_status.h for firmware, in place of driver/base/status.c: one short message, and no printf.
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "driver/base/digits.h"
#include "weft_status.h"

enum { MESSAGE_BYTES = 256 };
static char message[MESSAGE_BYTES];

typedef struct {
  size_t length;
  char text[MESSAGE_BYTES];
} line;

static void append(line *to, const char *text, size_t most) {
  for (; most && *text && to->length < MESSAGE_BYTES - 1; most--) to->text[to->length++] = *text++;
}

// Widths and flags are skipped. Returns the precision, which only a string uses.
static size_t read_precision(const char **at, va_list *arguments) {
  while (**at && strchr("-+ #0123456789", **at)) ++*at;
  if (**at != '.') return SIZE_MAX;
  if (*++*at == '*') return ++*at, (size_t)va_arg(*arguments, int);
  size_t precision = 0;
  for (; **at >= '0' && **at <= '9'; ++*at) precision = 10 * precision + (size_t)(**at - '0');
  return precision;
}

static size_t read_size(const char **at) {
  if (**at == 'z') return ++*at, sizeof(size_t);
  if (**at != 'l') return **at == 'p' ? sizeof(void *) : sizeof(int);
  return *++*at == 'l' ? (++*at, sizeof(long long)) : sizeof(long);
}

static const char *integer_text(char kind, size_t size, va_list *arguments, char room[DIGITS_BYTES]) {
  uint64_t bits = size == sizeof(uint64_t) ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
  if (kind == 'd') return digits_of_signed(size == sizeof(uint64_t) ? (int64_t)bits : (int)bits, room);
  return digits_of(bits, false, kind == 'u' ? 10 : 16, room);
}

// Printing a real would cost more code than the whole runtime, so it shows as "?".
static void append_conversion(line *to, const char **at, va_list *arguments) {
  size_t precision = read_precision(at, arguments), size = read_size(at);
  char room[DIGITS_BYTES];
  switch (**at) {
    case '%': append(to, *at, 1); break;
    case 's': append(to, va_arg(*arguments, const char *), precision); break;
    case 'e':
    case 'f':
    case 'g': append(to, ((void)va_arg(*arguments, double), "?"), 1); break;
    default: append(to, integer_text(**at, size, arguments, room), SIZE_MAX);
  }
}

static void set_message(const char *format, va_list *arguments, const char *cause) {
  line made = {0};
  for (const char *at = format; *at; at++) {
    if (*at == '%') {
      at++;
      append_conversion(&made, &at, arguments);
    } else {
      append(&made, at, 1);
    }
  }
  if (cause) append(&made, ": ", SIZE_MAX), append(&made, cause, SIZE_MAX);
  memcpy(message, made.text, sizeof message);
}

const char *weft_last_error(void) { return message; }

void weft_set_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  set_message(format, &arguments, NULL);
  va_end(arguments);
}

weft_status weft_error_at(weft_status status, const char *format, ...) {
  if (status == WEFT_OK) return status;
  va_list arguments;
  va_start(arguments, format);
  set_message(format, &arguments, message);
  va_end(arguments);
  return status;
}
