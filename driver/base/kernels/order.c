// Operators that rank elements, or choose among ranked ones.
#include <math.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/shapes.h"

// One row's indices in the output, which serve as a heap with the worst of them on top.
typedef struct {
  const weft_tensor *x, *y;
  bool least;
  int64_t values, indices;  // where the row starts in each
} ranking;

static int64_t index_at(const ranking *r, int64_t place) {
  return array_load(r->y->type.dtype, r->y->data, r->indices + place).whole;
}

static void set_index(const ranking *r, int64_t place, int64_t index) {
  array_store(r->y->type.dtype, r->y->data, r->indices + place, (array_cell){index});
}

static bool ranks_before(const ranking *r, int64_t i, int64_t j) {
  weft_dtype dtype = r->x->type.dtype;
  array_cell a = array_load(dtype, r->x->data, r->values + i), b = array_load(dtype, r->x->data, r->values + j);
  if (array_compare(ARRAY_LESS, dtype, a, b)) return r->least;
  return array_compare(ARRAY_GREATER, dtype, a, b) ? !r->least : i < j;
}

// Puts an index at that place of a heap of `size`, or below it.
static void sink(const ranking *r, int64_t place, int64_t size, int64_t index) {
  for (int64_t child; (child = 2 * place + 1) < size; place = child) {
    child += child + 1 < size && ranks_before(r, index_at(r, child), index_at(r, child + 1));
    if (!ranks_before(r, index, index_at(r, child))) break;
    set_index(r, place, index_at(r, child));
  }
  set_index(r, place, index);
}

static void rank_row(const ranking *r, int64_t length, int64_t count) {
  for (int64_t i = count - 1; i >= 0; i--) sink(r, i, count, i);
  for (int64_t i = count; i < length; i++) {
    if (ranks_before(r, i, index_at(r, 0))) sink(r, 0, count, i);
  }
  for (int64_t size = count - 1; size > 0; size--) {
    int64_t worst = index_at(r, 0);
    sink(r, 0, size, index_at(r, size));
    set_index(r, size, worst);
  }
}

static weft_status run_top_k(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int64_t length = x->type.shape[x->type.rank - 1], count = node->top_k.count;
  for (int64_t row = 0, rows = weft_type_elements(&y->type) / count; row < rows; row++)
    rank_row(&(ranking){x, y, node->top_k.least, row * length, row * count}, length, count);
  return WEFT_OK;
}

static weft_status infer_top_k(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x->type.rank > 0, "a scalar has no axis to rank");
  int64_t length = x->type.shape[x->type.rank - 1];
  OP_REQUIRE(node->top_k.count >= 0 && node->top_k.count <= length, "cannot take %lld of %lld elements",
             (long long)node->top_k.count, (long long)length);
  OP_REQUIRE(y->dtype == WEFT_INT32 || y->dtype == WEFT_INT64, "the indices must be int32 or int64");
  op_take_shape(y, &x->type);
  y->shape[y->rank - 1] = node->top_k.count;
  return WEFT_OK;
}

// inputs: x. The int32 or int64 indices of the `count` greatest elements of the last axis, or of the least, with the
// best first. Of equal elements the earlier goes first.
OPERATOR(top_k, OP_INPUTS(1, 1), infer_top_k, run_top_k, INT(count), FLAG(least));

enum { TOP, LEFT, BOTTOM, RIGHT, SIDES };

static float area(const float *box) { return (box[BOTTOM] - box[TOP]) * (box[RIGHT] - box[LEFT]); }

// Their intersection over their union.
static float overlap(const float *a, const float *b) {
  if (area(a) <= 0 || area(b) <= 0) return 0;
  float shared = fmaxf(fminf(a[BOTTOM], b[BOTTOM]) - fmaxf(a[TOP], b[TOP]), 0) *
                 fmaxf(fminf(a[RIGHT], b[RIGHT]) - fmaxf(a[LEFT], b[LEFT]), 0);
  return shared / (area(a) + area(b) - shared);
}

static weft_status suppress_row(const graph_node *node, const weft_tensor *x, int64_t row, int32_t *chosen) {
  int64_t length = x->type.shape[0], count = 0;
  const float *boxes = x[0].data, *scores = (const float *)x[1].data + row * length;
  for (int64_t i = 0; i < length && count < node->suppress.count; i++) {
    int64_t box = ((const int32_t *)x[2].data)[row * length + i];
    OP_REQUIRE(box >= 0 && box < length, "box %lld does not exist", (long long)box);
    bool stays = scores[box] >= (float)node->suppress.least_score;
    for (int64_t k = 0; stays && k < count; k++)
      stays = !(overlap(boxes + SIDES * (int64_t)chosen[k], boxes + SIDES * box) > (float)node->suppress.most_overlap);
    if (stays) chosen[count++] = (int32_t)box;
  }
  while (count < node->suppress.count) chosen[count++] = -1;
  return WEFT_OK;
}

static weft_status run_suppress(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  for (int64_t i = 0; i < x->type.shape[0]; i++) {
    const float *box = (const float *)x->data + SIDES * i;
    OP_REQUIRE(!(box[TOP] > box[BOTTOM] || box[LEFT] > box[RIGHT]), "box %lld has a negative size", (long long)i);
  }
  for (int64_t row = 0; row < y->type.shape[0]; row++)
    WEFT_TRY(suppress_row(node, x, row, (int32_t *)y->data + row * node->suppress.count));
  return WEFT_OK;
}

static weft_status infer_suppress(const graph_node *node, const weft_tensor *x, weft_type *y) {
  int64_t boxes = x[0].type.shape[0], rows = x[1].type.shape[0];
  OP_REQUIRE(weft_type_equal(&x[0].type, &(weft_type){WEFT_FLOAT32, 2, {boxes, SIDES}}) &&
                 weft_type_equal(&x[1].type, &(weft_type){WEFT_FLOAT32, 2, {rows, boxes}}) &&
                 weft_type_equal(&x[2].type, &(weft_type){WEFT_INT32, 2, {rows, boxes}}),
             "expected float32 boxes [n, 4], float32 scores [rows, n] and an int32 order [rows, n]");
  *y = (weft_type){WEFT_INT32, 2, {rows, node->suppress.count}};
  return WEFT_OK;
}

// inputs: float32 boxes [n, 4], as top, left, bottom and right; float32 scores [rows, n]; an int32 order [rows, n].
// Non-maximum suppression: takes the boxes in each row's order, but for those that score too little or overlap one that
// is taken by too much. The output [rows, count] has their indices, and then -1.
OPERATOR(suppress, OP_INPUTS(3, 3), infer_suppress, run_suppress, INT(count), REAL(least_score, 0),
         REAL(most_overlap, 1));
