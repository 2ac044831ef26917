#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "weft_status.h"

enum { MESSAGE_BYTES = 8192 };
static _Thread_local char message[MESSAGE_BYTES];

const char *weft_last_error(void) { return message; }

void weft_set_error(const char *format, ...) {
  char formatted[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(formatted, sizeof formatted, format, arguments);
  va_end(arguments);
  memcpy(message, formatted, strlen(formatted) + 1);
}

weft_status weft_error_at(weft_status status, const char *format, ...) {
  if (status == WEFT_OK) return status;
  char place[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);
  return WEFT_FAIL(status, "%s: %s", place, message);
}
