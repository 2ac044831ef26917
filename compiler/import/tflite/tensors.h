// The tensors of a TFLite file, and the values that the subgraph being read has given them.
#ifndef COMPILER_IMPORT_TFLITE_TENSORS_H
#define COMPILER_IMPORT_TFLITE_TENSORS_H

#include "compiler/import/tflite/convert.h"

typedef struct {
  builder *b;
  tflite_session *session;
  flat_vector buffers, tensors;
  tflite_value *values;  // by the file's index; one with no name has not been met yet
} tflite_scope;

WEFT_CHECKED weft_status tflite_check_intact(const flat_file *file);
WEFT_CHECKED weft_status tflite_read_name(const tflite_scope *scope, int64_t index, const char **name);

// What the file says of a tensor, without its data.
WEFT_CHECKED weft_status tflite_describe(const tflite_scope *scope, int64_t index, tflite_value *value);

bool tflite_is_defined(const tflite_scope *scope, int64_t index);

// Makes a tensor of the graph the value of the file's. One that has no name yet takes its name and quantisation.
WEFT_CHECKED weft_status tflite_define(const tflite_scope *scope, int64_t index, tflite_value value, int tensor);

// Loads a constant or a variable when it is first read.
WEFT_CHECKED weft_status tflite_find_value(const tflite_scope *scope, int64_t index, tflite_value *value);

#endif
