#include "sim/rtl/writes.h"

#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "sim/func/registers.h"
#include "sim/rtl/locate.h"

// Rings, with room for an edited core that keeps more in flight.
enum { RUNNING = 4 * WEFT_STARTED_DEPTH, BEATS = 2 * WEFT_BURSTS_IN_FLIGHT * WEFT_BURST_BEATS };
// Each byte of a word or beat may be a write of its own.
enum { MOST_WRITES = (SRAMS_MOST_BANKS + WEFT_BURST_BEATS) * 2 * AXI_MOST_BYTES };

typedef struct {
  uint32_t index;
  int64_t unsent;  // bytes that a drain has yet to put on the bus
  write_set may_write;
} running_instr;

typedef struct {
  unsigned started, retired;
  running_instr ring[RUNNING];
} running_queue;

typedef struct {
  uint64_t address, strobes;
  uint8_t data[AXI_MOST_BYTES];
} beat;

struct write_monitor {
  const sim_device *device;
  core_srams srams;
  func_registers registers;
  func_machine view;  // what write sets read
  bool armed, address_noted;
  unsigned addressed, sent, paired;  // beats; an address and its data may come in either order
  int count;
  beat beats[BEATS];
  core_write writes[MOST_WRITES];
  running_queue queues[WEFT_QUEUE_COUNT];
};

weft_status writes_create(const sim_device *device, const core_interface *interface, core *instance,
                          write_monitor **created) {
  write_monitor *m = *created = calloc(1, sizeof *m);
  if (!m) return WEFT_OUT_OF_MEMORY();
  m->device = device;
  m->view.config = interface->config;
  WEFT_TRY(srams_find(interface, instance, &m->srams));
  const sram_layout *body = &m->srams.of[WEFT_SRAM_BODY];
  if (body->count) m->view.sram[WEFT_SRAM_BODY] = (uint8_t *)body->banks->bytes;
  return WEFT_OK;
}

void writes_destroy(write_monitor *m) { free(m); }

const core_srams *writes_srams(const write_monitor *m) { return &m->srams; }

const func_regions *writes_regions(const write_monitor *m) { return &m->view.regions; }

void writes_forget(write_monitor *m) {
  for (int bank = 0; bank < m->srams.bank_count; bank++) *m->srams.banks[bank].lane_count = 0;
}

bool writes_register_written(write_monitor *m, bool running, uint32_t offset, uint32_t value) {
  m->registers.busy = running;
  if (func_register_write(&m->registers, &m->view.config, offset, value) != FUNC_START) return false;
  m->view.regions = m->registers.regions;
  m->armed = true;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) m->queues[q].retired = m->queues[q].started;
  writes_forget(m);
  return true;
}

// ---- Running instructions

static void start(write_monitor *m, running_queue *queue, uint32_t index) {
  weft_instr instr;
  queue->retired += queue->started - queue->retired == RUNNING;
  running_instr *r = &queue->ring[queue->started++ % RUNNING];
  r->index = index;
  r->may_write.space = SPACE_NONE;
  if (!locate_instruction(m->device, index, &instr) || !weft_config_runs(&m->view.config, &instr)) return;
  write_set_of(&m->view, &instr, &r->may_write);
  r->unsent = r->may_write.space == SPACE_MEMORY ? (int64_t)func_work_of(&m->view, &instr).bytes_stored : 0;
}

static void follow_trace(write_monitor *m, const core_trace *trace) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    running_queue *queue = &m->queues[q];
    if ((trace->retire >> q & 1) && queue->retired != queue->started) queue->retired++;
    if (trace->start >> q & 1) start(m, queue, trace->start_index[q]);
  }
}

// The oldest that may write the byte. A drain that has sent all it has, and only waits for its response, comes last.
static running_instr *find_owner(write_monitor *m, int space, uint64_t address, int64_t *covered) {
  running_instr *owner = NULL;
  for (running_queue *queue = m->queues; queue < m->queues + WEFT_QUEUE_COUNT; queue++) {
    for (unsigned i = queue->retired; i != queue->started; i++) {
      running_instr *r = &queue->ring[i % RUNNING];
      int64_t bytes = r->may_write.space == space ? write_set_covers(&r->may_write, address) : 0;
      if (!bytes) continue;
      *covered = bytes;
      owner = r;
      if (space != SPACE_MEMORY || r->unsent > 0) return owner;
    }
  }
  return owner;
}

// ---- Writes

static void append(write_monitor *m, const core_write *write) {
  core_write *last = m->count ? &m->writes[m->count - 1] : NULL;
  if (last && last->index == write->index && last->data + last->bytes == write->data &&
      last->address + last->bytes == write->address) {
    last->bytes += write->bytes;
  } else if (m->count < MOST_WRITES) {
    m->writes[m->count++] = *write;
  }
}

// Cuts neighbouring bytes where their owner changes.
static void add_bytes(write_monitor *m, core_write write, int64_t left) {
  for (; left > 0; left -= write.bytes, write.address += write.bytes, write.data += write.bytes) {
    int64_t covered = 1;
    running_instr *owner = find_owner(m, write.space, write.address, &covered);
    write.bytes = (uint32_t)least(covered, left);
    write.index = owner ? (int32_t)owner->index : WRITE_STRAY;
    if (owner) owner->unsent -= write.bytes;
    append(m, &write);
  }
}

static void add_lanes(write_monitor *m, const core_write *word, uint64_t lanes, uint32_t lane_bytes) {
  while (lanes) {
    uint64_t others = lanes & (lanes + (lanes & -lanes));  // all but the lowest run of ones
    uint32_t skipped = (uint32_t)__builtin_ctzll(lanes) * lane_bytes;
    core_write run = {word->space, word->bank, word->address + skipped, .data = word->data + skipped};
    add_bytes(m, run, (int64_t)__builtin_popcountll(lanes ^ others) * lane_bytes);
    lanes = others;
  }
}

static void add_bank(write_monitor *m, const core_memory *bank) {
  int sram = m->srams.sram_of[bank - m->srams.banks], number = (int)(bank - m->srams.of[sram].banks);
  bool exists = *bank->address < bank->words;  // if not, the word is as if past the SRAM's end
  uint32_t address = exists ? srams_address(&m->srams, sram, (uint32_t)number, *bank->address)
                            : weft_sram_bytes(&m->view.config, sram);
  core_write word = {sram, number, address, .data = bank->bytes + (exists ? *bank->address * bank->word_bytes : 0)};
  add_lanes(m, &word, *bank->lanes, (uint32_t)bank->word_bytes / *bank->lane_count);
  *bank->lane_count = 0;
}

// An address counts from its first offer, so that a beat is judged in the cycle in which it goes.
static void note_bus(write_monitor *m, const axi_slave_pins *slave, const axi_master_pins *master) {
  uint64_t bus_bytes = m->view.config.bus_bytes;
  for (unsigned i = 0; master->awvalid && !m->address_noted && i <= master->aw.len; i++) {
    m->beats[m->addressed++ % BEATS].address = (master->aw.addr & -bus_bytes) + i * bus_bytes;
  }
  m->address_noted = master->awvalid && !slave->awready;
  if (!master->wvalid || !slave->wready) return;
  beat *next = &m->beats[m->sent++ % BEATS];
  next->strobes = master->wstrb;
  memcpy(next->data, master->wdata, AXI_MOST_BYTES);
}

void writes_before_edge(write_monitor *m, const core_inputs *in, const core_outputs *out) {
  m->count = 0;
  if (in->reset) {
    m->armed = m->address_noted = false;
    m->addressed = m->sent = m->paired = 0;
    m->registers = func_registers_at_reset();
  }
  if (!m->armed) return;
  if (out->trace.start | out->trace.retire) follow_trace(m, &out->trace);
  note_bus(m, &in->memory, &out->memory);
  while (m->paired != m->addressed && m->paired != m->sent) {
    const beat *b = &m->beats[m->paired++ % BEATS];
    add_lanes(m, &(core_write){SPACE_MEMORY, 0, b->address, .data = b->data}, b->strobes, 1);
  }
}

int writes_after_edge(write_monitor *m, const core_write **writes) {
  *writes = m->writes;
  if (!m->armed) return 0;
  for (const core_memory *bank = m->srams.banks, *end = bank + m->srams.bank_count; bank < end; bank++) {
    if (*bank->lane_count) add_bank(m, bank);
  }
  return m->count;
}

// ---- Blame

static bool has_port(int queue, int space) {
  if (queue == WEFT_QUEUE_LOAD) return space != SPACE_MEMORY;
  return queue == WEFT_QUEUE_DRAIN ? space == SPACE_MEMORY || space == WEFT_SRAM_ACT : space == WEFT_SRAM_ACC;
}

// The oldest of each queue that has a port there, or with `aiming` only of those that mean to write there.
static int oldest_writers(const write_monitor *m, int space, bool aiming, uint32_t *suspects) {
  int count = 0;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    const running_queue *queue = &m->queues[q];
    const running_instr *r = &queue->ring[queue->retired % RUNNING];
    if (queue->retired == queue->started || !has_port(q, space) || (aiming && r->may_write.space != space)) continue;
    suspects[count++] = r->index;
  }
  return count;
}

// Only one unit writes a scratchpad, an accumulator bank or the bus in a cycle.
static bool shares_port(const core_write *a, const core_write *b) {
  return a->space == b->space && (a->space != WEFT_SRAM_ACC || a->bank == b->bank);
}

int writes_suspects(const write_monitor *m, const core_write *stray, uint32_t suspects[WEFT_QUEUE_COUNT]) {
  for (const core_write *other = m->writes; other < m->writes + m->count; other++) {
    if (other->index == WRITE_STRAY || !shares_port(other, stray)) continue;
    *suspects = (uint32_t)other->index;
    return 1;
  }
  int count = oldest_writers(m, stray->space, true, suspects);
  return count ? count : oldest_writers(m, stray->space, false, suspects);
}
