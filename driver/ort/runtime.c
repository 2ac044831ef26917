#include "driver/ort/runtime.h"

#include <string.h>

#include "onnx.pb-c.h"

struct ort_calls ort;

OrtStatus *ort_connect(const OrtApiBase *base) {
  void *const *table = (void *const *)base->GetApi(ORT_API_VERSION);
  if (!table) {
    memcpy(&ort.CreateStatus, base->GetApi(1), sizeof ort.CreateStatus);
    return ort.CreateStatus(ORT_FAIL, "Weft's provider needs ONNX Runtime 1.24 or later");
  }
#define CALL(place, result, name, parameters) memcpy(&ort.name, &table[place], sizeof ort.name);
#include "driver/ort/calls.def"
#undef CALL
  return NULL;
}

weft_status ort_check(OrtStatus *status) {
  if (!status) return WEFT_OK;
  weft_set_error("%s", ort.GetErrorMessage(status));
  ort.ReleaseStatus(status);
  return WEFT_BAD_INPUT;
}

// Never ORT_EP_FAIL: on that, the runtime's Python package runs the model on the CPU instead.
OrtStatus *ort_status(weft_status status) {
  return weft_error_at(status, "Weft") == WEFT_OK ? NULL : ort.CreateStatus(ORT_FAIL, weft_last_error());
}

weft_status ort_read_type(const OrtTensorTypeAndShapeInfo *info, ort_type *type) {
  ORT_TRY(GetTensorElementType(info, &type->element));
  ORT_TRY(GetDimensionsCount(info, &type->rank));
  return type->rank <= WEFT_MAX_RANK ? ort_check(ort.GetDimensions(info, type->shape, type->rank)) : WEFT_OK;
}

weft_status ort_read_tensor(const OrtValue *value, ort_type *type, const void **data) {
  OrtTensorTypeAndShapeInfo *info;
  ORT_TRY(GetTensorTypeAndShape(value, &info));
  weft_status status = ort_read_type(info, type);
  ort.ReleaseTensorTypeAndShapeInfo(info);
  return status == WEFT_OK ? ort_check(ort.GetTensorData(value, data)) : status;
}

bool ort_convert_type(const ort_type *theirs, weft_type *ours) {
#define CODE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name
  static const ort_enum codes[WEFT_DTYPE_COUNT] = {
      [WEFT_INT8] = CODE(INT8),      [WEFT_UINT8] = CODE(UINT8),   [WEFT_INT16] = CODE(INT16),
      [WEFT_UINT16] = CODE(UINT16),  [WEFT_INT32] = CODE(INT32),   [WEFT_UINT32] = CODE(UINT32),
      [WEFT_INT64] = CODE(INT64),    [WEFT_UINT64] = CODE(UINT64), [WEFT_FLOAT32] = CODE(FLOAT),
      [WEFT_FLOAT64] = CODE(DOUBLE), [WEFT_BOOL] = CODE(BOOL)};
  *ours = (weft_type){.rank = (int)theirs->rank};
  memcpy(ours->shape, theirs->shape, sizeof ours->shape);
  while (ours->dtype < WEFT_DTYPE_COUNT && codes[ours->dtype] != theirs->element) ours->dtype++;
  return theirs->element && ours->dtype < WEFT_DTYPE_COUNT && theirs->rank <= WEFT_MAX_RANK;
}
