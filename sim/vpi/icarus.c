#include "sim/vpi/icarus.h"

#include <ctype.h>
#include <errno.h>
#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim/installed.h"
#include "sim/vpi/protocol.h"

// The compiled design is a file with no name, so that nothing is left behind however the process ends.
static const char IMAGE_PATH[] = "/dev/fd/4";
_Static_assert(LINK_IMAGE == 4, "IMAGE_PATH names LINK_IMAGE");

enum { MOST_FILES = 1024 };

typedef struct {
  const char *words[MOST_FILES + 16];
  int count;
} command_line;

static command_line compiler_command(void) {
  command_line line = {{"iverilog", "-g2012", "-DWEFT_ASSERTIONS", "-s", "weft_core", "-o", IMAGE_PATH}, 0};
  while (line.words[line.count]) line.count++;
  return line;
}

// The build joins the sources with a `line mark before each. Without those, the hash is that of the same Verilog on
// rtl.
static weft_status hash_file(const char *path, SHA2_CTX *hash) {
  FILE *file = fopen(path, "re");
  if (!file) return WEFT_FAIL(WEFT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
  char *text = NULL;
  size_t capacity = 0;
  for (ssize_t length; (length = getline(&text, &capacity, file)) > 0;) {
    if (strncmp(text, "`line ", strlen("`line ")) != 0) SHA256Update(hash, (const uint8_t *)text, (size_t)length);
  }
  weft_status status = feof(file) ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
  free(text);
  fclose(file);
  return status;
}

static weft_status run_compiler(const command_line *line, int image, int seconds) {
  child compiler;
  WEFT_TRY(child_start(&compiler, line->words, image));
  return child_finish(&compiler, seconds);
}

static weft_status compile_source(const weft_config *config, int image, int seconds, SHA2_CTX *hash) {
  command_line line = compiler_command();
  char source[PATH_MAX], settings[WEFT_PARAMETER_COUNT][64];
  WEFT_TRY(installed_path("lib/weft/weft_core.sv", source));
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    snprintf(settings[i], sizeof settings[i], "-Pweft_core.%s=%u", weft_parameters[i].name, weft_config_get(config, i));
    for (char *letter = strchr(settings[i], '.'); *letter; letter++) *letter = (char)toupper(*letter);
    line.words[line.count++] = settings[i];
  }
  WEFT_TRY(hash_file(source, hash));
  line.words[line.count++] = source;
  return run_compiler(&line, image, seconds);
}

// Cuts `files` up in place.
static weft_status compile_netlist(char *files, int image, int seconds, SHA2_CTX *hash) {
  command_line line = compiler_command();
  line.words[line.count++] = "--";
  int first = line.count;
  char *rest;
  for (char *file = strtok_r(files, ":", &rest); file; file = strtok_r(NULL, ":", &rest)) {
    if (line.count - first == MOST_FILES) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d files", MOST_FILES);
    WEFT_TRY(hash_file(file, hash));
    line.words[line.count++] = file;
  }
  if (line.count == first) return WEFT_FAIL(WEFT_BAD_INPUT, "no file is named");
  return run_compiler(&line, image, seconds);
}

static weft_status compile_design(const weft_config *config, const char *netlist, int image, int seconds,
                                  SHA2_CTX *hash) {
  if (!netlist) return compile_source(config, image, seconds, hash);
  char *files = strdup(netlist);
  if (!files) return WEFT_OUT_OF_MEMORY();
  weft_status status = compile_netlist(files, image, seconds, hash);
  free(files);
  return weft_error_at(status, "netlist");
}

weft_status icarus_start(child *vvp, const weft_config *config, const char *netlist, int seconds,
                         char hash[ICARUS_HASH_BYTES]) {
  char module[PATH_MAX];
  WEFT_TRY(installed_path("lib/weft/weft.vpi", module));
  int image = child_clear_descriptor(memfd_create("design", MFD_CLOEXEC));
  if (image < 0) return WEFT_FAIL(WEFT_IO, "cannot make a file for the compiled design: %s", strerror(errno));
  SHA2_CTX sum;
  SHA256Init(&sum);
  weft_status status = compile_design(config, netlist, image, seconds, &sum);
  SHA256End(&sum, hash);
  const char *arguments[] = {"vvp", "-n", "-m", module, IMAGE_PATH, NULL};
  if (status == WEFT_OK) status = child_start(vvp, arguments, image);
  close(image);
  return status;
}
