#include "compiler/schedule/tile.h"

#include "driver/base/arithmetic.h"

static int64_t even_pieces(const cut *c) { return c->pieces - (c->ends[0] > 0) - (c->ends[1] > 0); }

static int64_t even_granules(const cut *c, int64_t extent) {
  return divide_up(extent, c->granule) - c->ends[0] - c->ends[1];
}

bool cut_is_valid(const cut *c, int64_t extent) {
  return c->ends[0] >= 0 && c->ends[1] >= 0 && even_pieces(c) > 0 && even_granules(c, extent) >= even_pieces(c);
}

int64_t cut_longest(const cut *c, int64_t extent) {
  int64_t even = divide_up(even_granules(c, extent), even_pieces(c));
  return least(extent, most(even, most(c->ends[0], c->ends[1])) * c->granule);
}

// Of the even pieces, the longer come first.
static int64_t cut_boundary(const cut *c, int64_t extent, int64_t piece) {
  if (piece == 0 || piece == c->pieces) return piece ? extent : 0;
  int64_t granules = even_granules(c, extent), pieces = even_pieces(c), before = piece - (c->ends[0] > 0);
  return (c->ends[0] + before * (granules / pieces) + least(before, granules % pieces)) * c->granule;
}

static void take_piece(tile *part, const job *j, const tiling *t, int axis, int64_t turn) {
  const cut *c = &t->cuts[axis];
  int64_t piece = c->backwards ? c->pieces - 1 - turn : turn;
  part->begin[axis] = cut_boundary(c, j->shape.extent[axis], piece);
  part->count[axis] = cut_boundary(c, j->shape.extent[axis], piece + 1) - part->begin[axis];
}

int64_t tiling_tiles(const tiling *t) {
  return t->cuts[AXIS_Y].pieces * t->cuts[AXIS_X].pieces * t->cuts[AXIS_CHANNEL].pieces;
}
int64_t tiling_parts(const tiling *t) {
  return t->cuts[AXIS_KY].pieces * t->cuts[AXIS_KX].pieces * t->cuts[AXIS_DEPTH].pieces;
}

tile tile_numbered(const job *j, const tiling *t, int64_t number) {
  int64_t columns = t->cuts[AXIS_X].pieces, pixels = t->cuts[AXIS_Y].pieces * columns;
  int64_t channels = t->cuts[AXIS_CHANNEL].pieces;
  bool pixels_outer = algorithm_pixels_outer(t->algorithm);
  int64_t pixel = pixels_outer ? number / channels : number % pixels;
  tile part = {0};
  take_piece(&part, j, t, AXIS_Y, pixel / columns);
  take_piece(&part, j, t, AXIS_X, pixel % columns);
  take_piece(&part, j, t, AXIS_CHANNEL, pixels_outer ? number % channels : number / pixels);
  return part;
}

void tile_take_part(tile *part, const job *j, const tiling *t, int64_t number) {
  for (int axis = AXIS_DEPTH; axis >= AXIS_KY; number /= t->cuts[axis--].pieces) {
    take_piece(part, j, t, axis, number % t->cuts[axis].pieces);
  }
}

tile tile_largest(const job *j, const tiling *t) {
  tile part = {0};
  for (int axis = 0; axis < AXIS_COUNT; axis++) part.count[axis] = cut_longest(&t->cuts[axis], j->shape.extent[axis]);
  return part;
}

double tiling_least_instructions(const tiling *t) {
  return (double)tiling_tiles(t) * (double)(tiling_parts(t) + 1) + 1;
}

bool algorithm_pixels_outer(int algorithm) {
  return algorithm == ALGORITHM_ARRAY_PIXELS_OUTER || algorithm == ALGORITHM_PACKED_PIXELS_OUTER ||
         algorithm == ALGORITHM_DEPTHWISE_PIXELS_OUTER;
}

bool algorithm_packs_rows(int algorithm) { return ALGORITHMS_PACKED >> algorithm & 1; }

int64_t tiling_fold(const tiling *t) {
  return t->algorithm == ALGORITHM_DEPTHWISE_FOLDED ? t->cuts[AXIS_X].granule : 1;
}

int64_t tiling_drain_fold(const weft_config *config, const job *j, const tiling *t) {
  return j->shape.extent[AXIS_CHANNEL] % config->array_size ? tiling_fold(t) : 1;
}

int job_input_axis(const job *j) { return j->opcode == WEFT_OP_GEMM ? AXIS_DEPTH : AXIS_CHANNEL; }

static int64_t first_input(const job *j, const tile *part, int axis) {
  const job_window *w = &j->shape.window[axis];
  return part->begin[axis] * w->stride + part->begin[AXIS_KY + axis] * w->dilation - w->pad;
}

int64_t tile_reach(const job *j, const tile *part, int axis) {
  const job_window *w = &j->shape.window[axis];
  return (part->count[axis] - 1) * w->stride + (part->count[AXIS_KY + axis] - 1) * w->dilation + 1;
}

tile_input tile_find_input(const job *j, const tiling *t, const tile *part) {
  tile_input input = {.bytes = {j->input.at, {1}, {0}}};
  int64_t *count = &input.bytes.count[1];
  for (int axis = 0; axis < 2; axis++) {
    int64_t first = first_input(j, part, axis);
    input.corner[axis] = most(first, 0);
    count[axis] = most(0, least(first + tile_reach(j, part, axis), j->shape.window[axis].size) - input.corner[axis]);
  }
  input.corner[2] = t->whole_pixels ? -j->first_channel : part->begin[job_input_axis(j)];
  count[2] = t->whole_pixels ? j->pixel_bytes : part->count[job_input_axis(j)];
  for (int axis = 0; axis < 3; axis++) {
    input.bytes.stride[1 + axis] = j->input.stride[axis];
    input.bytes.at.offset += input.corner[axis] * j->input.stride[axis];
  }
  bool on_chip = j->input.at.space == SPACE_ACT;
  input.address = on_chip ? input.bytes.at.offset : 0;
  input.pitch[0] = on_chip ? j->input.stride[0] : count[1] * count[2];
  input.pitch[1] = on_chip ? j->input.stride[1] : count[2];
  return input;
}

tile_input tile_unpadded_input(const job *j, const tiling *t, const tile *part) {
  job unpadded = *j;
  unpadded.shape.window[0].pad = unpadded.shape.window[1].pad = 0;
  return tile_find_input(&unpadded, t, part);
}

bool job_has_weights(const job *j) { return j->opcode == WEFT_OP_GEMM || j->opcode == WEFT_OP_DEPTHWISE; }

box tile_weights(const job *j, const tiling *t, const tile *part) {
  static const int orders[2][BOX_RANK] = {{AXIS_CHANNEL, AXIS_KY, AXIS_KX, AXIS_DEPTH},
                                          {AXIS_KY, AXIS_KX, AXIS_DEPTH, AXIS_CHANNEL}};
  const int *order = orders[j->compute.by_row || j->opcode == WEFT_OP_DEPTHWISE];
  box b = {.at = j->weights};
  for (int i = 0; i < BOX_RANK; i++) {
    b.count[i] = part->count[order[i]];
    b.stride[i] = j->weight_stride[order[i]];
    b.at.offset += part->begin[order[i]] * b.stride[i];
  }
  if (j->opcode == WEFT_OP_DEPTHWISE) {
    b.count[2] = tiling_fold(t);
    b.stride[2] = 0;
  }
  return b;
}

box tile_corrections(const job *j, const tiling *t, const tile *part) {
  box b = box_run(location_plus(j->corrections, j->first_param + part->begin[AXIS_CHANNEL]), part->count[AXIS_CHANNEL]);
  b.count[2] = tiling_fold(t);
  return b;
}

box tile_side(const job *j, const tile *part) {
  int64_t first = j->first_param + part->begin[AXIS_CHANNEL] - j->side_pad.first,
          end = first + part->count[AXIS_CHANNEL];
  if (j->side_pad.channels) end = least(end, j->side_pad.channels);
  first = most(first, 0);
  const int64_t *stride = j->side.stride;
  int64_t offset = part->begin[AXIS_Y] * stride[0] + part->begin[AXIS_X] * stride[1] + first * stride[2];
  return (box){location_plus(j->side.at, offset),
               {1, part->count[AXIS_Y], part->count[AXIS_X], most(end - first, 0)},
               {0, stride[0], stride[1], stride[2]}};
}

static int64_t drained_channels(const job *j, const tile *part, int64_t fold) {
  return part->count[AXIS_CHANNEL] * (j->unfolds ? part->count[AXIS_KX] : fold);
}

int64_t tile_acc_rows(const weft_config *config, const job *j, const tiling *t, const tile *part) {
  int64_t fold = tiling_drain_fold(config, j, t),
          blocks = divide_up(drained_channels(j, part, fold), config->array_size);
  return part->count[AXIS_Y] * (part->count[AXIS_X] / fold) * blocks;
}

// A step that is never taken is left 0, since it might not fit its field.
static int64_t step(int64_t count, int64_t bytes) { return count > 1 ? bytes : 0; }

static void set_walk(weft_compute_fields *c, const job *j, const tile *part, const tile_input *input) {
  const job_window *y = &j->shape.window[0], *x = &j->shape.window[1];
  const int64_t *count = &input->bytes.count[1];
  if (box_bytes(&input->bytes) == 0) return;  // limits of 0 make everything padding
  int64_t channel = part->begin[job_input_axis(j)] - input->corner[2];
  c->act = input->address + channel;
  c->y_start = (first_input(j, part, 0) - input->corner[0]) * input->pitch[0];
  c->y_step = step(c->height, y->stride * input->pitch[0]);
  c->ky_step = step(c->kernel_height, y->dilation * input->pitch[0]);
  c->y_limit = (count[0] - 1) * input->pitch[0] + 1;
  c->x_start = (first_input(j, part, 1) - input->corner[1]) * input->pitch[1];
  c->x_step = step(c->width, x->stride * input->pitch[1]);
  c->kx_step = step(c->kernel_width, x->dilation * input->pitch[1]);
  c->x_limit = (count[1] - 1) * input->pitch[1] + part->count[job_input_axis(j)];
}

weft_instr tile_compute(const job *j, const tiling *t, const tile *part, const tile_input *input) {
  weft_instr instr = {.header.opcode = j->opcode, .compute = j->compute};
  weft_compute_fields *c = &instr.compute;
  c->height = part->count[AXIS_Y];
  c->width = part->count[AXIS_X];
  c->channels = part->count[AXIS_CHANNEL];
  c->kernel_height = part->count[AXIS_KY];
  c->kernel_width = part->count[AXIS_KX];
  c->depth = part->count[AXIS_DEPTH];
  c->accumulate = part->begin[AXIS_KY] || part->begin[AXIS_KX] || part->begin[AXIS_DEPTH];
  set_walk(c, j, part, input);
  if (algorithm_packs_rows(t->algorithm) || j->unfolds) {
    *(j->unfolds ? &c->channels : &c->depth) *= c->kernel_width;
    c->kernel_width = 1;
    c->kx_step = 0;
  }
  int64_t taps = c->kernel_height * c->kernel_width, copies = tiling_fold(t);
  if (j->opcode == WEFT_OP_GEMM) {
    c->weight_pitch = c->by_row ? step(c->depth, c->channels) : step(c->channels, taps * c->depth);
    c->tap_pitch = step(taps, c->by_row ? c->depth * c->channels : c->depth);
  } else if (j->opcode == WEFT_OP_DEPTHWISE) {
    c->tap_pitch = step(taps, copies * c->channels);
  }
  // Folded pixels are one pixel of more channels. The accumulators end up the same.
  if (c->width % copies == 0) {
    c->width /= copies;
    c->channels *= copies;
    c->x_step = step(c->width, c->x_step * copies);
  }
  return instr;
}

weft_instr tile_drain(const weft_config *config, const job *j, const tiling *t, const tile *part, int output) {
  int64_t fold = tiling_drain_fold(config, j, t);
  weft_instr instr = {.header.opcode = WEFT_OP_DRAIN, .drain = j->drain};
  weft_drain_fields *d = &instr.drain;
  location at = j->outputs[output];
  d->height = part->count[AXIS_Y];
  d->width = part->count[AXIS_X] / fold;
  d->channels = drained_channels(j, part, fold);
  d->target = at.space == SPACE_ACT ? WEFT_TARGET_ACT : WEFT_TARGET_MEMORY;
  d->region = at.space == SPACE_ACT ? 0 : at.space;
  d->offset = at.offset + part->begin[AXIS_Y] * j->output_stride[0] + part->begin[AXIS_X] * j->output_stride[1] +
              part->begin[AXIS_CHANNEL] * job_result_bytes(j);
  d->y_stride = step(d->height, j->output_stride[0]);
  d->x_stride = step(d->width, fold * j->output_stride[1]);
  if (d->output == WEFT_OUTPUT_ADD) d->side_pitch = step(d->height * d->width, d->channels);
  return instr;
}
