// TFLite_Detection_PostProcess, which ends an SSD: it decodes boxes against anchors, and suppresses those that overlap.
// Its outputs are the boxes, their classes, their scores and their number. Unused places hold 0.
#include <math.h>

#include "compiler/import/tflite/convert.h"
#include "compiler/ops/pick.h"

enum { ENCODINGS, SCORES, ANCHORS };
enum { OUT_BOXES, OUT_CLASSES, OUT_SCORES, OUT_COUNT, OUTPUTS };
enum { MAX_COUNT = 1 << 16 };

typedef struct {
  builder *b;
  int64_t boxes, classes, most, most_classes, most_by_class;
  bool by_class;  // suppression goes class by class, and not by each box's best score
  float least_score, most_overlap, scales[4];
} detector;

static weft_status read_option(const tflite_op *op, const char *key, double absent, float *value) {
  *value = (float)flex_number(op->custom_options, key, absent);
  OP_REQUIRE(isfinite(*value), "its option %s is missing, or is no number", key);
  return WEFT_OK;
}

static weft_status read_count(const tflite_op *op, const char *key, double absent, int64_t *count) {
  float value;
  WEFT_TRY(read_option(op, key, absent, &value));
  OP_REQUIRE(value >= 1 && value <= MAX_COUNT, "its option %s is %g, outside 1 to %d", key, value, MAX_COUNT);
  *count = (int64_t)value;
  return WEFT_OK;
}

static weft_status read_options(const tflite_op *op, detector *d) {
  static const char *const scales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
  d->by_class = flex_number(op->custom_options, "use_regular_nms", 0) != 0;
  WEFT_TRY(read_count(op, "num_classes", NAN, &d->classes));
  WEFT_TRY(read_count(op, "max_detections", NAN, &d->most));
  WEFT_TRY(read_count(op, "max_classes_per_detection", NAN, &d->most_classes));
  if (d->by_class) WEFT_TRY(read_count(op, "detections_per_class", 100, &d->most_by_class));
  for (int i = 0; i < 4; i++) WEFT_TRY(read_option(op, scales[i], NAN, &d->scales[i]));
  WEFT_TRY(read_option(op, "nms_score_threshold", 0, &d->least_score));
  WEFT_TRY(read_option(op, "nms_iou_threshold", NAN, &d->most_overlap));
  OP_REQUIRE(d->most_overlap > 0 && d->most_overlap <= 1, "its option nms_iou_threshold must be over 0, and at most 1");
  return WEFT_OK;
}

static weft_status check_inputs(const tflite_op *op, const detector *d) {
  const weft_type *codes = &op->inputs[ENCODINGS].type, *scores = &op->inputs[SCORES].type,
                  *anchors = &op->inputs[ANCHORS].type;
  OP_REQUIRE(op->output_count == OUTPUTS, "expected %d outputs", OUTPUTS);
  OP_REQUIRE(codes->rank == 3 && codes->shape[0] == 1 && codes->shape[2] >= 4 && scores->rank == 3 &&
                 scores->shape[0] == 1 && scores->shape[1] == d->boxes && anchors->rank == 2 &&
                 anchors->shape[0] == d->boxes && anchors->shape[1] == 4,
             "expected encodings [1, n, 4 or more], scores [1, n, classes] and anchors [n, 4]");
  OP_REQUIRE(scores->shape[2] == d->classes || scores->shape[2] == d->classes + 1,
             "expected scores for %lld classes, with or without the background", (long long)d->classes);
  for (int i = 0; i < op->input_count; i++) {
    if (op->inputs[i].type.dtype != WEFT_FLOAT32) WEFT_TRY(tflite_need_quantized(op, &op->inputs[i]));
  }
  return WEFT_OK;
}

// Some columns of an input, as floats [boxes, count].
static int columns(const detector *d, const tflite_value *x, int64_t first, int64_t count) {
  int t = builder_reshape(d->b, x->index, BUILDER_SHAPE(d->boxes, x->type.shape[x->type.rank - 1]));
  graph_node dequantize = {
      .op = GRAPH_DEQUANTIZE, GRAPH_INPUTS(builder_slice_axis(d->b, t, 1, first, 1, count)), .input_quant = {x->quant}};
  return x->type.dtype == WEFT_FLOAT32 ? dequantize.inputs[0] : builder_infer(d->b, dequantize, WEFT_FLOAT32);
}

// A y and an x for each box, from its centre (first = 0) or its size (2). The kernel decodes in float64.
static int pair(const detector *d, const tflite_value *x, int first) {
  return builder_convert(d->b, columns(d, x, first, 2), WEFT_FLOAT64);
}

static int decoded_pair(const detector *d, const tflite_value *encodings, int first) {
  int scales =
      builder_constant(d->b, (weft_type){WEFT_FLOAT64, 1, {2}}, (double[]){d->scales[first], d->scales[first + 1]});
  return builder_binary(d->b, ARRAY_DIVIDE, pair(d, encodings, first), scales);
}

static int decode(const detector *d, const tflite_value *x) {
  builder *b = d->b;
  int size = pair(d, &x[ANCHORS], 2),
      moved = builder_binary(b, ARRAY_MULTIPLY, decoded_pair(d, &x[ENCODINGS], 0), size);
  int centre = builder_convert(b, builder_binary(b, ARRAY_ADD, moved, pair(d, &x[ANCHORS], 0)), WEFT_FLOAT32);
  int grown = builder_binary(b, ARRAY_MULTIPLY, builder_unary(b, ARRAY_EXP, decoded_pair(d, &x[ENCODINGS], 2)), size);
  int half = builder_convert(b, builder_binary_with(b, ARRAY_MULTIPLY, grown, 0.5), WEFT_FLOAT32);
  int first = builder_binary(b, ARRAY_SUBTRACT, centre, half);
  return builder_concat(b, (int[]){first, builder_binary(b, ARRAY_ADD, centre, half)}, 2, 1);
}

static int suppress(const detector *d, int boxes, int scores, int64_t count) {
  graph_node node = {.op = GRAPH_SUPPRESS,
                     GRAPH_INPUTS(boxes, scores, builder_top_k(d->b, scores, d->boxes, false)),
                     .suppress = {count, d->least_score, d->most_overlap}};
  return builder_infer(d->b, node, WEFT_INT32);
}

static int extend(builder *b, int x, int axis, int64_t length, double fill) {
  return builder_spread_axis(b, x, builder_scalar(b, builder_dtype(b, x), fill), axis, 0,
                             length - builder_type(b, x).shape[axis], 0);
}

// For each detection and place in it, a box or -1, and a class.
typedef struct {
  int box, class;
} detections;

// A box that stays gives a detection, with a place for each of its best classes.
static detections detect_by_box(const detector *d, int boxes, int scores) {
  builder *b = d->b;
  int64_t places = d->most_classes < d->classes ? d->most_classes : d->classes;
  int row = builder_reshape(b, builder_reduce(b, ARRAY_MAXIMUM, scores, 1 << 1, false), BUILDER_SHAPE(1, d->boxes));
  int box = builder_reshape(b, suppress(d, boxes, row, d->most), BUILDER_SHAPE(d->most));
  int classes = builder_top_k(b, builder_gather(b, scores, 0, box), places, false);
  box = builder_broadcast(b, builder_insert_axis(b, box, 1), BUILDER_SHAPE(d->most, places));
  return (detections){extend(b, box, 1, d->most_classes, -1), extend(b, classes, 1, d->most_classes, 0)};
}

// The best of what stays in each class.
static detections detect_by_class(const detector *d, int boxes, int scores) {
  builder *b = d->b;
  int64_t each = d->most_by_class < d->most ? d->most_by_class : d->most, all = d->classes * each;
  int rows = builder_transpose(b, scores, (int64_t[]){1, 0}), kept = suppress(d, boxes, rows, each);
  // Index -1 then finds a score that ranks last.
  int moved = builder_binary_with(b, ARRAY_ADD, kept, 1);
  rows = builder_spread_axis(b, rows, builder_scalar(b, WEFT_FLOAT32, -INFINITY), 1, 1, 0, 0);
  int ranked = builder_reshape(b, builder_gather_batched(b, rows, 1, moved, 1), BUILDER_SHAPE(all));
  int order = builder_top_k(b, ranked, d->most < all ? d->most : all, false);
  int box = builder_gather(b, builder_reshape(b, kept, BUILDER_SHAPE(all)), 0, order);
  int classes = builder_binary_with(b, ARRAY_DIVIDE, order, (double)each);
  return (detections){extend(b, box, 0, d->most * d->most_classes, -1),
                      extend(b, classes, 0, d->most * d->most_classes, 0)};
}

static void write_outputs(const detector *d, int boxes, int scores, detections found, int *outputs) {
  builder *b = d->b;
  weft_type shape = BUILDER_SHAPE(1, d->most * d->most_classes);
  int zero = builder_scalar(b, WEFT_FLOAT32, 0), first = builder_scalar(b, WEFT_INT32, 0);
  int box = builder_reshape(b, found.box, shape), class = builder_reshape(b, found.class, shape);
  int used = builder_compare(b, ARRAY_GREATER_EQUAL, box, first);
  int cell = builder_binary(b, ARRAY_ADD, class, builder_binary_with(b, ARRAY_MULTIPLY, box, (double)d->classes));
  int score = builder_gather(b, builder_reshape(b, scores, BUILDER_SHAPE(d->boxes * d->classes)), 0, cell);
  outputs[OUT_BOXES] = builder_gather(b, extend(b, boxes, 0, d->boxes + 1, 0), 0, box);
  outputs[OUT_CLASSES] = builder_select(b, used, builder_convert(b, class, WEFT_FLOAT32), zero);
  outputs[OUT_SCORES] = builder_select(b, used, score, zero);
  int counted = builder_slice_axis(b, used, 1, 0, d->by_class ? 1 : d->most_classes, d->most);
  outputs[OUT_COUNT] = builder_reduce(b, ARRAY_ADD, builder_convert(b, counted, WEFT_FLOAT32), 1 << 1, false);
}

weft_status tflite_detection(const tflite_op *op) {
  const tflite_value *x = op->inputs;
  detector d = {op->b, .boxes = x[ENCODINGS].type.shape[1]};
  WEFT_TRY(read_options(op, &d));
  WEFT_TRY(check_inputs(op, &d));
  int boxes = decode(&d, x), scores = columns(&d, &x[SCORES], x[SCORES].type.shape[2] - d.classes, d.classes);
  write_outputs(&d, boxes, scores, (d.by_class ? detect_by_class : detect_by_box)(&d, boxes, scores), op->outputs);
  return op->b->status;
}
