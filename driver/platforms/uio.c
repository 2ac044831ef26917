// The kernel maps the core's memory uncached. On Arm that forbids unaligned accesses, which memcpy and memset make. So
// callers get ordinary memory, which stands to the mapping as a write-back cache would: `clean` and `invalidate` copy.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "weft_uio.h"

enum { REGISTER_MAP, MEMORY_MAP, REGISTER_BYTES = 4096, VALUE_BYTES = 128 };
// No core is faster, so a sleep ends in time. The longest lets a caller report progress and be stopped.
enum { MOST_CYCLES_A_MILLISECOND = 2000000, LONGEST_SLEEP_MILLISECONDS = 100 };

#define CANNOT(what, path) WEFT_FAIL(WEFT_IO, "cannot %s %s: %s", what, path, strerror(errno))

// ---- The hooks

// The kernel masks the interrupt each time that it comes. The line is a level, so one that is already high comes at
// once.
static weft_status sleep_until_interrupt(void *context, uint32_t cycles) {
  const weft_uio *uio = context;
  int32_t unmask = 1, count;
  if (write(uio->file, &unmask, sizeof unmask) < 0) return CANNOT("unmask", "the core's interrupt");
  int milliseconds = (int)(cycles / MOST_CYCLES_A_MILLISECOND);
  struct pollfd event = {.fd = uio->file, .events = POLLIN};
  int ready = poll(&event, 1, milliseconds < LONGEST_SLEEP_MILLISECONDS ? milliseconds : LONGEST_SLEEP_MILLISECONDS);
  if (ready > 0) ready = (int)read(uio->file, &count, sizeof count);
  return ready >= 0 || errno == EINTR ? WEFT_OK : CANNOT("wait for", "the core's interrupt");
}

static void copy_words(const weft_uio *uio, const void *data, size_t bytes, bool to_core) {
  typedef uintptr_t __attribute__((may_alias)) word;
  volatile word *shared = (word *)((uint8_t *)uio->shared.pages + uio->shared.offset), *own = uio->memory;
  volatile word *from = to_core ? own : shared, *to = to_core ? shared : own;
  size_t start = (size_t)((const uint8_t *)data - (uint8_t *)uio->memory);
  for (size_t i = start / sizeof(word); bytes && i * sizeof(word) < start + bytes; i++) to[i] = from[i];
}

static void clean(void *uio, const void *data, size_t bytes) { copy_words(uio, data, bytes, true); }
static void invalidate(void *uio, void *data, size_t bytes) { copy_words(uio, data, bytes, false); }

// ---- sysfs

typedef struct {
  const char *root;
  char name[NAME_MAX + 1];  // such as "uio4"
} device;

static weft_status read_attribute(const device *d, const char *attribute, char value[VALUE_BYTES]) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/sys/class/uio/%s/%s", d->root, d->name, attribute);
  FILE *stream = fopen(path, "re");
  if (!stream) return CANNOT("read", path);
  value[fread(value, 1, VALUE_BYTES - 1, stream)] = 0;
  value[strcspn(value, "\n")] = 0;
  fclose(stream);
  return WEFT_OK;
}

static weft_status read_map_attribute(const device *d, int map, const char *name, char value[VALUE_BYTES]) {
  char attribute[VALUE_BYTES];
  snprintf(attribute, sizeof attribute, "maps/map%d/%s", map, name);
  return read_attribute(d, attribute, value);
}

static weft_status read_map_number(const device *d, int map, const char *name, uint64_t *number) {
  char value[VALUE_BYTES], *end;
  WEFT_TRY(read_map_attribute(d, map, name, value));
  *number = strtoull(value, &end, 16);
  return end != value && !*end ? WEFT_OK : WEFT_FAIL(WEFT_IO, "the %s of map %d is \"%s\"", name, map, value);
}

static bool is_named(const device *d, const char *wanted) {
  char name[VALUE_BYTES];
  return strcmp(d->name, wanted) == 0 || (read_attribute(d, "name", name) == WEFT_OK && strcmp(name, wanted) == 0);
}

static weft_status find_device(device *found, const char *wanted) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/sys/class/uio", found->root);
  DIR *folder = opendir(path);
  if (!folder) return weft_error_at(CANNOT("list", path), "uio_pdrv_genirq may not be loaded");
  int count = 0;
  device each = *found;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    snprintf(each.name, sizeof each.name, "%s", entry->d_name);
    if (*each.name != '.' && is_named(&each, wanted) && count++ == 0) *found = each;
  }
  closedir(folder);
  if (count > 1) return WEFT_FAIL(WEFT_BAD_INPUT, "%d UIO devices are named \"%s\": give one as uioN", count, wanted);
  if (count == 1) return WEFT_OK;
  return WEFT_FAIL(WEFT_IO, "no UIO device is named \"%s\": uio_pdrv_genirq needs of_id=weft,core", wanted);
}

// Even a read may upset another kind of device, so the names go first.
static weft_status check_binding(const device *d) {
  static const char *const names[] = {[REGISTER_MAP] = "registers", [MEMORY_MAP] = "memory"};
  for (int map = REGISTER_MAP; map <= MEMORY_MAP; map++) {
    char name[VALUE_BYTES];
    if (read_map_attribute(d, map, "name", name) == WEFT_OK && strcmp(name, names[map]) == 0) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "it has no map %d named \"%s\": see `reg-names` in the binding", map, names[map]);
  }
  return WEFT_OK;
}

// ---- Opening

static weft_status open_file(weft_uio *uio, const device *d) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/dev/%s", d->root, d->name);
  uio->file = open(path, O_RDWR | O_CLOEXEC);
  if (uio->file < 0) return CANNOT("open", path);
  if (flock(uio->file, LOCK_EX | LOCK_NB) == 0) return WEFT_OK;
  return errno == EWOULDBLOCK ? WEFT_FAIL(WEFT_IO, "%s is in use", path) : CANNOT("lock", path);
}

// The kernel gives a map's address and size in whole pages. The offset of an mmap picks the map.
static weft_status map_pages(const weft_uio *uio, const device *d, int index, size_t least_bytes, weft_uio_map *map) {
  uint64_t size, offset;
  WEFT_TRY(read_map_number(d, index, "addr", &map->address));
  WEFT_TRY(read_map_number(d, index, "size", &size));
  WEFT_TRY(read_map_number(d, index, "offset", &offset));
  if (size != (size_t)size || offset > size || size - offset < least_bytes ||
      (map->address | offset) % WEFT_ALIGNMENT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "map %d must be aligned to %d bytes, and have %zu", index, WEFT_ALIGNMENT,
                     least_bytes);
  }
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, uio->file, index * sysconf(_SC_PAGESIZE));
  if (pages == MAP_FAILED) return CANNOT("map", index == REGISTER_MAP ? "the registers" : "the memory");
  *map = (weft_uio_map){pages, size, offset, map->address + offset};
  return WEFT_OK;
}

static weft_status allocate_own_memory(weft_uio *uio) {
  size_t bytes = (uio->shared.page_bytes - uio->shared.offset) / WEFT_ALIGNMENT * WEFT_ALIGNMENT;
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return WEFT_OUT_OF_MEMORY();
  uio->memory = memory;
  uio->memory_bytes = bytes;
  return WEFT_OK;
}

static weft_status open_device(weft_uio *uio, const device *d) {
  WEFT_TRY(check_binding(d));
  WEFT_TRY(open_file(uio, d));
  WEFT_TRY(map_pages(uio, d, REGISTER_MAP, REGISTER_BYTES, &uio->registers));
  WEFT_TRY(map_pages(uio, d, MEMORY_MAP, WEFT_ALIGNMENT, &uio->shared));
  WEFT_TRY(allocate_own_memory(uio));
  uio->window = (weft_mmio_window){uio->memory, uio->memory_bytes, uio->shared.address};
  uio->mmio = (weft_mmio){.registers = (uint32_t *)((uint8_t *)uio->registers.pages + uio->registers.offset),
                          .windows = &uio->window,
                          .window_count = 1,
                          .context = uio,
                          .sleep = sleep_until_interrupt,
                          .clean = clean,
                          .invalidate = invalidate};
  uio->platform = weft_mmio_platform(&uio->mmio);
  return WEFT_OK;
}

weft_status weft_uio_open(weft_uio *uio, const weft_uio_options *options) {
  *uio = (weft_uio){.file = -1};
  device d = {.root = options && options->root ? options->root : ""};
  WEFT_TRY(find_device(&d, options && options->name ? options->name : "weft"));
  weft_status status = open_device(uio, &d);
  if (status != WEFT_OK) weft_uio_close(uio);
  return weft_error_at(status, "%s", d.name);
}

void weft_uio_close(weft_uio *uio) {
  if (uio->memory) munmap(uio->memory, uio->memory_bytes);
  if (uio->shared.pages) munmap(uio->shared.pages, uio->shared.page_bytes);
  if (uio->registers.pages) munmap(uio->registers.pages, uio->registers.page_bytes);
  if (uio->file >= 0) close(uio->file);
  *uio = (weft_uio){.file = -1};
}
