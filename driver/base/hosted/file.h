// Whole files: read within a limit, and written whole or not at all. Every message names the path.
#ifndef DRIVER_BASE_HOSTED_FILE_H
#define DRIVER_BASE_HOSTED_FILE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "driver/base/hosted/file_claims.h"

#define FILE_LIMIT ((size_t)2 << 30)        // for models, programs and arrays
#define FILE_TEXT_LIMIT ((size_t)16 << 20)  // for the text formats that people write

// The caller frees `*bytes`, which has a NUL after its `*size` bytes. Pipes work too. A Git LFS pointer is refused as
// such, and a file past `limit` with WEFT_UNSUPPORTED.
WEFT_CHECKED weft_status file_read(const char *path, size_t limit, uint8_t **bytes, size_t *size);

// The same for what an output holds from an earlier run, which does not make it an input.
WEFT_CHECKED weft_status file_read_earlier(const char *path, size_t limit, uint8_t **bytes, size_t *size);

WEFT_CHECKED weft_status file_write(const char *path, const void *bytes, size_t size);

// Writes to a temporary file beside `path`, which takes its name on commit. A device or a pipe is written directly.
typedef struct {
  FILE *stream;
  char *path, *temporary;
  int descriptor;
  bool direct;
  sigset_t usual_signals;
} file_writer;

WEFT_CHECKED weft_status file_begin(const char *path, file_writer *writer);

// Commits if `status` is WEFT_OK and no write to the stream failed, else removes the temporary. Returns the outcome.
WEFT_CHECKED weft_status file_finish(file_writer *writer, weft_status status);

// Fails now if `path` could not be written later, so that a long run is not lost to a misspelt folder.
// It claims the path as an output, so call it once for each.
WEFT_CHECKED weft_status file_check_writable(const char *path);

// Removes the file, if there is one. Devices and pipes stay.
WEFT_CHECKED weft_status file_remove(const char *path);

// As `mkdir -p`.
WEFT_CHECKED weft_status file_make_folder(const char *path);

// Ignores letter case. `suffix` includes the dot.
bool file_has_suffix(const char *path, const char *suffix);

// What follows the last slash.
const char *file_base_name(const char *path);

#endif
