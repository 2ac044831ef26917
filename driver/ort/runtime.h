// Calls into ONNX Runtime, and its statuses and tensors in Weft's terms.
#ifndef DRIVER_ORT_RUNTIME_H
#define DRIVER_ORT_RUNTIME_H

#include "driver/ort/abi.h"
#include "weft_session.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
extern struct ort_calls {
#define CALL(place, result, name, parameters) result(*name) parameters;
#include "driver/ort/calls.def"
#undef CALL
} ort;
// NOLINTEND(bugprone-macro-parentheses)

// Fills `ort`. Returns an error if the runtime is too old.
OrtStatus *ort_connect(const OrtApiBase *base);

WEFT_CHECKED weft_status ort_check(OrtStatus *status);  // releases it
#define ORT_TRY(call) WEFT_TRY(ort_check(ort.call))
OrtStatus *ort_status(weft_status status);

// A tensor's type as ONNX has it. Past WEFT_MAX_RANK axes the shape is not read.
typedef struct {
  ort_enum element;
  size_t rank;
  int64_t shape[WEFT_MAX_RANK];
} ort_type;

WEFT_CHECKED weft_status ort_read_type(const OrtTensorTypeAndShapeInfo *info, ort_type *type);
WEFT_CHECKED weft_status ort_read_tensor(const OrtValue *value, ort_type *type, const void **data);

// False if Weft has no such dtype or rank.
bool ort_convert_type(const ort_type *theirs, weft_type *ours);

#endif
