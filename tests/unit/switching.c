// The gate-level simulator behind the energy table, on a circuit whose switching is known.
#include "tests/energy/switching.h"

#include "tests/unit/test.h"

enum { LOW, HIGH, ENABLE, Q, NOT_Q, HAZARD, NODES, INVERTS = 0x1, XOR = 0x6, CYCLES = 10 };

static void write_section(FILE *file, const uint32_t *words, size_t bytes) {
  fwrite(&(uint32_t){bytes / sizeof *words}, sizeof *words, 1, file);
  if (bytes) fwrite(words, bytes, 1, file);
}

// A flip-flop on a gated clock takes its own inverse. The XOR of the two is 1, but for as long as the inverter lags.
static circuit *load_toggler(uint32_t inverter_ticks, uint32_t xor_ticks) {
  const uint32_t gates[NODES + 1][3] = {
      {0, 1, 0}, {0, 1, 0}, {0, 1, 0}, {0, 1, 0}, {INVERTS, inverter_ticks, 2}, {XOR, xor_ticks, 3}, {0, 1, 3}};
  const uint32_t readers[] = {NOT_Q << 2, HAZARD << 2, HAZARD << 2 | 1}, clocks[] = {0, HIGH, 0, ENABLE};
  const uint32_t flop[] = {1, NOT_Q, Q}, port[10] = {'e', [9] = 1}, pins[] = {ENABLE};
  const char *path = test_temporary("circuit.bin");
  FILE *file = fopen(path, "wb");
  CHECK(file);
  write_section(file, *gates, sizeof gates), write_section(file, readers, sizeof readers);
  write_section(file, clocks, sizeof clocks), write_section(file, flop, sizeof flop), write_section(file, NULL, 0);
  write_section(file, port, sizeof port), write_section(file, pins, sizeof pins);
  fclose(file);
  return circuit_load(path);
}

// The gate is shut for as many cycles as it is then open.
static void check_toggler(uint32_t inverter_ticks, uint32_t xor_ticks, uint64_t hazard_toggles) {
  circuit *c = load_toggler(inverter_ticks, xor_ticks);
  CHECK(c);
  circuit_clock(c, false);
  for (int i = 0; i < 2 * CYCLES; i++) {
    circuit_drive(c, circuit_find(c, "e", 0, 1), &(uint8_t){i >= CYCLES});
    circuit_clock(c, true);
  }
  uint64_t counts[NODES + 3] = {0};
  const uint64_t expected[] = {0, 0, 1, CYCLES, CYCLES, hazard_toggles, (uint64_t)2 * CYCLES, CYCLES};
  FILE *file = fmemopen(counts, sizeof counts, "wb");
  CHECK(file && circuit_write_counts(c, file));
  fclose(file), circuit_destroy(c);
  for (int i = 0; i < NODES + 2; i++) CHECK_EQUAL(counts[i], expected[i]);
}

TEST(a_glitch_that_outlasts_a_gates_delay_counts) { check_toggler(5, 3, (uint64_t)2 * CYCLES); }

TEST(a_shorter_one_ends_at_the_gate) { check_toggler(3, 5, 0); }
