// The parts of func_check and func_execute, for each unit.
#ifndef SIM_FUNC_UNITS_H
#define SIM_FUNC_UNITS_H

#include "sim/func/machine.h"

// Operands are unpacked to 16 bits, a slab of at most this many channels, steps of depth and pixels at a time.
enum { SLAB_CHANNELS = 128, SLAB_DEPTH = 512, SLAB_PIXELS = 4 };
enum { FUNC_SCRATCH_VALUES = (SLAB_CHANNELS + SLAB_PIXELS) * SLAB_DEPTH };

int func_check_load(const func_machine *machine, const weft_load_fields *load);
void func_load(func_machine *machine, const weft_load_fields *load);

int func_check_window(const func_machine *machine, weft_opcode opcode, const weft_compute_fields *compute);
void func_gemm(func_machine *machine, const weft_compute_fields *compute);
void func_depthwise(func_machine *machine, weft_opcode opcode, const weft_compute_fields *compute);

int func_check_drain(const func_machine *machine, const weft_drain_fields *drain);
void func_drain(func_machine *machine, const weft_drain_fields *drain);

int func_check_vector(const func_machine *machine, const weft_vector_fields *vector);
void func_vector(func_machine *machine, const weft_vector_fields *vector);
// For each row, counting every iteration.
uint64_t func_steps_run(const func_machine *machine, const weft_vector_fields *vector);

#endif
