#include "sim/soc/elf.h"

#include <elf.h>
#include <string.h>

#include "sim/soc/map.h"

#define DAMAGED() WEFT_FAIL(WEFT_BAD_INPUT, "the ELF file is truncated or malformed")

static weft_status check_header(const Elf32_Ehdr *header, size_t size) {
  if (header->e_ident[EI_CLASS] != ELFCLASS32 || header->e_machine != EM_RISCV || header->e_type != ET_EXEC ||
      (header->e_flags & EF_RISCV_FLOAT_ABI) != EF_RISCV_FLOAT_ABI_SOFT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected a linked program for RV32IMAC, with no floating-point unit");
  }
  if (header->e_entry != SOC_LOCAL) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "it starts at 0x%x, and the processor at 0x%x: link it with soc.ld",
                     header->e_entry, SOC_LOCAL);
  }
  bool fits = header->e_phoff + (uint64_t)header->e_phnum * sizeof(Elf32_Phdr) <= size;
  return fits && header->e_phnum && header->e_phentsize == sizeof(Elf32_Phdr) ? WEFT_OK : DAMAGED();
}

static weft_status load_segment(sim_memory *memory, const Elf32_Phdr *segment, const uint8_t *bytes, size_t size) {
  if (segment->p_type != PT_LOAD || segment->p_filesz == 0) return WEFT_OK;
  if ((uint64_t)segment->p_offset + segment->p_filesz > size) return DAMAGED();
  if (segment->p_paddr < SOC_LOCAL || (uint64_t)segment->p_paddr + segment->p_filesz > memory->size) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "its %u bytes at 0x%x lie outside the memory", segment->p_filesz,
                     segment->p_paddr);
  }
  memcpy(memory->bytes + segment->p_paddr, bytes + segment->p_offset, segment->p_filesz);
  return WEFT_OK;
}

weft_status soc_load_elf(sim_memory *memory, const uint8_t *bytes, size_t size) {
  Elf32_Ehdr header;
  if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) return WEFT_FAIL(WEFT_BAD_INPUT, "not an ELF file");
  if (size < sizeof header) return DAMAGED();
  memcpy(&header, bytes, sizeof header);
  WEFT_TRY(check_header(&header, size));
  for (size_t i = 0; i < header.e_phnum; i++) {
    Elf32_Phdr segment;
    memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
    WEFT_TRY(load_segment(memory, &segment, bytes, size));
  }
  return WEFT_OK;
}
