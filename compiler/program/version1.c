#include "compiler/program/version1.h"

#include <string.h>

#include "compiler/program/assembly.h"
#include "compiler/program/checksum.h"
#include "compiler/program/upgrade.h"
#include "program.pb-c.h"

static weft_status read_config(const ProgramFile__Program *message, weft_config *config) {
  *config = weft_config_reference();
  for (size_t i = 0; i < message->n_config; i++) {
    const char *name = message->config[i]->name;
    int known = 0;
    while (known < WEFT_PARAMETER_COUNT && strcmp(name, weft_parameters[known].name) != 0) known++;
    if (known == WEFT_PARAMETER_COUNT) return WEFT_FAIL(WEFT_UNSUPPORTED, "unknown parameter \"%.80s\"", name);
    WEFT_TRY(weft_config_set(config, known, message->config[i]->value));
  }
  return WEFT_OK;
}

static weft_status upgrade_code(ProtobufCBinaryData code, const program *p) {
  for (size_t at = 0; at < code.len; at += WEFT_INSTR_BYTES) upgrade_encoding(code.data + at);
  return upgrade_tokens(p, code.data);
}

// A reader of the assembly must see what the core will run.
static weft_status check_agreement(const ProgramFile__Program *message, const weft_config *config, const program *p) {
  if (weft_config_match(config, &p->config) != WEFT_OK) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the assembly is for another configuration than the file");
  }
  if (message->code.len != (size_t)p->instr_count * WEFT_INSTR_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the code has %zu bytes, but the assembly has %u instructions", message->code.len,
                     p->instr_count);
  }
  WEFT_TRY(upgrade_code(message->code, p));
  for (size_t at = 0; at < message->code.len; at += WEFT_INSTR_BYTES) {
    if (memcmp(message->code.data + at, p->code + at, WEFT_INSTR_BYTES) == 0) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "instruction %zu differs between the code and the assembly",
                     at / WEFT_INSTR_BYTES);
  }
  return WEFT_OK;
}

static weft_status read_message(const ProgramFile__Program *message, program **p) {
  if (message->isa_version != 1) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program is for instruction set version %u, which no file of version 1 has",
                     message->isa_version);
  }
  assembly_source source = {.name = "its assembly",
                            .text = message->assembly.data,
                            .text_bytes = message->assembly.len,
                            .graph_text = (const char *)message->graph.data,
                            .graph_bytes = message->graph.len,
                            .constants = message->constants.data,
                            .constant_bytes = message->constants.len};
  WEFT_TRY(read_config(message, &source.config));
  WEFT_TRY(assemble(&source, p));
  weft_status status = check_agreement(message, &source.config, *p);
  if (status != WEFT_OK) {
    program_destroy(*p);
    *p = NULL;
  }
  return status;
}

weft_status version1_unpack(const uint8_t *bytes, size_t size, program **unpacked) {
  ProgramFile__Program *message = program_file__program__unpack(NULL, size, bytes);
  if (!message) return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is truncated or malformed");
  weft_status status = message->checksum == container_checksum(bytes, size)
                           ? read_message(message, unpacked)
                           : WEFT_FAIL(WEFT_BAD_INPUT, "the program file is damaged: its checksum is wrong");
  program_file__program__free_unpacked(message, NULL);
  return status;
}
