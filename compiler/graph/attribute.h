// Sets a node's attributes from values that come from outside, with a message for those that do not fit.
#ifndef COMPILER_GRAPH_ATTRIBUTE_H
#define COMPILER_GRAPH_ATTRIBUTE_H

#include "driver/base/kernels/operator.h"

enum { ATTRIBUTE_TEXT_BYTES = 512 };

// For a flag, an integer, a pair, a value for each axis or a set of axes.
WEFT_CHECKED weft_status attribute_set_integers(graph_node *node, const op_attribute *attribute, const int64_t *values,
                                                int count);

// Writes "one of: a b c" for a choice, and returns `text`.
const char *attribute_choices(const op_attribute *attribute, char text[ATTRIBUTE_TEXT_BYTES]);

#endif
