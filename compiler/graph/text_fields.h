// The attributes of a node that are written as a fixed number of int32 values, for the printer and the parser alike.
#ifndef COMPILER_GRAPH_TEXT_FIELDS_H
#define COMPILER_GRAPH_TEXT_FIELDS_H

#include "compiler/graph/graph.h"

enum { GRAPH_TEXT_VERSION = 1 };

static const struct {
  const char *name;
  size_t offset;
  int count;
} graph_text_fields[] = {
    {"low", offsetof(graph_node, low), 1},
    {"high", offsetof(graph_node, high), 1},
    {"kernel", offsetof(graph_node, window.kernel), 2},
    {"stride", offsetof(graph_node, window.stride), 2},
    {"dilation", offsetof(graph_node, window.dilation), 2},
    {"pad_before", offsetof(graph_node, window.pad_before), 2},
    {"pad_after", offsetof(graph_node, window.pad_after), 2},
    {"groups", offsetof(graph_node, groups), 1},
};

enum { GRAPH_TEXT_FIELD_COUNT = sizeof graph_text_fields / sizeof graph_text_fields[0] };

#endif
