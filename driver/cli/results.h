// Writes a run's outputs and layers to files.
#ifndef DRIVER_CLI_RESULTS_H
#define DRIVER_CLI_RESULTS_H

#include "driver/cli/batch.h"

// Refuses `--output` arguments that results_write_outputs would refuse, so that no run is lost to them.
WEFT_CHECKED weft_status results_check_outputs(const graph *g, const cli_list *arguments);
WEFT_CHECKED weft_status results_write_outputs(const batch *b, const cli_list *arguments);

// A layer's name in a dump, such as "op03_CONV_2D".
enum { LAYER_KEY_BYTES = 80 };
const char *results_layer_key(const graph *g, int layer, char key[LAYER_KEY_BYTES]);

// Puts the kept layers of a finished batch in the source model's order of axes.
WEFT_CHECKED weft_status results_restore_layouts(batch *b);
weft_type results_layer_type(const graph *g, int layer);

// Before the run: makes the folder, and refuses one in which layers of an earlier dump would stay.
WEFT_CHECKED weft_status results_check_dump(const program *p, const char *path);

// Writes a .npy file for each layer into a folder, or all into one .npz file.
WEFT_CHECKED weft_status results_dump_layers(const batch *b, const char *path);

#endif
