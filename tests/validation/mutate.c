// Usage: mutate COUNT SEED MODEL...
// Changes one field or one constant byte of a compiled program at a time, and sets the verifier's verdict against what
// the Verilog does. Exits with 1 if the verifier accepts a mutant that changes an output or faults.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/verify/memo.h"
#include "compiler/verify/verify.h"
#include "driver/api/model.h"
#include "driver/tools/check/case.h"
#include "tests/validation/mutation.h"

enum { TRIALS = 4, SLOWDOWN_LIMIT = 8, MAX_NAMES = 256 };
static const uint32_t LATENCIES[TRIALS] = {64, 1, 200, 17};

static const char *const GROUP_NAMES[MUTATION_GROUPS] = {
    "Tokens", "Addresses", "Strides", "Counts and limits", "Other fields", "Constant bytes", "Fields of steps"};

typedef struct {
  const char *path;
  program *p;
  weft_argument *arguments[TRIALS];  // inputs, then outputs
  uint64_t digests[TRIALS], cycles[TRIALS];
} subject;

typedef struct {
  char name[MUTATION_NAME_BYTES];
  int count;
} tally;

static pool memory;
static weft_device *device;
static uint64_t state;
static int counts[MUTATION_GROUPS][2][2];  // by rejected, then by changed
static tally accepted[MAX_NAMES], unseen[MAX_NAMES];

static void count_name(tally *list, const char *name) {
  while (list->count && strcmp(list->name, name) != 0) list++;
  snprintf(list->name, sizeof list->name, "%s", name);
  list->count++;
}

// ---- Running

// Of every device step's outputs, so that a softmax on the host hides nothing.
static uint64_t digest_outputs(const weft_model *model) {
  const program *p = model->program;
  uint64_t digest = 0;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int i = 0; step->on_device && i < step->output_count; i++) {
      int tensor = step->outputs[i].tensor;
      const uint8_t *bytes = model_value(model, tensor);
      for (size_t at = weft_type_bytes(&p->graph->tensors[tensor].type); at--;) digest = hash_step(digest, bytes[at]);
    }
  }
  return digest;
}

static weft_status run_trial(const subject *s, int trial, uint64_t cycle_limit, uint64_t *digest, uint64_t *cycles) {
  const graph *g = s->p->graph;
  WEFT_TRY(weft_device_set_timing(device, LATENCIES[trial], trial));
  weft_model *model;
  WEFT_TRY(model_load(device, s->p, true, &model));
  weft_wait_options wait = {.size = sizeof wait, .cycle_limit = cycle_limit};
  const weft_argument *arguments = s->arguments[trial];
  weft_status status =
      weft_model_run(model, arguments, g->input_count, arguments + g->input_count, g->output_count, &wait);
  if (status == WEFT_OK) {
    *digest = digest_outputs(model);
    *cycles = weft_model_report(model)->cost.cycles;
  }
  weft_model_unload(model);
  return status;
}

static weft_status make_arguments(subject *s, int trial) {
  const graph *g = s->p->graph;
  const void **inputs = pool_alloc(&memory, g->input_count, sizeof *inputs);
  if (!inputs) return WEFT_NO_MEMORY;
  WEFT_TRY(case_random_inputs(g, trial, &memory, inputs));
  return case_arguments(g, inputs, &memory, &s->arguments[trial]);
}

static weft_status prepare(subject *s) {
  WEFT_TRY(weft_compile(s->path, NULL, &s->p));
  WEFT_TRY(verify_verdict(s->p));
  if (!s->p->instr_count) return WEFT_FAIL(WEFT_BAD_INPUT, "the program has no instructions");
  for (int trial = 0; trial < TRIALS; trial++) {
    WEFT_TRY(make_arguments(s, trial));
    WEFT_TRY(run_trial(s, trial, 0, &s->digests[trial], &s->cycles[trial]));
  }
  return WEFT_OK;
}

// A rejected mutant may run for ever. An accepted one is given all the time that it needs.
static weft_status changes_output(const subject *s, bool rejected, bool *changed) {
  *changed = false;
  for (int trial = 0; trial < TRIALS && !*changed; trial++) {
    uint64_t digest = 0, cycles;
    weft_status status = run_trial(s, trial, rejected ? SLOWDOWN_LIMIT * s->cycles[trial] : 0, &digest, &cycles);
    if (status != WEFT_OK && status != WEFT_FAULT && status != WEFT_TIMEOUT) return status;
    *changed = status != WEFT_OK || digest != s->digests[trial];
  }
  return WEFT_OK;
}

static weft_status judge(const subject *s, mutation_group g, const char *name, uint64_t place) {
  verify_report report;
  weft_status verdict = verify_program(s->p, NULL, 0, &report);
  // Past its limits the verifier gives no verdict, which is no acceptance.
  const char *kind = report.finding_count ? verify_kind_name(report.findings[0].kind) : "limit";
  verify_report_free(&report);
  if (verdict != WEFT_OK && verdict != WEFT_MISMATCH && verdict != WEFT_UNSUPPORTED) return verdict;
  bool rejected = verdict != WEFT_OK, changed;
  WEFT_TRY(changes_output(s, rejected, &changed));
  counts[g][rejected][changed]++;
  if (!changed) count_name(rejected ? unseen : accepted, rejected ? kind : name);
  if (changed && !rejected) printf("MISSED: %s: %s at %" PRIu64 "\n", s->path, name, place);
  return WEFT_OK;
}

static weft_status mutate_once(const subject *s, mutation_group g) {
  mutation m = mutation_make(s->p, g, &state);
  weft_status status = judge(s, g, m.name, m.place);
  mutation_undo(&m);
  return status;
}

// ---- The campaign

static void print_tallies(const char *title, const tally *list) {
  printf("\n%s:", title);
  for (; list->count; list++) printf(" %s %d%s", list->name, list->count, list[1].count ? "," : "");
  printf("\n");
}

static weft_status print_results(void) {
  int totals[2][2] = {0};
  printf(
      "| Mutated | Changes an output, rejected | Changes an output, accepted | No change seen, rejected | No change "
      "seen, accepted |\n|---|---|---|---|---|\n");
  for (mutation_group g = 0; g <= MUTATION_GROUPS; g++) {
    int(*row)[2] = g < MUTATION_GROUPS ? counts[g] : totals;
    printf("| %s | %d | %d | %d | %d |\n", g < MUTATION_GROUPS ? GROUP_NAMES[g] : "All", row[1][1], row[0][1],
           row[1][0], row[0][0]);
    for (int i = 0; i < 4 && g < MUTATION_GROUPS; i++) totals[i / 2][i % 2] += row[i / 2][i % 2];
  }
  print_tallies("Rejected with no change seen, by first finding", unseen);
  print_tallies("Accepted", accepted);
  if (totals[0][1]) return WEFT_FAIL(WEFT_MISMATCH, "the verifier accepted %d wrong programs", totals[0][1]);
  return totals[1][1] ? WEFT_OK : WEFT_FAIL(WEFT_MISMATCH, "no mutant changed an output, so nothing was tested");
}

static weft_status campaign(long count, subject *subjects, int subject_count) {
  WEFT_TRY(weft_device_open(
      &(weft_device_options){.size = sizeof(weft_device_options), .backend = "rtl", .power_on_seed = 1}, &device));
  for (int i = 0; i < subject_count; i++) WEFT_TRY(weft_error_at(prepare(&subjects[i]), "%s", subjects[i].path));
  for (long turn = 0, made = 0; made < count; turn++) {
    const subject *s = &subjects[turn / MUTATION_GROUPS % subject_count];
    if (!mutation_applies(s->p, turn % MUTATION_GROUPS)) continue;
    WEFT_TRY(weft_error_at(mutate_once(s, turn % MUTATION_GROUPS), "mutant %ld", made++));
  }
  return print_results();
}

int main(int count, char **arguments) {
  subject *subjects = count > 3 ? pool_alloc(&memory, count - 3, sizeof *subjects) : NULL;
  if (!subjects) {
    fprintf(stderr, "usage: mutate COUNT SEED MODEL...\n");
    return 2;
  }
  for (int i = 3; i < count; i++) subjects[i - 3].path = arguments[i];
  state = strtoull(arguments[2], NULL, 10);
  weft_status status = campaign(strtol(arguments[1], NULL, 10), subjects, count - 3);
  if (status != WEFT_OK) fprintf(stderr, "mutate: %s\n", weft_last_error());
  for (int i = 3; i < count; i++) program_destroy(subjects[i - 3].p);
  weft_device_close(device);
  pool_free(&memory);
  return status != WEFT_OK;
}
