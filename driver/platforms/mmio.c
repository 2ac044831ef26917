#include "weft_isa.h"
#include "weft_mmio.h"

// The counter's low word must not come round during one sleep.
enum { LONGEST_SLEEP_CYCLES = 1 << 30 };

// Orders memory against a device. C's own fences order it only against other processors.
static inline void barrier(void) {
#if defined(__riscv)
  __asm__ volatile("fence iorw, iorw" ::: "memory");
#elif defined(__aarch64__) || (defined(__arm__) && (__ARM_ARCH >= 7 || __ARM_ARCH_PROFILE == 'M'))
  __asm__ volatile("dsb sy" ::: "memory");
#else
  __sync_synchronize();
#endif
}

static weft_status read_register(void *context, uint32_t offset, uint32_t *value) {
  *value = ((weft_mmio *)context)->registers[offset / sizeof *value];
  barrier();
  return WEFT_OK;
}

static weft_status write_register(void *context, uint32_t offset, uint32_t value) {
  weft_mmio *mmio = context;
  if (offset == WEFT_REG_CONTROL && value >> WEFT_CONTROL_START & 1) mmio->seen_cycles = 0;
  barrier();
  mmio->registers[offset / sizeof value] = value;
  return WEFT_OK;
}

// The core's own counter tells the time, so no clock rate is needed. A core that is not busy counts as interrupting,
// so that the driver reports one that was reset from outside, and does not wait for ever.
static weft_status wait_for_core(void *context, uint64_t *cycles, bool *interrupt) {
  weft_mmio *mmio = context;
  uint32_t most = *cycles < LONGEST_SLEEP_CYCLES ? (uint32_t)*cycles : LONGEST_SLEEP_CYCLES, status, now;
  *cycles = 0;
  if (mmio->sleep && most) WEFT_TRY(mmio->sleep(mmio->context, most));
  read_register(mmio, WEFT_REG_STATUS, &status);
  read_register(mmio, WEFT_REG_CYCLES, &now);
  *interrupt = !(status >> WEFT_STATUS_BUSY & 1);
  *cycles = now - mmio->seen_cycles;
  mmio->seen_cycles = now;
  return WEFT_OK;
}

static weft_status translate(void *context, const void *data, size_t bytes, uint64_t *address) {
  const weft_mmio *mmio = context;
  *address = (uintptr_t)data;
  for (int i = 0; i < mmio->window_count; i++) {
    const weft_mmio_window *window = &mmio->windows[i];
    uintptr_t offset = (uintptr_t)data - (uintptr_t)window->start;
    *address = window->address + offset;
    if (offset <= window->bytes && bytes <= window->bytes - offset) return WEFT_OK;
  }
  if (mmio->window_count == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the core cannot reach the %zu bytes at %p", bytes, data);
}

static void clean(void *context, const void *data, size_t bytes) {
  const weft_mmio *mmio = context;
  mmio->clean(mmio->context, data, bytes);
}

static void invalidate(void *context, void *data, size_t bytes) {
  const weft_mmio *mmio = context;
  mmio->invalidate(mmio->context, data, bytes);
}

weft_platform weft_mmio_platform(weft_mmio *mmio) {
  return (weft_platform){.context = mmio,
                         .read = read_register,
                         .write = write_register,
                         .wait = wait_for_core,
                         .translate = translate,
                         .clean = mmio->clean ? clean : NULL,
                         .invalidate = mmio->invalidate ? invalidate : NULL};
}
