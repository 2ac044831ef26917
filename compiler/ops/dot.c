// Matrix products with any batch and contracting axes.
#include <string.h>

#include "compiler/ops/operands.h"
#include "compiler/ops/products.h"

enum { BATCH, FREE, CONTRACTING, ROLES };

typedef struct {
  int count[ROLES];
  int64_t axes[ROLES][WEFT_MAX_RANK], volume[ROLES];
} axis_roles;

static weft_status find_roles(const product_axes *axes, int side, const weft_type *type, axis_roles *roles) {
  const char *name = side ? "right" : "left";
  *roles = (axis_roles){.count = {axes->batch_count, 0, axes->contracting_count}, .volume = {1, 1, 1}};
  memcpy(roles->axes[BATCH], axes->batch[side], sizeof axes->batch[side]);
  memcpy(roles->axes[CONTRACTING], axes->contracting[side], sizeof axes->contracting[side]);
  unsigned named = 0;
  for (int role = 0; role < ROLES; role++) {
    OP_REQUIRE(roles->count[role] >= 0 && roles->count[role] <= type->rank,
               "%d axes are named for a %s operand of rank %d", roles->count[role], name, type->rank);
    for (int i = 0; i < roles->count[role]; i++) {
      int64_t axis = roles->axes[role][i];
      OP_REQUIRE(axis >= 0 && axis < type->rank, "the %s operand has rank %d, so no axis %lld", name, type->rank,
                 (long long)axis);
      OP_REQUIRE(!(named >> axis & 1), "axis %lld of the %s operand is named twice", (long long)axis, name);
      named |= 1U << axis;
    }
  }
  for (int axis = 0; axis < type->rank; axis++)
    if (!(named >> axis & 1)) roles->axes[FREE][roles->count[FREE]++] = axis;
  for (int role = 0; role < ROLES && weft_type_elements(type) > 0; role++)
    for (int i = 0; i < roles->count[role]; i++) roles->volume[role] *= type->shape[roles->axes[role][i]];
  return WEFT_OK;
}

static weft_status plan_dot(const product_axes *axes, const weft_type *left, const weft_type *right,
                            axis_roles roles[2], weft_type *result) {
  WEFT_TRY(find_roles(axes, 0, left, &roles[0]));
  WEFT_TRY(find_roles(axes, 1, right, &roles[1]));
  for (int role = 0; role < ROLES; role++) {
    for (int i = 0; role != FREE && i < roles[0].count[role]; i++) {
      long long l = roles[0].axes[role][i], r = roles[1].axes[role][i];
      OP_REQUIRE(left->shape[l] == right->shape[r],
                 "%s axis %lld of the left operand has length %lld, but axis %lld of the right has %lld",
                 role == BATCH ? "batch" : "contracting", l, (long long)left->shape[l], r, (long long)right->shape[r]);
    }
  }
  if (axes->batch_count + roles[0].count[FREE] + roles[1].count[FREE] > WEFT_MAX_RANK)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the result has more axes than the limit of %d", WEFT_MAX_RANK);
  *result = (weft_type){.dtype = WEFT_INT32};
  for (int role = BATCH; role <= FREE; role++)
    for (int i = 0; i < roles[0].count[role]; i++) result->shape[result->rank++] = left->shape[roles[0].axes[role][i]];
  for (int i = 0; i < roles[1].count[FREE]; i++) result->shape[result->rank++] = right->shape[roles[1].axes[FREE][i]];
  return weft_type_check(result);
}

weft_status product_dot_type(const product_axes *axes, const weft_type *left, const weft_type *right,
                             weft_type *result) {
  axis_roles roles[2];
  return plan_dot(axes, left, right, roles, result);
}

static weft_type matrices(int64_t batch, int64_t rows, int64_t columns) {
  return batch == 1 ? (weft_type){.rank = 2, .shape = {rows, columns}}
                    : (weft_type){.rank = 3, .shape = {batch, rows, columns}};
}

static const int64_t *matrix_order(const axis_roles *roles, int rows, int columns, int64_t order[WEFT_MAX_RANK]) {
  const int sequence[] = {BATCH, rows, columns};
  for (int i = 0, axis = 0; i < ROLES; axis += roles->count[sequence[i++]])
    memcpy(order + axis, roles->axes[sequence[i]], roles->count[sequence[i]] * sizeof *order);
  return order;
}

static int as_matrices(builder *b, int x, const axis_roles *roles, int rows, int columns) {
  int64_t order[WEFT_MAX_RANK];
  return builder_reshape(b, builder_transpose(b, x, matrix_order(roles, rows, columns, order)),
                         matrices(roles->volume[BATCH], roles->volume[rows], roles->volume[columns]));
}

// Whether that side has a zero point which the contracting axes share. If so, gives the corrected sums.
static bool dot_less_zero(builder *b, const product_axes *axes, const axis_roles roles[2], const int given[2], int side,
                          int *sums) {
  int operands[] = {given[0], given[1]}, zero;
  if (!operands_split_zero(b, given[side], &operands[side], &zero)) return false;
  const axis_roles *own = &roles[side];
  weft_type zeros = builder_type(b, zero), ones = builder_type(b, given[side]), placed = {0};
  for (int i = 0; i < own->count[CONTRACTING]; i++)
    if (zeros.shape[own->axes[CONTRACTING][i]] != 1) return false;
  for (int i = 0; i < own->count[BATCH]; i++) placed.shape[placed.rank++] = zeros.shape[own->axes[BATCH][i]];
  for (int from = 0; from < 2; from++)
    for (int i = 0; i < roles[from].count[FREE]; i++)
      placed.shape[placed.rank++] = from == side ? zeros.shape[own->axes[FREE][i]] : 1;
  for (int i = 0; i < own->count[FREE]; i++) ones.shape[own->axes[FREE][i]] = 1;
  int64_t order[WEFT_MAX_RANK];
  zero = builder_reshape(b, builder_transpose(b, zero, matrix_order(own, FREE, CONTRACTING, order)), placed);
  *sums = product_dot(b, axes, operands[0], operands[1], WEFT_INT32);
  operands[side] = operands_ones(b, ones);
  *sums = operands_correct(b, *sums, zero, product_dot(b, axes, operands[0], operands[1], WEFT_INT32));
  return true;
}

int product_dot(builder *b, const product_axes *axes, int left, int right, weft_dtype dtype) {
  weft_type left_type = builder_type(b, left), right_type = builder_type(b, right), type = {0};
  axis_roles roles[2] = {0};
  narrow_operand operands[2];
  if (b->status != WEFT_OK || !builder_try(b, plan_dot(axes, &left_type, &right_type, roles, &type)))
    return BUILDER_FAILED;
  if (!builder_elements(b, left) || !builder_elements(b, right))
    return builder_broadcast(b, builder_scalar(b, dtype, 0), type);
  for (int side = 0, corrected; side < 2 && dtype == WEFT_INT32; side++)
    if (dot_less_zero(b, axes, roles, (int[]){left, right}, side, &corrected)) return corrected;
  if (!operands_narrow(b, (int[]){left, right}, roles[0].volume[CONTRACTING], dtype, operands)) return BUILDER_FAILED;
  int64_t order[WEFT_MAX_RANK];
  bool by_row = !builder_transpose_is_free(b, operands[1].tensor, matrix_order(&roles[1], FREE, CONTRACTING, order));
  operands[0].tensor = as_matrices(b, operands[0].tensor, &roles[0], FREE, CONTRACTING);
  operands[1].tensor =
      as_matrices(b, operands[1].tensor, &roles[1], by_row ? CONTRACTING : FREE, by_row ? FREE : CONTRACTING);
  int sums = operands_multiply(b, (graph_node){.op = GRAPH_MATMUL, .channels_last = by_row}, operands,
                               matrices(roles[0].volume[BATCH], roles[0].volume[FREE], roles[1].volume[FREE]));
  return builder_convert(b, builder_reshape(b, sums, type), dtype);
}

int product_float_dot(builder *b, const product_axes *axes, int left, int right) {
  weft_type left_type = builder_type(b, left), right_type = builder_type(b, right), type = {0};
  axis_roles roles[2] = {0};
  if (b->status != WEFT_OK || !builder_try(b, plan_dot(axes, &left_type, &right_type, roles, &type)))
    return BUILDER_FAILED;
  if (!builder_elements(b, left) || !builder_elements(b, right))
    return builder_broadcast(b, builder_scalar(b, WEFT_FLOAT32, 0), type);
  left = as_matrices(b, left, &roles[0], FREE, CONTRACTING),
  right = as_matrices(b, right, &roles[1], CONTRACTING, FREE);
  graph_node node = {.op = GRAPH_FLOAT_MATMUL, GRAPH_INPUTS(left, right), .channels_last = true};
  return builder_reshape(b, builder_infer(b, node, WEFT_FLOAT32), type);
}
