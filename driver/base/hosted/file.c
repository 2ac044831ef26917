#include "driver/base/hosted/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_CHUNK = 1 << 16 };

static const char own_files[] = "/proc/self/fd";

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

weft_status file_read_earlier(const char *path, size_t limit, uint8_t **bytes, size_t *size) {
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

weft_status file_read(const char *path, size_t limit, uint8_t **bytes, size_t *size) {
  *bytes = NULL;
  *size = 0;
  WEFT_TRY(file_claim_input(path));
  return file_read_earlier(path, limit, bytes, size);
}

static void release(file_writer *writer) {
  if (writer->stream) fclose(writer->stream);
  if (writer->temporary) {
    unlink(writer->temporary);
    pthread_sigmask(SIG_SETMASK, &writer->usual_signals, NULL);
  }
  free(writer->temporary);
  free(writer->path);
  *writer = (file_writer){0};
}

static int folder_length(const char *path) { return (int)(file_base_name(path) - path); }

// The signals that ask a process to end wait for as long as the name exists.
static bool hold_temporary_name(file_writer *writer) {
  uint64_t unique;
  char *name;
  if (getentropy(&unique, sizeof unique) != 0) return false;
  if (asprintf(&name, "%.*s.weft-%" PRIx64 ".tmp", folder_length(writer->path), writer->path, unique) < 0) return false;
  static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
  sigset_t held;
  sigemptyset(&held);
  for (size_t i = 0; i < sizeof ending / sizeof *ending; i++) sigaddset(&held, ending[i]);
  pthread_sigmask(SIG_BLOCK, &held, &writer->usual_signals);
  writer->temporary = name;
  return true;
}

// A file with no name vanishes with the process, however that ends. Some file systems, such as NFS, have none.
static int open_temporary(file_writer *writer) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%.*s.", folder_length(writer->path), writer->path);
  int file = access(own_files, X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE) : -1;
  if (file >= 0 || !hold_temporary_name(writer)) return file;
  return open(writer->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
}

static bool open_stream(file_writer *writer, const char *path, const struct stat *earlier) {
  writer->direct = earlier && !S_ISREG(earlier->st_mode);
  bool replaces = earlier && !writer->direct;
  // Through a symbolic link, it is the target that is replaced.
  char target[PATH_MAX];
  file_follow_links(path, target);
  writer->path = strdup(writer->direct ? path : target);
  if (!writer->path) return false;
  writer->descriptor = writer->direct ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(writer);
  if (writer->descriptor < 0) return false;
  if (replaces) fchmod(writer->descriptor, earlier->st_mode & ACCESSPERMS);
  writer->stream = fdopen(writer->descriptor, "wb");
  if (!writer->stream) close(writer->descriptor);
  return writer->stream != NULL;
}

weft_status file_begin(const char *path, file_writer *writer) {
  *writer = (file_writer){0};
  if (!*path) return WEFT_FAIL(WEFT_BAD_INPUT, "the name of an output file is empty");
  WEFT_TRY(file_check_not_input(path));
  struct stat info;
  bool exists = stat(path, &info) == 0;
  if ((exists ? access(path, W_OK) == 0 : errno == ENOENT) && open_stream(writer, path, exists ? &info : NULL))
    return WEFT_OK;
  weft_status status = cannot("write", path);
  release(writer);
  return status;
}

static bool give_name(file_writer *writer) {
  char own[sizeof own_files + 16];
  snprintf(own, sizeof own, "%s/%d", own_files, writer->descriptor);
  return hold_temporary_name(writer) && linkat(AT_FDCWD, own, AT_FDCWD, writer->temporary, AT_SYMLINK_FOLLOW) == 0;
}

static bool commit(file_writer *writer) {
  if (fflush(writer->stream) != 0 || ferror(writer->stream)) return false;
  if (!writer->direct && !writer->temporary && !give_name(writer)) return false;
  bool closed = fclose(writer->stream) == 0;
  writer->stream = NULL;
  return closed && (writer->direct || rename(writer->temporary, writer->path) == 0);
}

weft_status file_finish(file_writer *writer, weft_status status) {
  if (status == WEFT_OK && !commit(writer)) status = cannot("write", writer->path);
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
  WEFT_TRY(file_claim_output(path));
  struct stat info;
  // Opening a pipe and closing it again would end its reader.
  if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode)) return WEFT_OK;
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  release(&writer);
  return WEFT_OK;
}

weft_status file_remove(const char *path) {
  WEFT_TRY(file_check_not_input(path));
  struct stat info;
  if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return WEFT_OK;
  return unlink(path) == 0 ? WEFT_OK : cannot("remove", path);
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
