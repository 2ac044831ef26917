// Operators that pick and copy elements. They commute with dequantising, so they work on the bytes.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

static weft_status concatenate(onnx_importer *im, onnx_value *parts, size_t count) {
  int axis, *inputs = pool_alloc(&im->memory, count, sizeof *inputs);
  if (!inputs) return WEFT_NO_MEMORY;
  weft_type type = parts[0].type;
  OP_REQUIRE(onnx_attribute(im->node, "axis"), "the axis is missing");
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), type.rank, &axis));
  for (size_t i = 1; i < count; i++) {
    OP_REQUIRE(parts[i].type.rank == type.rank, "the inputs differ in rank");
    type.shape[axis] += parts[i].type.shape[axis];
  }
  WEFT_TRY(onnx_align(im, parts, count));
  for (size_t i = 0; i < count; i++) {
    WEFT_TRY(onnx_evaluate(im, &parts[i]));
    inputs[i] = parts[i].tensor;
  }
  graph_node node = {
      .op = GRAPH_CONCAT, .inputs = inputs, .input_count = (int)count, .concat = {onnx_stored_axis(parts, axis)}};
  return onnx_move(im, node, type, parts);
}

// Where the result is quantised, each part is quantised first, which for 8-bit parts is a table or nothing.
weft_status onnx_import_concat(onnx_importer *im) {
  size_t given = im->node->proto->n_input, count = onnx_is_qlinear(im) ? given / 3 : given;
  OP_SUPPORTS(count <= GRAPH_MAX_ITEMS, "more than %d inputs", GRAPH_MAX_ITEMS);
  onnx_value *parts = pool_alloc(&im->memory, count, sizeof *parts);
  if (!parts) return WEFT_NO_MEMORY;
  onnx_quant quant;
  WEFT_TRY(onnx_result_quant(im, 0, WEFT_UINT8, &quant));
  for (size_t i = 0; i < count; i++) {
    OP_REQUIRE(onnx_input(im->node, i), "input %zu is missing", i);
    parts[i] = *onnx_input(im->node, i);
    if (onnx_is_qlinear(im)) WEFT_TRY(onnx_quantized_input(im, 2 + 3 * i, 1, &parts[i]));
    if (quant.values.count) WEFT_TRY(onnx_quantize(im, &parts[i], &quant));
  }
  WEFT_TRY(concatenate(im, parts, count));
  return quant.values.count ? onnx_define_quantized(im, parts[0], &quant) : onnx_define(im, 0, parts[0]);
}

// What is taken of each of the model's axes.
typedef struct {
  weft_type type;
  int64_t first[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} range;

static range whole(const onnx_value *x) { return (range){.type = x->type, .step = {1, 1, 1, 1, 1, 1, 1, 1}}; }

static weft_status take_range(onnx_importer *im, onnx_value *x, const range *taken) {
  int rank = x->type.rank;
  graph_node node = {.op = GRAPH_SLICE, GRAPH_INPUTS(x->tensor)};
  for (int i = 0; i < rank; i++) {
    node.slice.first[i] = taken->first[x->axes[i]];
    node.slice.step[i] = taken->step[x->axes[i]];
  }

  return onnx_move(im, node, taken->type, x);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return value > most ? most : value < least ? least : value;
}

static void narrow_axis(range *taken, int axis, int64_t start, int64_t end, int64_t step) {
  int64_t size = taken->type.shape[axis];
  bool back = step < 0;
  if (size == 0) return;
  step = clamp(step, -size, size);
  start = clamp(start < 0 ? start + size : start, 0, size - back);
  end = clamp(end < 0 ? end + size : end, -back, size - back);
  int64_t count = (end - start + step + (back ? 1 : -1)) / step;
  taken->type.shape[axis] = count > 0 ? count : 0;
  taken->first[axis] = count > 0 ? start : 0;
  taken->step[axis] = step;
}

weft_status onnx_import_slice(onnx_importer *im) {
  onnx_value x;
  onnx_list starts, ends, axes, steps;
  unsigned set;
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "starts", 1, &starts));
  WEFT_TRY(onnx_ints(im, "ends", 2, &ends));
  WEFT_TRY(onnx_ints(im, "axes", 3, &axes));
  WEFT_TRY(onnx_ints(im, "steps", 4, &steps));
  WEFT_TRY(onnx_axis_set(&axes, x.type.rank, &set));
  OP_REQUIRE(ends.count == starts.count && (!axes.given || axes.count == starts.count) &&
                 (!steps.given || steps.count == starts.count),
             "starts, ends, axes and steps differ in length");
  range taken = whole(&x);
  for (size_t i = 0; i < starts.count; i++) {
    int axis;
    WEFT_TRY(op_axis(axes.given ? axes.items[i] : (int64_t)i, x.type.rank, &axis));
    OP_REQUIRE(!steps.given || steps.items[i] != 0, "a step is 0");
    narrow_axis(&taken, axis, starts.items[i], ends.items[i], steps.given ? steps.items[i] : 1);
  }
  WEFT_TRY(take_range(im, &x, &taken));
  return onnx_define(im, 0, x);
}

weft_status onnx_import_split(onnx_importer *im) {
  onnx_value x;
  onnx_list sizes;
  int axis;
  size_t count = im->node->proto->n_output;
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "split", 1, &sizes));
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), x.type.rank, &axis));
  OP_REQUIRE(count > 0 && (!sizes.count || sizes.count == count), "%zu sizes for %zu outputs", sizes.count, count);
  int64_t size = x.type.shape[axis], even = (size + (int64_t)count - 1) / (int64_t)count;
  range taken = whole(&x);
  for (size_t i = 0; i < count; i++) {
    int64_t left = size - taken.first[axis], own = sizes.count ? sizes.items[i] : even < left ? even : left;
    OP_REQUIRE(own >= 0 && own <= left && (i + 1 < count || own == left), "the sizes do not add up to %lld",
               (long long)size);
    onnx_value part = x;
    taken.type.shape[axis] = own;
    WEFT_TRY(take_range(im, &part, &taken));
    WEFT_TRY(onnx_define(im, i, part));
    taken.first[axis] += own;
  }
  return WEFT_OK;
}

weft_status onnx_import_gather(onnx_importer *im) {
  onnx_value x;
  int axis, indices;
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(onnx_arrange(im, &x, NULL));
  WEFT_TRY(onnx_dense(im, *onnx_input(im->node, 1), &indices));
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), x.type.rank, &axis));
  weft_type picks = onnx_tensor_type(im, indices), type = x.type;
  OP_SUPPORTS(type.rank - 1 + picks.rank <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  type.rank = axis;
  for (int i = 0; i < picks.rank; i++) type.shape[type.rank++] = picks.shape[i];
  for (int i = axis + 1; i < x.type.rank; i++) type.shape[type.rank++] = x.type.shape[i];
  WEFT_TRY(
      onnx_move(im, (graph_node){.op = GRAPH_GATHER, GRAPH_INPUTS(x.tensor, indices), .gather = {axis}}, type, &x));
  return onnx_define(im, 0, x);
}
