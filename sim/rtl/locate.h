// Works out which element of a tensor a wrong value belongs to, from the instructions alone.
#ifndef SIM_RTL_LOCATE_H
#define SIM_RTL_LOCATE_H

#include "sim/backend.h"

// False past the end of the running code, and for an illegal instruction.
bool locate_instruction(const sim_device *device, uint32_t index, weft_instr *instr);

// Whether a drain writes the byte at this offset of its target.
bool locate_in_drain(const weft_drain_fields *drain, uint32_t offset);

// For a byte that the drain at `index` writes. The layer is known only if its drains to the same place fill a range
// exactly, which is then taken as its result.
weft_difference locate_result(const sim_device *device, uint32_t index, uint32_t offset);

// For a sum that the instruction at `index` wrote, by way of the drain that reads it next.
weft_difference locate_sum(const sim_device *device, const weft_config *config, uint32_t index, int64_t row,
                           int64_t lane);

// For a byte that the load at `index` read, by way of the drain that wrote it last, if one did.
weft_difference locate_loaded(const sim_device *device, uint32_t index, int region, uint32_t offset);

#endif
