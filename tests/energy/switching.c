#include "tests/energy/switching.h"

#include <stdlib.h>
#include <string.h>

enum { WHEEL = 128, PIN_BITS = 2, PREFETCH = 8, ONE = 1 };

// ---- The file: these sections in order, each after its length in 32-bit words

enum { GATES, READERS, CLOCKS, FLOPS, SRAMS, PORTS, PINS, SECTIONS };

// A node with no inputs, such as a flip-flop's output, is set from outside. A last one only ends the readers.
typedef struct {
  uint32_t truth, delay, first_reader;
} gate_record;

// Clock 0 is the pin, and each other one follows its parent.
typedef struct {
  uint32_t parent, enable;
} clock_record;

typedef struct {
  uint32_t clock, d, q;
} flop_record;

// From `write` on, each member is the place in PINS of a port's nodes.
typedef struct {
  uint32_t clock, width, lanes, address_bits;
  uint32_t write, write_address, write_lanes, write_data, read, read_address, read_data;
} sram_record;

typedef struct {
  char name[32];
  uint32_t first_pin, width;
} port_record;

// ---- The state

typedef struct {
  uint16_t truth;
  uint8_t inputs, value, next, delay, due;
  bool queued;
  uint32_t first_reader, toggles;
} node;

typedef struct {
  uint8_t *bits;
  uint64_t read, written;
} sram_state;

struct circuit {
  uint32_t *sections[SECTIONS], words[SECTIONS];
  uint32_t node_count;
  node *nodes;
  uint64_t *clock_cycles;
  bool *ticks;
  sram_state *srams;
  bool counted;

  // The nodes that may change at each of the next WHEEL times, of which each is there once at most.
  uint32_t *wheel, waiting[WHEEL], now;
  uint64_t all_waiting;
};

#define RECORDS(c, section, type) ((const type *)(c)->sections[section])
#define COUNT(c, section, type) ((c)->words[section] / (uint32_t)(sizeof(type) / sizeof(uint32_t)))

// ---- Events

static inline void aim(circuit *c, uint32_t index, uint8_t value) {
  node *n = &c->nodes[index];
  if (value == n->next) return;
  n->next = value;
  uint8_t due = (c->now + n->delay) % WHEEL;
  if (value == n->value || (n->queued && n->due == due)) return;
  n->queued = true, n->due = due;
  c->wheel[(size_t)due * c->node_count + c->waiting[due]++] = index;
  c->all_waiting++;
}

static inline void toggle(circuit *c, node *n) {
  n->value = n->next;
  n->toggles += c->counted;
  const uint32_t *readers = c->sections[READERS];
  for (uint32_t r = n->first_reader, end = n[1].first_reader; r < end; r++) {
    node *reader = &c->nodes[readers[r] >> PIN_BITS];
    reader->inputs ^= 1 << readers[r] % (1 << PIN_BITS);
    aim(c, readers[r] >> PIN_BITS, reader->truth >> reader->inputs & 1);
  }
}

static void settle(circuit *c) {
  while (c->all_waiting) {
    c->now = (c->now + 1) % WHEEL;
    const uint32_t *due = c->wheel + (size_t)c->now * c->node_count, count = c->waiting[c->now];
    for (uint32_t i = 0; i < count; i++) {
      if (i + PREFETCH < count) __builtin_prefetch(&c->nodes[due[i + PREFETCH]]);
      node *n = &c->nodes[due[i]];
      if (!n->queued || n->due != c->now) continue;
      n->queued = false;
      if (n->next != n->value) toggle(c, n);
    }
    c->all_waiting -= count;
    c->waiting[c->now] = 0;
  }
}

// ---- The clock's edge

static uint32_t number_at(const circuit *c, uint32_t first_pin, uint32_t width) {
  uint32_t number = 0;
  for (uint32_t i = 0; i < width; i++) number |= (uint32_t)c->nodes[c->sections[PINS][first_pin + i]].value << i;
  return number;
}

static void read_sram(circuit *c, const sram_record *s, sram_state *state) {
  const uint8_t *word = state->bits + (size_t)number_at(c, s->read_address, s->address_bits) * s->width;
  for (uint32_t i = 0; i < s->width; i++) aim(c, c->sections[PINS][s->read_data + i], word[i]);
  state->read += c->counted ? s->width : 0;
}

static void write_sram(const circuit *c, const sram_record *s, sram_state *state) {
  uint8_t *word = state->bits + (size_t)number_at(c, s->write_address, s->address_bits) * s->width;
  for (uint32_t i = 0; i < s->width; i++) {
    if (!number_at(c, s->write_lanes + i / (s->width / s->lanes), 1)) continue;
    word[i] = (uint8_t)number_at(c, s->write_data + i, 1);
    state->written += c->counted;
  }
}

static void find_ticks(circuit *c) {
  const clock_record *clocks = RECORDS(c, CLOCKS, clock_record);
  for (uint32_t i = 0; i < COUNT(c, CLOCKS, clock_record); i++) {
    c->ticks[i] = i == 0 || (c->ticks[clocks[i].parent] && c->nodes[clocks[i].enable].value);
    c->clock_cycles[i] += c->ticks[i] && c->counted;
  }
}

void circuit_clock(circuit *c, bool counted) {
  c->counted = counted;
  settle(c);
  find_ticks(c);
  const flop_record *flops = RECORDS(c, FLOPS, flop_record);
  for (const flop_record *f = flops, *end = flops + COUNT(c, FLOPS, flop_record); f < end; f++) {
    if (c->ticks[f->clock]) aim(c, f->q, c->nodes[f->d].value);
  }
  for (uint32_t i = 0; i < COUNT(c, SRAMS, sram_record); i++) {
    const sram_record *s = RECORDS(c, SRAMS, sram_record) + i;
    if (c->ticks[s->clock] && number_at(c, s->read, 1)) read_sram(c, s, &c->srams[i]);
    if (c->ticks[s->clock] && number_at(c, s->write, 1)) write_sram(c, s, &c->srams[i]);
  }
  settle(c);
}

// ---- Ports

circuit_pins circuit_find(const circuit *c, const char *port, uint32_t first, uint32_t width) {
  const port_record *ports = RECORDS(c, PORTS, port_record);
  for (const port_record *p = ports; p < ports + COUNT(c, PORTS, port_record); p++) {
    if (strcmp(p->name, port) != 0) continue;
    return (circuit_pins){c->sections[PINS] + p->first_pin + first,
                          width < p->width - first ? width : p->width - first};
  }
  return (circuit_pins){0};
}

void circuit_drive(circuit *c, circuit_pins pins, const uint8_t *bits) {
  for (uint32_t i = 0; i < pins.width; i++) aim(c, pins.nodes[i], bits[i / 8] >> i % 8 & 1);
}

void circuit_observe(const circuit *c, circuit_pins pins, uint8_t *bits) {
  memset(bits, 0, (pins.width + 7) / 8);
  for (uint32_t i = 0; i < pins.width; i++) bits[i / 8] |= c->nodes[pins.nodes[i]].value << i % 8;
}

// ---- Files

static bool read_sections(circuit *c, FILE *file) {
  for (int s = 0; s < SECTIONS; s++) {
    if (fread(&c->words[s], sizeof(uint32_t), 1, file) != 1) return false;
    c->sections[s] = calloc(c->words[s] + 1, sizeof(uint32_t));
    if (!c->sections[s] || fread(c->sections[s], sizeof(uint32_t), c->words[s], file) != c->words[s]) return false;
  }
  return true;
}

static bool fill_srams(circuit *c) {
  unsigned seed = 1;
  for (uint32_t i = 0; i < COUNT(c, SRAMS, sram_record); i++) {
    const sram_record *s = RECORDS(c, SRAMS, sram_record) + i;
    size_t bits = (size_t)s->width << s->address_bits;
    if (!(c->srams[i].bits = malloc(bits))) return false;
    for (size_t bit = 0; bit < bits; bit++) c->srams[i].bits[bit] = rand_r(&seed) >> 16 & 1;
  }
  return true;
}

static bool allocate_state(circuit *c) {
  c->node_count = COUNT(c, GATES, gate_record);
  c->nodes = calloc(c->node_count, sizeof *c->nodes);
  c->wheel = calloc((size_t)WHEEL * c->node_count, sizeof *c->wheel);
  c->clock_cycles = calloc(COUNT(c, CLOCKS, clock_record), sizeof *c->clock_cycles);
  c->ticks = calloc(COUNT(c, CLOCKS, clock_record), sizeof *c->ticks);
  c->srams = calloc(COUNT(c, SRAMS, sram_record) + 1, sizeof *c->srams);
  return c->nodes && c->wheel && c->clock_cycles && c->ticks && c->srams && fill_srams(c);
}

// Every node starts at 0, and the first clock lets those settle that should not be.
static void wake(circuit *c) {
  for (uint32_t i = 0; i < c->node_count; i++) {
    gate_record g = RECORDS(c, GATES, gate_record)[i];
    c->nodes[i] = (node){.truth = (uint16_t)g.truth, .delay = (uint8_t)g.delay, .first_reader = g.first_reader};
    aim(c, i, i == ONE || (g.truth & 1));
  }
}

circuit *circuit_load(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return NULL;
  circuit *c = calloc(1, sizeof *c);
  bool loaded = c && read_sections(c, file) && allocate_state(c);
  fclose(file);
  if (loaded) wake(c);
  if (c && !loaded) circuit_destroy(c);
  return loaded ? c : NULL;
}

void circuit_destroy(circuit *c) {
  for (uint32_t i = 0; c->srams && i < COUNT(c, SRAMS, sram_record); i++) free(c->srams[i].bits);
  for (int s = 0; s < SECTIONS; s++) free(c->sections[s]);
  free(c->nodes), free(c->wheel), free(c->clock_cycles), free(c->ticks), free(c->srams), free(c);
}

static void move_count(uint64_t *count, FILE *file) {
  fwrite(count, sizeof *count, 1, file);
  *count = 0;
}

bool circuit_write_counts(circuit *c, FILE *file) {
  for (node *n = c->nodes; n < c->nodes + c->node_count - 1; n->toggles = 0, n++)
    move_count(&(uint64_t){n->toggles}, file);
  for (uint32_t i = 0; i < COUNT(c, CLOCKS, clock_record); i++) move_count(&c->clock_cycles[i], file);
  for (sram_state *s = c->srams; s < c->srams + COUNT(c, SRAMS, sram_record); s++) {
    move_count(&s->read, file), move_count(&s->written, file);
  }
  return fflush(file) == 0 && !ferror(file);
}
