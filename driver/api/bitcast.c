#include "driver/api/bitcast.h"

#include <string.h>

#include "compiler/graph/graph.h"
#include "compiler/graph/interpret.h"
#include "driver/api/arguments.h"

// A bitcast is a transpose between the two tensors as they lie in memory.
typedef struct {
  weft_type stored_source, stored_result;
  int64_t order[WEFT_MAX_RANK];
  bool is_free;
} relayout;

// places[axis] is where a logical axis comes in memory, from the slowest.
static weft_status read_places(const weft_layout *layout, int rank, const char *name, int places[WEFT_MAX_RANK]) {
  for (int i = 0, seen = 0; i < rank; seen |= 1 << layout->minor_to_major[i++]) {
    int axis = layout->minor_to_major[i];
    OP_REQUIRE(axis >= 0 && axis < rank && !(seen >> axis & 1),
               "%s: expected each of the axes 0 to %d once, got %d at place %d", name, rank - 1, axis, i);
    places[axis] = rank - 1 - i;
  }
  return WEFT_OK;
}

static weft_status plan_relayout(const weft_type *type, const weft_layout *source, const weft_layout *result,
                                 relayout *plan) {
  OP_REQUIRE(type && source && result, "a bitcast needs a type and two layouts");
  int from[WEFT_MAX_RANK] = {0}, to[WEFT_MAX_RANK] = {0};
  WEFT_TRY(weft_error_at(weft_type_check(type), "source"));
  WEFT_TRY(read_places(source, type->rank, "source_layout", from));
  WEFT_TRY(read_places(result, type->rank, "result_layout", to));
  *plan = (relayout){*type, *type, .is_free = true};
  for (int axis = 0; axis < type->rank; axis++) {
    plan->stored_source.shape[from[axis]] = plan->stored_result.shape[to[axis]] = type->shape[axis];
    plan->order[to[axis]] = from[axis];
    for (int other = 0; other < axis && weft_type_elements(type) > 0; other++)
      if (type->shape[axis] > 1 && type->shape[other] > 1 && (from[axis] < from[other]) != (to[axis] < to[other]))
        plan->is_free = false;
  }
  return WEFT_OK;
}

weft_status weft_bitcast_is_free(const weft_type *type, const weft_layout *source_layout,
                                 const weft_layout *result_layout, bool *is_free) {
  REQUIRE(is_free);
  relayout plan;
  WEFT_TRY(plan_relayout(type, source_layout, result_layout, &plan));
  *is_free = plan.is_free;
  return WEFT_OK;
}

static weft_status copy_relaid(weft_device *device, const relayout *plan, const weft_argument *source,
                               const weft_argument *result, pool *memory) {
  size_t bytes = weft_type_bytes(&plan->stored_source);
  OP_REQUIRE(source->address || source->tensor.data, "source: it has no data");
  OP_REQUIRE(result->address || result->tensor.data, "result: these layouts need a copy, so it needs storage");
  void *values[] = {pool_alloc(memory, bytes, 1), pool_alloc(memory, bytes, 1)};
  if (!values[0] || !values[1]) return WEFT_NO_MEMORY;
  if (source->address)
    WEFT_TRY(weft_error_at(weft_device_read(device, values[0], source->address, bytes), "source"));
  else
    memcpy(values[0], source->tensor.data, bytes);
  graph g = {.tensor_count = 2,
             .tensors = (graph_tensor[]){{.type = plan->stored_source}, {.type = plan->stored_result}}};
  graph_node node = {.op = GRAPH_TRANSPOSE, GRAPH_INPUTS(0), .output = 1};
  memcpy(node.transpose.order, plan->order, plan->stored_source.rank * sizeof *plan->order);
  WEFT_TRY(interpret_node(&g, &node, values));
  if (result->address) return weft_error_at(weft_device_write(device, result->address, values[1], bytes), "result");
  memcpy(result->tensor.data, values[1], bytes);
  return WEFT_OK;
}

weft_status bitcast_run(weft_device *device, const weft_argument *source, const weft_layout *source_layout,
                        const weft_layout *result_layout, weft_argument *result) {
  REQUIRE(source);
  REQUIRE(result);
  relayout plan;
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  WEFT_TRY(plan_relayout(&source->tensor.type, source_layout, result_layout, &plan));
  WEFT_TRY(weft_error_at(weft_type_check(&result->tensor.type), "result"));
  OP_REQUIRE(weft_type_equal(&source->tensor.type, &result->tensor.type), "result: expected %s, got %s",
             weft_type_text(&source->tensor.type, wanted), weft_type_text(&result->tensor.type, got));
  if (plan.is_free) {
    *result = *source;
    return WEFT_OK;
  }
  pool memory = {0};
  weft_status status = copy_relaid(device, &plan, source, result, &memory);
  pool_free(&memory);
  return status;
}
