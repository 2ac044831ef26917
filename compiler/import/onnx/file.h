// The ONNX file itself: its protobuf messages and its tensors' bytes.
#ifndef COMPILER_IMPORT_ONNX_FILE_H
#define COMPILER_IMPORT_ONNX_FILE_H

#include "onnx.pb-c.h"
#include "weft_tensor.h"

// The caller frees `*model` with onnx__model_proto__free_unpacked. It has a graph.
WEFT_CHECKED weft_status onnx_parse(const void *bytes, size_t size, Onnx__ModelProto **model);

// NULL for a code that is newer than Weft.
const char *onnx_type_name(int64_t code);

// With its domain, unless that is the standard's. Returns `name`.
enum { ONNX_OP_NAME_BYTES = 80 };
const char *onnx_op_name(const Onnx__NodeProto *node, char name[ONNX_OP_NAME_BYTES]);

WEFT_CHECKED weft_status onnx_dtype(int64_t code, weft_dtype *dtype);

// The caller frees `tensor->data`. float16 is widened to float32. External data is found from `model`, the path of
// the model's file, and is refused if that is NULL.
WEFT_CHECKED weft_status onnx_read_tensor(const Onnx__TensorProto *proto, const char *model, weft_tensor *tensor);

// A string field that the file leaves out reads as empty.
static inline const char *onnx_text(const char *field) { return field ? field : ""; }

#endif
