// weft waves: opens GTKWave on a waveform, with one of the save files of waves/.
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/support/file.h"
#include "compiler/support/text.h"
#include "driver/cli/cli.h"
#include "sim/installed.h"
#include "sim/waves/window.h"

// At this zoom GTKWave has room for a number in each cycle, and a window shows about twice so many cycles.
#define CLOSE_ZOOM "-4.9"
enum { CYCLES_BEFORE_MARKER = 8 };

static const char *view = "overview", *save;
static int64_t at = -1;

static const cli_option options[] = {
    {"view", 0, "NAME", "The signals to show: overview (default), axi, array or output", .text = &view},
    {"at", 0, "CYCLE", "Zoom in on this cycle", .number = &at, .most = INT64_MAX / WAVES_CYCLE_TIME},
    {"save", 0, "S.gtkw", "Write GTKWave's save file here, and open nothing", .text = &save},
    {0}};

// The installed save files name their filters by bare name, and GTKWave needs to be told where those are.
static weft_status compose(text_buffer *text) {
  char folder[PATH_MAX];
  WEFT_TRY(installed_path("share/weft/waves", folder));
  const char *path = pool_format(&cli_memory, "%s/%s.gtkw", folder, view);
  if (!path || strchr(view, '/') || access(path, F_OK) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--view: expected overview, axi, array or output, got \"%s\"", view);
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
  return WEFT_OK;
}

static weft_status write_save_file(const char *path) {
  text_buffer text = {0};
  weft_status status = compose(&text);
  if (status == WEFT_OK) return text_save(&text, path);
  text_free(&text);
  return status;
}

static weft_status run_viewer(char *waves, char *save_file) {
  char *zoom = at < 0 ? "do_initial_zoom_fit on" : "do_initial_zoom_fit off";
  char *arguments[] = {"gtkwave", "--rcvar", zoom,     "--rcvar", "splash_disable on",
                       "--dump",  waves,     "--save", save_file, NULL};
  pid_t viewer;
  int error = posix_spawnp(&viewer, arguments[0], NULL, NULL, arguments, environ), status = 0;
  if (error) return WEFT_FAIL(WEFT_IO, "cannot start gtkwave: %s; install the package gtkwave", strerror(error));
  while (waitpid(viewer, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status) || WEXITSTATUS(status) == 0) return WEFT_OK;
  bool has_display = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY");
  return WEFT_FAIL(WEFT_IO, "gtkwave failed on %s%s", waves, has_display ? "" : ": there is no display");
}

static weft_status run(int count, char **operands) {
  (void)count;
  char *waves = operands[0];
  if (!file_has_suffix(waves, ".fst") && !file_has_suffix(waves, ".vcd")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a waveform, ending in .fst or .vcd", waves);
  }
  if (access(waves, R_OK) != 0) return WEFT_FAIL(WEFT_IO, "cannot read %s: %s", waves, strerror(errno));
  if (save) return write_save_file(save);

  const char *temporary = getenv("TMPDIR");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/weft-XXXXXX.gtkw", temporary && *temporary ? temporary : "/tmp");
  int file = mkstemps(path, (int)strlen(".gtkw"));
  if (file < 0) return WEFT_FAIL(WEFT_IO, "cannot create %s: %s", path, strerror(errno));
  close(file);
  weft_status status = write_save_file(path);
  if (status == WEFT_OK) status = run_viewer(waves, path);
  unlink(path);
  return status;
}

CLI_COMMAND(.name = "waves", .operands = "W.fst", .least = 1, .most = 1, .summary = "Open a waveform in GTKWave",
            .groups = {options}, .run = run)
