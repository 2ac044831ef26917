#include "sim/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Below this, writing zeros is cheaper than a system call and the page faults after it.
enum { RELEASE_BYTES = 256 * 1024 };

weft_status sim_memory_create(sim_memory *memory, uint64_t size) {
  void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) {
    return WEFT_FAIL(WEFT_NO_MEMORY, "cannot reserve %" PRIu64 " bytes of address space for the device's memory: %s",
                     size, strerror(errno));
  }
  *memory = (sim_memory){.bytes = bytes, .size = size, .latency = WEFT_REFERENCE_LATENCY};
  return WEFT_OK;
}

void sim_memory_destroy(sim_memory *memory) {
  if (memory->bytes) munmap(memory->bytes, memory->size);
  memory->bytes = NULL;
}

void sim_memory_clear(sim_memory *memory, uint64_t address, uint64_t bytes) {
  uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), end = address + bytes;
  uint64_t first_page = (address + page - 1) / page * page, end_page = end / page * page;
  if (bytes >= RELEASE_BYTES && madvise(memory->bytes + first_page, end_page - first_page, MADV_DONTNEED) == 0) {
    memset(memory->bytes + address, 0, first_page - address);
    memset(memory->bytes + end_page, 0, end - end_page);
  } else {
    memset(memory->bytes + address, 0, bytes);
  }
}
