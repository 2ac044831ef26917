// Control flow that depends on data cuts a function into blocks, each a graph of its own. The importer builds one draft
// and says here where each block starts and where it goes on. Failures are recorded in the builder.
#ifndef COMPILER_IMPORT_STABLEHLO_BLOCKS_H
#define COMPILER_IMPORT_STABLEHLO_BLOCKS_H

#include "compiler/graph/builder.h"

enum { BLOCKS_LIMIT = 4096 };

typedef struct {
  // In the draft. At its end the block gives `values` to `variables`, which are inputs of the draft.
  int first_node, move_count;
  const int *variables, *values;
  int choice;  // the int32 scalar that picks a target, or GRAPH_NONE

  // As in weft_block.
  int target_count;
  const int *targets;
  graph *g;
  int *reads, *writes;
} block;

typedef struct {
  pool *memory;  // of all but the graphs
  int count, argument_count, variable_count;
  block *blocks;
  bool *donated;  // for each argument
} block_list;

// Room for that many integers, which lasts as long as the list; NULL if the builder has failed.
int *blocks_integers(block_list *list, builder *b, int count);

// The nodes from now on are a new block's. Returns its index.
int blocks_begin(block_list *list, builder *b);

// These end the latest block. Their arrays must last, and the targets may be filled in later.
void blocks_jump(block_list *list, builder *b, const int *target, int count, const int *variables, const int *values);
void blocks_branch(block_list *list, builder *b, int choice, int count, const int *targets);

// Makes each block's graph, after `polish` has had its draft. The draft's outputs are the last block's. Frees the
// builder.
WEFT_CHECKED weft_status blocks_finish(block_list *list, builder *b, void (*polish)(builder *));

// Destroys the graphs.
void blocks_free(block_list *list);

#endif
