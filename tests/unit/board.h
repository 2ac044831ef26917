// A stand-in for a board: a simulator behind a write-back cache that holds every line. The processor sees `cached`, so
// a missing clean or invalidate gives wrong bytes. The core sees the same range at BOARD_ADDRESS.
#ifndef TESTS_UNIT_BOARD_H
#define TESTS_UNIT_BOARD_H

#include <string.h>

#include "sim/backend.h"
#include "tests/unit/test.h"

enum { BOARD_ADDRESS = 0x100000, BOARD_BYTES = 4 << 20, BOARD_LINE = 64 };

// Large: keep it static.
typedef struct {
  sim_device sim;  // first, so that the simulator's own functions take a board as their context
  weft_platform platform;
  _Alignas(WEFT_ALIGNMENT) uint8_t cached[BOARD_BYTES];
} board;

static inline weft_status board_translate(void *context, const void *data, size_t bytes, uint64_t *address) {
  uintptr_t offset = (uintptr_t)data - (uintptr_t)((board *)context)->cached;
  *address = BOARD_ADDRESS + offset;
  return offset <= BOARD_BYTES && bytes <= BOARD_BYTES - offset ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "out of reach");
}

static inline void board_move_lines(board *b, const void *data, size_t bytes, bool to_memory) {
  size_t offset = (size_t)((const uint8_t *)data - b->cached);
  for (size_t at = offset / BOARD_LINE * BOARD_LINE; bytes && at < offset + bytes; at += BOARD_LINE) {
    uint8_t *memory = b->sim.memory.bytes + BOARD_ADDRESS + at;
    memcpy(to_memory ? memory : b->cached + at, to_memory ? b->cached + at : memory, BOARD_LINE);
  }
}

static inline void board_clean(void *b, const void *data, size_t bytes) { board_move_lines(b, data, bytes, true); }
static inline void board_invalidate(void *b, void *data, size_t bytes) { board_move_lines(b, data, bytes, false); }

static inline void board_open(board *b, const char *backend) {
  CHECK_OK(sim_open(&b->sim, &(weft_device_options){.backend = backend, .memory_bytes = BOARD_ADDRESS + BOARD_BYTES}));
  memset(b->cached, 0x5a, BOARD_BYTES);
  b->platform = sim_platform(&b->sim);
  b->platform.translate = board_translate;
  b->platform.clean = board_clean;
  b->platform.invalidate = board_invalidate;
}

#endif
