// Keeps a step's graph just ahead of its program. A node runs when the program arrives at a term that does not exist
// yet, and is forgotten once the program has arrived at all of its terms, or at those of its readers. So memory follows
// the layers that are under way, and not the depth of the network.
#ifndef COMPILER_VERIFY_PACE_H
#define COMPILER_VERIFY_PACE_H

#include "compiler/verify/symbolic.h"

// Set the first three members and leave the rest zero.
typedef struct {
  symbolic_graph *graph;
  const program_step *step;
  bool may_forget;
  bool has_forgotten;
  int nodes_run;
  struct paced_node *nodes;
} pace;

// Becomes the supplier of the graph's terms. Free it whatever the status.
WEFT_CHECKED weft_status pace_start(pace *p);

// Runs the nodes that the program did not ask for.
WEFT_CHECKED weft_status pace_finish(pace *p);
void pace_free(pace *p);

#endif
