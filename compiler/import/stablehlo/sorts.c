// Sorting. A comparator is matched, not run: it must order by one key or by several in turn, where a key is any
// element-wise function of the operands.
#include <string.h>

#include "compiler/import/stablehlo/translate.h"
#include "compiler/ops/pick.h"

enum { MAX_KEY_DEPTH = 6, MAX_KEYS = 64, COMPARISON_TYPE = 0, DIRECTION = 1 };

static int unknown_comparator(const operation *o) {
  return BUILDER_FAIL(o->b, WEFT_UNSUPPORTED,
                      "Weft sorts by keys, as lax.sort does, and this comparator is of another form. Run this step on "
                      "the CPU");
}

// The comparator's operation that makes a value, if it has that name or `name` is NULL.
static const mlir_op *maker(const operation *o, int value, const char *name) {
  const mlir_region *body = o->op->regions;
  for (const mlir_op *op = body->ops; op < body->ops + body->op_count; op++)
    if (op->result_count == 1 && op->first_result == value)
      return !name || (is_vhlo(op, name) && op->operand_count == 2) ? op : NULL;
  return NULL;
}

static bool are_alike(const mlir_op *a, const mlir_op *b) {
  size_t size = a->properties.end - a->properties.at;
  return strcmp(a->name, b->name) == 0 && a->operand_count == b->operand_count &&
         a->result_types[0] == b->result_types[0] && size == (size_t)(b->properties.end - b->properties.at) &&
         (size == 0 || memcmp(a->properties.at, b->properties.at, size) == 0);
}

// If `left` is to one element what `right` is to the other, works that out for all the elements at once.
static int key_of(const operation *o, int left, int right, int depth) {
  unsigned argument = left - o->op->regions->first_argument;
  if (argument < 2U * o->op->operand_count)
    return argument % 2 == 0 && right == left + 1 ? operand(o, (int)argument / 2) : unknown_comparator(o);
  operation step = *o;
  const mlir_op *mirror = maker(o, right, NULL);
  if (!(step.op = maker(o, left, NULL))) return left == right ? o->values[left] : unknown_comparator(o);
  const translation *row = find_translation(arithmetic_translations, step.op);
  if (!row || !mirror || !are_alike(step.op, mirror) || row->operands != mirror->operand_count || depth == 0)
    return unknown_comparator(o);
  for (int i = 0; i < row->operands && o->b->status == WEFT_OK; i++)
    o->values[step.op->operands[i]] = key_of(o, step.op->operands[i], mirror->operands[i], depth - 1);
  step.function = row->function;
  return builder_try(o->b, vhlo_type(o->module, step.op->result_types[0], &step.type)) ? row->translate(&step)
                                                                                       : BUILDER_FAILED;
}

// Swaps an axis with the last.
static int swap_last(builder *b, int x, int64_t axis) {
  int64_t order[WEFT_MAX_RANK], last = builder_type(b, x).rank - 1;
  for (int i = 0; i < WEFT_MAX_RANK; i++) order[i] = i == axis ? last : i == last ? axis : i;
  return builder_transpose(b, x, order);
}

static int take_along_rows(builder *b, int x, int order) {
  int last = builder_type(b, x).rank - 1;
  return order == GRAPH_NONE || b->status != WEFT_OK ? x : builder_gather_batched(b, x, last, order, last);
}

// Sorts `order` again, by the key of this comparison. Equal keys keep their order.
static int sort_again(const operation *o, const mlir_op *comparison, int64_t axis, int order) {
  operation step = *o;
  int64_t direction = (step.op = comparison) ? attribute_int(&step, DIRECTION) : -1;
  if (direction != ARRAY_LESS && direction != ARRAY_GREATER) return unknown_comparator(o);
  int key = key_of(o, comparison->operands[0], comparison->operands[1], MAX_KEY_DEPTH);
  key = swap_last(o->b, builder_broadcast(o->b, comparable(&step, key), o->type), axis);
  int places = builder_top_k(o->b, take_along_rows(o->b, key, order), o->type.shape[axis], direction == ARRAY_LESS);
  return order == GRAPH_NONE ? places : take_along_rows(o->b, order, places);
}

static bool finds_ties_of(const operation *o, const mlir_op *tie, const mlir_op *comparison) {
  operation steps[] = {*o, *o};
  steps[0].op = tie, steps[1].op = comparison;
  return tie && comparison && memcmp(tie->operands, comparison->operands, 2 * sizeof *tie->operands) == 0 &&
         attribute_int(steps, DIRECTION) == ARRAY_EQUAL &&
         attribute_int(steps, COMPARISON_TYPE) == attribute_int(steps + 1, COMPARISON_TYPE);
}

// The order in which the value says that elements go. Several keys are: a < b or (a == b and the rest).
static int order_by(const operation *o, int value, int64_t axis, int keys_left) {
  const mlir_op *either = maker(o, value, "or");
  if (!either) return sort_again(o, maker(o, value, "compare"), axis, GRAPH_NONE);
  const mlir_op *first = maker(o, either->operands[0], "compare"), *both = maker(o, either->operands[1], "and");
  if (!both || keys_left == 1 || !finds_ties_of(o, maker(o, both->operands[0], "compare"), first))
    return unknown_comparator(o);
  return sort_again(o, first, axis, order_by(o, both->operands[1], axis, keys_left - 1));
}

static int sort(const operation *o) {
  const mlir_region *body = o->op->regions;
  int64_t axis = attribute_int(o, 0), count = o->op->operand_count;
  if (axis < 0) axis += o->type.rank;
  if (o->op->region_count != 1 || o->op->result_count != count || body->argument_count != 2 * count ||
      body->op_count == 0 || body->ops[body->op_count - 1].operand_count != 1 || axis < 0 || axis >= o->type.rank)
    return BUILDER_FAIL(o->b, WEFT_BAD_INPUT, "its axis, its comparator or its results do not fit its operands");
  if (weft_type_elements(&o->type) == 0) {
    for (int i = 0; i < count; i++) o->values[o->op->first_result + i] = operand(o, i);
    return operand(o, 0);
  }
  int order = order_by(o, body->ops[body->op_count - 1].operands[0], axis, MAX_KEYS);
  for (int i = 0; i < count; i++) {
    int rows = take_along_rows(o->b, swap_last(o->b, builder_broadcast(o->b, operand(o, i), o->type), axis), order);
    o->values[o->op->first_result + i] = swap_last(o->b, rows, axis);
  }
  return o->values[o->op->first_result];
}

static int top_k(const operation *o) {
  if (o->op->result_count != 2 || o->type.rank == 0)
    return BUILDER_FAIL(o->b, WEFT_BAD_INPUT, "it must give values and indices along an axis");
  int x = operand(o, 0), places = builder_top_k(o->b, total_order(o->b, x), o->type.shape[o->type.rank - 1], false);
  o->values[o->op->first_result + 1] = places;
  return take_along_rows(o->b, x, places);
}

const translation top_k_translation = {"top_k", 1, top_k, 0};

const translation sort_translations[] = {
    {"sort", ANY_OPERANDS, sort, 0},
    {0},
};
