// Preloaded into the command, this fails one call: number $FAIL_AT of the kind $FAIL, which is "allocation" or "write".
// It makes the file $FAILED when it has. With $FAIL_SIGNAL it raises that signal there instead.
// $FAIL_UNNAMED stands for a file system without O_TMPFILE.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name): the C library's names.
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);

static const char *kind;
static atomic_long remaining;

typedef int main_function(int count, char **arguments, char **environment);
static main_function *real_main;

// Counting starts at main, since C++ libraries cannot report a failure in their constructors.
static int counted_main(int count, char **arguments, char **environment) {
  const char *at = getenv("FAIL_AT");
  remaining = at ? strtol(at, NULL, 10) : 0;
  kind = getenv("FAIL");
  return real_main(count, arguments, environment);
}

int __libc_start_main(main_function *program, int count, char **arguments, void *a, void *b, void *c, void *d) {
  real_main = program;
  __typeof__(__libc_start_main) *start = dlsym(RTLD_NEXT, "__libc_start_main");
  return start(counted_main, count, arguments, a, b, c, d);
}

static bool fails(const char *call, int error) {
  if (!kind || strcmp(call, kind) != 0 || --remaining != 0) return false;
  const char *mark = getenv("FAILED"), *signal_number = getenv("FAIL_SIGNAL");
  if (mark) close(creat(mark, 0600));
  if (signal_number) raise((int)strtol(signal_number, NULL, 10));
  errno = error;
  return !signal_number;
}

static bool no_memory(void) { return fails("allocation", ENOMEM); }
static bool no_room(void) { return fails("write", ENOSPC); }

void *malloc(size_t size) { return no_memory() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return no_memory() ? NULL : __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return no_memory() ? NULL : __libc_realloc(old, size); }

ssize_t write(int file, const void *bytes, size_t size) {
  return no_room() ? -1 : syscall(SYS_write, file, bytes, size);
}

int rename(const char *from, const char *to) { return no_room() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to); }

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  return no_room() ? -1 : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int open(const char *path, int flags, ...) {
  bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  va_list arguments;
  va_start(arguments, flags);
  int mode = unnamed || flags & O_CREAT ? va_arg(arguments, int) : 0;
  va_end(arguments);
  if (!unnamed || !getenv("FAIL_UNNAMED")) return openat(AT_FDCWD, path, flags, mode);
  errno = EOPNOTSUPP;
  return -1;
}

// The C library's own streams do not call the `write` above.
static ssize_t write_stream(void *file, const char *bytes, size_t size) {
  ssize_t written = write(*(int *)file, bytes, size);
  return written < 0 ? 0 : written;
}

static int close_stream(void *file) { return close(*(int *)file) != 0 || no_room() ? -1 : 0; }

FILE *fdopen(int file, const char *mode) {
  static _Thread_local int current;
  current = file;
  return fopencookie(&current, mode, (cookie_io_functions_t){.write = write_stream, .close = close_stream});
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
