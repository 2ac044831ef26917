// Simulates a netlist with its gates' delays, and counts what switches. A pulse shorter than a gate's delay ends there.
// circuit.py writes the file that it reads, and prices the counts.
#ifndef TESTS_ENERGY_SWITCHING_H
#define TESTS_ENERGY_SWITCHING_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct circuit circuit;

// A field of a port: `width` bits from bit `first`, or fewer where the port ends.
typedef struct {
  const uint32_t *nodes;
  uint32_t width;
} circuit_pins;

// NULL if the file cannot be read. Flip-flops wake with 0, and SRAMs with random bits.
circuit *circuit_load(const char *path);
void circuit_destroy(circuit *c);

// No pins if there is no such port.
circuit_pins circuit_find(const circuit *c, const char *port, uint32_t first, uint32_t width);
void circuit_drive(circuit *c, circuit_pins pins, const uint8_t *bits);
void circuit_observe(const circuit *c, circuit_pins pins, uint8_t *bits);

// Lets the inputs settle, and then the clock's edge. Its switching is counted only if `counted`.
void circuit_clock(circuit *c, bool counted);

// Appends each node's toggles, each clock's cycles and each SRAM's bits read and written, and starts them from 0.
bool circuit_write_counts(circuit *c, FILE *file);

#endif
