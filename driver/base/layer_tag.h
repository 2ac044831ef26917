#ifndef DRIVER_BASE_LAYER_TAG_H
#define DRIVER_BASE_LAYER_TAG_H

#include <string.h>

#include "weft_isa.h"

// An encoded instruction's layer. weft_decode costs as much as many simulated cycles, and refuses illegal instructions.
static inline int layer_tag(const uint8_t instruction[WEFT_INSTR_BYTES]) {
  const weft_field_info *layer = weft_header_format;
  while (layer->offset != offsetof(weft_instr, header.layer)) layer++;
  uint32_t bits;
  memcpy(&bits, instruction + layer->lowest_bit / 8, sizeof bits);
  return (int)(bits >> layer->lowest_bit % 8 & ((UINT32_C(1) << layer->bits) - 1));
}

#endif
