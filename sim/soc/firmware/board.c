// The system's side of picolibc, and of the MMIO platform.
#include <stdio.h>
#include <unistd.h>

#include "sim/soc/firmware/access.h"
#include "sim/soc/firmware/weft_soc.h"
#include "weft_mmio.h"

enum { TIMER_INTERRUPT = 1 << 7, EXTERNAL_INTERRUPT = 1 << 11, WEFT_LINE = 1, EXIT_TRAPPED = 128 };

// ---- picolibc

static void wait_for_uart(void) {
  while (*SOC_WORDS(SOC_UART)) continue;
}

static int send(char byte, FILE *stream) {
  (void)stream;
  wait_for_uart();
  *SOC_WORDS(SOC_UART) = (unsigned char)byte;
  return (unsigned char)byte;
}

static FILE uart = FDEV_SETUP_STREAM(send, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &uart, *const stderr = &uart;

void _exit(int status) {
  wait_for_uart();
  for (;;) SOC_WORDS(SOC_SIGNALS)[SOC_EXIT] = (uint32_t)status;
}

// ---- Traps

static void print_word(const char *name, uint32_t word) {
  while (*name) send(*name++, stderr);
  for (int shift = 28; shift >= 0; shift -= 4) send("0123456789abcdef"[word >> shift & 15], stderr);
}

// Interrupts only end a `wfi`, since mstatus.MIE stays clear. So a trap is an exception.
__attribute__((aligned(4))) static void report_trap(void) {
  uint32_t cause, at;
  __asm__ volatile("csrr %0, mcause; csrr %1, mepc" : "=r"(cause), "=r"(at));
  print_word("trap: mcause 0x", cause);
  print_word(" at 0x", at);
  send('\n', stderr);
  _exit(EXIT_TRAPPED);
}

// CSR 0xbc0 is VexRiscv's mask of external interrupts.
__attribute__((constructor)) static void prepare_traps(void) {
  __asm__ volatile("csrw mtvec, %0; csrw mie, %1; csrw 0xbc0, %2" ::"r"(report_trap),
                   "r"(TIMER_INTERRUPT | EXTERNAL_INTERRUPT), "r"(WEFT_LINE));
}

// ---- The platform

// Reading the timer back waits for the write, so that its last interrupt has ended.
static weft_status sleep_until_interrupt(void *context, uint32_t cycles) {
  (void)context;
  *SOC_WORDS(SOC_TIMER) = cycles;
  if (!*SOC_WORDS(SOC_TIMER)) __asm__ volatile("wfi");
  return WEFT_OK;
}

// The cache writes through, so it needs no cleaning. It can only be dropped whole.
static void invalidate(void *context, void *data, size_t bytes) {
  (void)context, (void)data, (void)bytes;
  soc_drop_data_cache();
}

weft_platform weft_soc_platform(void) {
  static const weft_mmio_window external = {(const void *)SOC_WORDS(SOC_EXTERNAL), SOC_MEMORY_END - SOC_EXTERNAL,
                                            SOC_EXTERNAL};
  static weft_mmio mmio = {.registers = SOC_WORDS(SOC_WEFT),
                           .windows = &external,
                           .window_count = 1,
                           .sleep = sleep_until_interrupt,
                           .invalidate = invalidate};
  return weft_mmio_platform(&mmio);
}
