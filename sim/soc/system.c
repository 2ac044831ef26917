#include "sim/soc/system.h"

#include <inttypes.h>
#include <string.h>

#include "sim/waves/window.h"

enum { RESET_CYCLES = 4, UART_DATA_BITS = 8 };

// ---- The processor's port

static weft_status write_word(soc_system *soc, const soc_access *access) {
  if ((access->address - SOC_SIGNALS) / 4 < SOC_SIGNAL_KINDS) {
    soc->signal = (soc_signal){(access->address - SOC_SIGNALS) / 4, access->wdata};
    return WEFT_OK;
  }
  if (access->address < SOC_LOCAL || access->address >= SOC_MEMORY_END) return WEFT_FAULT;
  for (int lane = 0; lane < 4; lane++) {
    if (access->sel >> lane & 1) soc->memory.bytes[access->address + lane] = (uint8_t)(access->wdata >> 8 * lane);
  }
  return WEFT_OK;
}

static weft_status read_word(soc_system *soc, const soc_access *access) {
  if (access->address < SOC_LOCAL || access->address >= SOC_MEMORY_END) return WEFT_FAULT;
  memcpy(&soc->in.rdata, soc->memory.bytes + access->address, sizeof soc->in.rdata);
  return WEFT_OK;
}

static weft_status serve_processor(soc_system *soc) {
  const soc_access *access = &soc->out.access;
  bool is_far = !access->we && !soc->in_burst && access->address >= SOC_EXTERNAL;
  soc->in.ack = access->stb && soc->waited++ == (is_far ? soc->memory.latency : 1);
  if (!soc->in.ack) return WEFT_OK;
  soc->waited = 0;
  soc->in_burst = access->more;
  if ((access->we ? write_word(soc, access) : read_word(soc, access)) == WEFT_OK) return WEFT_OK;
  return WEFT_FAIL(WEFT_FAULT, "the processor %s address 0x%08x, where there is nothing", access->we ? "wrote" : "read",
                   access->address);
}

// Samples the middle of each bit.
static void listen_to_uart(soc_system *soc) {
  if (soc->uart_cycle == 0 && soc->out.uart) return;
  int bit = soc->uart_cycle / SOC_UART_BIT_CYCLES;
  if (soc->uart_cycle++ % SOC_UART_BIT_CYCLES != SOC_UART_BIT_CYCLES / 2) return;
  if (bit <= UART_DATA_BITS) {
    soc->uart_byte = (uint8_t)(soc->uart_byte >> 1 | soc->out.uart << (UART_DATA_BITS - 1));
  } else {
    fputc(soc->uart_byte, soc->options.terminal);
    soc->uart_cycle = 0;
  }
}

// ---- The core's runs

static void tell(const soc_system *soc, weft_event event) {
  event.cycle = soc->cycle - soc->started;
  if (soc->observer) soc->observer(soc->observer_context, &event);
}

static void watch_queue(soc_system *soc, int queue) {
  const soc_outputs *out = &soc->out;
  if (out->trace.start >> queue & 1) {
    tell(soc, (weft_event){WEFT_EVENT_START, queue, 0, out->start_layer[queue], out->trace.start_index[queue], 0});
  }
  if (out->trace.retire >> queue & 1) {
    tell(soc, (weft_event){WEFT_EVENT_RETIRE, queue, 0, out->retire_layer[queue], out->trace.retire_index[queue], 0});
  }
  soc->state_cycles[queue][soc->state[queue]]++;
  if (out->trace.state[queue] == soc->state[queue]) return;
  soc->state[queue] = out->trace.state[queue];
  tell(soc, (weft_event){.kind = WEFT_EVENT_STATE, .queue = queue, .state = soc->state[queue]});
}

static void note_register(soc_system *soc, uint32_t offset, uint32_t value) {
  if (offset == WEFT_REG_BUS_ATTRIBUTES) axi_expect_attributes(soc->axi, value);
  if (offset != WEFT_REG_CONTROL) return;
  soc->running = value == 1u << WEFT_CONTROL_START;
  soc->started = soc->cycle;
  memset(soc->state, WEFT_STATE_IDLE, sizeof soc->state);
  memset(soc->state_cycles, 0, sizeof soc->state_cycles);
  axi_reseed(soc->axi);
}

static void watch_core(soc_system *soc) {
  for (int queue = 0; soc->running && queue < WEFT_QUEUE_COUNT; queue++) watch_queue(soc, queue);
  soc->running &= !soc->out.interrupt;
  const soc_access *access = &soc->out.access;
  if (soc->out.weft_ack && access->we) note_register(soc, access->address - SOC_WEFT, access->wdata);
}

// ---- The clock

static weft_status sample(soc_system *soc) {
  const weft_waves_options *waves = soc->options.waves;
  if (waves->window == WEFT_WINDOW_CYCLES && (soc->cycle < waves->first || soc->cycle > waves->last)) return WEFT_OK;
  soc_model_sample(soc->model, &soc->in, soc->cycle * WAVES_CYCLE_TIME, WAVES_CYCLE_TIME / 2);
  return waves_writer_end_cycle(soc->writer);
}

// The core's memory must see what the core drove before the edge.
static weft_status step(soc_system *soc) {
  if (soc->writer) WEFT_TRY(sample(soc));
  axi_master_pins master = soc->out.axi;
  soc_model_clock(soc->model, &soc->in, &soc->out);
  soc->cycle++;
  WEFT_TRY(axi_clock(soc->axi, &master, &soc->in.axi));
  watch_core(soc);
  listen_to_uart(soc);
  return serve_processor(soc);
}

weft_status soc_run(soc_system *soc, uint64_t cycles, soc_signal *signal) {
  soc->signal.kind = SOC_SIGNAL_KINDS;
  weft_status status = WEFT_OK;
  while (cycles-- && status == WEFT_OK && soc->signal.kind == SOC_SIGNAL_KINDS) status = step(soc);
  *signal = soc->signal;
  return status == WEFT_FAULT ? weft_error_at(status, "cycle %" PRIu64, soc->cycle) : status;
}

static weft_status start_waves(soc_system *soc) {
  WEFT_TRY(waves_writer_create(soc->options.waves, &soc->writer));
  soc_model_start_trace(soc->model, waves_writer_feed, soc->writer);
  return waves_writer_end_header(soc->writer);
}

weft_status soc_open(soc_system *soc, const soc_options *options) {
  *soc = (soc_system){.options = *options, .in.reset = true};
  WEFT_TRY(sim_memory_create(&soc->memory, SOC_MEMORY_END));
  soc->memory.latency = options->latency;
  soc->memory.stall_seed = options->stall_seed;
  WEFT_TRY(axi_create(&soc->memory, soc_config.bus_bytes, &soc->axi));
  if (!(soc->model = soc_model_create(options->power_on_seed))) return WEFT_OUT_OF_MEMORY();
  for (int i = 0; i < RESET_CYCLES; i++) soc_model_clock(soc->model, &soc->in, &soc->out);
  soc->in.reset = false;
  return options->waves ? start_waves(soc) : WEFT_OK;
}

static weft_status finish_waves(soc_system *soc) {
  WEFT_TRY(waves_writer_flush(soc->writer));
  const weft_waves_options *waves = soc->options.waves;
  return window_check_opened(&(waves_window){
      .kind = WEFT_WINDOW_CYCLES, .first = waves->first, .cycle = soc->cycle, .opened = waves->first < soc->cycle});
}

weft_status soc_close(soc_system *soc, weft_status status) {
  if (soc->writer && status == WEFT_OK) {
    status = finish_waves(soc);
  } else if (soc->writer) {
    char cause[BUFSIZ];
    snprintf(cause, sizeof cause, "%s", weft_last_error());
    if (waves_writer_flush(soc->writer) != WEFT_OK) weft_set_error("%s; and %s", cause, weft_last_error());
  }
  soc_model_destroy(soc->model);
  waves_writer_destroy(soc->writer);
  axi_destroy(soc->axi);
  sim_memory_destroy(&soc->memory);
  return status;
}
