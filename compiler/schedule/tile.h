// The geometry of one tile of a job: the boxes that it needs, and its instructions.
#ifndef COMPILER_SCHEDULE_TILE_H
#define COMPILER_SCHEDULE_TILE_H

#include "compiler/schedule/staging.h"

// An axis is cut into `pieces`, at multiples of `granule`. The first and the last have as many granules as `ends` says,
// unless that is 0; the others share the rest evenly.
typedef struct {
  int64_t pieces, granule, ends[2];
  bool backwards;  // the pieces are taken from the last, which is the ragged one; not for an axis that is summed over
} cut;

typedef struct {
  cut cuts[AXIS_COUNT];
  int algorithm;
  bool whole_pixels;
  bool interleaved;  // one tile for each accumulator bank takes each piece of the sum before any takes the next
  int taper;         // how many times the last tile is halved, so that little is left to drain when the computing ends
} tiling;

typedef struct {
  int64_t begin[AXIS_COUNT], count[AXIS_COUNT];
} tile;

// Whether every piece has something in it.
bool cut_is_valid(const cut *c, int64_t extent);
int64_t cut_longest(const cut *c, int64_t extent);

// The tiles of the result in the order of the algorithm, and the parts in which each is summed.
int64_t tiling_tiles(const tiling *t);
int64_t tiling_parts(const tiling *t);
tile tile_numbered(const job *j, const tiling *t, int64_t number);
void tile_take_part(tile *part, const job *j, const tiling *t, int64_t number);

// The longest piece of each axis, placed at 0.
tile tile_largest(const job *j, const tiling *t);

// One job's computes and drains, and at least one load.
double tiling_least_instructions(const tiling *t);

bool algorithm_pixels_outer(int algorithm);
bool algorithm_packs_rows(int algorithm);

// How many pixels count as one: 1 unless the algorithm folds. The weights are staged this many times.
int64_t tiling_fold(const tiling *t);

// The same for the drains and their parameters, which fold only if a pixel ends within an accumulator row.
int64_t tiling_drain_fold(const weft_config *config, const job *j, const tiling *t);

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
box tile_weights(const job *j, const tiling *t, const tile *part);
box tile_corrections(const job *j, const tiling *t, const tile *part);
box tile_side(const job *j, const tile *part);  // less any channels that are padding
int64_t tile_acc_rows(const weft_config *config, const job *j, const tiling *t, const tile *part);

// All but the addresses in the weight, accumulator, parameter and side SRAMs. `input` may be that of a larger tile.
weft_instr tile_compute(const job *j, const tiling *t, const tile *part, const tile_input *input);
weft_instr tile_drain(const weft_config *config, const job *j, const tiling *t, const tile *part, int output);

#endif
