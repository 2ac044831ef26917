#include "compiler/import/stablehlo/blocks.h"

#include <stdio.h>

#include "compiler/ops/array.h"

int *blocks_integers(block_list *list, builder *b, int count) {
  int *integers = pool_alloc(list->memory, count + 1, sizeof *integers);
  return builder_try(b, integers ? WEFT_OK : WEFT_NO_MEMORY) ? integers : NULL;
}

int blocks_begin(block_list *list, builder *b) {
  if (list->count == BLOCKS_LIMIT)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "control flow cuts the program into more than %d blocks", BLOCKS_LIMIT);
  block *blocks = pool_grow(list->memory, list->blocks, list->count, sizeof *blocks);
  if (!blocks) return BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for a block");
  list->blocks = blocks;
  blocks[list->count] = (block){.first_node = b->g->node_count, .choice = GRAPH_NONE};
  return list->count++;
}

void blocks_jump(block_list *list, builder *b, const int *target, int count, const int *variables, const int *values) {
  for (int i = 0; i < count; i++)
    if (!weft_type_equal(&b->g->tensors[variables[i]].type, &b->g->tensors[values[i]].type))
      (void)BUILDER_FAIL(b, WEFT_BAD_INPUT, "value %d changes its type", i);
  block *last = &list->blocks[list->count - 1];
  last->move_count = count, last->variables = variables, last->values = values;
  last->target_count = 1, last->targets = target;
}

void blocks_branch(block_list *list, builder *b, int choice, int count, const int *targets) {
  block *last = &list->blocks[list->count - 1];
  last->choice = builder_reshape(b, builder_convert(b, choice, WEFT_INT32), (weft_type){0});
  last->target_count = count, last->targets = targets;
}

// What is known of a tensor of the draft. A block reads only those of earlier blocks, so they are cut from the last.
typedef struct {
  int variable;              // plus 1; it has one if it outlives its block
  int needed_by, copied_to;  // the latest block, plus 1
  int copy;
} fate;

typedef struct {
  block_list *list;
  const builder *whole;
  fate *fates;
  builder part;
  block *block;
  int stamp, end_node;
} cutter;

static int variable_of(cutter *c, int t) {
  if (!c->fates[t].variable) c->fates[t].variable = ++c->list->variable_count;
  return c->fates[t].variable - 1;
}

static void append(cutter *c, int **variables, int count, int variable) {
  *variables = pool_grow(c->list->memory, *variables, count, sizeof **variables);
  builder_try(&c->part, *variables ? WEFT_OK : WEFT_NO_MEMORY);
  if (*variables) (*variables)[count] = variable;
}

static int keep_copy(cutter *c, int t, int copy) {
  c->fates[t].copied_to = c->stamp;
  return c->fates[t].copy = copy;
}

// One that the block does not make is a constant, or else an input.
static int copy_of(cutter *c, int t) {
  if (t == GRAPH_NONE || c->part.status != WEFT_OK) return t == GRAPH_NONE ? t : BUILDER_FAILED;
  if (c->fates[t].copied_to == c->stamp) return c->fates[t].copy;
  weft_type type = builder_type(c->whole, t);
  if (builder_data(c->whole, t)) return keep_copy(c, t, builder_constant(&c->part, type, builder_data(c->whole, t)));
  char name[sizeof "variable-2147483648"];
  snprintf(name, sizeof name, "variable%d", variable_of(c, t));
  append(c, &c->block->reads, c->part.g->input_count, variable_of(c, t));
  return keep_copy(c, t, builder_input(&c->part, name, type));
}

static void write_variable(cutter *c, int variable, int t) {
  if (c->part.status == WEFT_OK) append(c, &c->block->writes, c->part.g->output_count, variable);
  builder_output(&c->part, copy_of(c, t));
}

static void mark_needed(cutter *c, const int *tensors, int count) {
  for (int i = 0; i < count; i++)
    if (tensors[i] != GRAPH_NONE) c->fates[tensors[i]].needed_by = c->stamp;
}

static void copy_node(cutter *c, graph_node node) {
  int *inputs = blocks_integers(c->list, &c->part, node.input_count), t = node.output;
  if (!inputs) return;
  for (int i = 0; i < node.input_count; i++) inputs[i] = copy_of(c, node.inputs[i]);
  node.inputs = inputs, c->part.source = c->whole->notes[t].source;
  keep_copy(c, t, builder_keep(&c->part, node, builder_type(c->whole, t)));
  if (c->fates[t].variable) write_variable(c, variable_of(c, t), t);
}

static void copy_nodes(cutter *c) {
  const graph_node *nodes = c->whole->g->nodes;
  for (int n = c->end_node - 1; n >= c->block->first_node; n--) {
    fate *result = &c->fates[nodes[n].output];
    if (result->variable) result->needed_by = c->stamp;
    if (result->needed_by == c->stamp) mark_needed(c, nodes[n].inputs, nodes[n].input_count);
  }
  for (int n = c->block->first_node; n < c->end_node; n++)
    if (c->fates[nodes[n].output].needed_by == c->stamp) copy_node(c, nodes[n]);
}

static weft_status cut(cutter *c, void (*polish)(builder *)) {
  block *own = c->block;
  // The choice and the function's results each get a variable that nothing else writes.
  const int *ends = own->target_count ? &own->choice : c->whole->g->outputs;
  int end_count = own->target_count ? own->choice != GRAPH_NONE : c->whole->g->output_count;
  mark_needed(c, own->values, own->move_count);
  mark_needed(c, ends, end_count);
  WEFT_TRY(builder_start(&c->part));
  copy_nodes(c);
  for (int i = 0; i < own->move_count; i++)
    if (own->variables[i] != own->values[i]) write_variable(c, variable_of(c, own->variables[i]), own->values[i]);
  for (int i = 0; i < end_count; i++) write_variable(c, c->list->variable_count++, ends[i]);
  polish(&c->part);
  return builder_finish(&c->part, &own->g);
}

static weft_status cut_all(block_list *list, const builder *whole, void (*polish)(builder *)) {
  cutter c = {list, whole, .fates = pool_alloc(list->memory, whole->g->tensor_count, sizeof *c.fates)};
  if (!c.fates) return WEFT_NO_MEMORY;
  for (int i = 0; i < list->argument_count; i++) variable_of(&c, whole->g->inputs[i]);
  for (c.stamp = list->count, c.end_node = whole->g->node_count; c.stamp > 0; c.stamp--) {
    c.block = &list->blocks[c.stamp - 1];
    WEFT_TRY(cut(&c, polish));
    c.end_node = c.block->first_node;
  }
  return WEFT_OK;
}

// A lone block reads the arguments in order, and writes the variables that follow them.
static weft_status finish_whole(block_list *list, builder *b, void (*polish)(builder *)) {
  list->variable_count = list->argument_count + b->g->output_count;
  int *variables = blocks_integers(list, b, list->variable_count);
  for (int i = 0; variables && i < list->variable_count; i++) variables[i] = i;
  if (variables) list->blocks->reads = variables, list->blocks->writes = variables + list->argument_count;
  polish(b);
  return builder_finish(b, &list->blocks->g);
}

weft_status blocks_finish(block_list *list, builder *b, void (*polish)(builder *)) {
  if (b->status == WEFT_OK && list->count == 1) return finish_whole(list, b, polish);
  weft_status status = b->status == WEFT_OK ? cut_all(list, b, polish) : b->status;
  graph_destroy(b->g);
  return status;
}

void blocks_free(block_list *list) {
  for (int i = 0; i < list->count; i++) graph_destroy(list->blocks[i].g);
}
