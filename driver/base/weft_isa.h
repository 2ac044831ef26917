// Encodes and decodes instructions and checks configurations, driven by the tables generated from weft.def.
#ifndef WEFT_ISA_H
#define WEFT_ISA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_spec.h"
#include "weft_status.h"

#ifdef __cplusplus
extern "C" {
#endif

// Every table but weft_parameters ends with an entry whose name is NULL.
typedef struct {
  const char *name, *meaning;
} weft_value_info;

typedef enum {
  WEFT_FIELD_UNSIGNED,
  WEFT_FIELD_SIGNED,
  WEFT_FIELD_COUNT,
  WEFT_FIELD_CHOICE,
  WEFT_FIELD_TOKENS,  // a bit for each queue
} weft_field_kind;

typedef struct {
  const char *name;
  size_t offset;  // in weft_instr
  int lowest_bit, bits;
  weft_field_kind kind;
  const weft_value_info *choices;
  int choice_count;
  int most;  // if not 0, a bound below what the bits hold
} weft_field_info;

typedef struct {
  const char *name;
  int opcode, queue;
  const weft_field_info *format;  // the fields after the header
  weft_unit_code unit;
} weft_opcode_info;

typedef struct {
  const char *name;
  size_t offset;                              // in weft_config
  uint32_t reference, least, most, multiple;  // multiple 0: a power of two
} weft_parameter_info;

extern const weft_parameter_info weft_parameters[WEFT_PARAMETER_COUNT];
extern const weft_opcode_info weft_opcodes[];
extern const weft_field_info weft_header_format[], weft_step_format[];
extern const weft_value_info weft_queue_values[], weft_sram_values[], weft_fault_values[], weft_state_values[];
extern const weft_value_info weft_function_values[], weft_operand_values[];

// The width of each result that a drain writes, for a WEFT_OUTPUT_*.
static inline int weft_output_bits(int64_t output) { return output == WEFT_OUTPUT_INT32 ? 32 : 8; }

// For each queue, the state of one that waits for its token.
extern const weft_state_code weft_wait_states[WEFT_QUEUE_COUNT];

// NULL for an unknown opcode.
const weft_opcode_info *weft_opcode_find(int64_t opcode);

int64_t weft_field_get(const weft_instr *instr, const weft_field_info *field);
void weft_field_set(weft_instr *instr, const weft_field_info *field, int64_t value);

// Both fail with WEFT_BAD_INPUT, naming the field, on exactly the instructions that the core calls illegal.
WEFT_CHECKED weft_status weft_encode(const weft_instr *instr, uint8_t bytes[WEFT_INSTR_BYTES]);
WEFT_CHECKED weft_status weft_decode(const uint8_t bytes[WEFT_INSTR_BYTES], weft_instr *instr);

// The same for one step of a vector body. Whether its loops are well formed is not a step's matter.
WEFT_CHECKED weft_status weft_step_encode(const weft_step_fields *step, uint8_t bytes[WEFT_STEP_BYTES]);
WEFT_CHECKED weft_status weft_step_decode(const uint8_t bytes[WEFT_STEP_BYTES], weft_step_fields *step);

// The operands that a WEFT_FUNCTION_* uses, and whether a step therefore reads the accumulators.
enum { WEFT_USES_A = 1, WEFT_USES_B = 2, WEFT_USES_C = 4 };
int weft_function_uses(int64_t function);
bool weft_step_reads(const weft_step_fields *step);

weft_config weft_config_reference(void);

// `parameter` is an index into weft_parameters.
uint32_t weft_config_get(const weft_config *config, int parameter);
WEFT_CHECKED weft_status weft_config_set(weft_config *config, int parameter, int64_t value);
WEFT_CHECKED weft_status weft_config_check(const weft_config *config);

// Fails with WEFT_BAD_INPUT, naming the first parameter in which a program's configuration differs from a device's.
WEFT_CHECKED weft_status weft_config_match(const weft_config *program, const weft_config *device);

// Capacity of a WEFT_SRAM_* as a load addresses it.
uint32_t weft_sram_bytes(const weft_config *config, int sram);
uint32_t weft_acc_rows(const weft_config *config);

// The width of an SRAM macro. Two queues that touch one word, one of them writing, need a token between them.
uint32_t weft_word_bytes(const weft_config *config);

// The lanes that the output pipeline has, and the channels of a pixel that a drain takes through them at once.
uint32_t weft_drain_lanes(const weft_config *config);
uint32_t weft_drain_chunk(const weft_config *config, const weft_drain_fields *drain);

// The lanes that the vector unit has.
uint32_t weft_vector_lanes(const weft_config *config);

// Each lane of the output pipeline has its own tables, which the vector unit's lane of that number shares.
uint32_t weft_table_copies(const weft_config *config);

// What the address of a step must be a multiple of, in words, unless the step only reads by broadcast.
uint32_t weft_vector_alignment(const weft_config *config);

// Cycles from the issue of a step's row to its results.
int weft_vector_write_stage(const weft_config *config);

// Whether the core has what a legal instruction needs. If not, it faults as illegal.
bool weft_config_runs(const weft_config *config, const weft_instr *instr);

// What the SRAM address and length of each row of a load must be multiples of, and what its memory address must be.
uint32_t weft_load_alignment(const weft_config *config, int64_t sram);
uint32_t weft_load_source_alignment(const weft_config *config, int64_t sram);

// Cycles from a chunk's issue to its results, for a WEFT_OUTPUT_*.
int weft_drain_stages(int64_t output);

// The register that counts a queue's cycles in a state.
static inline uint32_t weft_state_register(int queue, int state) {
  return WEFT_REG_STATE_CYCLES + 8 * (uint32_t)(WEFT_STATE_LIMIT * queue + state);
}

#ifdef __cplusplus
}
#endif
#endif
