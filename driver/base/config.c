#include <inttypes.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "weft_isa.h"

static void store(weft_config *config, int parameter, uint32_t value) {
  memcpy((char *)config + weft_parameters[parameter].offset, &value, sizeof value);
}

static weft_status check_value(const weft_parameter_info *info, int64_t value) {
  if (value < info->least || value > info->most) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s is %" PRId64 ", outside %" PRIu32 " to %" PRIu32, info->name, value,
                     info->least, info->most);
  }
  if (info->multiple == 0 && (value & (value - 1)) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s is %" PRId64 ", not a power of two", info->name, value);
  }
  if (info->multiple != 0 && value % info->multiple != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s is %" PRId64 ", not a multiple of %" PRIu32, info->name, value,
                     info->multiple);
  }
  return WEFT_OK;
}

weft_config weft_config_reference(void) {
  weft_config config = {0};
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) store(&config, i, weft_parameters[i].reference);
  return config;
}

uint32_t weft_config_get(const weft_config *config, int parameter) {
  uint32_t value;
  memcpy(&value, (const char *)config + weft_parameters[parameter].offset, sizeof value);
  return value;
}

weft_status weft_config_set(weft_config *config, int parameter, int64_t value) {
  WEFT_TRY(check_value(&weft_parameters[parameter], value));
  store(config, parameter, (uint32_t)value);
  return WEFT_OK;
}

weft_status weft_config_check(const weft_config *config) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) WEFT_TRY(check_value(&weft_parameters[i], weft_config_get(config, i)));
  return WEFT_OK;
}

weft_status weft_config_match(const weft_config *program, const weft_config *device) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    if (weft_config_get(program, i) == weft_config_get(device, i)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "the program is for another configuration: its %s is %" PRIu32 ", the device's is %" PRIu32,
                     weft_parameters[i].name, weft_config_get(program, i), weft_config_get(device, i));
  }
  return WEFT_OK;
}

uint32_t weft_sram_bytes(const weft_config *config, int sram) {
  switch ((weft_sram_code)sram) {
    case WEFT_SRAM_ACT: return config->act_kib * 1024;
    case WEFT_SRAM_WEIGHT: return config->weight_kib * 1024;
    case WEFT_SRAM_SIDE: return config->side_kib * 1024;
    case WEFT_SRAM_BIAS:
    case WEFT_SRAM_MULTIPLIER: return config->param_channels * 4;
    case WEFT_SRAM_SHIFT: return config->param_channels;
    case WEFT_SRAM_TABLE: return WEFT_TABLE_BYTES;
    case WEFT_SRAM_ACC: return config->acc_kib * 1024;
    case WEFT_SRAM_BODY: return config->vector_lanes ? WEFT_BODY_STEPS * WEFT_STEP_BYTES : 0;
  }
  return 0;
}

uint32_t weft_acc_rows(const weft_config *config) { return config->acc_kib * 1024 / (4 * config->array_size); }

uint32_t weft_word_bytes(const weft_config *config) {
  return config->array_size > config->bus_bytes ? config->array_size : config->bus_bytes;
}

uint32_t weft_drain_lanes(const weft_config *config) {
  return (uint32_t)least(config->rescale_lanes, least(config->array_size, config->bus_bytes));
}

// The bias and multiplier SRAMs give a word for each lane only from the start of one of their own words.
uint32_t weft_drain_chunk(const weft_config *config, const weft_drain_fields *drain) {
  uint32_t lanes = weft_drain_lanes(config);
  if (drain->output == WEFT_OUTPUT_INT32) return (uint32_t)least(lanes, config->bus_bytes / 4);
  return drain->param % (weft_word_bytes(config) / 4) ? lanes / 2 : lanes;
}

uint32_t weft_vector_lanes(const weft_config *config) {
  return (uint32_t)least(config->vector_lanes, config->array_size);
}

uint32_t weft_table_copies(const weft_config *config) {
  return (uint32_t)most(weft_drain_lanes(config), weft_vector_lanes(config));
}

uint32_t weft_vector_alignment(const weft_config *config) {
  return (uint32_t)least(config->array_size, WEFT_VECTOR_WIDTH);
}

// No pass over a row may write a register before the last has read it, or a swap would see the new value.
int weft_vector_write_stage(const weft_config *config) {
  int64_t passes = WEFT_VECTOR_WIDTH / most(weft_vector_lanes(config), 1);
  return WEFT_VECTOR_WRITE_STAGE + (int)most(passes - (WEFT_VECTOR_ROWS - 1), 0);
}

bool weft_config_runs(const weft_config *config, const weft_instr *instr) {
  bool feeds_vector =
      instr->header.opcode == WEFT_OP_LOAD && (instr->load.sram == WEFT_SRAM_ACC || instr->load.sram == WEFT_SRAM_BODY);
  return config->vector_lanes || (instr->header.opcode != WEFT_OP_VECTOR && !feeds_vector);
}

uint32_t weft_load_source_alignment(const weft_config *config, int64_t sram) {
  return sram == WEFT_SRAM_TABLE || sram == WEFT_SRAM_BODY ? config->bus_bytes : 1;
}

uint32_t weft_load_alignment(const weft_config *config, int64_t sram) {
  return sram == WEFT_SRAM_ACC ? 4 : weft_load_source_alignment(config, sram);
}

int weft_drain_stages(int64_t output) {
  enum { BIASED = WEFT_DRAIN_READ_CYCLES + 1, RESCALED = BIASED + WEFT_RESCALE_CYCLES };
  switch ((weft_output_code)output) {
    case WEFT_OUTPUT_INT32: return BIASED;
    case WEFT_OUTPUT_BYTE: return RESCALED;
    case WEFT_OUTPUT_TABLE: return RESCALED + WEFT_TABLE_CYCLES;
    case WEFT_OUTPUT_ADD: return RESCALED + WEFT_TABLE_CYCLES + WEFT_RESCALE_CYCLES;
  }
  return 0;
}
