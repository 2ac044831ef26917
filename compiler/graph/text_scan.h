// The words of the graph's text. Spaces, line ends, commas and comments all separate them, and otherwise mean nothing.
#ifndef COMPILER_GRAPH_TEXT_SCAN_H
#define COMPILER_GRAPH_TEXT_SCAN_H

#include "compiler/graph/graph.h"

typedef struct {
  const char *at, *end;
  int line;
} scanner;

// Moves past the next word if it is this one. "" matches the end of the text.
bool scan_accept(scanner *s, const char *word);
WEFT_CHECKED weft_status scan_expect(scanner *s, const char *word);

// Sets the message "expected <what>, got <the next word>".
void scan_complain(scanner *s, const char *what);
#define SCAN_FAIL(s, what) (scan_complain(s, what), WEFT_BAD_INPUT)

WEFT_CHECKED weft_status scan_integer(scanner *s, int64_t least, int64_t most, int64_t *value);
WEFT_CHECKED weft_status scan_int32(scanner *s, int32_t *value);

// A float or a double, as `bytes` says.
WEFT_CHECKED weft_status scan_real(scanner *s, size_t bytes, void *value);

// In double quotes, with \xNN for any byte but 0.
WEFT_CHECKED weft_status scan_string(scanner *s, pool *memory, const char **text);

// Exactly `size` bytes in hexadecimal, over any number of words.
WEFT_CHECKED weft_status scan_data(scanner *s, pool *memory, size_t size, const void **data);

// Moves to the start of the next line, past nothing but spaces and a comment.
WEFT_CHECKED weft_status scan_finish_line(scanner *s);

#endif
