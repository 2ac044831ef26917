#include "sim/waves/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/waves/fst.h"
#include "sim/waves/vcd.h"
#include "sim/waves/window.h"

// Batches start small, so that a nearly full disk still gets some cycles, and double up to what compresses well.
enum { FIRST_BATCH_BYTES = 32 << 10, LARGEST_BATCH_BYTES = 16 << 20 };
enum { MOST_DEPTH = 32, MOST_PATH = 1024 };

// Where the header has got to. Scopes are declared only once a wanted signal is found in them.
typedef struct {
  int depth, declared;  // 0 outside the root
  const char *names[MOST_DEPTH];
  char path[MOST_PATH];  // from under the core; empty outside it
} scope_stack;

struct waves_writer {
  char *path, *scopes;
  bool is_fst, ended;
  uint64_t byte_limit;

  text_buffer text;     // fed, and not yet read
  text_buffer signals;  // for each VCD code a uint32_t: its signal's number, or 0 if it is not wanted
  fst_encoder fst;
  text_buffer out;  // for the file, and not yet in it
  size_t batch_bytes;
  bool has_cycles, has_time;
  uint64_t time;

  int file;
  uint64_t file_bytes, file_time;
};

weft_status waves_writer_create(const weft_waves_options *options, waves_writer **created) {
  waves_writer *w = *created = calloc(1, sizeof *w);
  if (!w) return WEFT_OUT_OF_MEMORY();
  w->file = -1;
  w->byte_limit = options->byte_limit;
  w->path = strdup(options->path);
  w->scopes = options->scope ? strdup(options->scope) : NULL;
  if (!w->path || (options->scope && !w->scopes)) return WEFT_OUT_OF_MEMORY();
  const char *suffix = strrchr(w->path, '.');
  w->is_fst = suffix && strcmp(suffix, ".fst") == 0;
  return WEFT_OK;
}

void waves_writer_destroy(waves_writer *w) {
  if (!w) return;
  if (w->file >= 0) close(w->file);
  fst_free(&w->fst);
  text_free(&w->text);
  text_free(&w->signals);
  text_free(&w->out);
  free(w->path);
  free(w->scopes);
  free(w);
}

const char *waves_writer_path(const waves_writer *w) { return w->path; }

void waves_writer_feed(void *writer, const char *text, size_t size) {
  waves_writer *w = writer;
  if (!w->ended) text_append(&w->text, text, size);
}

// ---- The file

static weft_status end_early(waves_writer *w, const char *why) {
  w->ended = true;
  if (w->file_bytes == 0) return WEFT_FAIL(WEFT_IO, "cannot write waves to %s: %s", w->path, why);
  return WEFT_FAIL(WEFT_IO, "cannot write more waves to %s: %s; the file is readable up to cycle %" PRIu64, w->path,
                   why, w->file_time / WAVES_CYCLE_TIME);
}

// The file itself, and not a link of the user's that leads to it.
static void remove_file(const waves_writer *w) {
  char target[PATH_MAX];
  if (realpath(w->path, target)) unlink(target);
}

// Finds out now, not after a long run, and leaves no file behind and an old one as it is.
static weft_status check_writable(waves_writer *w) {
  struct stat status;
  if (stat(w->path, &status) == 0) {
    if (S_ISDIR(status.st_mode)) return end_early(w, strerror(EISDIR));
    if (w->is_fst && S_ISFIFO(status.st_mode)) return end_early(w, "FST needs a file; VCD can go to a pipe");
    return access(w->path, W_OK) == 0 ? WEFT_OK : end_early(w, strerror(errno));
  }
  int file = open(w->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return end_early(w, strerror(errno));
  close(file);
  remove_file(w);
  return WEFT_OK;
}

// Appends `out` whole, or leaves the file as it was.
static weft_status append(waves_writer *w) {
  if (w->file_bytes + w->out.size > w->byte_limit) {
    char why[80];
    snprintf(why, sizeof why, "they would pass the size limit of %" PRIu64 " bytes", w->byte_limit);
    return end_early(w, why);
  }
  if (w->file < 0) w->file = open(w->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (w->file < 0) return end_early(w, strerror(errno));
  for (size_t done = 0; done < w->out.size;) {
    ssize_t written = write(w->file, w->out.bytes + done, w->out.size - done);
    if (written < 0 && errno != EINTR) {
      int error = errno;
      if (ftruncate(w->file, (off_t)w->file_bytes) == 0 && w->file_bytes == 0) remove_file(w);
      return end_early(w, strerror(error));
    }
    if (written > 0) done += (size_t)written;
  }
  w->file_bytes += w->out.size;
  w->file_time = w->time;
  w->out.size = 0;
  return WEFT_OK;
}

static weft_status update_fst_header(waves_writer *w) {
  text_buffer header = {0};
  fst_put_header(&w->fst, &header);
  bool written = !header.failed && pwrite(w->file, header.bytes, header.size, 0) == (ssize_t)header.size;
  int error = errno;
  text_free(&header);
  return written ? WEFT_OK : end_early(w, strerror(error));
}

weft_status waves_writer_flush(waves_writer *w) {
  if (w->ended || !w->has_cycles) return WEFT_OK;
  w->has_cycles = false;
  if (w->is_fst) fst_put_block(&w->fst, &w->out);
  if (w->out.failed) return end_early(w, strerror(ENOMEM));
  WEFT_TRY(append(w));
  return w->is_fst ? update_fst_header(w) : WEFT_OK;
}

// ---- Reading the text

static void put_line(waves_writer *w, const char *line, size_t length) {
  text_append(&w->out, line, length);
  text_append_byte(&w->out, '\n');
}

static void declare_scopes(waves_writer *w, scope_stack *stack) {
  for (; stack->declared < stack->depth; stack->declared++) {
    if (w->is_fst) {
      fst_open_scope(&w->fst, stack->names[stack->declared]);
    } else {
      text_append_string(&w->out, "$scope module ");
      text_append_string(&w->out, stack->names[stack->declared]);
      text_append_string(&w->out, " $end\n");
    }
  }
}

static void update_path(scope_stack *stack) {
  stack->path[0] = '\0';
  for (int i = 1; i < stack->depth && strcmp(stack->names[0], WAVES_ROOT) == 0; i++) {
    size_t used = strlen(stack->path);
    snprintf(stack->path + used, sizeof stack->path - used, "%s%s", i > 1 ? "." : "", stack->names[i]);
  }
}

static void leave_scope(waves_writer *w, scope_stack *stack) {
  if (stack->declared == stack->depth--) {
    stack->declared--;
    if (w->is_fst) fst_close_scope(&w->fst);
    if (!w->is_fst) text_append_string(&w->out, "$upscope $end\n");
  }
  update_path(stack);
}

// `line` is "$var wire 8 CODE name [7:0] $end".
static void declare_signal(waves_writer *w, char *line) {
  if (!w->is_fst) put_line(w, line, strlen(line));
  char *code;
  uint32_t width = (uint32_t)strtoul(line + strcspn(line, "0123456789"), &code, 10);
  size_t length = strcspn(++code, " "), number = vcd_code_number(code, length),
         known = w->signals.size / sizeof(uint32_t);
  if (number >= known) {
    uint8_t *added = text_extend(&w->signals, (number + 1 - known) * sizeof(uint32_t));
    if (!added) return;
    memset(added, 0, (number + 1 - known) * sizeof(uint32_t));
  }
  char *name = code + length + 1, *end = strstr(name, " $end");
  if (end) *end = '\0';
  uint32_t *signal = (uint32_t *)w->signals.bytes + number;
  *signal = w->is_fst ? fst_declare(&w->fst, name, width, *signal) : 1;
  w->signals.failed |= *signal == 0;
}

// The probes, and the simulated system's processor and UART, stand beside the core, whose signals so keep their names.
static bool is_root(const char *name) {
  return strcmp(name, WAVES_ROOT) == 0 || strcmp(name, "cpu") == 0 || strcmp(name, "uart") == 0 ||
         strcmp(name, "probes") == 0;
}

// Fills `paths` with the path of each scope under the root, each ended by a NUL.
static void read_header(waves_writer *w, text_buffer *paths) {
  scope_stack stack = {0};
  char *at = w->text.bytes, *end = at + w->text.size;
  size_t length;
  for (char *line; (line = vcd_next_line(&at, end, &length));) {
    line += strspn(line, " ");
    if (vcd_starts_with(line, "$scope ") && stack.depth < MOST_DEPTH) {
      char *name = strchr(line + strlen("$scope "), ' ') + 1;
      name[strcspn(name, " ")] = '\0';
      if (stack.depth > 0 || is_root(name)) stack.names[stack.depth++] = name;
      update_path(&stack);
      if (*stack.path) text_append(paths, stack.path, strlen(stack.path) + 1);
    } else if (vcd_starts_with(line, "$upscope") && stack.depth > 0) {
      leave_scope(w, &stack);
    } else if (vcd_starts_with(line, "$var ") && stack.depth > 0 && window_wants_scope(w->scopes, stack.path)) {
      declare_scopes(w, &stack);
      declare_signal(w, line);
    }
  }
  w->text.size = 0;
}

static weft_status check_scope(const char *wanted, const text_buffer *paths) {
  char units[MOST_PATH] = "";
  for (size_t at = 0; at < paths->size; at += strlen(paths->bytes + at) + 1) {
    const char *path = paths->bytes + at;
    if (window_wants_scope(wanted, path)) return WEFT_OK;
    size_t used = strlen(units);
    if (!strchr(path, '.')) snprintf(units + used, sizeof units - used, "%s%s", used ? ", " : "", path);
  }
  if (strcmp(wanted, WAVES_ROOT) == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "waves: the core has no scope \"%s\"; its units are %s", wanted, units);
}

static weft_status check_scopes(waves_writer *w, const text_buffer *paths) {
  char *rest;
  for (char *wanted = strtok_r(w->scopes, ", ", &rest); wanted; wanted = strtok_r(NULL, ", ", &rest)) {
    WEFT_TRY(check_scope(wanted, paths));
  }
  return WEFT_OK;
}

weft_status waves_writer_end_header(waves_writer *w) {
  if (w->text.failed) return WEFT_OUT_OF_MEMORY();
  text_buffer paths = {0};
  if (!w->is_fst) text_append_string(&w->out, "$version Weft " WEFT_VERSION " $end\n$timescale 1ns $end\n");
  read_header(w, &paths);
  if (w->is_fst) {
    fst_put_header(&w->fst, &w->out);
    fst_put_declarations(&w->fst, &w->out);
  } else {
    text_append_string(&w->out, "$enddefinitions $end\n");
  }
  weft_status status = paths.failed || w->signals.failed ? WEFT_OUT_OF_MEMORY() : WEFT_OK;
  if (status == WEFT_OK && w->scopes) status = check_scopes(w, &paths);
  text_free(&paths);
  return status == WEFT_OK ? check_writable(w) : status;
}

// `line` is "#TIME", "1CODE" or "b0101 CODE".
static void read_change(waves_writer *w, const char *line, size_t length) {
  if (*line == '#') {
    uint64_t time = strtoull(line + 1, NULL, 10);
    if (w->has_time && time == w->time) return;
    w->time = time;
    w->has_time = true;
    if (w->is_fst) fst_advance(&w->fst, w->time);
  } else {
    vcd_change change = vcd_read_change(line, length);
    uint32_t signal =
        change.code < w->signals.size / sizeof(uint32_t) ? ((uint32_t *)w->signals.bytes)[change.code] : 0;
    if (signal == 0) return;
    if (w->is_fst) fst_change(&w->fst, signal, change.digits);
  }
  if (!w->is_fst) put_line(w, line, length);
}

weft_status waves_writer_end_cycle(waves_writer *w) {
  if (w->ended) return WEFT_OK;
  if (w->text.failed) return end_early(w, strerror(ENOMEM));
  char *at = w->text.bytes, *end = at + w->text.size;
  size_t length;
  for (char *line; (line = vcd_next_line(&at, end, &length));) {
    if (length > 1 && *line != '$') read_change(w, line, length);
  }
  w->text.size = 0;
  w->has_cycles = true;

  // Near the size limit, batches shrink so as to use it.
  size_t pending = w->is_fst ? w->fst.pending : w->out.size;
  if (pending < w->batch_bytes && pending < (w->byte_limit - w->file_bytes) / 2) return WEFT_OK;
  if (w->batch_bytes < LARGEST_BATCH_BYTES) w->batch_bytes = w->batch_bytes ? 2 * w->batch_bytes : FIRST_BATCH_BYTES;
  return waves_writer_flush(w);
}
