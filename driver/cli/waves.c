// weft waves: opens a viewer on a waveform with one of the views of waves/, or prints signals.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/base/hosted/file.h"
#include "driver/cli/options.h"
#include "driver/tools/waves/listing.h"
#include "driver/tools/waves/setup.h"
#include "sim/waves/window.h"

// A viewer may be a shell script, which is free to reuse the lower ones.
enum { FIRST_SAFE_DESCRIPTOR = 100, MOST_INDEX = 1000 };

static view_choice choice = {NULL, -1, -1, -1, -1};
static const char *sram, *viewer, *save, *cycles;
static cli_list patterns;
static bool csv;

static const cli_option print_options[] = {
    {"print", 0, "PATTERN", "Print the signals that match, such as 'm_axi_w*,state_o:state'", .list = &patterns},
    {"cycles", 0, "N:M", "Print only these cycles", .text = &cycles},
    {"csv", 0, NULL, "Print CSV", .flag = &csv},
    {0}};

static const cli_option view_options[] = {
    {"view", 0, "NAME", VIEW_NAMES, .text = &choice.name},
    {"at", 0, "CYCLE", "Zoom in on this cycle", .number = &choice.cycle, .most = INT64_MAX / WAVES_CYCLE_TIME},
    {"lane", 0, "N", "The lane, or the array's column, that the view follows", .number = &choice.lane,
     .most = MOST_INDEX},
    {"sram", 0, "NAME", "The SRAM whose bank the view shows, such as act or acc", .text = &sram},
    {"bank", 0, "N", "That bank", .number = &choice.bank, .most = MOST_INDEX},
    {"viewer", 0, "NAME", "gtkwave (default) or surfer", .text = &viewer},
    {"save", 0, "FILE", "Write the set-up and open nothing: S.gtkw, or S.sucl for Surfer", .text = &save},
    {0}};

static weft_status print(wave_file *file) {
  weft_waves_options range = {.last = UINT64_MAX};
  WEFT_TRY(options_refuse_given(view_options, "is for a viewer, not for --print"));
  if (cycles) WEFT_TRY(weft_error_at(weft_waves_set(&range, "cycles", cycles), "--cycles"));
  return listing_print(file, &(listing_options){patterns.count, patterns.items, range.first, range.last, csv}, stdout);
}

static weft_status choose_sram(void) {
  for (int i = 0; sram && i < WEFT_SRAM_COUNT; i++) {
    if (strcmp(sram, weft_sram_values[i].name) == 0) choice.sram = i;
  }
  if (!sram || choice.sram >= 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "--sram: expected act, weight, side, bias, multiplier, shift, table, acc or body, got \"%s\"", sram);
}

static weft_status choose_viewer(bool *surfer) {
  *surfer = viewer ? strcmp(viewer, "surfer") == 0 : save && file_has_suffix(save, ".sucl");
  if (*surfer || !viewer || strcmp(viewer, "gtkwave") == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "--viewer: expected gtkwave or surfer, got \"%s\"", viewer);
}

static weft_status compose(wave_file *file, bool surfer, text_buffer *text) {
  view v;
  bool failed;
  WEFT_TRY(choose_sram());
  WEFT_TRY(view_follow_failure(file, &choice, &failed));
  WEFT_TRY(view_compose(file, &choice, &cli_memory, &v));
  if (failed) {
    cli_note("lockstep failed in these waves: showing --view %s --at %" PRId64 " --lane %" PRId64
             " --sram %s --bank %" PRId64,
             choice.name, choice.cycle, choice.lane, weft_sram_values[choice.sram].name, choice.bank);
  }
  (surfer ? setup_surfer : setup_gtkwave)(&v, text);
  return text_status(text);
}

// The viewer takes this process's place. Its set-up lives in memory, so nothing is left to remove.
static weft_status become_viewer(const char *waves, bool surfer, const text_buffer *text) {
  if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY")) {
    cli_note("there is no display for a viewer; --print needs none, and --save writes the set-up for later");
  }
  int file = memfd_create("weft-view", MFD_CLOEXEC);
  if (file >= 0) file = fcntl(file, F_DUPFD, FIRST_SAFE_DESCRIPTOR);
  if (file < 0 || write(file, text->bytes, text->size) != (ssize_t)text->size) {
    return WEFT_FAIL(WEFT_IO, "cannot hand the viewer its set-up: %s", strerror(errno));
  }
  char setup[32], *zoom = choice.cycle < 0 ? "do_initial_zoom_fit on" : "do_initial_zoom_fit off";
  snprintf(setup, sizeof setup, "/proc/self/fd/%d", file);
  if (surfer) {
    execlp("surfer", "surfer", "--command-file", setup, "--", waves, NULL);
    return WEFT_FAIL(WEFT_IO, "cannot start surfer: %s; it is at https://surfer-project.org", strerror(errno));
  }
  execlp("gtkwave", "gtkwave", "--rcvar", zoom, "--rcvar", "splash_disable on", "--dump", waves, "--save", setup, NULL);
  return WEFT_FAIL(WEFT_IO, "cannot start gtkwave: %s; install the package gtkwave", strerror(errno));
}

static weft_status show(wave_file *file) {
  text_buffer text = {0};
  bool surfer;
  WEFT_TRY(options_refuse_given(print_options, "needs --print"));
  WEFT_TRY(choose_viewer(&surfer));
  weft_status status = compose(file, surfer, &text);
  if (status == WEFT_OK) status = save ? text_save(&text, save) : become_viewer(file->path, surfer, &text);
  text_free(&text);
  return status;
}

static weft_status run(int count, char **operands) {
  (void)count;
  wave_file file;
  weft_status status = wave_file_open(operands[0], &file);
  if (status == WEFT_OK) status = patterns.count ? print(&file) : show(&file);
  wave_file_close(&file);
  return status;
}

CLI_COMMAND(
        .name = "waves", .operands = "W.fst", .least = 1, .most = 1,
        .summary = "Open a waveform in GTKWave or Surfer, or print its signals",
        .details =
            "If lockstep failed in the waves, the view, the cycle, the lane and the bank are those of the failure.\n"
            "In a PATTERN a * is any text, and leading scopes may be left out. It may end in :hex (default),\n"
            ":binary, :unsigned, :signed, :float, or the name of a choice such as :state or :opcode.",
        .groups = {print_options, view_options}, .run = run)
