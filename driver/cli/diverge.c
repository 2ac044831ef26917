// Runs a program on `cycle` and then on `rtl`, and names the first event that the two do not share.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/instr_text.h"
#include "driver/cli/groups.h"
#include "driver/cli/inputs.h"
#include "driver/cli/progress.h"
#include "driver/tools/check/measure.h"
#include "driver/tools/report/table_cells.h"
#include "sim/settings.h"

enum { FIRST_CAPACITY = 4096, WAVE_MARGIN = 50 };

static cli_list input_files;

static const cli_option options[] = {{"input", 'i', "NAME=X.npy", "As for `weft compile`", .list = &input_files}, {0}};

// How a run ended.
typedef struct {
  weft_status status;
  const char *message;
} ending;

typedef struct {
  const program *program;
  weft_event *events;  // of `cycle`
  size_t count, capacity;
  bool out_of_memory;

  size_t shared;  // how many of them `rtl` has had too
  bool diverged;
  weft_event stray;  // the one that `rtl` had instead of the next
  progress bar;
} comparison;

// What a queue was doing when the two still agreed. An index is -1 before the first.
typedef struct {
  int64_t started, retired;
  int state;
} position;

// Reading the counters after a timeout takes cycles on `rtl` alone.
static bool counts(const weft_event *event) { return !cli_cycle_limit() || event->cycle <= cli_cycle_limit(); }

static void record(void *context, const weft_event *event) {
  comparison *c = context;
  if (c->count == c->capacity && !c->out_of_memory) {
    c->capacity = c->capacity ? 2 * c->capacity : FIRST_CAPACITY;
    weft_event *larger = realloc(c->events, c->capacity * sizeof *larger);
    c->out_of_memory = !larger;
    if (larger) c->events = larger;
  }
  if (!c->out_of_memory && counts(event)) c->events[c->count++] = *event;
}

// Within a cycle, events come by queue and then by kind.
static int order(const weft_event *a, const weft_event *b) {
  if (a->cycle != b->cycle) return a->cycle < b->cycle ? -1 : 1;
  return a->queue != b->queue ? a->queue - b->queue : (int)a->kind - (int)b->kind;
}

static void compare(void *context, const weft_event *event) {
  comparison *c = context;
  if (c->diverged || !counts(event)) return;
  const weft_event *expected = c->shared < c->count ? &c->events[c->shared] : NULL;
  c->diverged =
      !expected || order(event, expected) != 0 || event->state != expected->state || event->index != expected->index;
  c->shared += !c->diverged;
  c->stray = *event;
}

static bool keep_going(void *context, uint32_t retired, uint32_t count) {
  comparison *c = context;
  progress_show(&c->bar, count ? (double)retired / count : 0);
  return !c->diverged;
}

// A fault or a timeout is an ending like any other.
static weft_status run_side(const comparison *c, const measure_data *data, const weft_device_options *device,
                            ending *end) {
  weft_report report = {0};
  end->status = measure_program(data, c->program, device, cli_cycle_limit(), &report);
  if (c->out_of_memory) return WEFT_OUT_OF_MEMORY();
  bool ran = end->status == WEFT_OK || end->status == WEFT_FAULT || end->status == WEFT_TIMEOUT || c->diverged;
  if (!ran) return end->status;
  end->message = end->status == WEFT_OK ? pool_format(&cli_memory, "%s cycles", TABLE_NUMBER(report.cost.cycles))
                                        : pool_format(&cli_memory, "%s", weft_last_error());
  return end->message ? WEFT_OK : WEFT_NO_MEMORY;
}

static position position_of(const comparison *c, int queue) {
  position at = {-1, -1, WEFT_STATE_IDLE};
  for (const weft_event *event = c->events; event < c->events + c->shared; event++) {
    if (event->queue != queue) continue;
    if (event->kind == WEFT_EVENT_START) at.started = event->index;
    if (event->kind == WEFT_EVENT_RETIRE) at.retired = event->index;
    if (event->kind == WEFT_EVENT_STATE) at.state = event->state;
  }
  return at;
}

static bool decode(const program *p, int64_t index, weft_instr *instr) {
  return index >= 0 && weft_decode(p->code + index * WEFT_INSTR_BYTES, instr) == WEFT_OK;
}

// The queue's first instruction after this one, or else this one.
static int64_t next_of_queue(const program *p, int queue, int64_t index) {
  weft_instr instr;
  for (int64_t next = index + 1; next < p->instr_count; next++) {
    if (decode(p, next, &instr) && weft_opcode_find(instr.header.opcode)->queue == queue) return next;
  }
  return index;
}

// A state belongs to the instruction that waits for a token, or to the load whose beats come, or to the latest started.
static int64_t instruction_of(const program *p, const weft_event *event, const position *at) {
  if (event->kind != WEFT_EVENT_STATE) return event->index;
  bool waits = false;
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) waits |= event->state == (int)weft_wait_states[queue];
  if (waits || at->started == at->retired) return next_of_queue(p, event->queue, at->started);
  return event->queue == WEFT_QUEUE_LOAD ? next_of_queue(p, event->queue, at->retired) : at->started;
}

// `own` is this side's event in the place of `first`, or NULL.
static void print_side(const char *name, const weft_event *own, const weft_event *first, const position *at,
                       text_buffer *text) {
  text_printf(text, "\n  %-6s ", name);
  if (first->kind == WEFT_EVENT_STATE) {
    text_printf(text, "%s `%s`", own ? "goes to" : "stays in", weft_state_values[own ? own->state : at->state].name);
    return;
  }
  text_printf(text, "%s ", first->kind == WEFT_EVENT_START ? "starts" : "retires");
  own ? text_printf(text, "instruction %u", own->index) : text_printf(text, "nothing");
}

static weft_status report_divergence(const comparison *c, const weft_event *on_cycle, const weft_event *on_rtl) {
  const program *p = c->program;
  int sequence = !on_cycle ? 1 : !on_rtl ? -1 : order(on_cycle, on_rtl);
  const weft_event *first = sequence < 0 ? on_cycle : on_rtl;
  position at = position_of(c, first->queue);
  int64_t index = instruction_of(p, first, &at);
  text_buffer text = {0};
  text_printf(&text, "cycle and rtl diverge in cycle %" PRIu64 ", in the %s unit", first->cycle,
              weft_queue_values[first->queue].name);
  weft_instr instr;
  if (decode(p, index, &instr)) {
    text_printf(&text, ", at instruction %" PRId64, index);
    if (instr.header.layer < p->graph->layer_count) {
      text_printf(&text, " of layer \"%s\"", cli_printable(p->graph->layers[instr.header.layer].name));
    }
    text_printf(&text, "\n  ");
    instr_print(&instr, &text);
  }
  print_side("cycle:", sequence <= 0 ? on_cycle : NULL, first, &at, &text);
  print_side("rtl:", sequence >= 0 ? on_rtl : NULL, first, &at, &text);
  text_printf(&text, "\nTo see it, give `weft run` --waves W.fst --waves-cycles %" PRIu64 ":%" PRIu64,
              first->cycle > WAVE_MARGIN ? first->cycle - WAVE_MARGIN : 0, first->cycle + WAVE_MARGIN);
  weft_set_error("%s", text_string(&text));
  text_free(&text);
  return WEFT_MISMATCH;
}

static weft_status run_both(comparison *c) {
  weft_device_options rtl;
  WEFT_TRY(cli_device_settings(&rtl));
  if (rtl.backend) return WEFT_FAIL(WEFT_BAD_INPUT, "diverge runs both cycle and rtl, so it takes no --backend");
  weft_device_options cycle = rtl;
  rtl.backend = "rtl", rtl.timing_only = false;
  cycle.backend = "cycle", cycle.timing_only = true, cycle.lockstep = false, cycle.power_on_seed = 0, cycle.core = NULL;
  settings_share_environment();

  measure_data data;
  ending modelled, actual;
  WEFT_TRY(measure_prepare(c->program->graph, false, &cli_memory, &data));
  data.observer = record, data.context = c;
  WEFT_TRY(run_side(c, &data, &cycle, &modelled));
  data.observer = compare, data.progress = keep_going;
  progress_start(&c->bar);
  weft_status status = run_side(c, &data, &rtl, &actual);
  progress_end(&c->bar);
  WEFT_TRY(status);

  const weft_event *unshared = c->shared < c->count ? &c->events[c->shared] : NULL;
  if (c->diverged || (unshared && actual.status == WEFT_OK)) {
    return report_divergence(c, unshared, c->diverged ? &c->stray : NULL);
  }
  if (strcmp(modelled.message, actual.message) != 0) {
    return WEFT_FAIL(WEFT_MISMATCH, "cycle and rtl end differently\n  cycle: %s\n  rtl:   %s", modelled.message,
                     actual.message);
  }
  if (unshared) return report_divergence(c, unshared, NULL);
  printf("cycle and rtl agree in all %s events: %s\n", TABLE_NUMBER((int64_t)c->count), cli_printable(actual.message));
  return WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count;
  array_set inputs;
  program *p;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(cli_load_program(operands[0], inputs.arrays, inputs.count, &p));
  comparison c = {.program = p};
  weft_status status = cli_check_config(&p->config);
  if (status == WEFT_OK) status = run_both(&c);
  free(c.events);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "diverge", .operands = "MODEL", .least = 1, .most = 1,
            .summary = "Name the first instruction and unit at which cycle's timing leaves rtl's",
            .details =
                "It compares every start, retirement and change of state, and stops at the first that differs.\n"
                "MODEL is as for `weft run`. No timing depends on data, so the inputs are seeded.",
            .groups = {options, cli_device_options, cli_compile_options}, .run = run)
