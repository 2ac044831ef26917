#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "compiler/graph/text.h"
#include "compiler/program/assembly.h"
#include "compiler/program/instr_text.h"
#include "compiler/program/upgrade.h"
#include "compiler/program/words.h"
#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/lines.h"

// A short text cannot ask for much memory: the gaps between its data add up to this at most.
enum { GAP_LIMIT = 16 << 20, MAX_PORTS = 1024 };

typedef struct {
  program *p;
  graph *bare;  // of the `input`, `output` and `layer` lines
  program_step bare_step;
  text_buffer code, constants, plain, graph_text;
  size_t gaps;
  int graph_line, line;  // where the graph starts, and the latest line of it
  bool in_graph;
  int nodes;
  int64_t version;
  uint32_t declared;  // a bit for each region that has a `region` line
} assembler;

static program_step *open_step(assembler *a) {
  return a->p->step_count ? &a->p->steps[a->p->step_count - 1] : &a->bare_step;
}

static weft_status add_placement(assembler *a, program_step *step, bool output, program_placement placement) {
  program_placement **items = output ? &step->outputs : &step->inputs;
  int *count = output ? &step->output_count : &step->input_count;
  *items = pool_grow(&a->p->memory, *items, (size_t)*count, sizeof placement);
  if (!*items) return WEFT_NO_MEMORY;
  (*items)[(*count)++] = placement;
  return WEFT_OK;
}

static weft_status add_step(assembler *a, program_step step) {
  program *p = a->p;
  p->steps = pool_grow(&p->memory, p->steps, (size_t)p->step_count, sizeof step);
  if (!p->steps) return WEFT_NO_MEMORY;
  p->steps[p->step_count++] = step;
  return WEFT_OK;
}

// ---- Declarations

static weft_status read_version(assembler *a, words *w) {
  const char *text = words_next(w);
  int64_t before = a->version;
  WEFT_TRY(lines_version(text, ASSEMBLY_VERSION));
  WEFT_TRY(lines_number("version", text, 1, ASSEMBLY_VERSION, &a->version));
  if (a->version == before || !a->p->instr_count) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the version must come before the instructions");
}

static weft_status read_config(assembler *a, words *w) {
  config_file config = {.hardware = a->p->config};
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    const char *value = words_value(w, config_key_name(i));
    if (value) WEFT_TRY(config_file_set(&config, i, value));
  }
  a->p->config = config.hardware;
  return weft_config_check(&a->p->config);
}

static const program_placement *find_port(const assembler *a, const char *name) {
  const program_step *step = &a->bare_step;
  for (int i = 0; i < step->input_count + step->output_count; i++) {
    const program_placement *at = i < step->input_count ? &step->inputs[i] : &step->outputs[i - step->input_count];
    if (strcmp(a->bare->tensors[at->tensor].name, name) == 0) return at;
  }
  return NULL;
}

static weft_status parse_region(const assembler *a, const char *text, int64_t *region) {
  const program_placement *port = find_port(a, text);
  *region = port ? port->region : strcasecmp(text, "scratch") == 0 ? PROGRAM_SCRATCH_REGION : PROGRAM_CONSTANT_REGION;
  if (port || *region == PROGRAM_SCRATCH_REGION || strcasecmp(text, "constants") == 0) return WEFT_OK;
  if (!isalpha((unsigned char)*text)) return lines_number("region", text, 0, WEFT_REGIONS - 1, region);
  return WEFT_FAIL(WEFT_BAD_INPUT, "region: no input or output above is named \"%.80s\"", text);
}

static weft_status read_region(assembler *a, words *w) {
  int64_t region, bytes = -1;
  WEFT_TRY(parse_region(a, words_next(w), &region));
  WEFT_TRY(words_number(w, "bytes", UINT32_MAX, &bytes));
  if (a->declared >> region & 1) return WEFT_FAIL(WEFT_BAD_INPUT, "region %d is declared twice", (int)region);
  a->declared |= 1U << region;
  a->p->region_bytes[region] = (uint32_t)bytes;
  if (strcasecmp(w->rest, "writable") == 0) {
    words_next(w);
    a->p->writable_regions |= 1U << region;
  }
  return WEFT_OK;
}

static weft_status parse_dtype(const char *text, weft_dtype *dtype) {
  for (int known = 0; known < WEFT_DTYPE_COUNT; known++) {
    *dtype = (weft_dtype)known;
    if (strcasecmp(text, weft_dtype_name(*dtype)) == 0) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "expected a dtype such as int8 or int32, got \"%.80s\"", text);
}

static weft_status parse_type(words *w, weft_type *type) {
  WEFT_TRY(parse_dtype(words_next(w), &type->dtype));
  char *shape = words_next(w);
  for (const char *extent; shape && (type->rank || *shape) && (extent = strsep(&shape, "xX"));) {
    if (type->rank == WEFT_MAX_RANK) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d axes", WEFT_MAX_RANK);
    WEFT_TRY(lines_number("shape", extent, 0, INT32_MAX, &type->shape[type->rank++]));
  }
  return weft_type_check(type);
}

// Unless told where it lies, a port takes the next region. A region that has no line of its own grows to hold it.
static weft_status read_port(assembler *a, words *w, bool output) {
  const char *name = words_next(w);
  int tensor = a->bare->tensor_count;
  if (!isalpha((unsigned char)*name)) return WEFT_FAIL(WEFT_BAD_INPUT, "expected a name, a dtype and a shape");
  if (tensor == MAX_PORTS) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d inputs and outputs", MAX_PORTS);
  if (find_port(a, name)) return WEFT_FAIL(WEFT_BAD_INPUT, "\"%.80s\" is declared twice", name);
  weft_type type = {0};
  WEFT_TRY(parse_type(w, &type));
  int64_t region = PROGRAM_FIRST_TENSOR_REGION + tensor, offset = 0;
  const char *place = words_value(w, "region");
  if (place) WEFT_TRY(parse_region(a, place, &region));
  if (region >= WEFT_REGIONS) return WEFT_FAIL(WEFT_BAD_INPUT, "no region is left: give region= and offset=");
  WEFT_TRY(words_number(w, "offset", INT32_MAX, &offset));
  uint32_t end = (uint32_t)((size_t)offset + weft_type_bytes(&type));
  if (!(a->declared >> region & 1) && end > a->p->region_bytes[region]) a->p->region_bytes[region] = end;
  if (output) a->p->writable_regions |= 1U << region;
  WEFT_TRY(graph_add_tensor(a->bare, name, &type, NULL, &tensor));
  WEFT_TRY(output ? graph_add_output(a->bare, tensor) : graph_add_input(a->bare, tensor));
  return add_placement(a, &a->bare_step, output, (program_placement){tensor, (int)region, (uint32_t)offset});
}

static weft_status read_input(assembler *a, words *w) { return read_port(a, w, false); }
static weft_status read_output(assembler *a, words *w) { return read_port(a, w, true); }

static weft_status read_layer(assembler *a, words *w) {
  const char *name = words_next(w), *op = words_next(w);
  if (!*name) return WEFT_FAIL(WEFT_BAD_INPUT, "a layer needs a name");
  return graph_add_layer(a->bare, name, *op ? op : "assembly", &(int){0});
}

static weft_status read_step(assembler *a, words *w) {
  const char *where = words_next(w);
  program_step step = {.on_device = strcasecmp(where, "device") == 0, .first_node = a->nodes};
  if (!step.on_device && strcasecmp(where, "host") != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected `step device` or `step host`");
  }
  int64_t nodes = -1;
  WEFT_TRY(words_number(w, "nodes", GRAPH_MAX_ITEMS - a->nodes, &nodes));
  a->nodes += step.node_count = (int)nodes;
  step.first_instr = a->p->instr_count;
  return add_step(a, step);
}

static weft_status read_placement(assembler *a, words *w, bool output) {
  if (!a->p->step_count) return WEFT_FAIL(WEFT_BAD_INPUT, "`in` and `out` belong to a step");
  int64_t tensor = -1, region = -1, offset = 0;
  WEFT_TRY(words_number(w, "tensor", GRAPH_MAX_ITEMS, &tensor));
  WEFT_TRY(words_number(w, "region", WEFT_REGIONS - 1, &region));
  WEFT_TRY(words_number(w, "offset", UINT32_MAX, &offset));
  return add_placement(a, open_step(a), output, (program_placement){(int)tensor, (int)region, (uint32_t)offset});
}

static weft_status read_in(assembler *a, words *w) { return read_placement(a, w, false); }
static weft_status read_out(assembler *a, words *w) { return read_placement(a, w, true); }

static weft_status read_choice(assembler *a, words *w) {
  program *p = a->p;
  int64_t node = -1, algorithm = -1;
  WEFT_TRY(words_number(w, "node", GRAPH_MAX_ITEMS, &node));
  WEFT_TRY(words_number(w, "algorithm", INT32_MAX, &algorithm));
  p->choices = pool_grow(&p->memory, p->choices, (size_t)p->choice_count, sizeof *p->choices);
  if (!p->choices) return WEFT_NO_MEMORY;
  p->choices[p->choice_count++] = (program_choice){(int)node, (int)algorithm};
  return WEFT_OK;
}

// ---- Data and instructions

static int hex_digit(char c) { return c <= '9' ? c - '0' : (c | ' ') - 'a' + 10; }

static weft_status append_hex(words *w, text_buffer *bytes) {
  for (char *word; *(word = words_next(w));) {
    size_t digits = strspn(word, "0123456789abcdefABCDEF");
    if (word[digits] || digits % 2) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "expected pairs of hexadecimal digits, got \"%.40s\"", word);
    }
    for (size_t i = 0; i < digits / 2; i++) word[i] = (char)(hex_digit(word[2 * i]) << 4 | hex_digit(word[2 * i + 1]));
    text_append(bytes, word, digits / 2);
  }
  return text_status(bytes);
}

static weft_status append_numbers(const char *dtype_name, words *w, text_buffer *bytes) {
  weft_dtype dtype;
  if (parse_dtype(dtype_name, &dtype) != WEFT_OK || dtype > WEFT_UINT32) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "data: expected hex, or an integer dtype of up to 32 bits, got \"%.80s\"",
                     dtype_name);
  }
  size_t size = weft_dtype_bytes(dtype);
  int64_t span = INT64_C(1) << 8 * size, least = *weft_dtype_name(dtype) == 'u' ? 0 : -span / 2;
  for (const char *word; *(word = words_next(w));) {
    int64_t value;
    WEFT_TRY(lines_number(weft_dtype_name(dtype), word, least, least + span - 1, &value));
    text_append(bytes, &value, size);
  }
  return text_status(bytes);
}

static weft_status read_body(assembler *a, words *w) {
  weft_step_fields step = {0};
  for (words_setting *setting = w->settings; setting < w->settings + w->setting_count; setting++) {
    WEFT_TRY(instr_set_step(&step, setting->key, setting->value));
    setting->used = true;
  }
  uint8_t encoded[WEFT_STEP_BYTES];
  WEFT_TRY(weft_step_encode(&step, encoded));
  text_append(&a->constants, encoded, sizeof encoded);
  return text_status(&a->constants);
}

static weft_status read_data(assembler *a, words *w) {
  int64_t end = (int64_t)a->constants.size, offset = end;
  WEFT_TRY(words_number(w, "offset", INT32_MAX, &offset));
  if (offset < end) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "offset %d is inside earlier data, which ends at %d", (int)offset, (int)end);
  }
  a->gaps += (size_t)(offset - end);
  if (a->gaps > GAP_LIMIT) return WEFT_FAIL(WEFT_UNSUPPORTED, "the gaps in the data pass %d MiB", GAP_LIMIT >> 20);
  for (; end < offset; end++) text_append(&a->constants, "", 1);
  const char *kind = words_next(w);
  return strcasecmp(kind, "hex") == 0 ? append_hex(w, &a->constants) : append_numbers(kind, w, &a->constants);
}

static weft_status count_instruction(assembler *a) {
  WEFT_TRY(text_status(&a->code));
  if (a->code.size != ((size_t)a->p->instr_count + 1) * WEFT_INSTR_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "a raw instruction has %d hexadecimal digits", 2 * WEFT_INSTR_BYTES);
  }
  a->p->instr_count++;
  open_step(a)->instr_count++;
  return WEFT_OK;
}

static weft_status read_raw(assembler *a, words *w) {
  WEFT_TRY(append_hex(w, &a->code));
  WEFT_TRY(count_instruction(a));
  if (a->version == 1) upgrade_encoding((uint8_t *)a->code.bytes + a->code.size - WEFT_INSTR_BYTES);
  return WEFT_OK;
}

static weft_status read_instruction(assembler *a, words *w, weft_instr *instr) {
  if (a->bare->layer_count) instr->header.layer = a->bare->layer_count - 1;
  for (words_setting *setting = w->settings; setting < w->settings + w->setting_count; setting++) {
    char number[sizeof "15"], *value = setting->value;
    if (strcasecmp(setting->key, "region") == 0) {
      int64_t region;
      WEFT_TRY(parse_region(a, value, &region));
      snprintf(value = number, sizeof number, "%u", (unsigned)region % WEFT_REGIONS);
    }
    WEFT_TRY(instr_set(instr, setting->key, value));
    setting->used = true;
  }
  uint8_t bytes[WEFT_INSTR_BYTES];
  WEFT_TRY(weft_encode(instr, bytes));
  if (a->version == 1) WEFT_TRY(upgrade_check_tokens(instr));
  text_append(&a->code, bytes, sizeof bytes);
  return count_instruction(a);
}

// ---- Lines

static const struct {
  const char *keyword;
  weft_status (*read)(assembler *, words *);
} directives[] = {{"data", read_data},   {"weft", read_version},  {"config", read_config}, {"region", read_region},
                  {"input", read_input}, {"output", read_output}, {"layer", read_layer},   {"step", read_step},
                  {"in", read_in},       {"out", read_out},       {"raw", read_raw},       {"choice", read_choice},
                  {"body", read_body}};

static weft_status read_statement(assembler *a, words *w) {
  const char *keyword = words_next(w);
  for (size_t i = 0; i < sizeof directives / sizeof *directives; i++) {
    if (strcasecmp(keyword, directives[i].keyword) == 0) return directives[i].read(a, w);
  }
  weft_instr instr;
  if (instr_start(keyword, &instr)) return read_instruction(a, w, &instr);
  return WEFT_FAIL(WEFT_BAD_INPUT, "unknown instruction or directive \"%.80s\"", keyword);
}

static bool starts_with_word(const char *line, const char *word) {
  return strncmp(line, word, strlen(word)) == 0 && strchr(" \t#", line[strlen(word)]);
}

// The graph has its own parser. Its lines are set aside, blank ones too, so that they keep their numbers.
static weft_status collect_graph(assembler *a, const char *line, int number) {
  if (!a->in_graph && a->graph_line) return WEFT_FAIL(WEFT_BAD_INPUT, "a program has one graph");
  if (!a->in_graph) a->graph_line = a->line = number;
  for (; a->line < number; a->line++) text_append(&a->graph_text, "\n", 1);
  text_append(&a->graph_text, line, strlen(line));
  a->in_graph = !starts_with_word(line, "end");
  return text_status(&a->graph_text);
}

static weft_status read_line(void *context, char *line, int number) {
  assembler *a = context;
  if (a->in_graph || starts_with_word(line, "graph")) return collect_graph(a, line, number);
  line[strcspn(line, "#;")] = 0;
  if (!*line) return WEFT_OK;
  lines_plain_spaces(line);
  a->plain.size = 0;
  text_append(&a->plain, line, strlen(line));
  WEFT_TRY(text_status(&a->plain));
  words w;
  WEFT_TRY(words_split(line, a->plain.bytes, &w));
  WEFT_TRY(read_statement(a, &w));
  return words_finish(&w);
}

// ---- The whole

static weft_status finish_bare(assembler *a) {
  if (a->p->step_count) return WEFT_FAIL(WEFT_BAD_INPUT, "there are steps, but no graph");
  if (!a->p->instr_count) return WEFT_FAIL(WEFT_BAD_INPUT, "there is no instruction");
  if (!a->bare->layer_count) WEFT_TRY(graph_add_layer(a->bare, "program", "assembly", &(int){0}));
  a->p->graph = a->bare;
  a->bare = NULL;
  return add_step(a, a->bare_step);
}

static weft_status finish_graph(assembler *a, const char *text, size_t size, int line) {
  if (a->bare->tensor_count || a->bare->layer_count || a->bare_step.instr_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "a program with a graph has no `input`, `output` or `layer` lines, and has all "
                     "its instructions in steps");
  }
  WEFT_TRY(graph_parse(&text, text + size, &line, &a->p->graph));
  return assembly_is_bare(a->p) ? WEFT_FAIL(WEFT_BAD_INPUT, "a graph with no nodes has no steps") : WEFT_OK;
}

static weft_status finish_constants(assembler *a, const assembly_source *source) {
  if (source->constant_bytes && a->constants.size) return WEFT_FAIL(WEFT_BAD_INPUT, "the constants are given twice");
  size_t size = source->constant_bytes + a->constants.size;
  uint32_t *declared = &a->p->region_bytes[PROGRAM_CONSTANT_REGION];
  if (a->declared >> PROGRAM_CONSTANT_REGION & 1 && *declared != size) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "region %d is declared with %u bytes, but the data has %zu",
                     PROGRAM_CONSTANT_REGION, *declared, size);
  }
  *declared = (uint32_t)size;
  a->p->constants = pool_copy(&a->p->memory, a->constants.size ? (void *)a->constants.bytes : source->constants, size);
  a->p->code = pool_copy(&a->p->memory, a->code.bytes, a->code.size);
  return a->p->constants && a->p->code ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status finish(assembler *a, const assembly_source *source) {
  if (a->graph_line) {
    WEFT_TRY(finish_graph(a, a->graph_text.bytes, a->graph_text.size, a->graph_line));
  } else if (source->graph_bytes) {
    WEFT_TRY(finish_graph(a, source->graph_text, source->graph_bytes, 1));
  } else {
    WEFT_TRY(finish_bare(a));
  }
  WEFT_TRY(finish_constants(a, source));
  WEFT_TRY(program_check(a->p));
  return a->version == 1 ? upgrade_tokens(a->p, a->p->code) : WEFT_OK;
}

weft_status assemble(const assembly_source *source, program **assembled) {
  assembler a = {.bare_step.on_device = true, .version = 1};
  weft_status status = program_create(&source->config, &a.p);
  if (status == WEFT_OK) status = graph_create(&a.bare);
  if (status == WEFT_OK) status = lines_parse(source->name, source->text, source->text_bytes, read_line, &a);
  if (status == WEFT_OK) status = weft_error_at(finish(&a, source), "%s", source->name);
  graph_destroy(a.bare);
  text_free(&a.code);
  text_free(&a.constants);
  text_free(&a.plain);
  text_free(&a.graph_text);
  if (status != WEFT_OK) program_destroy(a.p);
  *assembled = status == WEFT_OK ? a.p : NULL;
  return status;
}
