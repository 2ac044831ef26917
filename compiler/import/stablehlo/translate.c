#include "compiler/import/stablehlo/translate.h"

#include <string.h>

int64_t attribute_int(const operation *o, int position) {
  int64_t value = 0;
  return o->b->status == WEFT_OK && builder_try(o->b, vhlo_int(o->module, o->op, position, &value)) ? value : 0;
}

vhlo_ints attribute_list(const operation *o, int position, int count) {
  vhlo_ints list = {0};
  if (o->b->status != WEFT_OK || !builder_try(o->b, vhlo_list(o->module, o->op, position, &list)))
    return (vhlo_ints){0};
  if (count < 0 ? list.count <= WEFT_MAX_RANK : list.count == count) return list;
  (void)BUILDER_FAIL(o->b, WEFT_BAD_INPUT, "attribute %d has the wrong length", position);
  return (vhlo_ints){0};
}

unsigned attribute_axes(const operation *o, int position) {
  vhlo_ints list = attribute_list(o, position, -1);
  unsigned axes = 0;
  for (int i = 0; i < list.count && builder_try(o->b, op_check_axis(list.at[i], WEFT_MAX_RANK)); i++)
    axes |= 1U << list.at[i];
  return axes;
}

bool is_vhlo(const mlir_op *op, const char *name) {
  size_t length = strlen(name);
  return strncmp(op->name, name, length) == 0 && strcmp(op->name + length, "_v1") == 0 &&
         strcmp(op->dialect, "vhlo") == 0;
}

const translation *find_translation(const translation *table, const mlir_op *op) {
  for (const translation *row = table; row->name; row++)
    if (row->name[0] == op->name[0] && is_vhlo(op, row->name)) return row;
  return NULL;
}
