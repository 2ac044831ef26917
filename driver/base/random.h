// Seeded random numbers that are the same on every machine (SplitMix64). Any state is a valid seed.
#ifndef DRIVER_BASE_RANDOM_H
#define DRIVER_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// What each number adds to the state, so that a stream can be entered anywhere.
#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t random_next(uint64_t *state) {
  uint64_t z = *state += RANDOM_STEP;
  z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
  return z ^ z >> 31;
}

static inline void random_fill(uint64_t *state, void *bytes, size_t size) {
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t bits = random_next(state);
    memcpy((char *)bytes + at, &bits, size - at < sizeof bits ? size - at : sizeof bits);
  }
}

#endif
