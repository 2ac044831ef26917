#include "compiler/graph/text_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_BYTES = 64 };

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }
// The last two are the bytes of a no-break space, which comes with text that is copied from a page.
static bool is_space(char c) { return c == ' ' || c == '\t' || c == ',' || c == '\xc2' || c == '\xa0'; }
static bool is_mark(char c) { return c == '(' || c == ')' || c == ':' || c == '=' || c == '%' || c == '"'; }

static void skip_within_line(scanner *s) {
  while (s->at < s->end && is_space(*s->at)) s->at++;
  if (s->at == s->end || *s->at != '#') return;
  while (s->at < s->end && !is_line_end(*s->at)) s->at++;
}

static bool skip_line_end(scanner *s) {
  if (s->at == s->end || !is_line_end(*s->at)) return false;
  if (*s->at++ == '\r' && s->at < s->end && *s->at == '\n') s->at++;
  if (s->line < INT32_MAX) s->line++;
  return true;
}

static void skip_to_word(scanner *s) {
  do skip_within_line(s);
  while (skip_line_end(s));
}

// Moves to the next word and gives its length, up to NUMBER_BYTES.
static size_t next_word(scanner *s) {
  skip_to_word(s);
  if (s->at < s->end && is_mark(*s->at)) return 1;
  size_t length = 0;
  for (const char *c = s->at; c < s->end && length < NUMBER_BYTES; c++, length++) {
    if (is_space(*c) || is_line_end(*c) || is_mark(*c) || *c == '#') break;
  }
  return length;
}

bool scan_accept(scanner *s, const char *word) {
  size_t length = next_word(s);
  if (length != strlen(word) || memcmp(s->at, word, length) != 0) return false;
  s->at += length;
  return true;
}

void scan_complain(scanner *s, const char *what) {
  size_t length = next_word(s);
  char word[NUMBER_BYTES + 1] = {0};
  for (size_t i = 0; i < length; i++) word[i] = s->at[i] >= ' ' && s->at[i] <= '~' ? s->at[i] : '?';
  if (length) {
    weft_set_error("expected %s, got '%s'", what, word);
  } else {
    weft_set_error("expected %s, but the text ends", what);
  }
}

weft_status scan_expect(scanner *s, const char *word) {
  if (scan_accept(s, word)) return WEFT_OK;
  char quoted[NUMBER_BYTES];
  snprintf(quoted, sizeof quoted, "'%s'", word);
  return SCAN_FAIL(s, quoted);
}

// Gives 0 for a word too long to be a number.
static size_t copy_number(scanner *s, char word[NUMBER_BYTES]) {
  size_t length = next_word(s) % NUMBER_BYTES;
  memcpy(word, s->at, length);
  word[length] = 0;
  return length;
}

weft_status scan_integer(scanner *s, int64_t least, int64_t most, int64_t *value) {
  char word[NUMBER_BYTES], *rest;
  size_t length = copy_number(s, word);
  errno = 0;
  *value = strtoll(word, &rest, 10);
  if (!length || rest != word + length) return SCAN_FAIL(s, "an integer");
  OP_REQUIRE(!errno && *value >= least && *value <= most, "%s is not between %" PRId64 " and %" PRId64, word, least,
             most);
  s->at += length;
  return WEFT_OK;
}

weft_status scan_int32(scanner *s, int32_t *value) {
  int64_t wide;
  WEFT_TRY(scan_integer(s, INT32_MIN, INT32_MAX, &wide));
  *value = (int32_t)wide;
  return WEFT_OK;
}

weft_status scan_real(scanner *s, size_t bytes, void *value) {
  char word[NUMBER_BYTES], *rest;
  size_t length = copy_number(s, word);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return WEFT_OUT_OF_MEMORY();
  if (strncmp(word, "nan_", 4) == 0) {
    uint64_t pattern = strtoull(word + 4, &rest, 16);
    memcpy(value, &pattern, bytes);
  } else if (bytes == sizeof(float)) {
    *(float *)value = strtof_l(word, &rest, plain);
  } else {
    *(double *)value = strtod_l(word, &rest, plain);
  }
  freelocale(plain);
  if (!length || rest != word + length) return SCAN_FAIL(s, "a number");
  s->at += length;
  return WEFT_OK;
}

// The byte that two hexadecimal digits at `at` spell, or -1.
static int hex_byte(const char *at, const char *end) {
  static const uint8_t digit_plus_one[256] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['a'] = 11,
                                              12,        13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16};
  if (end - at < 2) return -1;
  int high = digit_plus_one[(uint8_t)at[0]], low = digit_plus_one[(uint8_t)at[1]];
  return high && low ? (high - 1) * 16 + low - 1 : -1;
}

weft_status scan_string(scanner *s, pool *memory, const char **text) {
  if (!scan_accept(s, "\"")) return SCAN_FAIL(s, "a name in double quotes");
  const char *close = s->at;
  while (close < s->end && *close != '"' && !is_line_end(*close)) close++;
  OP_REQUIRE(close < s->end && *close == '"', "the name has no closing quote");
  char *next = pool_alloc(memory, close - s->at + 1, 1);
  if (!next) return WEFT_NO_MEMORY;
  *text = next;
  while (s->at < close) {
    int byte = (uint8_t)*s->at++;
    if (byte == '\\') {
      byte = *s->at == 'x' ? hex_byte(s->at + 1, close) : -1;
      OP_REQUIRE(byte >= 0, "a backslash in a name must start \\xNN");
      s->at += 3;
    }
    OP_REQUIRE(byte != 0, "a name cannot hold a zero byte");
    *next++ = (char)byte;
  }
  s->at++;
  return WEFT_OK;
}

weft_status scan_data(scanner *s, pool *memory, size_t size, const void **data) {
  OP_REQUIRE(!scan_accept(s, "..."), "the constant was left out when this graph was printed");
  OP_REQUIRE(size <= (size_t)(s->end - s->at) / 2, "the text is too short for a constant of %zu bytes", size);
  uint8_t *bytes = pool_alloc(memory, size, 1);
  if (!bytes) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < size; i++) {
    int byte = hex_byte(s->at, s->end);
    if (byte < 0) {
      skip_to_word(s);
      byte = hex_byte(s->at, s->end);
      OP_REQUIRE(byte >= 0, "expected %zu bytes in hexadecimal, got %zu", size, i);
    }
    bytes[i] = (uint8_t)byte;
    s->at += 2;
  }
  *data = bytes;
  return WEFT_OK;
}

weft_status scan_finish_line(scanner *s) {
  skip_within_line(s);
  return s->at == s->end || skip_line_end(s) ? WEFT_OK : SCAN_FAIL(s, "the end of the line");
}
