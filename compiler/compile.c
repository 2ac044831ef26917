#include "compiler/compile.h"

#include <string.h>

#include "compiler/passes/passes.h"
#include "compiler/schedule/schedule.h"
#include "driver/base/hosted/text.h"

enum { FOLD_PADS, TABULATE_ADDS, DROP_TABLES, GROUP_STEPS, FUSE, KEEP_ON_CHIP, CHAIN, PASS_COUNT };
enum { MAC_LIMIT_BITS = 40 };

static const compile_pass_info passes[PASS_COUNT + 1] = {
    [FOLD_PADS] = {"fold-pads", "Moves a pad into the convolutions and max pools that read it"},
    [TABULATE_ADDS] = {"tabulate-adds", "Turns an add of one constant into a table"},
    [DROP_TABLES] = {"drop-tables", "Removes a table that a later one has taken in, such as the sigmoid of a swish"},
    [GROUP_STEPS] = {"group-steps", "Reorders the nodes so that the device starts as few times as it can"},
    [FUSE] = {"fuse", "Applies an add or table in its producer's drains; the graph stays as it is"},
    [KEEP_ON_CHIP] = {"keep-on-chip",
                      "Leaves a result in the activation SRAM for the next layer; the graph stays as it is"},
    [CHAIN] = {"chain",
               "Runs neighbouring layers together, in stripes that stay on chip and on several units at once; the "
               "graph stays as it is"},
};

// The names from GROUP_STEPS on are switches of placement and scheduling, which always run.
static weft_status (*const rewrites[GROUP_STEPS])(graph *, pass_context *) = {
    [FOLD_PADS] = pass_fold_pads,
    [TABULATE_ADDS] = pass_tabulate_adds,
    [DROP_TABLES] = pass_drop_tables,
};

const compile_pass_info *compile_passes(void) { return passes; }

static weft_status refuse_pass(const char *name) {
  text_buffer names = {0};
  for (int i = 0; i < PASS_COUNT; i++) text_printf(&names, "%s%s", i ? ", " : "", passes[i].name);
  weft_set_error("there is no pass \"%s\"; the passes are %s", name, text_string(&names));
  text_free(&names);
  return WEFT_BAD_INPUT;
}

static weft_status find_disabled(const compile_options *options, bool disabled[PASS_COUNT]) {
  for (int i = 0; i < options->disabled_pass_count; i++) {
    int pass = 0;
    while (pass < PASS_COUNT && strcmp(passes[pass].name, options->disabled_passes[i]) != 0) pass++;
    if (pass == PASS_COUNT) return refuse_pass(options->disabled_passes[i]);
    disabled[pass] = true;
  }
  return WEFT_OK;
}

static weft_status finish_pass(const graph *g, int pass, const compile_options *options) {
  weft_status checked = pass <= GROUP_STEPS ? graph_check(g) : WEFT_OK;
  if (checked == WEFT_NO_MEMORY) return checked;
  if (checked != WEFT_OK) return weft_error_at(WEFT_INTERNAL, "pass %s broke the graph", passes[pass].name);
  return options->after_pass ? options->after_pass(options->context, passes[pass].name, g) : WEFT_OK;
}

// A small file can declare a product that would take minutes to schedule and hours to simulate.
static weft_status check_work(const graph *g) {
  int64_t left = INT64_C(1) << MAC_LIMIT_BITS;
  for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    if ((left -= graph_node_macs(g, node)) >= 0) continue;
    return WEFT_FAIL(WEFT_UNSUPPORTED, "layer %d '%s' takes the model past the limit of 2^%d multiply-adds",
                     node->layer, g->layers[node->layer].name, MAC_LIMIT_BITS);
  }
  return WEFT_OK;
}

static weft_status compile_into(program *p, const graph *source, const compile_options *options) {
  bool disabled[PASS_COUNT] = {false};
  WEFT_TRY(find_disabled(options, disabled));
  WEFT_TRY(graph_check(source));
  WEFT_TRY(check_work(source));
  WEFT_TRY(graph_clone(source, &p->graph));
  pass_context context = {.keep_layers = options->keep_layers};
  for (int pass = 0; pass < GROUP_STEPS; pass++) {
    if (disabled[pass]) continue;
    WEFT_TRY(rewrites[pass](p->graph, &context));
    WEFT_TRY(finish_pass(p->graph, pass, options));
  }
  const char **host_reasons = pool_alloc(&p->memory, p->graph->tensor_count, sizeof *host_reasons);
  if (!host_reasons) return WEFT_NO_MEMORY;
  WEFT_TRY(pass_place(p->graph, &p->config, !disabled[GROUP_STEPS], host_reasons));
  for (int pass = GROUP_STEPS; pass < PASS_COUNT; pass++) {
    if (!disabled[pass]) WEFT_TRY(finish_pass(p->graph, pass, options));
  }
  schedule_options switches = {
      options, host_reasons, !disabled[FUSE], !disabled[KEEP_ON_CHIP], !disabled[CHAIN], &context.keeping_changed};
  WEFT_TRY(schedule(p, &switches));
  if (options->keeping_changed_schedule) *options->keeping_changed_schedule = context.keeping_changed;
  return WEFT_OK;
}

weft_status compile(const graph *source, const compile_options *options, program **compiled) {
  program *p;
  WEFT_TRY(program_create(&options->config, &p));
  weft_status status = compile_into(p, source, options);
  if (status != WEFT_OK) {
    program_destroy(p);
    return status;
  }
  *compiled = p;
  return WEFT_OK;
}
