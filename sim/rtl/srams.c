#include "sim/rtl/srams.h"

#include <stdio.h>
#include <string.h>

enum { PATH_BYTES = 128 };

static const char *const patterns[WEFT_SRAM_COUNT] = {
    [WEFT_SRAM_ACT] = "act_sram.halves[*].set.banks[*].sram",
    [WEFT_SRAM_WEIGHT] = "weight_sram.set.banks[*].sram",
    [WEFT_SRAM_SIDE] = "drain.side_sram.set.banks[*].sram",
    [WEFT_SRAM_BIAS] = "drain.bias_sram.set.banks[*].sram",
    [WEFT_SRAM_MULTIPLIER] = "drain.multiplier_sram.set.banks[*].sram",
    [WEFT_SRAM_SHIFT] = "drain.shift_sram.set.banks[*].sram",
    [WEFT_SRAM_TABLE] = "tables.lanes[*].lookup.sram",
    [WEFT_SRAM_ACC] = "accumulators.banks[*].sram",
    [WEFT_SRAM_BODY] = "lanes.vector.sequencer.body",
};

const char *srams_pattern(int sram) { return patterns[sram]; }

// Appends the instances that match, and returns whether there is one.
static bool find_banks(const core_interface *interface, core *instance, const char *pattern, core_srams *found) {
  const char *star = strchr(pattern, '*');
  if (found->bank_count == SRAMS_MOST_BANKS) return false;
  if (!star) return interface->find_memory(instance, pattern, &found->banks[found->bank_count]) && ++found->bank_count;
  for (int index = 0;; index++) {
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%.*s%d%s", (int)(star - pattern), pattern, index, star + 1);
    if (!find_banks(interface, instance, path, found)) return index > 0;
  }
}

static weft_status find_sram(const core_interface *interface, core *instance, int sram, core_srams *found) {
  int first = found->bank_count;
  if (sram == WEFT_SRAM_BODY && !interface->config.vector_lanes) return WEFT_OK;
  find_banks(interface, instance, patterns[sram], found);
  uint32_t count = (uint32_t)(found->bank_count - first);
  uint32_t width = sram == WEFT_SRAM_ACT ? count / WEFT_ACT_HALVES : sram < WEFT_SRAM_TABLE ? count : 1;
  const core_memory *bank = &found->banks[first];
  size_t bytes = count ? (sram == WEFT_SRAM_TABLE ? 1 : count) * bank->words * bank->word_bytes : 0;
  if (!width || bytes != weft_sram_bytes(&interface->config, sram)) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the core's %s SRAM should have %u bytes in %s, which hold %zu",
                     weft_sram_values[sram].name, weft_sram_bytes(&interface->config, sram), patterns[sram], bytes);
  }
  found->of[sram] = (sram_layout){found->banks + first, count, width};
  memset(found->sram_of + first, sram, count);
  return WEFT_OK;
}

weft_status srams_find(const core_interface *interface, core *instance, core_srams *found) {
  *found = (core_srams){0};
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) WEFT_TRY(find_sram(interface, instance, sram, found));
  return WEFT_OK;
}

uint32_t srams_bank(const core_srams *srams, int sram, uint32_t address) {
  const sram_layout *m = &srams->of[sram];
  uint32_t word = address / (uint32_t)m->banks->word_bytes;
  return word / (m->width * (uint32_t)m->banks->words) * m->width + word % m->width;
}

const uint8_t *srams_at(const core_srams *srams, int sram, uint32_t address) {
  const sram_layout *m = &srams->of[sram];
  uint32_t size = (uint32_t)m->banks->word_bytes, row = address / size / m->width % (uint32_t)m->banks->words;
  return m->banks[srams_bank(srams, sram, address)].bytes + (size_t)row * size + address % size;
}

uint32_t srams_address(const core_srams *srams, int sram, uint32_t bank, uint32_t word) {
  const sram_layout *m = &srams->of[sram];
  if (sram == WEFT_SRAM_TABLE) bank = 0;
  uint32_t row = bank / m->width * (uint32_t)m->banks->words + word;
  return (row * m->width + bank % m->width) * (uint32_t)m->banks->word_bytes;
}

void srams_copy(const core_srams *srams, int sram, uint8_t *to) {
  const sram_layout *m = &srams->of[sram];
  for (uint32_t bank = 0; bank < m->count && (bank == 0 || sram != WEFT_SRAM_TABLE); bank++) {
    size_t size = m->banks->word_bytes, at = srams_address(srams, sram, bank, 0);
    for (size_t word = 0; word < m->banks->words; word++, at += m->width * size) {
      memcpy(to + at, m->banks[bank].bytes + word * size, size);
    }
  }
}
