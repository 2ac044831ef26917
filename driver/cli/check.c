// weft check: the one command before tape-out.
#include "driver/tools/check/check.h"

#include <stdio.h>
#include <string.h>

#include "driver/cli/groups.h"
#include "driver/cli/validation.h"
#include "driver/tools/check/case.h"

enum { DEFAULT_SAMPLES = 3 };

static int64_t samples;
static const char *shrink_folder;
static const cli_option options[] = {
    {"samples", 0, "N", "Run N samples (default: 3 seeded ones, or all that are given)", .number = &samples,
     .least = 1},
    {"shrink", 0, "DIR", "On a failure, write the smallest case that still fails there", .text = &shrink_folder},
    {0}};

static void print_stage(const char *line) {
  puts(line);
  fflush(stdout);
}

// What a failure blames: its message up to the first colon, as in "pass fold-pads is wrong".
static const char *culprit(weft_status status) {
  if (status == WEFT_OK) return "";
  const char *text = pool_format(&cli_memory, "%.*s", (int)strcspn(weft_last_error(), ":"), weft_last_error());
  return text ? text : "";
}

typedef struct {
  check_setup setup;
  const char *culprit;
} hunt;

static weft_status fails_alike(void *context, const graph_case *c, bool *fails) {
  hunt *h = context;
  program *p;
  weft_status status = check_graph(c->graph, c->inputs, 1, &h->setup, &p);
  if (status == WEFT_OK) status = verify_verdict(p);
  program_destroy(p);
  *fails = check_found_fault(status) && (!h->culprit || strcmp(culprit(status), h->culprit) == 0);
  if (*fails && !h->culprit) h->culprit = culprit(status);
  return status == WEFT_INTERRUPTED || status == WEFT_NO_MEMORY ? status : WEFT_OK;
}

static weft_status shrink_sample(const graph *g, const void *const *inputs, hunt *h, bool *fails) {
  bool *all = pool_alloc(&cli_memory, g->node_count, sizeof *all);
  if (!all) return WEFT_NO_MEMORY;
  graph_case c;
  WEFT_TRY(case_cut(g, inputs, memset(all, true, g->node_count), &c));
  weft_status status = fails_alike(h, &c, fails);
  if (status == WEFT_OK && *fails) status = case_shrink(&c, fails_alike, h);
  if (status == WEFT_OK && *fails) status = case_write(&c, shrink_folder);
  if (status == WEFT_OK && *fails) {
    printf("shrank %d nodes to %d, in %s\n", g->node_count, c.graph->node_count, cli_printable(shrink_folder));
  }
  graph_destroy(c.graph);
  return status;
}

// Keeps the failure's status and message, whatever comes of the search.
static weft_status shrink(const cli_subject *s, const check_setup *setup, weft_status failure) {
  const char *message = cli_kept_error();
  hunt h = {.setup = *setup};
  h.setup.passed = NULL;
  weft_status status = WEFT_OK;
  bool fails = false;
  for (int sample = 0; sample < s->samples && status == WEFT_OK && !fails; sample++) {
    status = shrink_sample(s->graph, &s->inputs[sample * s->graph->input_count], &h, &fails);
  }
  if (status != WEFT_OK) cli_note("no case was written: %s", cli_printable(weft_last_error()));
  if (status == WEFT_OK && !fails) cli_note("no case was written: no sample fails alone at the usual memory timing");
  return WEFT_FAIL(failure, "%s", message);
}

// After a failure on the device, the verdict tells a wrong program from a wrong core.
static weft_status verify_after(const cli_subject *s, weft_status run) {
  if (run == WEFT_OK) return cli_verify(s->program, NULL, s->seed, NULL);
  const char *message = cli_kept_error();
  if (cli_verify(s->program, NULL, s->seed, NULL) != WEFT_OK) return WEFT_FAIL(run, "%s", message);
  weft_device_options device;
  WEFT_TRY(cli_device_settings(&device));
  return WEFT_FAIL(run, "%s. The program verifies, so suspect the core%s", message,
                   device.lockstep ? "" : ": try --lockstep");
}

static weft_status check(cli_subject *s) {
  if (s->program && s->graph->node_count == 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the program has no graph to compare with; `weft verify` checks the rest");
  }
  weft_device_options device;
  WEFT_TRY(cli_device_settings(&device));
  check_setup setup = {cli_compile, cli_open_device, print_stage, s->seed, cli_cycle_limit(), device.timing_only};
  weft_status status = s->model ? check_graph(s->model, s->inputs, s->samples, &setup, &s->program)
                                : check_program(s->program, s->inputs, s->samples, &setup);
  if (s->program && (status == WEFT_OK || check_found_fault(status))) status = verify_after(s, status);
  return shrink_folder && check_found_fault(status) ? shrink(s, &setup, status) : status;
}

static weft_status run(int count, char **operands) {
  (void)count;
  return cli_with_subject(operands[0], samples, DEFAULT_SAMPLES, check);
}

CLI_COMMAND(.name = "check", .operands = "MODEL", .least = 1, .most = 1,
            .summary = "Check each pass, the program on the core, and its proof",
            .details = "Each stage is compared with the graph as it was imported, so no framework is needed.",
            .groups = {options, cli_subject_options, cli_device_options, cli_compile_options}, .run = run)
