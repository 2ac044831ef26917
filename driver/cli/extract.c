// weft extract: one layer, with its real input and expected output, as a case that stands alone.
#include <stdio.h>

#include "driver/cli/groups.h"
#include "driver/cli/validation.h"
#include "driver/tools/check/case.h"

static const char *folder, *layer_text;
static int64_t sample;
static const cli_option options[] = {
    {"layer", 0, "N", "The layer, by its index in the report or by name", .text = &layer_text, .required = true},
    {"output", 'o', "DIR", "The folder to write (default: layerN)", .text = &folder},
    {"sample", 0, "K", "Take sample K of the input, counted from 0", .number = &sample, .most = CLI_ANY_COUNT - 1},
    {0}};

static weft_status extract(cli_subject *s) {
  int layer;
  WEFT_TRY(cli_find_layer(s->graph, "--layer", layer_text, &layer));
  if (sample >= s->samples) return WEFT_FAIL(WEFT_BAD_INPUT, "--sample: the input has only %d", s->samples);
  if (!folder && !(folder = pool_format(&cli_memory, "layer%d", layer))) return WEFT_NO_MEMORY;
  graph_case part;
  WEFT_TRY(case_of_layer(s->graph, &s->inputs[sample * s->graph->input_count], layer, &part));
  weft_status status = case_write(&part, folder);
  graph_destroy(part.graph);
  if (status != WEFT_OK) return status;
  printf("wrote layer %d (%s \"%s\") to %s, as it runs on %s input\n", layer, cli_printable(s->graph->layers[layer].op),
         cli_printable(s->graph->layers[layer].name), cli_printable(folder), s->seeded ? "a seeded" : "the given");
  return WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count;
  return cli_with_subject(operands[0], sample + 1, 1, extract);
}

CLI_COMMAND(.name = "extract", .operands = "MODEL", .least = 1, .most = 1,
            .summary = "Write one layer, with its input and expected output, as a case",
            .details =
                "The case is model.graph, which every command takes as a MODEL, with input.npy and expected.npy.",
            .groups = {options, cli_subject_options}, .run = run)
