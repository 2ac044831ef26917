// Numbers as text, for code that cannot afford printf.
#ifndef DRIVER_BASE_DIGITS_H
#define DRIVER_BASE_DIGITS_H

#include <stdbool.h>
#include <stdint.h>

enum { DIGITS_BYTES = sizeof "-18446744073709551615" };

// Returns the text, which lies at the end of `room`.
static inline const char *digits_of(uint64_t magnitude, bool negative, unsigned base, char room[DIGITS_BYTES]) {
  char *text = room + DIGITS_BYTES;
  *--text = '\0';
  do {
    uint64_t rest = magnitude / base;
    *--text = "0123456789abcdef"[magnitude - rest * base];
    magnitude = rest;
  } while (magnitude);
  if (negative) *--text = '-';
  return text;
}

static inline const char *digits_of_signed(int64_t value, char room[DIGITS_BYTES]) {
  return digits_of(value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, 10, room);
}

#endif
