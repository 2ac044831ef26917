// The graph as text: lines of printable ASCII that parse back to exactly the same graph.
// The first line is "graph <version>" and the last is "end". '#' starts a comment.
#ifndef COMPILER_GRAPH_TEXT_H
#define COMPILER_GRAPH_TEXT_H

#include <stdio.h>

#include "compiler/graph/graph.h"

enum { GRAPH_TEXT_VERSION = 2 };

// Without `with_constants`, large constants are left out, and the text can be read but not parsed.
// The caller checks the stream for errors.
void graph_print(const graph *g, bool with_constants, FILE *out);

// Parses from *cursor, which is at the start of line number *line, through the "end" line, and moves both past that.
// The text need not end in a NUL. The graph has passed graph_check. A message starts with "line N: ".
WEFT_CHECKED weft_status graph_parse(const char **cursor, const char *end, int *line, graph **parsed);

#endif
