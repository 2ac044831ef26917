#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/base/hosted/file_claims.h"
#include "driver/cli/groups.h"
#include "driver/cli/probe_group.h"

static const char default_error_path[] = "weft-error.fst";
static const char *path, *layer, *instructions, *cycles, *scope, *limit, *before;
static bool on_error;
static struct stat earlier;  // the file at the path before this run

const cli_option cli_wave_options[] = {
    {"waves", 0, "W.fst", "Write a waveform, as FST or VCD", .text = &path},
    {"layer", 0, "N[:M]", "Trace only these layers, counted from 0", .text = &layer},
    {"waves-instructions", 0, "N:M", "Trace only these instructions", .text = &instructions},
    {"waves-cycles", 0, "N:M", "Trace only these cycles", .text = &cycles},
    {"waves-scope", 0, "A,B", "Trace only these instances under the core", .text = &scope},
    {"waves-limit", 0, "SIZE", "Stop at this file size, such as 20M (default 1G)", .text = &limit},
    {"waves-on-error", 0, NULL, "Trace only the cycles before a failure, to --waves or weft-error.fst",
     .flag = &on_error},
    {"waves-before", 0, "CYCLES", "How many cycles --waves-on-error keeps (default 2000)", .text = &before},
    {0}};

static bool asked(void) { return path || on_error; }

bool cli_waves_wanted(void) { return asked() || cli_probes_wanted() || cli_variable("WEFT_WAVES"); }

static weft_status set_options(weft_waves_options *options) {
  const struct {
    const char *flag, *key, *text;
  } settings[] = {{"layer", "layer", layer},          {"waves-instructions", "instructions", instructions},
                  {"waves-cycles", "cycles", cycles}, {"waves-scope", "scope", scope},
                  {"waves-limit", "limit", limit},    {"waves-before", "on-error", on_error && !before ? "" : before}};
  if (before && !on_error) return WEFT_FAIL(WEFT_BAD_INPUT, "--waves-before needs --waves-on-error");
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    if (!settings[i].text) continue;
    if (!asked()) return WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs --waves FILE", settings[i].flag);
    WEFT_TRY(weft_error_at(weft_waves_set(options, settings[i].key, settings[i].text), "--%s", settings[i].flag));
  }
  return WEFT_OK;
}

// The index of the last instruction of these layers, or -1. An illegal instruction might be any layer's.
static int64_t last_instruction(const program *p, uint64_t first_layer, uint64_t last_layer) {
  for (int64_t i = (int64_t)p->instr_count - 1; i >= 0; i--) {
    weft_instr instr;
    if (weft_decode(p->code + i * WEFT_INSTR_BYTES, &instr) != WEFT_OK) return i;
    if ((uint64_t)instr.header.layer >= first_layer && (uint64_t)instr.header.layer <= last_layer) return i;
  }
  return -1;
}

// Of the layers that feed node `n` within its step, the one whose instructions end last, or GRAPH_NONE.
static int last_producer(const program *p, const program_step *step, int n) {
  const graph *g = p->graph;
  int found = GRAPH_NONE;
  bool *feeds = pool_alloc(&cli_memory, (size_t)g->tensor_count, sizeof *feeds);
  if (!feeds) return found;
  feeds[g->nodes[n].output] = true;
  for (int64_t latest = -1; n >= step->first_node; n--) {
    const graph_node *node = &g->nodes[n];
    if (!feeds[node->output]) continue;
    int64_t end = last_instruction(p, node->layer, node->layer);
    for (int i = 0; end < 0 && i < node->input_count; i++) {
      if (node->inputs[i] != GRAPH_NONE) feeds[node->inputs[i]] = true;
    }
    if (end <= latest) continue;
    latest = end;
    found = node->layer;
  }
  return found;
}

// The layer whose instructions do the work of this one, which may be merged or fused, or GRAPH_NONE.
static int working_layer(const program *p, int wanted) {
  const graph *g = p->graph;
  bool has_nodes = false;
  for (int n = 0; n < g->node_count; n++) has_nodes |= g->nodes[n].layer == wanted;
  if (!has_nodes && g->layers[wanted].merged_into != GRAPH_NONE) wanted = g->layers[wanted].merged_into;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int n = step->first_node + step->node_count - 1; step->on_device && n >= step->first_node; n--) {
      if (g->nodes[n].layer == wanted) return last_producer(p, step, n);
    }
  }
  return GRAPH_NONE;
}

// Settling this now spares a long run that would end with an empty window.
static weft_status settle_layers(weft_waves_options *options, const program *p) {
  const graph *g = p->graph;
  if (options->first >= (uint64_t)g->layer_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--layer: expected 0 to %d, got %s", g->layer_count - 1, layer);
  }
  if (last_instruction(p, options->first, options->last) >= 0) return WEFT_OK;
  const graph_layer *wanted = &g->layers[options->first];
  int working = working_layer(p, (int)options->first);
  if (working == GRAPH_NONE) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--layer %s: %s \"%s\" has no instructions: it runs on the host, or moves no data",
                     layer, wanted->op, wanted->name);
  }
  cli_note("layer %s has no instructions of its own, so the waves show layer %d, which does its work", layer, working);
  options->first = options->last = (uint64_t)working;
  return WEFT_OK;
}

weft_status cli_start_waves(weft_device *device, const program *p) {
  if (on_error && !path) path = default_error_path;
  weft_waves_options options = {.size = sizeof options, .path = path};
  WEFT_TRY(set_options(&options));
  WEFT_TRY(cli_attach_probes(device, p, path != NULL));
  if (!path) return WEFT_OK;
  const char *variable = cli_variable("WEFT_WAVES");
  if (!variable || strcmp(variable, path) != 0) WEFT_TRY(file_claim_output(path));
  if (layer) WEFT_TRY(settle_layers(&options, p));
  // The flag goes before $WEFT_WAVES, whose waves are still empty.
  if (weft_device_stop_waves(device) == WEFT_IO) return WEFT_IO;
  stat(path, &earlier);
  return weft_device_start_waves(device, &options);
}

static bool written(void) {
  struct stat now;
  return stat(path, &now) == 0 && now.st_size &&
         (now.st_mtim.tv_sec != earlier.st_mtim.tv_sec || now.st_mtim.tv_nsec != earlier.st_mtim.tv_nsec);
}

const char *cli_variables(void) {
  static const char *const variables[] = {"WEFT_BACKEND", "WEFT_CORE",     "WEFT_PLUSARGS", "WEFT_NETLIST",
                                          "WEFT_TUNING",  "WEFT_DENYLIST", "WEFT_ALGORITHM"};
  text_buffer settings = {0};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
    const char *value = getenv(variables[i]);
    if (!value) continue;
    text_printf(&settings, "%s=", variables[i]);
    text_shell(&settings, value);
    text_printf(&settings, " ");
  }
  const char *kept = pool_format(&cli_memory, "%s", text_string(&settings));
  text_free(&settings);
  return kept ? kept : "";
}

weft_status cli_stop_waves(weft_device *device, weft_status status) {
  status = cli_finish_probes(device, status);
  const char *message = status == WEFT_OK ? NULL : cli_kept_error();
  weft_status stopped = weft_device_stop_waves(device);
  if (status == WEFT_OK) status = stopped;
  if (path && stopped == WEFT_OK && written()) {
    text_buffer word = {0};
    text_shell(&word, path);
    cli_note("see the waves with: weft waves %s", text_string(&word));
    text_free(&word);
  }
  if (on_error && (status == WEFT_FAULT || status == WEFT_TIMEOUT || status == WEFT_MISMATCH)) {
    cli_note("reproduce the failure with: %s%s", cli_variables(), cli_command_line());
  }
  if (message) weft_set_error("%s", message);
  return status;
}
