// Reads MLIR bytecode into operations. Attributes and types stay encoded until attributes.h asks for them.
#ifndef COMPILER_IMPORT_STABLEHLO_BYTECODE_H
#define COMPILER_IMPORT_STABLEHLO_BYTECODE_H

#include <stdbool.h>
#include <stdint.h>

#include "driver/base/hosted/pool.h"

enum { MLIR_MAX_NESTING = 32, MLIR_MAX_ITEMS = 1 << 20 };

// A read past the end yields zeros and sets `broken`, so a run of reads needs one check.
typedef struct {
  const uint8_t *at, *end;
  bool broken;
} mlir_cursor;

uint64_t mlir_varint(mlir_cursor *c);
int64_t mlir_signed_varint(mlir_cursor *c);
mlir_cursor mlir_take(mlir_cursor *c, uint64_t bytes);

typedef struct {
  const char *dialect;
  mlir_cursor bytes;  // broken if the entry is stored as text
} mlir_entry;

// Values are numbered through the whole module.
typedef struct {
  int argument_count, first_argument;
  const uint64_t *argument_types;
  int op_count;
  struct mlir_op *ops;
} mlir_region;

typedef struct mlir_op {
  const char *dialect, *name;
  uint64_t location;
  mlir_cursor properties;
  int operand_count, result_count, first_result, region_count;
  const int *operands;
  const uint64_t *result_types;
  mlir_region *regions;
} mlir_op;

typedef struct {
  pool memory;
  int string_count, attribute_count, type_count, value_count;
  const char **strings;
  mlir_entry *attributes, *types;
  mlir_region top;
} mlir_module;

// The module points into `bytes`. Free its `memory` whether or not this succeeds.
WEFT_CHECKED weft_status mlir_read(const void *bytes, size_t size, mlir_module *module);

#endif
