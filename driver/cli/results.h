// What becomes of a run's results: files of outputs and layers, and the comparison with what was expected.
#ifndef DRIVER_CLI_RESULTS_H
#define DRIVER_CLI_RESULTS_H

#include "driver/cli/batch.h"

// Refuses `--output` arguments that results_write_outputs would refuse, so that no run is lost to them.
WEFT_CHECKED weft_status results_check_outputs(const graph *g, const cli_list *arguments);
WEFT_CHECKED weft_status results_write_outputs(const batch *b, const cli_list *arguments);

// A layer's name in a dump, such as "op03_CONV_2D".
const char *results_layer_key(const graph *g, int layer);

// Puts the kept layers of a finished batch in the source model's order of axes.
WEFT_CHECKED weft_status results_restore_layouts(batch *b);
weft_type results_layer_type(const graph *g, int layer);

// Writes a .npy file for each layer into a folder, or all into one .npz file.
WEFT_CHECKED weft_status results_dump_layers(const batch *b, const char *path);

// The expected values of each output and each layer; `data` is NULL where there are none.
typedef struct {
  stack *outputs, *layers;
} expectation;

// Whether any of the arrays is for a layer and not for an output.
bool expect_names_layers(const graph *g, const array_set *set);

// `limited` says that --samples may leave expected samples over.
WEFT_CHECKED weft_status expect_match(const graph *g, const array_set *set, int64_t samples, bool limited,
                                      expectation *expected);

// WEFT_MISMATCH names the first layer, or else output, that differs, and its first wrong element.
WEFT_CHECKED weft_status expect_compare(const batch *b, const expectation *expected);

// The same for the samples that two stacks of one type both have.
WEFT_CHECKED weft_status expect_equal(const stack *got, const stack *expected);

#endif
