#include "driver/cli/validation.h"

#include "driver/cli/groups.h"
#include "driver/cli/inputs.h"
#include "driver/tools/check/case.h"

static cli_list input_files;
static int64_t seed;
static bool quantize;

const cli_option cli_subject_options[] = {
    {"input", 'i', "[NAME=]X.npy", "An input, as for `weft run`; without any, inputs are seeded", .list = &input_files},
    {"quantize-input", 0, NULL, "The input holds real values: quantise it with the model's scale", .flag = &quantize},
    {"seed", 0, "S", "Another seed for whatever is random", .number = &seed},
    {0}};

static weft_status take_samples(cli_subject *s, const array_set *given, int64_t samples, int seeded_samples) {
  const graph *g = s->graph;
  stack *stacks = NULL;
  s->seeded = given->count == 0;
  if (s->seeded && quantize) return WEFT_FAIL(WEFT_BAD_INPUT, "--quantize-input needs --input");
  if (!s->seeded) WEFT_TRY(inputs_match(g, given, quantize, samples, &stacks, &samples));
  if (s->seeded && samples == 0) samples = seeded_samples;
  if (samples < 1 || samples > CLI_ANY_COUNT)
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected 1 to %d samples", CLI_ANY_COUNT);
  s->samples = (int)samples;
  if (!(s->inputs = pool_alloc(&cli_memory, samples * g->input_count, sizeof *s->inputs))) return WEFT_NO_MEMORY;
  for (int64_t sample = 0; sample < samples; sample++) {
    const void **inputs = &s->inputs[sample * g->input_count];
    if (!stacks) WEFT_TRY(case_random_inputs(g, s->seed * samples + sample, &cli_memory, inputs));
    for (int i = 0; stacks && i < graph_inputs(g).count; i++) inputs[i] = stack_sample(&stacks[i], sample);
    if (stacks) case_first_state(g, inputs);
  }
  return WEFT_OK;
}

weft_status cli_with_subject(const char *path, int64_t samples, int seeded_samples, weft_status (*use)(cli_subject *)) {
  array_set given;
  cli_subject s = {.seed = seed};
  WEFT_TRY(arrays_read("--input", &input_files, &given));
  WEFT_TRY(cli_read_model(path, given.arrays, given.count, &s.model, &s.program));
  s.graph = s.model ? s.model : s.program->graph;
  weft_status status = take_samples(&s, &given, samples, seeded_samples);
  if (status == WEFT_OK) status = use(&s);
  graph_destroy(s.model);
  program_destroy(s.program);
  return status;
}
