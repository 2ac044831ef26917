// The geometry of one tile of a job: the boxes that it needs, and its instructions.
#ifndef COMPILER_SCHEDULE_TILE_H
#define COMPILER_SCHEDULE_TILE_H

#include "compiler/schedule/emit.h"

typedef struct {
  int64_t begin[AXIS_COUNT], count[AXIS_COUNT];
} tile;

// Whether every piece has something in it.
bool cut_is_valid(const cut *c, int64_t extent);
int64_t cut_longest(const cut *c, int64_t extent);
void tile_take_piece(tile *part, const job *j, const tiling *t, int axis, int64_t turn);

// The longest piece of each axis, placed at 0.
tile tile_largest(const job *j, const tiling *t);

// One job's computes and drains, and at least one load.
double tiling_least_instructions(const tiling *t);

bool algorithm_pixels_outer(int algorithm);
bool algorithm_packs_rows(int algorithm);

// How many pixels count as one: 1 unless the algorithm folds. The weights are staged this many times.
int64_t tiling_fold(const weft_config *config, const job *j, const tiling *t);

// The axis that walks the input's channels.
int job_input_axis(const job *j);

// The inputs that a tile's windows span along y (axis 0) or x, padding included.
int64_t tile_reach(const job *j, const tile *part, int axis);

// The rows, columns and channels of the input that a tile reads, which may be none at all.
typedef struct {
  box bytes;
  int64_t corner[3];          // the first of each
  int64_t address, pitch[2];  // in the activation SRAM; the caller sets `address` once it has staged the box
} tile_input;

tile_input tile_find_input(const job *j, const tiling *t, const tile *part);

// As it would be with no padding before the image. No tile reads more than the largest does so.
tile_input tile_unpadded_input(const job *j, const tiling *t, const tile *part);

bool job_has_weights(const job *j);
box tile_weights(const weft_config *config, const job *j, const tiling *t, const tile *part);
box tile_corrections(const weft_config *config, const job *j, const tiling *t, const tile *part);
box tile_side(const job *j, const tile *part);
int64_t tile_acc_rows(const weft_config *config, const tile *part);

// All but the addresses in the weight, accumulator, parameter and side SRAMs. `input` may be that of a larger tile.
weft_instr tile_compute(const weft_config *config, const job *j, const tiling *t, const tile *part,
                        const tile_input *input);
weft_instr tile_drain(const job *j, const tile *part, int output);

#endif
