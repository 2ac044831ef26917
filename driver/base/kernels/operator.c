#include "driver/base/kernels/operator.h"

#include <string.h>

int64_t op_get(const graph_node *node, const op_attribute *attribute, int i) {
  const char *member = (const char *)op_member(node, attribute) + i * attribute->bytes;
  if (attribute->bytes == sizeof(int64_t)) return *(const int64_t *)member;
  return attribute->bytes == sizeof(int32_t) ? *(const int32_t *)member : *(const uint8_t *)member;
}

void op_set(graph_node *node, const op_attribute *attribute, int i, int64_t value) {
  char *member = (char *)op_member(node, attribute) + i * attribute->bytes;
  if (attribute->bytes == sizeof(int64_t)) {
    *(int64_t *)member = value;
  } else if (attribute->bytes == sizeof(int32_t)) {
    *(int32_t *)member = (int32_t)value;
  } else {
    *(uint8_t *)member = attribute->kind == OP_IS_FLAG ? value != 0 : (uint8_t)value;
  }
}

const char *op_choice_word(const op_attribute *attribute, int64_t choice) {
  const char *word = attribute->choices;
  for (; *word && choice > 0; choice--) word = strchr(word, ' ') + 1;
  return *word && choice == 0 ? word : NULL;
}

static bool is_possible(const graph_node *node, const op_attribute *attribute) {
  switch (attribute->kind) {
    case OP_IS_CHOICE: return op_choice_word(attribute, op_get(node, attribute, 0));
    case OP_IS_QUANT: return ((const graph_quant *)op_member(node, attribute))->count >= 0;
    case OP_IS_FLAG: return op_get(node, attribute, 0) <= 1;
    case OP_IS_SET: return !(op_get(node, attribute, 0) >> WEFT_MAX_RANK);
    case OP_IS_INTEGER:
    case OP_IS_REAL: break;
  }
  return true;
}

weft_status op_infer(const op_descriptor *descriptor, const graph_node *node, const weft_tensor *x, weft_type *y) {
  int required = descriptor->least_inputs, most = descriptor->most_inputs;
  OP_REQUIRE(node->input_count <= most, "expected at most %d inputs, got %d", most, node->input_count);
  if (most == OP_ANY_NUMBER && node->input_count > required) required = node->input_count;
  for (int i = 0; i < required; i++) OP_REQUIRE(op_has_input(node, i), "input %d is missing", i);
  for (const op_attribute *attribute = descriptor->attributes; attribute->name; attribute++)
    OP_REQUIRE(is_possible(node, attribute), "the %s is out of range", attribute->name);
  WEFT_TRY(descriptor->infer(node, x, y));
  return weft_type_check(y);
}

weft_status op_check(const op_descriptor *descriptor, const graph_node *node, const weft_tensor *x,
                     const weft_type *y) {
  weft_type expected = *y;
  char want[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  WEFT_TRY(op_infer(descriptor, node, x, &expected));
  OP_REQUIRE(weft_type_equal(y, &expected), "output: expected %s, got %s", weft_type_text(&expected, want),
             weft_type_text(y, got));
  return WEFT_OK;
}
