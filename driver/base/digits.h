// Numbers as text, for code that cannot afford printf.
#ifndef DRIVER_BASE_DIGITS_H
#define DRIVER_BASE_DIGITS_H

#include <stdbool.h>
#include <stdint.h>

enum { DIGITS_BYTES = sizeof "-18446744073709551615" };

// Sixteen bits at a time, since a 64-bit division costs a 32-bit processor 2 KB of library. Returns the remainder.
static inline unsigned digits_divide(uint64_t *number, unsigned base) {
  uint32_t rest = 0;
  for (int i = 0; i < 4; i++) {
    uint32_t part = rest << 16 | (uint32_t)(*number >> 48);
    *number = *number << 16 | part / base;
    rest = part % base;
  }
  return rest;
}

// Returns the text, which lies at the end of `room`.
static inline const char *digits_of(uint64_t magnitude, bool negative, unsigned base, char room[DIGITS_BYTES]) {
  char *text = room + DIGITS_BYTES;
  *--text = '\0';
  do *--text = "0123456789abcdef"[digits_divide(&magnitude, base)];
  while (magnitude);
  if (negative) *--text = '-';
  return text;
}

static inline const char *digits_of_signed(int64_t value, char room[DIGITS_BYTES]) {
  return digits_of(value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, 10, room);
}

#endif
