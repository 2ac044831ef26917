// weft waves: opens GTKWave on a waveform, with one of the save files of waves/.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "driver/cli/cli.h"
#include "sim/installed.h"
#include "sim/waves/window.h"

// At this zoom GTKWave has room for a number in each cycle.
#define CLOSE_ZOOM "-4.9"
enum { CYCLES_BEFORE_MARKER = 8 };
// `gtkwave` may be a shell script, which is free to reuse the lower ones.
enum { FIRST_SAFE_DESCRIPTOR = 100 };

static const char *view = "overview", *save;
static int64_t at = -1;

static const cli_option options[] = {
    {"view", 0, "NAME", "The signals to show: overview (default), axi, array, vector, output or soc", .text = &view},
    {"at", 0, "CYCLE", "Zoom in on this cycle", .number = &at, .most = INT64_MAX / WAVES_CYCLE_TIME},
    {"save", 0, "S.gtkw", "Write GTKWave's save file here, and open nothing", .text = &save},
    {0}};

// The installed save files name their filters by bare name, and GTKWave needs to be told where those are.
static weft_status compose(text_buffer *text) {
  char folder[PATH_MAX];
  WEFT_TRY(installed_path("share/weft/waves", folder));
  const char *path = pool_format(&cli_memory, "%s/%s.gtkw", folder, view);
  if (!path || strchr(view, '/') || access(path, F_OK) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--view: expected overview, axi, array, vector, output or soc, got \"%s\"", view);
  }
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
  if (at >= 0) {
    int64_t first = at > CYCLES_BEFORE_MARKER ? at - CYCLES_BEFORE_MARKER : 0;
    text_printf(text, "[timestart] %" PRId64 "\n*" CLOSE_ZOOM " %" PRId64 "\n", first * WAVES_CYCLE_TIME,
                at * WAVES_CYCLE_TIME);
  }
  char *rest;
  for (char *line = strtok_r((char *)bytes, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    int slot_length = *line == '^' ? (int)strcspn(line, " ") + 1 : 0;
    if (slot_length) text_printf(text, "%.*s%s/", slot_length, line, folder);
    text_printf(text, "%s\n", line + slot_length);
  }
  free(bytes);
  return text_status(text);
}

// The viewer takes this process's place. Its save file lives in memory, so nothing is left to remove.
static weft_status become_viewer(char *waves, const text_buffer *text) {
  if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY")) {
    cli_note("there is no display for GTKWave; --save writes its set-up for later");
  }
  int file = memfd_create("weft.gtkw", MFD_CLOEXEC);
  if (file >= 0) file = fcntl(file, F_DUPFD, FIRST_SAFE_DESCRIPTOR);
  if (file < 0 || write(file, text->bytes, text->size) != (ssize_t)text->size) {
    return WEFT_FAIL(WEFT_IO, "cannot hand GTKWave its save file: %s", strerror(errno));
  }
  char save_file[32], *zoom = at < 0 ? "do_initial_zoom_fit on" : "do_initial_zoom_fit off";
  snprintf(save_file, sizeof save_file, "/proc/self/fd/%d", file);
  execlp("gtkwave", "gtkwave", "--rcvar", zoom, "--rcvar", "splash_disable on", "--dump", waves, "--save", save_file,
         NULL);
  return WEFT_FAIL(WEFT_IO, "cannot start gtkwave: %s; install the package gtkwave", strerror(errno));
}

static weft_status run(int count, char **operands) {
  (void)count;
  char *waves = operands[0];
  if (!file_has_suffix(waves, ".fst") && !file_has_suffix(waves, ".vcd")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a waveform, ending in .fst or .vcd", waves);
  }
  if (access(waves, R_OK) != 0) return WEFT_FAIL(WEFT_IO, "cannot read %s: %s", waves, strerror(errno));
  text_buffer text = {0};
  weft_status status = compose(&text);
  if (status == WEFT_OK) status = save ? text_save(&text, save) : become_viewer(waves, &text);
  text_free(&text);
  return status;
}

CLI_COMMAND(.name = "waves", .operands = "W.fst", .least = 1, .most = 1, .summary = "Open a waveform in GTKWave",
            .groups = {options}, .run = run)
