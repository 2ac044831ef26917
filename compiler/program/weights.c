#include "compiler/program/weights.h"

#include <string.h>

// The scheduler starts each constant on a beat of the bus, so on a multiple of WORD.
enum { WORD = sizeof(uint64_t), GLANCE = 64, MOST_ATTEMPTS = 64, SLOT_BITS = 16 };

typedef struct sought {
  int tensor, attempts;
  const uint8_t *bytes;
  size_t size, key_at;
  uint64_t key;
  struct sought *next;
} sought;

void weights_transpose(const weft_type *type, bool first_axis_to_last, const void *from, void *to) {
  size_t size = weft_dtype_bytes(type->dtype), count = (size_t)weft_type_elements(type), first = (size_t)type->shape[0];
  if (!count) return;
  size_t rows = first_axis_to_last ? first : count / first, columns = count / rows;
  for (size_t i = 0; i < count; i++) {
    memcpy((char *)to + (i % columns * rows + i / columns) * size, (const char *)from + i * size, size);
  }
}

static uint64_t word_at(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static size_t slot_of(uint64_t word) { return word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS); }

// The key is the first word that differs from the very first, so that long runs of zeros match nothing.
static weft_status seek(sought **slots, int tensor, const uint8_t *bytes, size_t size, pool *memory) {
  sought *s = pool_alloc(memory, 1, sizeof *s);
  if (!s) return WEFT_NO_MEMORY;
  size_t at = 0;
  while (at + WORD <= size && word_at(bytes + at) == word_at(bytes)) at += WORD;
  if (at + WORD > size) at = 0;
  uint64_t key = word_at(bytes + at);
  *s = (sought){tensor, 0, bytes, size, at, key, slots[slot_of(key)]};
  slots[slot_of(key)] = s;
  return WEFT_OK;
}

// Whole comparisons are counted, so that data which repeats itself cannot make the search quadratic.
static bool lies_at(sought *s, const uint8_t *region, size_t region_bytes, size_t key_at) {
  if (key_at < s->key_at || s->size > region_bytes - (key_at - s->key_at)) return false;
  size_t glance = s->size - s->key_at < GLANCE ? s->size - s->key_at : GLANCE;
  if (memcmp(region + key_at, s->bytes + s->key_at, glance) != 0) return false;
  s->attempts++;
  return memcmp(region + key_at - s->key_at, s->bytes, s->size) == 0;
}

static void scan(const program *p, sought **slots, uint32_t home, tensor_home *homes, bool *found) {
  size_t region_bytes = p->region_bytes[PROGRAM_CONSTANT_REGION];
  for (size_t at = 0; at + WORD <= region_bytes; at += WORD) {
    uint64_t word = word_at(p->constants + at);
    for (sought **link = &slots[slot_of(word)], *s; (s = *link);) {
      found[s->tensor] = s->key == word && lies_at(s, p->constants, region_bytes, at);
      if (found[s->tensor]) homes[s->tensor] = (tensor_home){home, at - s->key_at};
      if (found[s->tensor] || s->attempts == MOST_ATTEMPTS) {
        *link = s->next;
      } else {
        link = &s->next;
      }
    }
  }
}

static weft_status search(const program *p, bool transposed, pool *memory, tensor_home *homes, bool *found) {
  sought **slots = pool_alloc(memory, (size_t)1 << SLOT_BITS, sizeof(sought *));
  if (!slots) return WEFT_NO_MEMORY;
  for (int t = 0; t < p->graph->tensor_count; t++) {
    const graph_tensor *tensor = &p->graph->tensors[t];
    size_t size = weft_type_bytes(&tensor->type);
    if (!tensor->data || found[t] || size < WORD) continue;
    if (transposed && (homes[t].home != IMAGE_HOME_NONE || tensor->type.rank < 2)) continue;
    void *turned = transposed ? pool_alloc(memory, size, 1) : NULL;
    if (transposed && !turned) return WEFT_NO_MEMORY;
    if (turned) weights_transpose(&tensor->type, true, tensor->data, turned);
    WEFT_TRY(seek(slots, t, turned ? turned : tensor->data, size, memory));
  }
  scan(p, slots, transposed ? IMAGE_HOME_TRANSPOSED : IMAGE_HOME_IMAGE, homes, found);
  return WEFT_OK;
}

weft_status weights_find(const program *p, pool *memory, tensor_home *homes, bool *found) {
  WEFT_TRY(search(p, false, memory, homes, found));
  return search(p, true, memory, homes, found);
}
