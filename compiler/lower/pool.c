// Pools and means, on the depthwise unit.
#include "compiler/lower/lowering.h"

enum { LOSING_PAD = -256, MAX_RECTANGLES = 1024 };

// Results along one axis whose windows count the same number of taps.
typedef struct {
  int64_t begin, count, taps;
} stretch;

// The counted taps of one result. Sets `*next` to the first later result at which a tap enters or leaves the image.
static int64_t counted_taps(const graph *g, const graph_node *node, int axis, int64_t result, int64_t *next) {
  const graph_window *w = &node->window;
  *next = op_output(g, node)->shape[1 + axis];
  if (node->average_pool.counts_padding) return w->kernel[axis];
  int64_t first = result * w->stride[axis] - w->pad_before[axis], before[2];
  const int64_t edges[] = {0, op_input(g, node, 0)->shape[1 + axis]};
  for (int i = 0; i < 2; i++) {
    before[i] = least(divide_up(most(edges[i] - first, 0), w->dilation[axis]), w->kernel[axis]);
    int64_t gap = edges[i] - first - (before[i] - 1) * w->dilation[axis];
    if (before[i]) *next = least(*next, result + divide_up(gap, w->stride[axis]));
  }
  return before[1] - before[0];
}

// Starts from a zeroed stretch, and returns false after the last.
static bool next_stretch(const graph *g, const graph_node *node, int axis, stretch *s) {
  int64_t results = op_output(g, node)->shape[1 + axis], end, next;
  s->begin += s->count;
  if (s->begin == results) return false;
  s->taps = counted_taps(g, node, axis, s->begin, &end);
  while (end < results && counted_taps(g, node, axis, end, &next) == s->taps) end = next;
  s->count = end - s->begin;
  return true;
}

static bool find_rescale(const graph *g, const graph_node *node, int64_t divisor, fit_rescale *fit) {
  if (divisor > 0) return fit_average(g, node, divisor, fit);
  *fit = (fit_rescale){numerics_float_scale(1), graph_zero(&node->output_quant, 0)};
  return true;
}

const char *average_pool_obstacle(const lowering *l) {
  fit_rescale fit;
  int rectangles = 0;
  for (stretch rows = {0}; next_stretch(l->graph, l->node, 0, &rows);) {
    for (stretch columns = {0}; next_stretch(l->graph, l->node, 1, &columns);) {
      if (++rectangles > MAX_RECTANGLES) return "its windows have too many different divisors";
      if (find_rescale(l->graph, l->node, rows.taps * columns.taps, &fit)) continue;
      if (l->node->rule != GRAPH_RULE_ONNX) return "no rescale gives the oracle's average for every sum";
      return "near a tie ONNX Runtime's float sum depends on the cells, so no rescale of their integer sum is exact";
    }
  }
  return NULL;
}

static job pool_job(lowering *l) {
  job j = l->base;
  lower_set_window(l, &j);
  bool folds = l->node->window.stride[1] == 1 && fold_factor(l->config, j.pixel_bytes, j.shape.extent[AXIS_X]) > 1;
  if (folds) l->task->allowed |= 1 << ALGORITHM_DEPTHWISE_FOLDED;
  return j;
}

// One job for each rectangle of results that share a divisor.
weft_status lower_average_pool(lowering *l) {
  const graph_node *node = l->node;
  job whole = pool_job(l);
  whole.compute.act_zero = fit_average_zero(node);
  if (node->average_pool.counts_padding)
    whole.compute.pad = graph_zero(&node->input_quant[0], 0) - fit_average_zero(node);
  for (stretch rows = {0}; next_stretch(l->graph, node, 0, &rows);) {
    for (stretch columns = {0}; next_stretch(l->graph, node, 1, &columns);) {
      fit_rescale fit;
      find_rescale(l->graph, node, rows.taps * columns.taps, &fit);
      job j = whole;
      lower_set_rescale(&j, fit.scale, fit.zero, node->low, node->high);
      for (int axis = 0; axis < 2; axis++) {
        const stretch *part = axis == 0 ? &rows : &columns;
        j.shape.extent[axis] = part->count;
        j.shape.window[axis].pad -= part->begin * j.shape.window[axis].stride;
        j.outputs[0].offset += part->begin * j.output_stride[axis];
      }
      WEFT_TRY(lower_append_images(l, &j, NULL));
    }
  }
  return WEFT_OK;
}

// The images are rows, and each one's pixels are the taps of a single window.
weft_status lower_mean(lowering *l) {
  const graph_node *node = l->node;
  const weft_type *x = op_input(l->graph, node, 0);
  int64_t images = x->shape[0], cells = op_volume(x, 1, 3), channels = x->shape[3];
  job j = l->base;
  j.shape.extent[AXIS_Y] = j.shape.window[0].size = images;
  j.shape.extent[AXIS_KX] = j.shape.window[1].size = cells;
  j.shape.extent[AXIS_CHANNEL] = j.pixel_bytes = j.input.stride[1] = j.output_stride[0] = channels;
  j.input.stride[0] = cells * channels;
  j.compute.act_zero = graph_zero(&node->input_quant[0], 0);
  lower_set_rescale(&j, numerics_mean_scale(node, cells), graph_zero(&node->output_quant, 0), node->low, node->high);
  if (channels == 1 && images > 1 && cells <= LOWER_MAX_ONES) {
    // One channel would use one lane, so the array sums the rows.
    j.opcode = WEFT_OP_GEMM;
    j.shape.extent[AXIS_KX] = j.shape.window[1].size = 1;
    j.shape.extent[AXIS_DEPTH] = j.pixel_bytes = j.input.stride[1] = cells;
    j.output_stride[1] = 1;
    l->task->allowed = ALGORITHMS_ARRAY;
    WEFT_TRY(lower_set_ones(l, &j, AXIS_DEPTH));
  }
  return lower_append(l, &(job_series){.first = j});
}

const char *max_pool_obstacle(const lowering *l) {
  job j;
  lower_set_window(l, &j);
  bool fits = most(j.shape.extent[AXIS_KY], j.shape.extent[AXIS_KX]) <= JOB_MAX_TAPS &&
              job_window_bytes(&j.shape) <= weft_sram_bytes(l->config, WEFT_SRAM_ACT);
  return fits ? NULL : "one window is too large for the activation SRAM or for an instruction";
}

weft_status lower_max_pool(lowering *l) {
  job j = pool_job(l);
  j.opcode = WEFT_OP_MAX;
  j.compute.pad = LOSING_PAD;
  lower_set_rescale(&j, numerics_float_scale(1), 0, l->node->low, l->node->high);
  return lower_append_images(l, &j, NULL);
}
