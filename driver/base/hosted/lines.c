#include "driver/base/hosted/lines.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char no_break_space[] = "\xc2\xa0", byte_order_mark[] = "\xef\xbb\xbf";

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

void lines_plain_spaces(char *text) {
  for (char *at = text; (at = strstr(at, no_break_space));) at[0] = at[1] = ' ';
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

weft_status lines_check_text(const char *name, const uint8_t *bytes, size_t size) {
  if (!size || !memchr(bytes, 0, size)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s is not a text file in UTF-8; if it is UTF-16, " LINES_UTF16_ADVICE, name);
}

weft_status lines_parse(const char *name, const uint8_t *bytes, size_t size, lines_visitor *visit, void *context) {
  WEFT_TRY(lines_check_text(name, bytes, size));
  char *text = strndup(size ? (const char *)bytes : "", size);
  weft_status status = text ? visit_lines(name, text, visit, context) : WEFT_OUT_OF_MEMORY();
  free(text);
  return status;
}

static char *find_unquoted(char *text, char wanted) {
  for (bool quoted = false; *text; text++) {
    quoted ^= *text == '"';
    if (!quoted && *text == wanted) return text;
  }
  return NULL;
}

// Tabs beside another separator only line up the columns.
static bool is_layout(const char *line, const char *tab, const char *separators) {
  const char *before = tab, *after = tab + strspn(tab, " \t");
  while (before > line && isblank((unsigned char)before[-1])) before--;
  return (before > line && strchr(separators, before[-1])) || (*after && strchr(separators, *after));
}

static char choose_separator(char *line, const char *separators) {
  char chosen = *separators;
  size_t most = 0;
  for (const char *separator = separators; *separator; separator++) {
    size_t count = 0;
    for (char *at = line; (at = find_unquoted(at, *separator)); at += 1 + strspn(at + 1, " \t")) {
      count += *separator != '\t' || !is_layout(line, at, separators);
    }
    if (count <= most) continue;
    chosen = *separator;
    most = count;
  }
  return chosen;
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
  char separator = choose_separator(line, separators);
  *count = 0;
  for (int column = 0; line; column++) {
    char *end = find_unquoted(line, separator), *cell;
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

weft_status lines_version(const char *text, int newest) {
  int64_t version;
  WEFT_TRY(lines_number("version", text, 1, INT64_MAX, &version));
  if (version <= newest) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "the file has version %" PRId64 ", and this Weft reads up to version %d", version,
                   newest);
}

bool lines_same_name(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " \t-_");
    b += strspn(b, " \t-_");
    if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
    if (!*a) return true;
  }
}
