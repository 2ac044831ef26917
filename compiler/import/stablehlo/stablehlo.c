// Walks the module: inlines calls, unrolls the loops and choices that are known, cuts blocks at the others, and hands
// every other operation to its translation.
#include "compiler/import/stablehlo/stablehlo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/import/import.h"
#include "compiler/import/stablehlo/sums.h"
#include "compiler/import/stablehlo/translate.h"
#include "compiler/passes/rewrites.h"

enum { MAX_CALL_DEPTH = 256, MAX_STEPS = 1 << 20 };
// Places among an operation's attributes.
enum { FUNCTION_NAME = 3, CALLEE = 0, DECOMPOSITION = 1, COMPOSITE_NAME = 2, CALL_TARGET = 2 };

typedef struct {
  const char *name;
  const mlir_op *op;
} function;

typedef struct {
  builder b;
  mlir_module module;
  int *values;
  function *functions;  // sorted by name
  int function_count, depth;
  int64_t steps;
  block_list *blocks;
  bool may_branch, keeps_loops;
  bool placed;  // the message already names an operation
} importer;

static weft_status find_function(const importer *im, const char *name, const mlir_op **op) {
  const function *found = bsearch(&name, im->functions, im->function_count, sizeof *found, import_compare_names);
  if (!found) return WEFT_FAIL(WEFT_BAD_INPUT, "the module has no function '%s'", name);
  *op = found->op;
  return WEFT_OK;
}

static weft_status spend(importer *im, int64_t steps) {
  if ((im->steps += steps) <= MAX_STEPS) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "unrolling the program's calls and loops takes more than %d steps", MAX_STEPS);
}

// The values that an operation reads or a region returns.
typedef struct {
  int count;
  const int *at;
} value_list;

static value_list operands_of(const mlir_op *op) { return (value_list){op->operand_count, op->operands}; }

// The two may overlap, as when a loop swaps its variables.
static weft_status assign(importer *im, int first, int count, value_list from) {
  if (from.count != count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "%d values are passed where %d are expected", from.count, count);
  WEFT_TRY(spend(im, 1 + count / 8));
  int *tensors = malloc((count + 1) * sizeof *tensors);
  if (!tensors) return WEFT_OUT_OF_MEMORY();
  for (int i = 0; i < count; i++) tensors[i] = im->values[from.at[i]];
  memcpy(im->values + first, tensors, count * sizeof *tensors);
  free(tensors);
  return WEFT_OK;
}

static weft_status run_op(importer *im, const mlir_op *op);

static weft_status name_failure(importer *im, const mlir_op *op, weft_status status) {
  if (status == WEFT_OK || im->placed) return status;
  im->placed = true;
  char place[VHLO_PLACE_BYTES];
  bool versioned = strcmp(op->dialect, "vhlo") == 0;
  const char *end = versioned && strrchr(op->name, '_') ? strrchr(op->name, '_') : strchr(op->name, 0);
  return weft_error_at(status, "%s.%.*s%s", versioned ? "stablehlo" : op->dialect, (int)(end - op->name), op->name,
                       vhlo_place(&im->module, op, place));
}

static weft_status run_body(importer *im, const mlir_region *region, value_list *returned) {
  if (region->op_count == 0 || !is_vhlo(&region->ops[region->op_count - 1], "return"))
    return WEFT_FAIL(WEFT_BAD_INPUT, "a region does not end in a return");
  if (++im->depth > MAX_CALL_DEPTH)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "calls nest deeper than the limit of %d", MAX_CALL_DEPTH);
  for (const mlir_op *op = region->ops; op < region->ops + region->op_count - 1; op++)
    WEFT_TRY(name_failure(im, op, run_op(im, op)));
  im->depth--;
  *returned = operands_of(&region->ops[region->op_count - 1]);
  return WEFT_OK;
}

static weft_status run_region(importer *im, const mlir_region *region, value_list arguments, value_list *returned) {
  WEFT_TRY(assign(im, region->first_argument, region->argument_count, arguments));
  return run_body(im, region, returned);
}

static weft_status inline_call(importer *im, const mlir_op *op, int position, value_list *results) {
  const char *name;
  const mlir_op *callee;
  WEFT_TRY(vhlo_string(&im->module, op, position, &name));
  WEFT_TRY(find_function(im, name, &callee));
  return run_region(im, callee->regions, operands_of(op), results);
}

// ---- Control flow

static bool is_known(const importer *im, value_list condition, double *value) {
  return condition.count == 1 && builder_is_scalar(&im->b, im->values[condition.at[0]], value);
}

static weft_status branch(importer *im, value_list choice, int count, int **targets) {
  if (!im->may_branch)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "it depends on data, so it cannot be one program; run it through JAX");
  if (choice.count != 1) return WEFT_FAIL(WEFT_BAD_INPUT, "its condition is not one value");
  *targets = blocks_integers(im->blocks, &im->b, count);
  blocks_branch(im->blocks, &im->b, im->values[choice.at[0]], count, *targets);
  return im->b.status;
}

// Ends the block by giving these values to the variables, one for each of the operation's results.
static weft_status jump(importer *im, const mlir_op *op, const int *target, const int *variables, value_list from) {
  if (from.count != op->result_count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "%d values are passed where %d are expected", from.count, op->result_count);
  int *values = blocks_integers(im->blocks, &im->b, from.count);
  for (int i = 0; values && i < from.count; i++) values[i] = im->values[from.at[i]];
  if (values) blocks_jump(im->blocks, &im->b, target, from.count, variables, values);
  return im->b.status;
}

static weft_status make_variables(importer *im, const mlir_op *op, int **variables) {
  WEFT_TRY(spend(im, op->result_count));
  *variables = blocks_integers(im->blocks, &im->b, op->result_count);
  for (int i = 0; *variables && i < op->result_count; i++) {
    weft_type type;
    WEFT_TRY(vhlo_type(&im->module, op->result_types[i], &type));
    (*variables)[i] = builder_input(&im->b, "", type);
  }
  return im->b.status;
}

// Begins a block, in which the values from `first` on are these tensors.
static weft_status enter(importer *im, int *target, int first, int count, const int *tensors) {
  *target = blocks_begin(im->blocks, &im->b);
  if (count) memcpy(im->values + first, tensors, count * sizeof *tensors);
  return im->b.status;
}

// What a loop only hands on stays what it is, so that constant weights remain constants.
static void keep_invariants(importer *im, const mlir_region *body, value_list state, int *variables) {
  const mlir_op *end = &body->ops[body->op_count - 1];
  for (int i = 0; i < state.count && i < end->operand_count; i++)
    if (end->operands[i] == body->first_argument + i) variables[i] = im->values[state.at[i]];
}

static weft_status roll_while(importer *im, const mlir_op *op, value_list state) {
  enum { EXIT, BODY };
  const mlir_region *test = &op->regions[0], *body = &op->regions[1];
  int *variables, *targets, *head = blocks_integers(im->blocks, &im->b, 1);
  value_list condition;
  WEFT_TRY(make_variables(im, op, &variables));
  keep_invariants(im, body, state, variables);
  WEFT_TRY(jump(im, op, head, variables, state));
  WEFT_TRY(enter(im, head, test->first_argument, op->result_count, variables));
  WEFT_TRY(run_body(im, test, &condition));
  double holds;
  if (is_known(im, condition, &holds) && holds != 0)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "its condition always holds, so it takes more than any number of turns");
  WEFT_TRY(branch(im, condition, 2, &targets));
  WEFT_TRY(enter(im, &targets[BODY], body->first_argument, op->result_count, variables));
  WEFT_TRY(run_body(im, body, &state));
  WEFT_TRY(jump(im, op, head, variables, state));
  return enter(im, &targets[EXIT], op->first_result, op->result_count, variables);
}

// A loop is unrolled for as long as its condition is known and it makes no blocks.
static weft_status run_while(importer *im, const mlir_op *op) {
  if (op->region_count != 2 || op->regions[1].op_count == 0 || op->operand_count != op->result_count ||
      op->regions[0].argument_count != op->result_count || op->regions[1].argument_count != op->result_count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "it needs a condition and a body, each of its operands");
  value_list state = operands_of(op), condition;
  for (int blocks = im->blocks->count; blocks == im->blocks->count && !im->keeps_loops;) {
    double holds;
    WEFT_TRY(run_region(im, &op->regions[0], state, &condition));
    if (!is_known(im, condition, &holds)) break;
    if (holds == 0) return assign(im, op->first_result, op->result_count, state);
    WEFT_TRY(run_region(im, &op->regions[1], state, &state));
    if (state.count != op->result_count) return WEFT_FAIL(WEFT_BAD_INPUT, "its body does not give all its values");
  }
  return roll_while(im, op, state);
}

static weft_status branch_case(importer *im, const mlir_op *op) {
  int *variables, *targets, *join = blocks_integers(im->blocks, &im->b, 1);
  WEFT_TRY(branch(im, operands_of(op), op->region_count, &targets));
  WEFT_TRY(make_variables(im, op, &variables));
  for (int i = 0; i < op->region_count; i++) {
    value_list results;
    WEFT_TRY(enter(im, &targets[i], 0, 0, NULL));
    WEFT_TRY(run_region(im, &op->regions[i], (value_list){0}, &results));
    WEFT_TRY(jump(im, op, join, variables, results));
  }
  return enter(im, join, op->first_result, op->result_count, variables);
}

static weft_status run_case(importer *im, const mlir_op *op) {
  double index;
  value_list results;
  if (op->region_count == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "it has no branches");
  if (!is_known(im, operands_of(op), &index)) return branch_case(im, op);
  WEFT_TRY(run_region(im, &op->regions[index >= 0 && index < op->region_count ? (int)index : op->region_count - 1],
                      (value_list){0}, &results));
  return assign(im, op->first_result, op->result_count, results);
}

// ---- Operations

static bool is_top_k(const importer *im, const mlir_op *op) {
  const char *name;
  return is_vhlo(op, "composite") && vhlo_string(&im->module, op, COMPOSITE_NAME, &name) == WEFT_OK &&
         strcmp(name, "chlo.top_k") == 0;
}

// On one device, sharding changes nothing.
static bool only_annotates(const importer *im, const mlir_op *op) {
  const char *target;
  if (is_vhlo(op, "custom_call") && vhlo_string(&im->module, op, CALL_TARGET, &target) == WEFT_OK)
    return strcmp(target, "Sharding") == 0 || strcmp(target, "xla.sdy.FuncResultSharding") == 0;
  return is_vhlo(op, "optimization_barrier") || strcmp(op->name, "unrealized_conversion_cast") == 0 ||
         strcmp(op->name, "sharding_constraint") == 0;
}

static weft_status refuse(const importer *im, const mlir_op *op) {
  const char *target = NULL;
  if (is_vhlo(op, "custom_call")) WEFT_TRY(vhlo_string(&im->module, op, CALL_TARGET, &target));
  return WEFT_FAIL(WEFT_UNSUPPORTED,
                   "Weft does not have %s%s. Move this step out of the function that runs on Weft, and run it on "
                   "jax.devices(\"cpu\")[0]",
                   target ? "the target " : "this operator", target ? target : "");
}

static weft_status translate(importer *im, const mlir_op *op) {
  const translation *row = find_translation(arithmetic_translations, op);
  if (!row) row = find_translation(shape_translations, op);
  if (!row) row = find_translation(reduction_translations, op);
  if (!row) row = is_top_k(im, op) ? &top_k_translation : find_translation(sort_translations, op);
  if (!row) return refuse(im, op);
  if (op->result_count == 0 ||
      (row->operands == ANY_OPERANDS ? op->operand_count == 0 : op->operand_count != row->operands))
    return WEFT_FAIL(WEFT_BAD_INPUT, "it has %d operands and %d results", op->operand_count, op->result_count);
  operation o = {&im->b, &im->module, op, im->values, .function = row->function};
  WEFT_TRY(vhlo_type(&im->module, op->result_types[0], &o.type));
  im->b.source = row->name;
  im->values[op->first_result] = row->translate(&o);
  WEFT_TRY(im->b.status);
  weft_type made = builder_type(&im->b, im->values[op->first_result]);
  char made_text[WEFT_TYPE_TEXT_BYTES], declared_text[WEFT_TYPE_TEXT_BYTES];
  if (weft_type_equal(&made, &o.type)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "its result is %s, but is declared as %s", weft_type_text(&made, made_text),
                   weft_type_text(&o.type, declared_text));
}

static weft_status run_op(importer *im, const mlir_op *op) {
  value_list results = operands_of(op);
  WEFT_TRY(spend(im, 1 + op->operand_count / 8));
  if (is_vhlo(op, "while")) return run_while(im, op);
  if (is_vhlo(op, "case")) return run_case(im, op);
  if (is_vhlo(op, "call"))
    WEFT_TRY(inline_call(im, op, CALLEE, &results));
  else if (is_vhlo(op, "composite") && !is_top_k(im, op))
    WEFT_TRY(inline_call(im, op, DECOMPOSITION, &results));
  else if (!only_annotates(im, op))
    return translate(im, op);
  return assign(im, op->first_result, op->result_count, results);
}

static weft_status list_functions(importer *im, const mlir_region *module) {
  im->functions = pool_alloc(&im->module.memory, module->op_count, sizeof *im->functions);
  if (!im->functions) return WEFT_NO_MEMORY;
  for (const mlir_op *op = module->ops; op < module->ops + module->op_count; op++) {
    if (!is_vhlo(op, "func") || op->region_count != 1) continue;
    function *f = &im->functions[im->function_count++];
    f->op = op;
    WEFT_TRY(vhlo_string(&im->module, op, FUNCTION_NAME, &f->name));
  }
  if (im->function_count == 0)
    return WEFT_FAIL(WEFT_UNSUPPORTED,
                     "the module has no VHLO function; serialise it as a StableHLO portable artifact");
  qsort(im->functions, im->function_count, sizeof *im->functions, import_compare_names);
  return WEFT_OK;
}

static weft_status run_main(importer *im) {
  const mlir_op *entry;
  WEFT_TRY(find_function(im, "main", &entry));
  const mlir_region *body = entry->regions;
  im->blocks->argument_count = body->argument_count;
  if (!(im->blocks->donated = pool_alloc(im->blocks->memory, body->argument_count + 1, sizeof(bool))))
    return WEFT_NO_MEMORY;
  vhlo_find_donations(&im->module, entry, im->blocks->donated, body->argument_count);
  blocks_begin(im->blocks, &im->b);
  for (int i = 0; i < body->argument_count && im->b.status == WEFT_OK; i++) {
    weft_type type;
    char name[sizeof "arg-2147483648"];
    snprintf(name, sizeof name, "arg%d", i);
    WEFT_TRY(weft_error_at(vhlo_type(&im->module, body->argument_types[i], &type), "argument %d", i));
    im->values[body->first_argument + i] = builder_input(&im->b, name, type);
  }
  WEFT_TRY(im->b.status);
  value_list results;
  WEFT_TRY(run_body(im, body, &results));
  for (int i = 0; i < results.count; i++) builder_output(&im->b, im->values[results.at[i]]);
  return im->b.status;
}

static weft_status read_module(const void *bytes, size_t size, mlir_module *module) {
  WEFT_TRY(mlir_read(bytes, size, module));
  if (module->top.op_count == 1 && module->top.ops->region_count == 1) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the bytecode does not hold one module");
}

weft_status stablehlo_name(const void *bytes, size_t size, char *name, size_t capacity) {
  mlir_module module = {0};
  weft_status status = read_module(bytes, size, &module);
  if (status == WEFT_OK) snprintf(name, capacity, "%s", vhlo_module_name(&module, module.top.ops));
  pool_free(&module.memory);
  return status;
}

static weft_status run_module(importer *im, const void *bytes, size_t size) {
  WEFT_TRY(read_module(bytes, size, &im->module));
  im->values = pool_alloc(&im->module.memory, im->module.value_count, sizeof *im->values);
  if (!im->values) return WEFT_NO_MEMORY;
  WEFT_TRY(list_functions(im, im->module.top.ops->regions));
  return run_main(im);
}

static void polish(builder *b) {
  recognize_operators(b);
  order_sums(b);
  fuse_epilogues(b);
}

static bool is_too_long(const importer *im) {
  return im->steps > MAX_STEPS || im->b.g->tensor_count == BUILDER_MAX_TENSORS;
}

// A function that is too long with its loops unrolled gets a second try, in which the host turns them.
static weft_status import_blocks(const void *bytes, size_t size, importer im) {
  WEFT_TRY(builder_start(&im.b));
  builder_try(&im.b, run_module(&im, bytes, size));
  pool_free(&im.module.memory);
  if (im.b.status != WEFT_UNSUPPORTED || !is_too_long(&im) || !im.may_branch || im.keeps_loops)
    return blocks_finish(im.blocks, &im.b, polish);
  graph_destroy(im.b.g);
  *im.blocks = (block_list){.memory = im.blocks->memory};
  return import_blocks(bytes, size, (importer){.blocks = im.blocks, .may_branch = true, .keeps_loops = true});
}

weft_status import_stablehlo_blocks(const void *bytes, size_t size, block_list *blocks) {
  return import_blocks(bytes, size, (importer){.blocks = blocks, .may_branch = true});
}

weft_status import_stablehlo(const void *bytes, size_t size, graph **imported) {
  pool memory = {0};
  block_list blocks = {.memory = &memory};
  weft_status status = import_blocks(bytes, size, (importer){.blocks = &blocks});
  *imported = status == WEFT_OK ? blocks.blocks->g : NULL;
  pool_free(&memory);
  return status;
}
