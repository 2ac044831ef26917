#include "compiler/program/container.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "compiler/graph/text.h"
#include "compiler/program/assembly.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "program.pb-c.h"

// The magic field, then the tag of the version, which therefore follows as one byte.
static const char opening[] = "\x0a\x04weft\x10";
enum { OPENING_BYTES = sizeof opening - 1, CHECKSUM_BYTES = 4 };

bool container_recognize(const uint8_t *bytes, size_t size) {
  return size >= OPENING_BYTES && memcmp(bytes, opening, OPENING_BYTES) == 0;
}

static uint32_t checksum(const uint8_t *bytes, size_t size) { return crc32_z(0, bytes, size - CHECKSUM_BYTES); }

void container_seal(uint8_t *bytes, size_t size) {
  uint32_t sum = checksum(bytes, size);
  for (int i = 0; i < CHECKSUM_BYTES; i++) bytes[size - CHECKSUM_BYTES + i] = (uint8_t)(sum >> 8 * i);
}

static weft_status print_graph(const program *p, FILE *stream) {
  if (!assembly_is_bare(p)) graph_print(p->graph, true, stream);
  return WEFT_OK;
}

static weft_status print_assembly(const program *p, FILE *stream) { return disassemble(p, false, stream); }

static weft_status capture(weft_status (*print)(const program *, FILE *), const program *p, ProtobufCBinaryData *text) {
  text_buffer printed = {0};
  text_append_string(&printed, "");
  FILE *stream = text_stream(&printed);
  weft_status status = stream ? print(p, stream) : WEFT_OK;
  if (stream) fclose(stream);
  *text = (ProtobufCBinaryData){printed.size, (uint8_t *)printed.bytes};
  return status == WEFT_OK ? text_status(&printed) : status;
}

static weft_status pack_message(const ProgramFile__Program *message, uint8_t **bytes, size_t *size) {
  *size = program_file__program__get_packed_size(message);
  if (*size > FILE_LIMIT) return WEFT_FAIL(WEFT_UNSUPPORTED, "the program file would be larger than 2 GiB");
  *bytes = malloc(*size);
  if (!*bytes) return WEFT_OUT_OF_MEMORY();
  program_file__program__pack(message, *bytes);
  container_seal(*bytes, *size);
  return WEFT_OK;
}

weft_status container_pack(const program *p, uint8_t **bytes, size_t *size) {
  WEFT_TRY(program_check(p));
  ProgramFile__Parameter parameters[WEFT_PARAMETER_COUNT], *config[WEFT_PARAMETER_COUNT];
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    config[i] = &parameters[i];
    program_file__parameter__init(config[i]);
    config[i]->name = (char *)weft_parameters[i].name;
    config[i]->value = weft_config_get(&p->config, i);
  }
  ProgramFile__Program message = PROGRAM_FILE__PROGRAM__INIT;
  message.magic = "weft";
  message.version = CONTAINER_VERSION;
  message.isa_version = WEFT_ISA_VERSION;
  message.producer = "weft " WEFT_VERSION;
  message.n_config = WEFT_PARAMETER_COUNT;
  message.config = config;
  // protobuf-c copies from these pointers even when the length is 0.
  uint8_t nothing = 0;
  message.code = (ProtobufCBinaryData){(size_t)p->instr_count * WEFT_INSTR_BYTES, p->code ? p->code : &nothing};
  message.constants =
      (ProtobufCBinaryData){p->region_bytes[PROGRAM_CONSTANT_REGION], p->constants ? p->constants : &nothing};
  weft_status status = capture(print_graph, p, &message.graph);
  if (status == WEFT_OK) status = capture(print_assembly, p, &message.assembly);
  if (status == WEFT_OK) status = pack_message(&message, bytes, size);
  free(message.graph.data);
  free(message.assembly.data);
  return status;
}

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

// A reader of the assembly must see what the core will run.
static weft_status check_agreement(const ProgramFile__Program *message, const weft_config *config, const program *p) {
  if (weft_config_match(config, &p->config) != WEFT_OK) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the assembly is for another configuration than the file");
  }
  if (message->code.len != (size_t)p->instr_count * WEFT_INSTR_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the code has %zu bytes, but the assembly has %u instructions", message->code.len,
                     p->instr_count);
  }
  for (size_t at = 0; at < message->code.len; at += WEFT_INSTR_BYTES) {
    if (memcmp(message->code.data + at, p->code + at, WEFT_INSTR_BYTES) == 0) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "instruction %zu differs between the code and the assembly",
                     at / WEFT_INSTR_BYTES);
  }
  return WEFT_OK;
}

static weft_status read_message(const ProgramFile__Program *message, program **p) {
  if (message->isa_version != WEFT_ISA_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program is for instruction set version %u, and this is version %d",
                     message->isa_version, WEFT_ISA_VERSION);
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

weft_status container_unpack(const uint8_t *bytes, size_t size, program **unpacked) {
  *unpacked = NULL;
  if (!container_recognize(bytes, size)) return WEFT_FAIL(WEFT_BAD_INPUT, "not a .weft program file");
  if (size > OPENING_BYTES && bytes[OPENING_BYTES] != CONTAINER_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program file has version %d, and this Weft reads version %d",
                     bytes[OPENING_BYTES], CONTAINER_VERSION);
  }
  ProgramFile__Program *message = program_file__program__unpack(NULL, size, bytes);
  if (!message) return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is truncated or malformed");
  weft_status status = message->checksum == checksum(bytes, size)
                           ? read_message(message, unpacked)
                           : WEFT_FAIL(WEFT_BAD_INPUT, "the program file is damaged: its checksum is wrong");
  program_file__program__free_unpacked(message, NULL);
  return status;
}
