// protobuf-c recurses without a limit and allocates for each message, so the bytes are walked once before it sees them.
#include "compiler/import/onnx/file.h"

enum { MAX_NESTING = 64, MAX_MESSAGES = 1 << 22, MAX_FIELDS = 1 << 25 };

typedef struct {
  const uint8_t *start;
  size_t messages, fields;
} walk;

static bool read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
  *value = 0;
  for (int shift = 0; shift < 64 && *at < end; shift += 7) {
    uint8_t byte = *(*at)++;
    *value |= (uint64_t)(byte & 127) << shift;
    if (byte < 128) return true;
  }
  return false;
}

// Leaves `*at` on the field's payload, of `*length` bytes.
static bool read_field(const uint8_t **at, const uint8_t *end, uint64_t *key, uint64_t *length) {
  if (!read_varint(at, end, key) || *key < 8 || *key > UINT32_MAX) return false;
  uint64_t number;
  switch (*key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: *length = 0; return read_varint(at, end, &number);
    case PROTOBUF_C_WIRE_TYPE_64BIT: *length = 8; break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: *length = 4; break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
      if (!read_varint(at, end, length)) return false;
      break;
    default: return false;
  }
  return *length <= (uint64_t)(end - *at);
}

static weft_status walk_message(walk *w, const ProtobufCMessageDescriptor *message, const uint8_t *at,
                                const uint8_t *end, int depth) {
  if (depth > MAX_NESTING) return WEFT_FAIL(WEFT_UNSUPPORTED, "messages nest more than %d deep", MAX_NESTING);
  if (++w->messages > MAX_MESSAGES) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d messages", MAX_MESSAGES);
  uint64_t seen = 0;
  for (uint64_t key = 0, length = 0; at < end; at += length) {
    ptrdiff_t offset = at - w->start;
    if (!read_field(&at, end, &key, &length))
      return WEFT_FAIL(WEFT_BAD_INPUT, "not an ONNX model, or a truncated one: bad field at byte %td", offset);
    if (++w->fields > MAX_FIELDS) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d fields", MAX_FIELDS);
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(message, key >> 3);
    if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE) continue;
    // protobuf-c would merge the copies of a single message, in quadratic time. No writer makes them.
    uint64_t bit = field->label == PROTOBUF_C_LABEL_REPEATED ? 0 : UINT64_C(1) << (field - message->fields);
    if (seen & bit) return WEFT_FAIL(WEFT_BAD_INPUT, "a second \"%s\" field at byte %td", field->name, offset);
    seen |= bit;
    WEFT_TRY(walk_message(w, field->descriptor, at, at + length, depth + 1));
  }
  return WEFT_OK;
}

weft_status onnx_parse(const void *bytes, size_t size, Onnx__ModelProto **model) {
  if (size == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "not an ONNX model: it is empty");
  walk w = {.start = bytes};
  WEFT_TRY(walk_message(&w, &onnx__model_proto__descriptor, w.start, w.start + size, 1));
  *model = onnx__model_proto__unpack(NULL, size, bytes);
  if (!*model) return WEFT_FAIL(WEFT_BAD_INPUT, "not an ONNX model: a field has the wrong encoding");
  if ((*model)->graph) return WEFT_OK;
  onnx__model_proto__free_unpacked(*model, NULL);
  *model = NULL;
  return WEFT_FAIL(WEFT_BAD_INPUT, "not an ONNX model: it has no graph");
}
