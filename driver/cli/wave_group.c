#include <stdlib.h>
#include <sys/stat.h>

#include "driver/cli/groups.h"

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

bool cli_waves_wanted(void) {
  const char *variable = getenv("WEFT_WAVES");
  return asked() || (variable && *variable);
}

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

// Saying so now spares a long run that would end with an empty window.
static weft_status check_layers(const weft_waves_options *options, const program *p) {
  const graph *g = p->graph;
  if (options->first >= (uint64_t)g->layer_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--layer: expected 0 to %d, got %s", g->layer_count - 1, layer);
  }
  for (uint32_t i = 0; i < p->instr_count; i++) {
    weft_instr instr;
    if (weft_decode(p->code + (size_t)i * WEFT_INSTR_BYTES, &instr) != WEFT_OK) return WEFT_OK;
    if ((uint64_t)instr.header.layer >= options->first && (uint64_t)instr.header.layer <= options->last) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "--layer %s: %s \"%s\" has no instructions; it runs on the host or is fused into "
                   "another layer",
                   layer, g->layers[options->first].op, g->layers[options->first].name);
}

weft_status cli_start_waves(weft_device *device, const program *p) {
  if (on_error && !path) path = default_error_path;
  weft_waves_options options = {.size = sizeof options, .path = path};
  WEFT_TRY(set_options(&options));
  if (!path) return WEFT_OK;
  if (layer) WEFT_TRY(check_layers(&options, p));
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

static void note_reproducer(void) {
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
  cli_note("reproduce the failure with: %s%s", text_string(&settings), cli_command_line());
  text_free(&settings);
}

weft_status cli_stop_waves(weft_device *device, weft_status status) {
  const char *message = status == WEFT_OK ? NULL : pool_format(&cli_memory, "%s", weft_last_error());
  weft_status stopped = weft_device_stop_waves(device);
  if (status == WEFT_OK) status = stopped;
  if (path && stopped == WEFT_OK && written()) {
    text_buffer word = {0};
    text_shell(&word, path);
    cli_note("see the waves with: weft waves %s", text_string(&word));
    text_free(&word);
  }
  if (on_error && (status == WEFT_FAULT || status == WEFT_TIMEOUT || status == WEFT_MISMATCH)) note_reproducer();
  if (message) weft_set_error("%s", message);
  return status;
}
