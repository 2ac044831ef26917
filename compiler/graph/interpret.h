// Runs a graph on the host's kernels, to fold constants and as the reference for checks.
// Graphs must have passed graph_check.
#ifndef COMPILER_GRAPH_INTERPRET_H
#define COMPILER_GRAPH_INTERPRET_H

#include "compiler/graph/graph.h"

// values[t] is the buffer of tensor t: dense, and aligned for its dtype. The node's output and its inputs must have
// one, except that constants are read from the graph. The output overlaps no input. A failure names the layer.
WEFT_CHECKED weft_status interpret_node(const graph *g, const graph_node *node, void *const *values);

// Runs every node on `inputs`, which are in the order of g->inputs. (*values)[t] is then the data of tensor t: in
// `memory` if it was computed, else the caller's input or the graph's constant, and NULL if nothing defines it.
WEFT_CHECKED weft_status interpret_graph(const graph *g, const void *const *inputs, pool *memory,
                                         const void *const **values);

// Whether every input that the node has is a constant.
bool interpret_can_fold(const graph *g, const graph_node *node);

// Checks and runs such a node, which makes its output a constant. The node need not be in the graph, and must not stay.
WEFT_CHECKED weft_status interpret_fold(graph *g, const graph_node *node);

#endif
