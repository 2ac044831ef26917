// Weak stand-ins that keep the build linking until the parts that define these have landed.
#include "compiler/graph/graph.h"

__attribute__((weak)) void graph_destroy(graph *g) { (void)g; }
