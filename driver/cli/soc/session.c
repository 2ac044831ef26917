#include "driver/cli/soc/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "driver/base/image.h"
#include "sim/soc/elf.h"
#include "weft_runtime.h"

enum { SLICE_CYCLES = 20000, NO_LAYER = -1 };

extern const uint8_t soc_monitor[], soc_monitor_end[];

static weft_status run_slice(session *s, uint64_t cycles, soc_signal *signal) {
  if (*s->interrupted) return WEFT_FAIL(WEFT_INTERRUPTED, "interrupted");
  WEFT_TRY(soc_run(s->system, cycles < SLICE_CYCLES ? cycles : SLICE_CYCLES, signal));
  if (signal->kind != SOC_EXIT || signal->value == 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_FAULT, "the firmware exited with status %d", (int)signal->value);
}

weft_status session_run_firmware(session *s) {
  uint64_t limit = s->cycle_limit ? s->cycle_limit : UINT64_MAX;
  for (soc_signal signal; s->system->cycle < limit;) {
    WEFT_TRY(run_slice(s, limit - s->system->cycle, &signal));
    if (signal.kind == SOC_EXIT) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_TIMEOUT, "the cycle limit stopped the firmware after %" PRIu64 " cycles", limit);
}

// ---- Measuring

static void observe(void *context, const weft_event *event) {
  session *s = context;
  weft_event in_program = *event;
  in_program.index += s->step->first_instr;
  ledger_observe(&s->ledger, &in_program);
}

static void change_layer(session *s, int layer) {
  if (s->layer != NO_LAYER) s->host_cycles[s->layer] += (int64_t)(s->system->cycle - s->charged);
  s->charged = s->system->cycle;
  s->layer = layer;
}

static void begin_step(session *s, uint32_t step) {
  s->step = &s->ledger.program->steps[step];
  ledger_begin_step(&s->ledger, s->step);
}

// The queues' states come from the trace port, which spares the firmware reading a counter for each.
static void end_step(session *s) {
  const soc_mailbox *m = s->mailbox;
  weft_counters counters = {
      .cycles = m->cycles, .macs = m->macs, .bytes_loaded = m->bytes_loaded, .bytes_stored = m->bytes_stored};
  memcpy(counters.state_cycles, s->system->state_cycles, sizeof counters.state_cycles);
  ledger_end_step(&s->ledger, &counters);
  s->charged += m->cycles;
}

// ---- Requests

static weft_status await_answer(session *s) {
  soc_signal signal;
  do {
    WEFT_TRY(run_slice(s, SLICE_CYCLES, &signal));
    if (signal.kind == SOC_LAYER) change_layer(s, (int)signal.value);
    if (signal.kind == SOC_STEP) begin_step(s, signal.value);
    if (signal.kind == SOC_CORE_DONE) end_step(s);
  } while (signal.kind != SOC_READY);
  change_layer(s, NO_LAYER);
  s->mailbox = (soc_mailbox *)(s->system->memory.bytes + signal.value);
  weft_status status = (weft_status)s->mailbox->status;
  return status == WEFT_OK ? WEFT_OK : WEFT_FAIL(status, "%s", s->mailbox->message);
}

weft_status session_boot(session *s) {
  s->layer = NO_LAYER;
  WEFT_TRY(soc_load_elf(&s->system->memory, soc_monitor, (size_t)(soc_monitor_end - soc_monitor)));
  return await_answer(s);
}

static uint64_t port_bytes(const graph *g, graph_ports ports) {
  uint64_t bytes = 0;
  for (int i = 0; i < ports.count; i++) bytes += soc_port_extent(weft_type_bytes(&g->tensors[ports.tensors[i]].type));
  return bytes;
}

// External memory holds the image, the arena, and a sample's inputs and outputs.
static weft_status place_image(session *s, const graph *g, const weft_image *given) {
  size_t arena_bytes;
  WEFT_TRY(weft_rt_arena_bytes(given, &arena_bytes, NULL));
  uint64_t arena = SOC_EXTERNAL + image_aligned(given->size), inputs = arena + image_aligned(arena_bytes);
  uint64_t outputs = inputs + port_bytes(g, graph_inputs(g));
  uint64_t end = outputs + port_bytes(g, graph_outputs(g));
  if (end > SOC_MEMORY_END) {
    return WEFT_FAIL(WEFT_NO_MEMORY, "the program needs %" PRIu64 " bytes, and the system has %u", end - SOC_EXTERNAL,
                     SOC_MEMORY_END - SOC_EXTERNAL);
  }
  memcpy(s->system->memory.bytes + SOC_EXTERNAL, given->bytes, given->size);
  sim_memory_clear(&s->system->memory, arena, end - arena);
  *s->mailbox = (soc_mailbox){.request = SOC_LOAD,
                              .image = SOC_EXTERNAL,
                              .image_bytes = given->size,
                              .arena = arena,
                              .arena_bytes = arena_bytes,
                              .inputs = inputs,
                              .outputs = outputs,
                              .cycle_limit = s->cycle_limit};
  return WEFT_OK;
}

weft_status session_load(session *s, const program *p) {
  WEFT_TRY(ledger_init(&s->ledger, p, true, &cli_memory));
  s->host_cycles = pool_alloc(&cli_memory, (size_t)p->graph->layer_count + 1, sizeof *s->host_cycles);
  if (!s->host_cycles) return WEFT_NO_MEMORY;
  s->system->observer = observe;
  s->system->observer_context = s;
  void *bytes;
  size_t size;
  WEFT_TRY(weft_program_to_bytes(p, &bytes, &size));
  weft_status status = place_image(s, p->graph, &(weft_image){.bytes = bytes, .size = size});
  free(bytes);
  WEFT_TRY(status);
  uint64_t began = s->system->cycle;
  WEFT_TRY(await_answer(s));
  s->load_cycles = (int64_t)(s->system->cycle - began);
  return WEFT_OK;
}

static void copy_ports(uint8_t *place, const stack *ports, int count, int64_t sample, bool inwards) {
  for (const stack *port = ports; port < ports + count; port++) {
    size_t bytes = weft_type_bytes(&port->type);
    void *own = stack_sample(port, sample);
    if (bytes) memcpy(inwards ? place : own, inwards ? own : place, bytes);
    place += soc_port_extent(bytes);
  }
}

weft_status session_run(session *s, const batch *b, int64_t sample) {
  const graph *g = b->program->graph;
  uint8_t *memory = s->system->memory.bytes;
  clock_t began = clock();
  copy_ports(memory + s->mailbox->inputs, b->inputs, graph_inputs(g).count, sample, true);
  s->mailbox->request = SOC_RUN;
  s->mailbox->stream = b->stream;
  ledger_begin_sample(&s->ledger);
  WEFT_TRY(await_answer(s));
  s->ledger.sample.sim_seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
  ledger_end_sample(&s->ledger);
  copy_ports(memory + s->mailbox->outputs, b->outputs, graph_outputs(g).count, sample, false);
  return WEFT_OK;
}
