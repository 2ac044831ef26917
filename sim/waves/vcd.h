// Pieces of VCD text that its writer and its readers share.
#ifndef SIM_WAVES_VCD_H
#define SIM_WAVES_VCD_H

#include <stdbool.h>
#include <string.h>

enum { VCD_MOST_CODE = 1 << 24, VCD_CODE_BASE = '~' - '!' + 1 };

// Cuts the next line off `*at`. NULL at the end.
static inline char *vcd_next_line(char **at, const char *end, size_t *length) {
  char *line = *at, *newline = line < end ? memchr(line, '\n', (size_t)(end - line)) : NULL;
  if (!newline) return NULL;
  *newline = '\0';
  *length = (size_t)(newline - line);
  *at = newline + 1;
  return line;
}

// A code is a number in printable characters, the lowest digit first.
static inline size_t vcd_code_number(const char *code, size_t length) {
  size_t number = 0;
  while (length-- > 0 && number < VCD_MOST_CODE) number = number * VCD_CODE_BASE + (size_t)(code[length] - '!' + 1);
  return number;
}

typedef struct {
  const char *digits;
  size_t count, code;
} vcd_change;

// `line` is "1CODE" or "b0101 CODE".
static inline vcd_change vcd_read_change(const char *line, size_t length) {
  if (*line != 'b') return (vcd_change){line, 1, vcd_code_number(line + 1, length - 1)};
  const char *code = line + length;
  while (code > line + 2 && code[-1] != ' ') code--;
  return (vcd_change){line + 1, (size_t)(code - line - 2), vcd_code_number(code, (size_t)(line + length - code))};
}

static inline bool vcd_starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

#endif
