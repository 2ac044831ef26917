#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "compiler/graph/text.h"

enum { BYTES_PER_LINE = 56, SMALL_CONSTANT_BYTES = 32, SCALES_IN_BRIEF = 2 };

typedef struct {
  const graph *g;
  bool whole;
  FILE *out;
} printer;

// The comment marks of the formats around this one are escaped too.
static void print_string(const printer *p, const char *text) {
  fputs(" \"", p->out);
  for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
    fprintf(p->out, *c < ' ' || *c > '~' || strchr("\"\\#", *c) ? "\\x%02x" : "%c", *c);
  }
  fputc('"', p->out);
}

static void print_reference(const printer *p, const char *before, int tensor) {
  fputs(before, p->out);
  if (tensor == GRAPH_NONE) {
    fputc('_', p->out);
  } else {
    fprintf(p->out, "%%%d", tensor);
  }
}

static void print_references(const printer *p, const int *tensors, int count) {
  fputs(" (", p->out);
  for (int i = 0; i < count; i++) print_reference(p, i ? ", " : "", tensors[i]);
  fputc(')', p->out);
}

static void print_integers(const printer *p, const char *name, const int64_t *values, int count) {
  fprintf(p->out, " %s (", name);
  for (int i = 0; i < count; i++) fprintf(p->out, "%s%" PRId64, i ? ", " : "", values[i]);
  fputc(')', p->out);
}

// A NaN is written as its bits, which decimal text would lose.
static void print_real(const printer *p, double value, const void *bits, size_t bytes) {
  if (isnan(value)) {
    uint64_t pattern = 0;
    memcpy(&pattern, bits, bytes);
    fprintf(p->out, "nan_%" PRIx64, pattern);
  } else {
    fprintf(p->out, "%.*g", bytes == sizeof(float) ? 9 : 17, value);
  }
}

static void print_quant(const printer *p, const char *name, const graph_quant *quant) {
  if (quant->count == 0) return;
  int shown = p->whole || quant->count <= SCALES_IN_BRIEF ? quant->count : SCALES_IN_BRIEF;
  fprintf(p->out, " %s (", name);
  for (int i = 0; i < shown; i++) {
    if (i) fputs(i % 6 ? ", " : ",\n    ", p->out);
    print_real(p, quant->scales[i], &quant->scales[i], sizeof(float));
    fprintf(p->out, ":%" PRId32, quant->zeros[i]);
  }
  if (shown < quant->count) fprintf(p->out, ", ...%d", quant->count - shown);
  fputc(')', p->out);
}

static void print_data(const printer *p, const uint8_t *data, size_t size) {
  fputs(" data", p->out);
  if (!p->whole && size > SMALL_CONSTANT_BYTES) {
    fputs(" ...", p->out);
    return;
  }
  for (size_t first = 0; first < size; first += BYTES_PER_LINE) {
    char line[2 * BYTES_PER_LINE];
    size_t count = size - first < BYTES_PER_LINE ? size - first : BYTES_PER_LINE;
    for (size_t i = 0; i < count; i++) {
      line[2 * i] = "0123456789abcdef"[data[first + i] >> 4];
      line[2 * i + 1] = "0123456789abcdef"[data[first + i] & 15];
    }
    fputs(size > SMALL_CONSTANT_BYTES ? "\n  " : " ", p->out);
    fwrite(line, 2, count, p->out);
  }
}

static void print_tensor(const printer *p, int index) {
  const graph_tensor *tensor = &p->g->tensors[index];
  print_reference(p, "tensor ", index);
  print_string(p, tensor->name);
  print_integers(p, weft_dtype_name(tensor->type.dtype), tensor->type.shape, tensor->type.rank);
  print_quant(p, "quant", &tensor->quant);
  if (tensor->data) print_data(p, tensor->data, weft_type_bytes(&tensor->type));
  fputc('\n', p->out);
}

static void print_layer(const printer *p, int index) {
  const graph_layer *layer = &p->g->layers[index];
  fprintf(p->out, "layer %d", index);
  print_string(p, layer->name);
  print_string(p, layer->op);
  print_reference(p, " ", layer->output);
  if (layer->channels_first) fputs(" channels_first", p->out);
  if (layer->merged_into != GRAPH_NONE) fprintf(p->out, " merged_into %d", layer->merged_into);
  fputc('\n', p->out);
}

// A list shows an entry for each axis of the node's first input, and any other that is not 0.
static void print_list(const printer *p, const graph_node *node, const op_attribute *attribute) {
  int64_t values[WEFT_MAX_RANK];
  int count = 0, rank = op_has_input(node, 0) ? op_input(p->g, node, 0)->rank : 0;
  bool any = false;
  for (int i = 0; i < attribute->count; i++) {
    any |= (values[i] = op_get(node, attribute, i)) != 0;
    if (values[i] || i < rank) count = i + 1;
  }
  if (any || attribute->initial) print_integers(p, attribute->name, values, count);
}

static void print_set(const printer *p, const char *name, int64_t set) {
  int64_t axes[WEFT_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < WEFT_MAX_RANK; axis++)
    if (set >> axis & 1) axes[count++] = axis;
  print_integers(p, name, axes, count);
}

static void print_attribute(const printer *p, const graph_node *node, const op_attribute *attribute) {
  const char *name = attribute->name;
  const void *member = op_member(node, attribute);
  switch (attribute->kind) {
    case OP_IS_QUANT: print_quant(p, name, member); break;
    case OP_IS_SET: print_set(p, name, op_get(node, attribute, 0)); break;
    case OP_IS_FLAG:
      if (op_get(node, attribute, 0)) fprintf(p->out, " %s", name);
      break;
    case OP_IS_REAL:
      fprintf(p->out, " %s ", name);
      print_real(p, *(const double *)member, member, sizeof(double));
      break;
    case OP_IS_CHOICE: {
      const char *word = op_choice_word(attribute, op_get(node, attribute, 0));
      fprintf(p->out, " %s %.*s", name, (int)strcspn(word, " "), word);
    } break;
    case OP_IS_INTEGER:
      if (attribute->count > 1) print_list(p, node, attribute);
      if (attribute->count == 1) fprintf(p->out, " %s %" PRId64, name, op_get(node, attribute, 0));
  }
}

static void print_node(const printer *p, const graph_node *node) {
  print_reference(p, "node ", node->output);
  fprintf(p->out, " = %s", graph_op_name(node->op));
  print_references(p, node->inputs, node->input_count);
  fprintf(p->out, " layer %d", node->layer);
  for (const op_attribute *attribute = op_descriptors[node->op]->attributes; attribute->name; attribute++)
    print_attribute(p, node, attribute);
  fputc('\n', p->out);
}

static void print_ports(const printer *p, const char *keyword, graph_ports ports) {
  fprintf(p->out, "%s (", keyword);
  for (int i = 0; i < ports.count; i++) {
    print_reference(p, i ? ", " : "", ports.tensors[i]);
    if (!ports.aliases[i]) continue;
    fputs(" as", p->out);
    print_string(p, ports.aliases[i]);
  }
  fputs(")\n", p->out);
}

void graph_print(const graph *g, bool with_constants, FILE *out) {
  // The host program may have chosen a decimal comma.
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
  printer p = {g, with_constants, out};
  fprintf(out, "graph %d\n", GRAPH_TEXT_VERSION);
  for (int i = 0; i < g->tensor_count; i++) print_tensor(&p, i);
  for (int i = 0; i < g->layer_count; i++) print_layer(&p, i);
  print_ports(&p, "inputs", (graph_ports){g->input_count, g->inputs, g->input_aliases});
  for (int i = 0; i < g->node_count; i++) print_node(&p, &g->nodes[i]);
  print_ports(&p, "outputs", (graph_ports){g->output_count, g->outputs, g->output_aliases});
  if (g->state_count) fprintf(out, "state %d\n", g->state_count);
  fputs("end\n", out);
  uselocale(previous);
  if (plain) freelocale(plain);
}
