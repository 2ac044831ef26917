#include "compiler/tune/log.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "compiler/compile.h"
#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/lines.h"

enum { LOG_VERSION = 1 };
static const char *const tensor_keys[LOG_ADDRESSES] = {"input", "weights", "bias", "result"};

static const char *boolean(bool value) { return value ? "true" : "false"; }

static void print_tensor(const char *key, const weft_type *type, bool constant, uint32_t address, text_buffer *line) {
  text_printf(line, ", \"%s\": {\"dtype\": \"%s\", \"shape\": [", key, weft_dtype_name(type->dtype));
  for (int i = 0; i < type->rank; i++) text_printf(line, "%s%" PRId64, i ? ", " : "", type->shape[i]);
  text_printf(line, "], \"constant\": %s, \"address\": ", boolean(constant));
  text_printf(line, address ? "%u}" : "null}", address);
}

void log_print(const program *p, const program_choice *choice, const log_run *run, text_buffer *line) {
  const graph_node *node = &p->graph->nodes[choice->node];
  const graph_window *window = &node->window;
  workload w = workload_of_node(p->graph, node);
  char fingerprint[COMPILE_FINGERPRINT_BYTES];
  text_printf(line, "{\"version\": %d, \"fingerprint\": \"%s\", \"op\": \"%s\", \"layer\": %d, \"name\": ", LOG_VERSION,
              compile_fingerprint(p->graph, choice->node, fingerprint), graph_op_name(w.op), node->layer);
  text_quoted(line, p->graph->layers[node->layer].name);
  text_printf(line, ", \"algorithm\": %d, \"cycles\": ", choice->algorithm);
  text_printf(line, run->cycles < 0 ? "null" : "%" PRId64, run->cycles);
  for (int i = 0; i < w.operand_count; i++)
    print_tensor(tensor_keys[i], &w.operands[i], w.constant[i], run->addresses[i], line);
  print_tensor(tensor_keys[LOG_RESULT], &w.result, false, run->addresses[LOG_RESULT], line);
  text_printf(line, ", \"channels_last\": %s, \"per_channel\": %s, \"rule\": \"%s\"", boolean(w.channels_last),
              boolean(w.per_channel), w.rule == GRAPH_RULE_ONNX ? "onnx" : "tflite");
  if (w.op == GRAPH_CONV) {
    text_printf(line, ", \"groups\": %d, \"kernel\": [%d, %d], \"stride\": [%d, %d], \"dilation\": [%d, %d]", w.groups,
                window->kernel[0], window->kernel[1], window->stride[0], window->stride[1], window->dilation[0],
                window->dilation[1]);
    text_printf(line, ", \"pad_before\": [%d, %d], \"pad_after\": [%d, %d]", window->pad_before[0],
                window->pad_before[1], window->pad_after[0], window->pad_after[1]);
  }
  text_printf(line, ", \"backend\": \"%s\", \"config\": \"", run->backend);
  config_describe(&p->config, line);
  text_printf(line, "\"}\n");
}

bool log_recognize(const uint8_t *bytes, size_t size) {
  const uint8_t *end = memchr(bytes, '}', size);
  size_t start = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  while (start < size && bytes[start] && strchr(" \t\r\n", bytes[start])) start++;
  return end && bytes[start] == '{';
}

static weft_status read_tensor(json_t *record, const char *key, weft_type *type, bool *constant) {
  const char *dtype;
  json_t *shape;
  int is_constant = 0;
  if (json_unpack(record, "{s:{s:s, s:o, s?b}}", key, "dtype", &dtype, "shape", &shape, "constant", &is_constant) !=
          0 ||
      !json_is_array(shape) || json_array_size(shape) > WEFT_MAX_RANK) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "\"%s\" needs a dtype and a shape", key);
  }
  *constant = is_constant;
  *type = (weft_type){.rank = (int)json_array_size(shape)};
  while (type->dtype < WEFT_DTYPE_COUNT && strcmp(dtype, weft_dtype_name(type->dtype)) != 0) type->dtype++;
  for (int i = 0; i < type->rank; i++) type->shape[i] = json_integer_value(json_array_get(shape, (size_t)i));
  return weft_error_at(weft_type_check(type), "\"%s\"", key);
}

static weft_status read_workload(json_t *record, workload *w) {
  json_error_t error;
  const char *op, *rule;
  int version, channels_last, per_channel;
  graph_window *window = &w->window;
  if (json_unpack_ex(record, &error, 0, "{s:i, s:s, s:b, s:b, s:s}", "version", &version, "op", &op, "channels_last",
                     &channels_last, "per_channel", &per_channel, "rule", &rule) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "not a record of an operator log: %s", error.text);
  }
  if (version != LOG_VERSION)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the record has version %d, not %d", version, LOG_VERSION);
  *w = (workload){.op = strcmp(op, graph_op_name(GRAPH_CONV)) == 0 ? GRAPH_CONV : GRAPH_MATMUL,
                  .operand_count = WORKLOAD_BIAS + json_is_object(json_object_get(record, tensor_keys[WORKLOAD_BIAS])),
                  .channels_last = channels_last,
                  .per_channel = per_channel,
                  .rule = strcmp(rule, "onnx") == 0 ? GRAPH_RULE_ONNX : GRAPH_RULE_TFLITE};
  if (strcmp(op, graph_op_name(w->op)) != 0) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown operator \"%.80s\"", op);
  if (w->op == GRAPH_CONV &&
      json_unpack_ex(record, &error, 0, "{s:i, s:[ii], s:[ii], s:[ii], s:[ii], s:[ii]}", "groups", &w->groups, "kernel",
                     &window->kernel[0], &window->kernel[1], "stride", &window->stride[0], &window->stride[1],
                     "dilation", &window->dilation[0], &window->dilation[1], "pad_before", &window->pad_before[0],
                     &window->pad_before[1], "pad_after", &window->pad_after[0], &window->pad_after[1]) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the convolution's window is incomplete: %s", error.text);
  }
  for (int i = 0; i < w->operand_count; i++)
    WEFT_TRY(read_tensor(record, tensor_keys[i], &w->operands[i], &w->constant[i]));
  return read_tensor(record, tensor_keys[LOG_RESULT], &w->result, &(bool){0});
}

typedef struct {
  pool *memory;
  json_t *seen;  // each fingerprint's index
  log_operator *operators;
  int count;
} reader;

static weft_status add_record(reader *r, json_t *record) {
  const char *fingerprint = json_string_value(json_object_get(record, "fingerprint"));
  if (!fingerprint) return WEFT_FAIL(WEFT_BAD_INPUT, "not a record of an operator log: it has no fingerprint");
  int algorithm = (int)json_integer_value(json_object_get(record, "algorithm"));
  json_t *index = json_object_get(r->seen, fingerprint);
  if (index) {
    log_operator *known = &r->operators[json_integer_value(index)];
    if (known->algorithm != algorithm) known->algorithm = 0;
    return WEFT_OK;
  }
  r->operators = pool_grow(r->memory, r->operators, (size_t)r->count, sizeof *r->operators);
  if (!r->operators || json_object_set_new(r->seen, fingerprint, json_integer(r->count)) != 0) {
    return WEFT_OUT_OF_MEMORY();
  }
  r->operators[r->count].algorithm = algorithm;
  return read_workload(record, &r->operators[r->count++].workload);
}

static weft_status read_line(void *context, char *line, int number) {
  (void)number;
  json_error_t error;
  json_t *record = json_loads(line, 0, &error);
  if (!record) return WEFT_FAIL(WEFT_BAD_INPUT, "not a line of JSON: %s", error.text);
  weft_status status = add_record(context, record);
  json_decref(record);
  return status;
}

weft_status log_parse(const char *name, const uint8_t *bytes, size_t size, pool *memory, log_operator **operators,
                      int *count) {
  reader r = {.memory = memory, .seen = json_object()};
  weft_status status = r.seen ? lines_parse(name, bytes, size, read_line, &r) : WEFT_OUT_OF_MEMORY();
  json_decref(r.seen);
  *operators = r.operators;
  *count = r.count;
  return status;
}
