#include "driver/base/hosted/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_CHUNK = 1 << 16, TEMPORARY_TRIES = 100 };

static weft_status cannot(const char *verb, const char *path) {
  return WEFT_FAIL(WEFT_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static weft_status too_large(const char *path, size_t limit) {
  return WEFT_FAIL(WEFT_UNSUPPORTED, "%s is larger than the limit of %zu MiB", path, limit >> 20);
}

// `capacity` is one more than the expected size, so that a regular file takes one read and no growth.
static weft_status read_stream(FILE *stream, const char *path, size_t capacity, size_t limit, uint8_t **bytes,
                               size_t *size) {
  for (;; capacity = capacity > limit / 2 ? limit + 1 : 2 * capacity) {
    uint8_t *larger = realloc(*bytes, capacity);
    if (!larger) return WEFT_FAIL(WEFT_NO_MEMORY, "out of host memory reading %s", path);
    *bytes = larger;
    *size += fread(larger + *size, 1, capacity - *size, stream);
    if (ferror(stream)) return cannot("read", path);
    if (*size > limit) return too_large(path, limit);
    if (*size < capacity) break;
  }
  (*bytes)[*size] = 0;
  return WEFT_OK;
}

weft_status file_read(const char *path, size_t limit, uint8_t **bytes, size_t *size) {
  static const char lfs_pointer[] = "version https://git-lfs";
  *bytes = NULL;
  *size = 0;
  FILE *stream = fopen(path, "rbe");
  if (!stream) return cannot("read", path);
  struct stat info;
  size_t expected = fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
  weft_status status = expected > limit
                           ? too_large(path, limit)
                           : read_stream(stream, path, expected ? expected + 1 : PIPE_CHUNK, limit, bytes, size);
  fclose(stream);
  if (status == WEFT_OK && strncmp((const char *)*bytes, lfs_pointer, sizeof lfs_pointer - 1) == 0) {
    status = WEFT_FAIL(WEFT_BAD_INPUT, "%s is a Git LFS pointer, not the file itself: run `git lfs pull`", path);
  }
  if (status != WEFT_OK) {
    free(*bytes);
    *bytes = NULL;
  }
  return status;
}

static void release(file_writer *writer) {
  if (writer->temporary) unlink(writer->temporary);
  free(writer->temporary);
  free(writer->path);
  *writer = (file_writer){0};
}

static void open_temporary(file_writer *writer) {
  static atomic_uint serial;
  int folder_length = (int)(file_base_name(writer->path) - writer->path);
  for (int tries = 0; tries < TEMPORARY_TRIES; tries++) {
    char *name;
    if (asprintf(&name, "%.*s.weft-%d-%u.tmp", folder_length, writer->path, getpid(), serial++) < 0) return;
    writer->stream = fopen(name, "wbxe");
    if (writer->stream) {
      writer->temporary = name;
      return;
    }
    free(name);
    if (errno != EEXIST) return;
  }
}

weft_status file_begin(const char *path, file_writer *writer) {
  *writer = (file_writer){0};
  struct stat info;
  bool exists = stat(path, &info) == 0;
  bool direct = exists && !S_ISREG(info.st_mode);
  if (!*path) return WEFT_FAIL(WEFT_BAD_INPUT, "the name of an output file is empty");
  if (exists && access(path, W_OK) != 0) return cannot("write", path);
  // Through a symbolic link, it is the target that is replaced.
  writer->path = exists && !direct ? realpath(path, NULL) : strdup(path);
  if (!writer->path) return cannot("write", path);
  if (direct) {
    writer->stream = fopen(path, "wbe");
  } else {
    open_temporary(writer);
  }
  if (!writer->stream) {
    weft_status status = cannot("write", path);
    release(writer);
    return status;
  }
  if (exists && !direct) fchmod(fileno(writer->stream), info.st_mode & ACCESSPERMS);
  return WEFT_OK;
}

weft_status file_finish(file_writer *writer, weft_status status) {
  bool failed = ferror(writer->stream);
  failed |= fclose(writer->stream) != 0;
  if (status == WEFT_OK && (failed || (writer->temporary && rename(writer->temporary, writer->path) != 0))) {
    status = cannot("write", writer->path);
  }
  release(writer);
  return status;
}

weft_status file_write(const char *path, const void *bytes, size_t size) {
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  if (size) fwrite(bytes, 1, size, writer.stream);
  return file_finish(&writer, WEFT_OK);
}

weft_status file_check_writable(const char *path) {
  struct stat info;
  // Opening a pipe and closing it again would end its reader.
  if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode)) return WEFT_OK;
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  fclose(writer.stream);
  release(&writer);
  return WEFT_OK;
}

weft_status file_make_folder(const char *path) {
  char *partial = strdup(path);
  if (!partial) return WEFT_OUT_OF_MEMORY();
  for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
    *slash = 0;
    mkdir(partial, ACCESSPERMS);  // a failure shows at the last level
    *slash = '/';
  }
  free(partial);
  struct stat info;
  if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) return WEFT_OK;
  return mkdir(path, ACCESSPERMS) == 0 ? WEFT_OK : cannot("make the folder", path);
}

bool file_has_suffix(const char *path, const char *suffix) {
  size_t length = strlen(path), suffix_length = strlen(suffix);
  return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

const char *file_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}
