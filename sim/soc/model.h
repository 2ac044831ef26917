// The Verilated system, as pins.
#ifndef SIM_SOC_MODEL_H
#define SIM_SOC_MODEL_H

#include "sim/rtl/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct soc_model soc_model;

typedef struct {
  bool reset, ack;
  uint32_t rdata;
  axi_slave_pins axi;
} soc_inputs;

typedef struct {
  bool stb, we, more;
  uint8_t sel;
  uint32_t address, wdata;
} soc_access;

typedef struct {
  bool uart, weft_ack, interrupt;
  soc_access access;
  axi_master_pins axi;
  core_trace trace;
  uint16_t start_layer[WEFT_QUEUE_COUNT], retire_layer[WEFT_QUEUE_COUNT];
} soc_outputs;

// Of the core inside it.
extern const weft_config soc_config;
extern const char soc_rtl_hash[];

// The rest are as their namesakes in core_interface.
soc_model *soc_model_create(uint64_t power_on_seed);
void soc_model_destroy(soc_model *model);
void soc_model_clock(soc_model *model, const soc_inputs *in, soc_outputs *out);
void soc_model_start_trace(soc_model *model, core_sink *sink, void *context);
void soc_model_sample(soc_model *model, const soc_inputs *in, uint64_t time, uint64_t half_cycle);

#ifdef __cplusplus
}
#endif
#endif
