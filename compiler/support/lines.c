#include "compiler/support/lines.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/support/file.h"
#include "compiler/support/text.h"

static const char no_break_space[] = "\xc2\xa0", byte_order_mark[] = "\xef\xbb\xbf";

static void append_utf8(text_buffer *text, uint32_t code) {
  static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
  size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  uint8_t bytes[4];
  for (size_t i = length - 1; i > 0; i--, code >>= 6) bytes[i] = 0x80 | (code & 0x3f);
  bytes[0] = (uint8_t)(lead[length] | code);
  text_append(text, bytes, length);
}

static void append_utf16(text_buffer *text, const uint8_t *bytes, size_t size, bool big_endian) {
  uint32_t high = 0;
  for (size_t at = 0; at + 1 < size; at += 2) {
    uint32_t unit = (uint32_t)bytes[at + !big_endian] << 8 | bytes[at + big_endian];
    if (unit >> 10 == 0xd800 >> 10) {
      high = 0x10000 + ((unit & 0x3ff) << 10);
      continue;
    }
    append_utf8(text, high ? high + (unit & 0x3ff) : unit);
    high = 0;
  }
}

char *lines_trim(char *text) {
  for (;;) {
    if (isspace((unsigned char)*text)) {
      text++;
    } else if (strncmp(text, no_break_space, 2) == 0) {
      text += 2;
    } else if (strncmp(text, byte_order_mark, 3) == 0) {  // on any line, since people join files
      text += 3;
    } else {
      break;
    }
  }
  size_t length = strlen(text);
  for (;;) {
    if (length && (isspace((unsigned char)text[length - 1]) || text[length - 1] == '\x1a')) {
      length--;
    } else if (length >= 2 && strncmp(text + length - 2, no_break_space, 2) == 0) {
      length -= 2;
    } else {
      break;
    }
  }
  text[length] = 0;
  return text;
}

static weft_status visit_lines(const char *name, char *text, lines_visitor *visit, void *context) {
  for (int number = 1; *text; number++) {
    char *end = text + strcspn(text, "\r\n");
    char *next = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
    *end = 0;
    char *line = lines_trim(text);
    weft_status status = *line ? visit(context, line, number) : WEFT_OK;
    if (status != WEFT_OK) return weft_error_at(status, "%s:%d", name, number);
    text = next;
  }
  return WEFT_OK;
}

weft_status lines_parse(const char *name, const uint8_t *bytes, size_t size, lines_visitor *visit, void *context) {
  text_buffer text = {0};
  bool big_endian = size >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && isprint(bytes[1])));
  bool little_endian = size >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (isprint(bytes[0]) && !bytes[1]));
  if (big_endian || little_endian) {
    append_utf16(&text, bytes, size, big_endian);
  } else {
    text_append(&text, bytes, size);
  }
  weft_status status = text_status(&text);
  if (status == WEFT_OK && strlen(text_string(&text)) != text.size) {
    status = WEFT_FAIL(WEFT_BAD_INPUT, "%s is not a text file", name);
  }
  if (status == WEFT_OK && text.bytes) status = visit_lines(name, text.bytes, visit, context);
  text_free(&text);
  return status;
}

weft_status lines_read(const char *path, lines_visitor *visit, void *context) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
  weft_status status = lines_parse(path, bytes, size, visit, context);
  free(bytes);
  return status;
}

static char *find_unquoted(char *text, char wanted) {
  for (bool quoted = false; *text; text++) {
    quoted ^= *text == '"';
    if (!quoted && *text == wanted) return text;
  }
  return NULL;
}

static weft_status unquote(char *cell, char **plain) {
  *plain = cell;
  if (*cell != '"') return WEFT_OK;
  char *to = cell;
  const char *from = cell + 1;
  for (; *from && (from[0] != '"' || from[1] == '"'); from += 1 + (*from == '"')) *to++ = *from;
  if (!from[0] || from[1]) return WEFT_FAIL(WEFT_BAD_INPUT, "a quoted cell does not end with its quote");
  *to = 0;
  *plain = lines_trim(cell);
  return WEFT_OK;
}

weft_status lines_split(char *line, const char *separators, char **cells, int capacity, int *count) {
  while (*separators && !find_unquoted(line, *separators)) separators++;
  *count = 0;
  for (int column = 0; line; column++) {
    char *end = find_unquoted(line, *separators), *cell;
    if (end) *end++ = 0;
    WEFT_TRY(unquote(lines_trim(line), &cell));
    if (*cell && column >= capacity) return WEFT_FAIL(WEFT_BAD_INPUT, "more than %d cells in a row", capacity);
    if (column < capacity) cells[column] = cell;
    if (*cell) *count = column + 1;
    line = end;
  }
  return WEFT_OK;
}

weft_status lines_number(const char *what, const char *text, int64_t least, int64_t most, int64_t *number) {
  char *end;
  errno = 0;
  *number = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
  bool whole = end != text && (!*end || strcmp(end, ".0") == 0 || strcmp(end, ".00") == 0);
  if (whole && !errno && *number >= least && *number <= most) return WEFT_OK;
  if (!whole) return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a whole number, got \"%.80s\"", what, text);
  if (most == INT64_MAX && !errno) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected %" PRId64 " or more, got %.80s", what, least, text);
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected %" PRId64 " to %" PRId64 ", got %.80s", what, least, most, text);
}

bool lines_same_name(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " \t-_");
    b += strspn(b, " \t-_");
    if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
    if (!*a) return true;
  }
}
