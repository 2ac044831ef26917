#include "compiler/graph/attribute.h"

#include <stdio.h>
#include <string.h>

#include "driver/base/kernels/shapes.h"

static weft_status set_axes(graph_node *node, const op_attribute *attribute, const int64_t *axes, int count) {
  int64_t set = 0;
  for (int i = 0; i < count; i++) {
    WEFT_TRY(op_check_axis(axes[i], WEFT_MAX_RANK));
    set |= 1 << axes[i];
  }
  op_set(node, attribute, 0, set);
  return WEFT_OK;
}

weft_status attribute_set_integers(graph_node *node, const op_attribute *attribute, const int64_t *values, int count) {
  if (attribute->kind == OP_IS_SET) return set_axes(node, attribute, values, count);
  bool by_axis = attribute->count == WEFT_MAX_RANK;
  OP_REQUIRE(by_axis ? count <= WEFT_MAX_RANK : count == attribute->count, "%s: expected %s%d values, got %d",
             attribute->name, by_axis ? "at most " : "", attribute->count, count);
  for (int i = 0; i < count; i++) {
    op_set(node, attribute, i, values[i]);
    OP_REQUIRE(op_get(node, attribute, i) == values[i], "%s: %lld is out of range", attribute->name,
               (long long)values[i]);
  }
  return WEFT_OK;
}

const char *attribute_choices(const op_attribute *attribute, char text[ATTRIBUTE_TEXT_BYTES]) {
  snprintf(text, ATTRIBUTE_TEXT_BYTES, "one of: %.*s", (int)strlen(attribute->choices) - 1, attribute->choices);
  return text;
}
