// What can be read from a TFLite file without importing it.
#ifndef COMPILER_IMPORT_TFLITE_SURVEY_H
#define COMPILER_IMPORT_TFLITE_SURVEY_H

#include "compiler/import/import.h"
#include "compiler/import/tflite/convert.h"

enum { TFLITE_KIND_BYTES = 80 };

// Names an operator, and returns its code, or TFLITE_CODE_COUNT if there is no converter.
tflite_code tflite_identify(flat_table model, flat_table op, char kind[TFLITE_KIND_BYTES]);
flat_table tflite_options_of(flat_table op);

// NULL for a type that is newer than Weft.
const char *tflite_type_name(flat_table tensor);

bool tflite_has_scales(flat_vector tensors);

// A search through the subgraphs, which meets each once. Both arrays have room for all of them, and start zeroed.
typedef struct {
  flat_table model;
  bool *seen;
  int *pending, count;
} tflite_callees;

// Refuses the operators that Weft lacks in the subgraphs that this operator calls, and so on down.
WEFT_CHECKED weft_status tflite_refuse_callees(tflite_callees *c, flat_table op, tflite_session *session,
                                               import_refusals *refusals);

#endif
