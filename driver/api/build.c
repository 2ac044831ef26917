#include "driver/api/build.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/program/assembly.h"
#include "compiler/program/container.h"
#include "driver/api/arguments.h"
#include "driver/base/hosted/file.h"
#include "weft_sim.h"

static weft_status take_options(const weft_compile_options *given, weft_compile_options *options) {
  WEFT_TRY(arguments_take_struct(options, sizeof *options, given, "weft_compile_options"));
  if (options->pin_count < 0 || (options->pin_count && !options->pins) || options->input_count < 0 ||
      (options->input_count && !options->inputs) || options->state_count < 0 ||
      (options->state_count && !options->states)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "weft_compile_options: a count is negative, or its array is NULL");
  }
  if (options->memory_latency < 0 || options->memory_latency > WEFT_LATENCY_LIMIT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "memory_latency is %d, outside 0 to %d", options->memory_latency,
                     WEFT_LATENCY_LIMIT);
  }
  if (options->oracle && strcmp(options->oracle, "tflite") != 0 && strcmp(options->oracle, "litert") != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT, "there is no oracle \"%.80s\"; the oracles are tflite and litert",
                     options->oracle);
  return options->config ? weft_config_check(options->config) : WEFT_OK;
}

static weft_status read_entries(const char *path, const char *variable, const tune_target *target, pool *memory,
                                tune_entries *entries) {
  if (path) return *path ? tune_entries_read(path, target, memory, entries) : WEFT_OK;
  path = getenv(variable);
  return path && *path ? weft_error_at(tune_entries_read(path, target, memory, entries), "$%s", variable) : WEFT_OK;
}

// The environment's algorithm holds only where it can, since it meets every program that a framework compiles.
static weft_status read_preference(tune_selection *selection) {
  const char *text = getenv("WEFT_ALGORITHM");
  return text && *text ? weft_error_at(tune_algorithm_parse(text, &selection->preferred), "$WEFT_ALGORITHM") : WEFT_OK;
}

weft_status build_selection(const weft_compile_options *given, pool *memory, tune_selection *selection) {
  weft_compile_options options;
  WEFT_TRY(take_options(given, &options));
  tune_pin *pins = pool_alloc(memory, (size_t)options.pin_count, sizeof *pins);
  if (!pins) return WEFT_NO_MEMORY;
  for (int i = 0; i < options.pin_count; i++) pins[i] = (tune_pin){options.pins[i].layer, options.pins[i].algorithm};
  *selection = (tune_selection){.target.rtl_hash = weft_rtl_hash(), .pin_count = options.pin_count, .pins = pins};
  selection->target.config = (config_file){options.config ? *options.config : weft_config_built(),
                                           options.memory_latency ? options.memory_latency : WEFT_REFERENCE_LATENCY};
  WEFT_TRY(read_entries(options.tuning_file, "WEFT_TUNING", &selection->target, memory, &selection->tuned));
  WEFT_TRY(read_entries(options.denylist_file, "WEFT_DENYLIST", &selection->target, memory, &selection->denied));
  return read_preference(selection);
}

weft_status build_program(const graph *g, const weft_compile_options *options, const compile_options *extra,
                          program **built) {
  pool memory = {0};
  tune_selection selection;
  weft_status status = build_selection(options, &memory, &selection);
  if (status == WEFT_OK) status = tune_compile(g, &selection, extra, built);
  pool_free(&memory);
  return status;
}

static weft_status at_path(weft_status status, const char *path) {
  return path ? weft_error_at(status, "%s", path) : status;
}

static weft_status import_file(const char *path, const uint8_t *bytes, size_t size, const weft_compile_options *options,
                               const import_part *part, pool *memory, graph **g) {
  import_options import = {.path = path, .part = part, .signature = options->signature};
  if (options->oracle && strcmp(options->oracle, "litert") == 0) import.oracle = GRAPH_RULE_LITERT;
  import_constant *offered = pool_alloc(memory, (size_t)options->input_count, sizeof *offered);
  if (!offered) return WEFT_NO_MEMORY;
  for (int i = 0; i < options->input_count; i++) {
    WEFT_TRY(weft_type_check(&options->inputs[i].tensor.type));
    offered[i] = (import_constant){options->inputs[i].name, options->inputs[i].tensor};
  }
  import_state *states = pool_alloc(memory, (size_t)options->state_count, sizeof *states);
  if (!states) return WEFT_NO_MEMORY;
  for (int i = 0; i < options->state_count; i++) {
    states[i] = (import_state){options->states[i].input, options->states[i].output};
    if (!states[i].input || !states[i].output) return WEFT_FAIL(WEFT_BAD_INPUT, "state %d lacks a name", i);
  }
  import.states = states, import.state_count = options->state_count, import.streams = options->stream;
  import.offered = offered;
  import.offered_count = options->input_count;
  return at_path(import_model(bytes, size, &import, g), path);
}

weft_status build_import(const void *bytes, size_t size, const weft_compile_options *options, const import_part *part,
                         graph **g) {
  pool memory = {0};
  weft_status status = import_file(NULL, bytes, size, options, part, &memory, g);
  pool_free(&memory);
  return status;
}

weft_status build_admit(const weft_compile_options *given, program **p) {
  weft_compile_options options;
  tune_selection selection;
  pool memory = {0};
  weft_status status = take_options(given, &options);
  options.config = &(*p)->config;
  options.tuning_file = "";
  if (status == WEFT_OK) status = build_selection(&options, &memory, &selection);
  if (status == WEFT_OK) status = tune_check_allowed(&selection, *p);
  pool_free(&memory);
  if (status != WEFT_OK) {
    program_destroy(*p);
    *p = NULL;
  }
  return status;
}

static weft_status read_bytes(const char *path, const uint8_t *bytes, size_t size, const weft_compile_options *options,
                              pool *memory, graph **g, program **p) {
  bool packed = container_recognize(bytes, size) || (path && file_has_suffix(path, ".weft"));
  bool assembly = path && (file_has_suffix(path, ".s") || file_has_suffix(path, ".asm"));
  if (!packed && !assembly) return import_file(path, bytes, size, options, NULL, memory, g);
  const char *choice = options->signature     ? "signature"
                       : options->oracle      ? "oracle"
                       : options->state_count ? "state"
                                              : NULL;
  if (choice)
    return at_path(WEFT_FAIL(WEFT_BAD_INPUT, "this is already compiled, so it has no %s to choose", choice), path);
  if (packed) {
    WEFT_TRY(at_path(container_unpack(bytes, size, p), path));
  } else {
    assembly_source source = {.name = path, .text = bytes, .text_bytes = size};
    source.config = options->config ? *options->config : weft_config_built();
    WEFT_TRY(assemble(&source, p));
  }
  return build_admit(options, p);
}

weft_status build_parse(const char *path, const void *bytes, size_t size, const weft_compile_options *given, graph **g,
                        program **p) {
  *g = NULL;
  *p = NULL;
  weft_compile_options options;
  WEFT_TRY(take_options(given, &options));
  pool memory = {0};
  weft_status status = read_bytes(path, bytes, size, &options, &memory, g, p);
  pool_free(&memory);
  return status;
}

weft_status build_read(const char *path, const weft_compile_options *options, graph **g, program **p) {
  *g = NULL;
  *p = NULL;
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_LIMIT, &bytes, &size));
  weft_status status = build_parse(path, bytes, size, options, g, p);
  free(bytes);
  return status;
}
