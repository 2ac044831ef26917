// The firmware of weft-soc. It loads and runs whatever the mailbox asks for, with every kernel linked.
#include <stdio.h>
#include <string.h>

#include "sim/soc/firmware/access.h"
#include "sim/soc/firmware/weft_soc.h"
#include "sim/soc/mailbox.h"
#include "weft_runtime.h"

// Ports are looked up once, as an application would. Those of a model that has more are looked up for each sample.
enum { KEPT_PORTS = 16 };

typedef struct {
  void *data;
  size_t bytes;
} port_place;

static soc_mailbox mailbox;
static weft_core core;
static weft_rt_model model;
static port_place kept[KEPT_PORTS];

static void *pointer(uint32_t address) { return (void *)SOC_WORDS(address); }

static void tell(soc_signal_kind kind, uint32_t value) {
  __asm__ volatile("" ::: "memory");
  SOC_WORDS(SOC_SIGNALS)[kind] = value;
}

// ---- Measuring

static void before_work(void *context, const weft_rt_work *work) {
  (void)context;
  tell(SOC_LAYER, (uint32_t)work->first_layer);
  if (!work->kernel) tell(SOC_STEP, (uint32_t)work->step);
}

static void after_work(void *context, const weft_rt_work *work) {
  (void)context, (void)work;
  tell(SOC_LAYER, 0);
}

static weft_status run_job(void *context, const weft_core_job *job, uint64_t *cycles) {
  (void)context;
  WEFT_TRY(weft_core_run(&core, job, mailbox.cycle_limit));
  WEFT_TRY(weft_core_counter(&core, WEFT_REG_CYCLES, &mailbox.cycles));
  WEFT_TRY(weft_core_counter(&core, WEFT_REG_MACS, &mailbox.macs));
  WEFT_TRY(weft_core_counter(&core, WEFT_REG_BYTES_LOADED, &mailbox.bytes_loaded));
  WEFT_TRY(weft_core_counter(&core, WEFT_REG_BYTES_STORED, &mailbox.bytes_stored));
  tell(SOC_CORE_DONE, 0);
  *cycles = mailbox.cycles;
  return WEFT_OK;
}

// ---- Requests

// Outputs are numbered after the inputs.
static weft_status find_port(int index, port_place *place) {
  weft_rt_port port;
  WEFT_TRY(index < model.input_count ? weft_rt_input(&model, index, &port)
                                     : weft_rt_output(&model, index - model.input_count, &port));
  *place = (port_place){port.tensor.data, weft_type_bytes(&port.tensor.type)};
  return WEFT_OK;
}

static weft_status load(void) {
  weft_rt_options options = {.core = &core,
                             .image = {pointer(mailbox.image), mailbox.image_bytes, weft_rt_all_kernels()},
                             .arena = pointer(mailbox.arena),
                             .arena_bytes = mailbox.arena_bytes,
                             .before = before_work,
                             .after = after_work,
                             .run_job = run_job};
  WEFT_TRY(weft_rt_load(&model, &options));
  for (int i = 0; i < model.input_count + model.output_count && i < KEPT_PORTS; i++) WEFT_TRY(find_port(i, &kept[i]));
  return WEFT_OK;
}

static weft_status copy_ports(int first, int count, uint8_t *outside, bool inwards) {
  for (int i = first; i < first + count; i++) {
    port_place place = kept[i % KEPT_PORTS];
    if (i >= KEPT_PORTS) WEFT_TRY(find_port(i, &place));
    memcpy(inwards ? place.data : outside, inwards ? outside : place.data, place.bytes);
    outside += soc_port_extent(place.bytes);
  }
  return WEFT_OK;
}

static weft_status run_sample(void) {
  tell(SOC_LAYER, 0);
  if (model.state_count && !mailbox.stream) WEFT_TRY(weft_rt_reset(&model));
  WEFT_TRY(copy_ports(0, model.input_count, pointer(mailbox.inputs), true));
  WEFT_TRY(weft_rt_run(&model));
  return copy_ports(model.input_count, model.output_count, pointer(mailbox.outputs), false);
}

static void answer(weft_status status) {
  mailbox.status = status;
  if (status != WEFT_OK) {
    strncpy(mailbox.message, weft_last_error(), sizeof mailbox.message - 1);
    fputs("firmware: ", stdout);
    puts(mailbox.message);
    while (*SOC_WORDS(SOC_UART)) continue;
  }
  tell(SOC_READY, (uintptr_t)&mailbox);
  // The simulator fills in the mailbox at that write, which this read waits for.
  (void)*SOC_WORDS(SOC_UART);
  soc_drop_data_cache();
}

int main(void) {
  weft_platform platform = weft_soc_platform();
  answer(weft_core_open(&core, &platform));
  for (;;) answer(mailbox.request == SOC_LOAD ? load() : run_sample());
}
