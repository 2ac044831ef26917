#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"
#include "driver/cli/groups.h"

static const char *tuning_path, *denylist_path, *signature, *oracle;
static bool has_read_model;
static cli_list algorithms, disabled_passes, states;
bool cli_streams;

const cli_option cli_compile_options[] = {
    {"config", 0, "FILE", "Array size, SRAM sizes, bus width and latency", .text = &cli_hardware.config_path},
    {"mem-latency", 0, "CYCLES", "Latency of external memory (default 64)", .number = &cli_hardware.latency, .least = 1,
     .most = WEFT_LATENCY_LIMIT},
    {"signature", 0, "NAME", "Which of a TFLite file's signatures (default serving_default)", .text = &signature},
    {"oracle", 0, "NAME", "Whose bits a TFLite model gives: tflite (default) or litert", .text = &oracle},
    {"stream", 0, NULL, "Carry the model's state from each sample to the next", .flag = &cli_streams},
    {"state", 0, "INPUT=OUTPUT", "Make state of an input, whose next value is that output", .list = &states},
    {"tuning", 0, "FILE", "Use the algorithms that `weft tune` chose", .text = &tuning_path},
    {"denylist", 0, "FILE", "Never use the algorithms that this file bars", .text = &denylist_path},
    {"algorithm", 0, "LAYER=ID", "Pin a layer's algorithm; a bare ID pins it wherever it applies", .list = &algorithms},
    {"disable-pass", 0, "PASS", "Skip a compiler pass; `weft info` lists them", .list = &disabled_passes},
    {0}};

static weft_compile_options options_for(const config_file *target) {
  return (weft_compile_options){.size = sizeof(weft_compile_options),
                                .config = &target->hardware,
                                .memory_latency = target->latency,
                                .tuning_file = tuning_path,
                                .denylist_file = denylist_path};
}

// A mistyped hash, or any edit to the Verilog, would otherwise lift a ban with no word.
static void note_unmet_rows(const tune_entries *denied, const program *p) {
  for (int i = 0; i < denied->other_count; i++) {
    const tune_entry *entry = &denied->others[i];
    int layer = tune_layer_named(entry, p);
    if (layer == GRAPH_NONE) continue;
    cli_note(
        "%s:%d does not apply, since its `%s` is not that of `weft info`; layer %d uses algorithm %d, which it names",
        cli_printable(denied->path), entry->line, entry->unmet, layer, entry->algorithm);
  }
}

static weft_status note_for_compiled(weft_compile_options options, const program *p) {
  tune_selection selection;
  options.config = &p->config;
  options.tuning_file = "";
  WEFT_TRY(build_selection(&options, &cli_memory, &selection));
  note_unmet_rows(&selection.denied, p);
  return WEFT_OK;
}

static weft_status take_states(weft_compile_options *options) {
  weft_state *pairs = pool_alloc(&cli_memory, (size_t)states.count, sizeof *pairs);
  if (!pairs) return WEFT_NO_MEMORY;
  for (int i = 0; i < states.count; i++) {
    const char *text = states.items[i], *equals = strchr(text, '=');
    if (!equals) return WEFT_FAIL(WEFT_BAD_INPUT, "--state: expected INPUT=OUTPUT, got \"%s\"", text);
    pairs[i] = (weft_state){pool_format(&cli_memory, "%.*s", (int)(equals - text), text), equals + 1};
    if (!pairs[i].input) return WEFT_NO_MEMORY;
  }
  options->states = pairs, options->state_count = states.count, options->stream = cli_streams;
  return WEFT_OK;
}

static weft_status read_file(const char *path, const weft_named_tensor *inputs, int count, bool chooses, graph **g,
                             program **p) {
  config_file target;
  WEFT_TRY(cli_target(&target));
  weft_compile_options options = options_for(&target);
  options.inputs = inputs;
  options.input_count = count;
  if (chooses) options.signature = signature, options.oracle = oracle;
  if (chooses) WEFT_TRY(take_states(&options));
  has_read_model = true;
  WEFT_TRY(build_read(path, &options, g, p));
  const char *idle = tuning_path                                    ? "tuning"
                     : cli_hardware.latency && !cli_counts_cycles() ? "mem-latency on func"
                     : algorithms.count                             ? "algorithm"
                     : disabled_passes.count                        ? "disable-pass"
                                                                    : NULL;
  if (*g) return WEFT_OK;
  weft_status status = idle ? WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs a model, and %s is already compiled", idle, path)
                            : note_for_compiled(options, *p);
  if (status == WEFT_OK) return WEFT_OK;
  program_destroy(*p);
  *p = NULL;
  return status;
}

weft_status cli_read_model(const char *path, const weft_named_tensor *inputs, int count, graph **g, program **p) {
  return read_file(path, inputs, count, true, g, p);
}

weft_status cli_read_program(const char *path, graph **g, program **p) { return read_file(path, NULL, 0, false, g, p); }

weft_status cli_read_outline(const char *path, import_outline *outline) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_LIMIT, &bytes, &size));
  weft_status status = import_read_outline(bytes, size, signature, outline);
  free(bytes);
  return status;
}

weft_status cli_read_graph(const char *path, const weft_named_tensor *inputs, int count, graph **g) {
  program *p;
  WEFT_TRY(cli_read_model(path, inputs, count, g, &p));
  program_destroy(p);
  return *g ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "%s is already compiled: give the model that it came from", path);
}

weft_status cli_find_layer(const graph *g, const char *what, const char *text, int *layer) {
  int64_t index;
  if (lines_number(what, text, 0, g->layer_count - 1, &index) == WEFT_OK) {
    *layer = (int)index;
    return WEFT_OK;
  }
  for (*layer = 0; *layer < g->layer_count; ++*layer) {
    if (strcmp(g->layers[*layer].name, text) == 0) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a layer from 0 to %d, or a layer's name, got \"%s\"", what,
                   g->layer_count - 1, text);
}

static weft_status parse_pin(const graph *g, const char *text, weft_pin *pin) {
  const char *equals = strrchr(text, '=');
  pin->layer = TUNE_EVERY_LAYER;
  if (equals) {
    const char *layer = pool_format(&cli_memory, "%.*s", (int)(equals - text), text);
    if (!layer) return WEFT_NO_MEMORY;
    WEFT_TRY(cli_find_layer(g, "--algorithm", layer, &pin->layer));
  }
  return weft_error_at(tune_algorithm_parse(equals ? equals + 1 : text, &pin->algorithm), "--algorithm");
}

weft_status cli_selection(const graph *g, const config_file *target, tune_selection *selection,
                          compile_options *extra) {
  if ((signature || oracle) && !has_read_model)
    return WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs a TFLite model", oracle ? "oracle" : "signature");
  if ((cli_streams || states.count) && !has_read_model)
    return WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs a model", cli_streams ? "stream" : "state");
  weft_pin *pins = pool_alloc(&cli_memory, (size_t)algorithms.count, sizeof *pins);
  if (!pins) return WEFT_NO_MEMORY;
  for (int i = 0; i < algorithms.count; i++) WEFT_TRY(parse_pin(g, algorithms.items[i], &pins[i]));
  weft_compile_options options = options_for(target);
  options.pins = pins;
  options.pin_count = algorithms.count;
  extra->disabled_pass_count = disabled_passes.count;
  extra->disabled_passes = disabled_passes.items;
  return build_selection(&options, &cli_memory, selection);
}

static void note_if_unused(const tune_entries *entries) {
  for (int i = 0; i < entries->count; i++) {
    if (!entries->items[i].idle) continue;
    cli_note("%s:%d has no effect, since algorithm %d is only for convolutions", entries->path, entries->items[i].line,
             entries->items[i].algorithm);
  }
  if (entries->count || !entries->path) return;
  if (entries->other_count) {
    cli_note("no entry of %s is for this configuration, RTL revision and compiler version", entries->path);
  } else {
    cli_note("%s has no entries", entries->path);
  }
}

weft_status cli_compile(const graph *g, const compile_options *extra, program **compiled) {
  config_file target;
  tune_selection selection;
  compile_options options = extra ? *extra : (compile_options){0};
  WEFT_TRY(cli_target(&target));
  WEFT_TRY(cli_selection(g, &target, &selection, &options));
  note_if_unused(&selection.tuned);
  note_if_unused(&selection.denied);
  WEFT_TRY(tune_compile(g, &selection, &options, compiled));
  note_unmet_rows(&selection.denied, *compiled);
  return WEFT_OK;
}

weft_status cli_load_program(const char *path, const weft_named_tensor *inputs, int count, program **loaded) {
  graph *g;
  WEFT_TRY(cli_read_model(path, inputs, count, &g, loaded));
  weft_status status = g ? cli_compile(g, NULL, loaded) : WEFT_OK;
  graph_destroy(g);
  return status;
}
