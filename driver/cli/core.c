// weft core: builds a simulator from a folder of Verilog, with sim/rtl/edited.mk, in a temporary folder of links.
#include <errno.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/cli.h"
#include "driver/cli/interruption.h"
#include "driver/cli/options.h"
#include "sim/installed.h"
#include "weft_sim.h"

enum { OPEN_FOLDERS = 8 };

static const char *output, *config_path;
static int64_t size;
static bool copies;

static const cli_option build_options[] = {
    {"output", 'o', "CORE.so", "Where to write the core", .text = &output},
    {"config", 0, "FILE", "Its configuration; by default that of the built-in core", .text = &config_path},
    {"size", 0, "N", "Its array size, whatever the configuration says", .number = &size, .least = 1},
    {0}};

static const cli_option copy_options[] = {
    {"copy", 0, NULL, "Build nothing, and make FOLDER a copy of the built-in core's Verilog", .flag = &copies}, {0}};

static weft_status spawn(char *const *arguments) {
  pid_t child;
  int status, error = posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ);
  if (error) return WEFT_FAIL(WEFT_IO, "cannot start %s: %s", arguments[0], strerror(error));
  if (waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s failed; its messages are above", arguments[0]);
}

static weft_status copy_verilog(char *folder) {
  char source[PATH_MAX];
  WEFT_TRY(options_refuse_given(build_options, "is for a build, not for --copy"));
  WEFT_TRY(installed_path("share/weft/core/rtl", source));
  if (rmdir(folder) != 0 && errno != ENOENT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "cannot make %s a new copy: %s", folder, strerror(errno));
  }
  WEFT_TRY(file_make_folder(folder));
  return spawn((char *[]){"cp", "-RT", "--no-preserve=mode", "--", source, folder, NULL});
}

// ---- Building

static weft_status choose_config(weft_config *config) {
  config_file file = {.hardware = weft_config_built()};
  if (config_path) WEFT_TRY(config_file_read(config_path, &file));
  *config = file.hardware;
  int key;
  WEFT_TRY(config_key_find("array_size", &key));
  if (size) WEFT_TRY(weft_error_at(weft_config_set(config, key, size), "--size"));
  return weft_config_check(config);
}

static char *inside(const char *folder, const char *name) {
  char *path = pool_format(&cli_memory, "%s/%s", folder, name);
  return path ? path : "";
}

static weft_status link_to(const char *target, const char *path) {
  char whole[PATH_MAX];
  if (realpath(target, whole) && symlink(whole, path) == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_IO, "cannot link to %s: %s", target, strerror(errno));
}

static weft_status lay_out(const char *work, const char *folder, const weft_config *config) {
  char kit[PATH_MAX];
  text_buffer flags = {0}, header = {0};
  WEFT_TRY(installed_path("share/weft/core", kit));
  WEFT_TRY(link_to(kit, inside(work, "kit")));
  WEFT_TRY(link_to(inside(kit, "sim"), inside(work, "sim")));
  WEFT_TRY(link_to(folder, inside(work, "rtl")));
  config_verilator_flags(config, &flags);
  WEFT_TRY(text_save(&flags, inside(work, "flags")));
  config_c_define(config, &header);
  return text_save(&header, inside(work, "parameters.h"));
}

static weft_status deliver(const char *built) {
  uint8_t *bytes;
  size_t count;
  WEFT_TRY(file_read_earlier(built, FILE_LIMIT, &bytes, &count));
  weft_status status = file_write(output, bytes, count);
  free(bytes);
  return status;
}

static weft_status build_in(char *work, const char *folder, const weft_config *config) {
  WEFT_TRY(lay_out(work, folder, config));
  // The make of a build that calls this one passes its options down through these.
  unsetenv("MAKEFLAGS");
  unsetenv("MAKELEVEL");
  char *jobs = pool_format(&cli_memory, "-j%d", cli_processors() + 1);
  if (!jobs) return WEFT_NO_MEMORY;
  weft_status status = spawn((char *[]){"make", "-rs", jobs, "-C", work, "-f", "sim/rtl/edited.mk", NULL});
  if (status == WEFT_OK) return deliver(inside(work, "core.so"));
  return WEFT_FAIL(status, "%s. There rtl/ stands for %s. A build needs make, g++ and verilator", weft_last_error(),
                   folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static weft_status build(const char *folder) {
  weft_config config;
  if (!output) return WEFT_FAIL(WEFT_BAD_INPUT, "give -o CORE.so to build a core, or --copy for Verilog to edit");
  if (!file_has_suffix(output, ".so")) return WEFT_FAIL(WEFT_BAD_INPUT, "--output: expected a name that ends in .so");
  if (access(inside(folder, "weft_core.sv"), R_OK) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s has no weft_core.sv; `weft core --copy` makes a folder that does", folder);
  }
  WEFT_TRY(choose_config(&config));
  WEFT_TRY(file_check_writable(output));
  const char *temporary = cli_variable("TMPDIR");
  char *work = inside(temporary ? temporary : P_tmpdir, "weft-core-XXXXXX");
  if (!mkdtemp(work)) return WEFT_FAIL(WEFT_IO, "cannot make the folder %s: %s", work, strerror(errno));
  const atomic_bool *interrupted = interruption_catch();
  weft_status status = build_in(work, folder, &config);
  nftw(work, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  interruption_release();
  return *interrupted ? WEFT_FAIL(WEFT_INTERRUPTED, "interrupted") : status;
}

static weft_status run(int count, char **operands) {
  (void)count;
  return copies ? copy_verilog(operands[0]) : build(operands[0]);
}

CLI_COMMAND(
        .name = "core", .operands = "FOLDER", .least = 1, .most = 1,
        .summary = "Build a simulated core from your own copy of the Verilog",
        .details =
            "FOLDER comes from --copy, or is a copy of the checkout's rtl/ or of what `make export` writes. The core\n"
            "has its assertions on. Give it to other commands with --core or --against.",
        .groups = {build_options, copy_options}, .run = run)
