#include "sim/rtl/locate.h"

#include "sim/func/machine.h"

bool locate_instruction(const sim_device *device, uint32_t index, weft_instr *instr) {
  return index < device->count && weft_decode(device->code + (size_t)index * WEFT_INSTR_BYTES, instr) == WEFT_OK;
}

bool locate_in_drain(const weft_drain_fields *drain, uint32_t offset) {
  for (int64_t y = 0; y < drain->height; y++) {
    for (int64_t x = 0; x < drain->width; x++) {
      if (offset - func_drain_target(drain, y, x) < drain->channels * func_result_bytes(drain)) return true;
    }
  }
  return false;
}

static int region_of(const weft_drain_fields *drain) {
  return drain->target == WEFT_TARGET_MEMORY ? (int)drain->region : -1;
}

static bool same_result(const weft_instr *drain, const weft_instr *other) {
  return other->header.opcode == WEFT_OP_DRAIN && drain->header.layer == other->header.layer &&
         region_of(&drain->drain) == region_of(&other->drain) &&
         func_result_bytes(&drain->drain) == func_result_bytes(&other->drain);
}

weft_difference locate_result(const sim_device *device, uint32_t index, uint32_t offset) {
  weft_instr drain, other;
  if (!locate_instruction(device, index, &drain)) return SIM_NO_DIFFERENCE;
  uint64_t size = func_result_bytes(&drain.drain), start = UINT64_MAX, end = 0, count = 0;
  for (uint32_t i = 0; i < device->count; i++) {
    if (!locate_instruction(device, i, &other) || !same_result(&drain, &other)) continue;
    const weft_drain_fields *f = &other.drain;
    uint64_t first = func_drain_target(f, 0, 0);
    uint64_t after = func_drain_target(f, f->height - 1, f->width - 1) + f->channels * size;
    start = first < start ? first : start;
    end = after > end ? after : end;
    count += f->height * f->width * f->channels;
  }
  weft_difference found = {.region = region_of(&drain.drain), .offset = offset, .layer = -1};
  if (end - start != count * size || offset < start || offset >= end) return found;
  found.layer = (int)drain.header.layer;
  found.element = (offset - start) / size;
  found.element_count = count;
  return found;
}

weft_difference locate_sum(const sim_device *device, const weft_config *config, uint32_t index, int64_t row,
                           int64_t lane) {
  weft_instr next;
  for (uint32_t i = index + 1; locate_instruction(device, i, &next); i++) {
    if (next.header.opcode == WEFT_OP_DRAIN) {
      const weft_drain_fields *f = &next.drain;
      int64_t blocks = func_blocks(config, f->channels), pixel = (row - f->acc) / blocks;
      int64_t c = (row - f->acc) % blocks * config->array_size + lane;
      if (row < f->acc || pixel >= f->height * f->width || c >= f->channels) continue;
      uint32_t offset = func_drain_target(f, pixel / f->width, pixel % f->width) + (uint32_t)c * func_result_bytes(f);
      return locate_result(device, i, offset);
    }
    if (next.header.opcode == WEFT_OP_VECTOR) {
      if (row >= next.vector.acc) break;  // a body may rewrite any row from its first on
      continue;
    }
    if (next.header.opcode == WEFT_OP_LOAD || next.compute.accumulate) continue;
    const weft_compute_fields *f = &next.compute;
    if (row >= f->acc && row < f->acc + f->height * f->width * func_blocks(config, f->channels)) break;
  }
  return SIM_NO_DIFFERENCE;
}

weft_difference locate_loaded(const sim_device *device, uint32_t index, int region, uint32_t offset) {
  for (weft_instr earlier; index-- > 0 && locate_instruction(device, index, &earlier);) {
    if (earlier.header.opcode == WEFT_OP_DRAIN && region_of(&earlier.drain) == region &&
        locate_in_drain(&earlier.drain, offset)) {
      return locate_result(device, index, offset);
    }
  }
  return (weft_difference){.region = region, .offset = offset, .layer = -1};
}
