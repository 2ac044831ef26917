#include "tests/platforms/stand_in.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>

#include "driver/base/hosted/file.h"
#include "tests/unit/test.h"

enum { PAGE = 4096, CYCLES_A_MILLISECOND = 100000 };

stand_in_device stand_in;
static weft_platform core;
static struct stat device_file;
static uint32_t *registers;
static bool masked, unread;

static void must(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "the stand-in failed: %s\n", weft_last_error());
  abort();
}

// ---- Registers. The page is shut. An access opens it for one instruction, which x86's trap flag steps over.

enum { TRAP_FLAG = 0x100, FAULT_IS_WRITE = 2, NONE = -1 };
static int64_t written = NONE;

static void before_access(int signal_number, siginfo_t *fault, void *context) {
  greg_t *machine = ((ucontext_t *)context)->uc_mcontext.gregs;
  uintptr_t offset = (uintptr_t)fault->si_addr - (uintptr_t)registers;
  if (offset >= PAGE || offset % 4) {
    signal(signal_number, SIG_DFL);
    return;
  }
  mprotect(registers, PAGE, PROT_READ | PROT_WRITE);
  written = machine[REG_ERR] & FAULT_IS_WRITE ? (int64_t)offset : NONE;
  if (written == NONE) must(core.read(core.context, offset, &registers[offset / 4]));
  machine[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int signal_number, siginfo_t *trap, void *context) {
  (void)signal_number, (void)trap;
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
  if (written != NONE) must(core.write(core.context, written, registers[written / 4]));
  mprotect(registers, PAGE, PROT_NONE);
}

// ---- The device file, as uio.c and uio_pdrv_genirq.c of Linux define it

static bool is_device(int file) {
  struct stat status;
  return fstat(file, &status) == 0 && status.st_ino == device_file.st_ino && status.st_dev == device_file.st_dev;
}

static int fail_with(int error) { return errno = error, -1; }

// The kernel's handler counts the interrupt and masks it.
static void pass_time(uint64_t cycles) {
  bool line = false;
  do {
    uint64_t passed = cycles;
    must(core.wait(core.context, &passed, &line));
    cycles -= passed < cycles ? passed : cycles;
  } while (cycles && !line);
  if (!line || masked) return;
  masked = unread = true;
  stand_in.interrupts++;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names.
void *__real_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t bytes);
int __real_poll(struct pollfd *events, nfds_t count, int milliseconds);
ssize_t __real_read(int file, void *data, size_t bytes);
ssize_t __real_write(int file, const void *data, size_t bytes);

static uint8_t *shared_memory(void) { return stand_in.sim.memory.bytes + STAND_IN_ADDRESS; }

void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset) {
  if (!is_device(file)) return __real_mmap(at, bytes, access, flags, file, offset);
  if (flags == MAP_SHARED && offset == PAGE && bytes <= STAND_IN_BYTES) return shared_memory();
  if (flags != MAP_SHARED || offset != 0 || bytes > PAGE) return fail_with(EINVAL), MAP_FAILED;
  return registers = __real_mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int __wrap_munmap(void *at, size_t bytes) { return at == shared_memory() ? 0 : __real_munmap(at, bytes); }

int __wrap_poll(struct pollfd *events, nfds_t count, int milliseconds) {
  if (count != 1 || !is_device(events->fd)) return __real_poll(events, count, milliseconds);
  int error = stand_in.poll_error;
  stand_in.poll_error = 0;
  if (error) return fail_with(error);
  // Even a call that does not wait takes time.
  if (!unread) pass_time((uint64_t)milliseconds * CYCLES_A_MILLISECOND + CYCLES_A_MILLISECOND / 1000);
  events->revents = (short)(unread ? events->events & POLLIN : 0);
  stand_in.empty_polls += !events->revents;
  return events->revents != 0;
}

ssize_t __wrap_read(int file, void *data, size_t bytes) {
  if (!is_device(file)) return __real_read(file, data, bytes);
  if (bytes != sizeof(int32_t)) return fail_with(EINVAL);
  if (!unread) return fail_with(EDEADLK);  // the kernel would block
  unread = false;
  *(int32_t *)data = stand_in.interrupts;
  return sizeof(int32_t);
}

ssize_t __wrap_write(int file, const void *data, size_t bytes) {
  if (!is_device(file)) return __real_write(file, data, bytes);
  if (bytes != sizeof(int32_t)) return fail_with(EINVAL);
  masked = *(const int32_t *)data == 0;
  pass_time(0);
  return sizeof(int32_t);
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- sysfs

static const char *put(const char *folder, const char *name, const char *value) {
  static char path[PATH_MAX];
  char text[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s/%s", stand_in.root, folder, name);
  snprintf(text, sizeof text, "%.*s", (int)(file_base_name(path) - path), path);
  CHECK_OK(file_make_folder(text));
  CHECK_OK(file_write(path, text, (size_t)snprintf(text, sizeof text, "%s\n", value)));
  return path;
}

void stand_in_set(const char *attribute, const char *value) { put("sys/class/uio", attribute, value); }

static void describe_map(int map, const char *name, uint64_t address, uint64_t size) {
  char folder[64], number[32];
  snprintf(folder, sizeof folder, "sys/class/uio/uio2/maps/map%d", map);
  put(folder, "name", name);
  put(folder, "offset", "0x0");
  put(folder, "addr", (snprintf(number, sizeof number, "0x%016lx", address), number));
  put(folder, "size", (snprintf(number, sizeof number, "0x%016lx", size), number));
}

void stand_in_plug(void) {
  static char root[PATH_MAX];
  if (stand_in.root) sim_close(&stand_in.sim);
  snprintf(root, sizeof root, "%s", test_temporary(CU_get_current_test()->pName));
  stand_in = (stand_in_device){.root = root};
  masked = unread = false;
  weft_device_options options = {.backend = "rtl", .memory_bytes = STAND_IN_ADDRESS + STAND_IN_BYTES};
  CHECK_OK(sim_open(&stand_in.sim, &options));
  core = sim_platform(&stand_in.sim);
  memset(shared_memory(), 0x5a, STAND_IN_BYTES);

  stand_in_set("uio0/name", "gpio");
  stand_in_set("uio0/maps/map0/name", "gpio@41200000");
  stand_in_set("uio2/name", "weft");
  describe_map(0, "registers", 0x43c00000, PAGE);
  describe_map(1, "memory", STAND_IN_ADDRESS, STAND_IN_BYTES);
  CHECK(stat(put("dev", "uio2", ""), &device_file) == 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = before_access, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_access, .sa_flags = SA_SIGINFO}, NULL);
}
