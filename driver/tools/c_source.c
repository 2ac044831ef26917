#include "driver/tools/c_source.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "driver/base/hosted/file.h"
#include "driver/base/image.h"
#include "weft_runtime.h"

static const char first_line[] = "// Written by Weft. Compile the model again instead of editing this.\n";
enum { BYTES_A_LINE = 24 };

typedef struct {
  char header[PATH_MAX], lower[NAME_MAX + sizeof "model_"], upper[NAME_MAX + sizeof "model_"];
} names;

// Symbols take the file's name, unless that could not start one, or could clash with Weft's own.
static weft_status name_all(const char *path, names *n) {
  const char *stem = file_base_name(path);
  int length = (int)(strlen(stem) - strlen(".c"));
  if (strlen(path) >= PATH_MAX || strlen(stem) > NAME_MAX)
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: too long a name", path);
  snprintf(n->header, sizeof n->header, "%.*sh", (int)strlen(path) - 1, path);
  bool usable = isascii(*stem) && isalpha(*stem) && strncasecmp(stem, "weft", strlen("weft")) != 0;
  snprintf(n->lower, sizeof n->lower, "%s%.*s", usable ? "" : "model_", length, stem);
  for (size_t i = 0; i <= strlen(n->lower); i++) {
    if (n->lower[i] && !(isascii(n->lower[i]) && isalnum(n->lower[i]))) n->lower[i] = '_';
    n->upper[i] = (char)toupper(n->lower[i]);
  }
  return WEFT_OK;
}

// The user named only the source, and may have a header of that name.
static weft_status check_header_is_ours(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || status.st_size == 0) return WEFT_OK;
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read_earlier(path, FILE_LIMIT, &bytes, &size));
  bool ours = memmem(bytes, size, first_line, strlen(first_line) - 1);
  free(bytes);
  return ours ? WEFT_OK
              : WEFT_FAIL(WEFT_BAD_INPUT, "%s is in the way, and Weft did not write it: choose another name", path);
}

weft_status c_source_check_output(const char *path) {
  WEFT_TRY(file_check_writable(path));
  if (!file_has_suffix(path, ".c")) return WEFT_OK;
  names n;
  WEFT_TRY(name_all(path, &n));
  WEFT_TRY(check_header_is_ours(n.header));
  return file_check_writable(n.header);
}

static void print_header(const image *im, const names *n, FILE *out) {
  fprintf(out, "%s#ifndef %s_IMAGE_H\n#define %s_IMAGE_H\n\n#include \"weft_runtime.h\"\n\n", first_line, n->upper,
          n->upper);
  fprintf(out, "// The whole arena, and the part of it that the core need not reach.\n");
  fprintf(out, "#define %s_ARENA_BYTES %uu\n", n->upper, im->arena_bytes);
  fprintf(out, "#define %s_HOST_ARENA_BYTES %uu\n\n", n->upper, im->host_bytes);
  fprintf(out, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\nextern const weft_image %s_image;\n\n", n->lower);
  fprintf(out, "#ifdef __cplusplus\n}\n#endif\n#endif\n");
}

static bool uses_kernel(const image *im, const char *name) {
  IMAGE_FOR(image_node, node, im, im->nodes) {
    if (strcmp(image_at(im, node->kernel), name) == 0) return true;
  }
  return false;
}

static void print_kernels(const image *im, const char *before, const char *after, FILE *out) {
  for (const weft_kernel *const *kernel = weft_rt_all_kernels(); *kernel; kernel++) {
    if (uses_kernel(im, (*kernel)->name)) fprintf(out, "%sweft_kernel_%s%s", before, (*kernel)->name, after);
  }
}

static void print_source(const image *im, const names *n, FILE *out) {
  fprintf(out, "%s#include \"weft_runtime.h\"\n\n", first_line);
  print_kernels(im, "extern const weft_kernel ", ";\n", out);
  fprintf(out, "static const weft_kernel *const %s_kernels[] = {", n->lower);
  print_kernels(im, "&", ", ", out);
  fprintf(out, "NULL};\n\n// For a linker script to put where the core can read it.\n");
  fprintf(out, "#ifdef __ELF__\n__attribute__((section(\".rodata.weft_image\")))\n#endif\n");
  fprintf(out, "_Alignas(WEFT_ALIGNMENT) static const unsigned char %s_bytes[%u] = {", n->lower, im->bytes);
  for (uint32_t i = 0; i < im->bytes; i++) fprintf(out, "%s%d,", i % BYTES_A_LINE ? "" : "\n  ", ((uint8_t *)im)[i]);
  fprintf(out, "\n};\n\nconst weft_image %s_image = {%s_bytes, sizeof %s_bytes, %s_kernels};\n", n->lower, n->lower,
          n->lower, n->lower);
}

static weft_status write_file(const char *path, void (*print)(const image *, const names *, FILE *), const image *im,
                              const names *n) {
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  print(im, n, writer.stream);
  return file_finish(&writer, WEFT_OK);
}

// The source comes last, so that a build which goes by its date tries again after any failure.
static weft_status write_both(const image *im, const char *path) {
  names n;
  WEFT_TRY(name_all(path, &n));
  WEFT_TRY(write_file(n.header, print_header, im, &n));
  return write_file(path, print_source, im, &n);
}

weft_status c_source_save_output(const weft_program *p, const char *path) {
  if (!file_has_suffix(path, ".c")) return weft_program_save(p, path);
  void *bytes;
  WEFT_TRY(weft_program_to_bytes(p, &bytes, &(size_t){0}));
  weft_status status = write_both(bytes, path);
  free(bytes);
  return status;
}
