// What the targets that read programs do with one: it must survive its file and its text, be verified, and run.
#ifndef TESTS_FUZZ_EXERCISE_PROGRAM_H
#define TESTS_FUZZ_EXERCISE_PROGRAM_H

#include "compiler/program/assembly.h"
#include "compiler/program/container.h"
#include "compiler/verify/verify.h"
#include "tests/fuzz/exercise.h"
#include "weft_model.h"

// Larger programs are only printed: under the sanitisers they would be slow, not wrong.
enum { MOST_BYTES = 1 << 16, MOST_CYCLES = 20000 };

static bool is_small_program(const program *p) {
  double bytes = 0, work = 0;
  for (int r = 0; r < WEFT_REGIONS; r++) bytes += p->region_bytes[r];
  for (uint32_t i = 0; i < p->instr_count; i++) {
    weft_instr instr;
    if (weft_decode(p->code + (size_t)i * WEFT_INSTR_BYTES, &instr) != WEFT_OK) continue;
    double product = 1;
    for (const weft_field_info *field = weft_opcode_find(instr.header.opcode)->format; field->name; field++) {
      if (field->kind == WEFT_FIELD_COUNT) product *= (double)weft_field_get(&instr, field);
    }
    work += product;
  }
  return bytes <= MOST_BYTES && work <= MOST_BYTES && is_small(p->graph);
}

static text_buffer listing(const program *p) {
  text_buffer text = {0};
  FILE *out = text_stream(&text);
  require(disassemble(p, true, out) == WEFT_OK, "the program does not print");
  fclose(out);
  return text;
}

// Destroys the program.
static void require_listing(program *p, const text_buffer *text, const char *what) {
  text_buffer again = listing(p);
  require(strcmp(again.bytes, text->bytes) == 0, what);
  text_free(&again);
  program_destroy(p);
}

static void round_trip(const program *p, bool from_text) {
  text_buffer text = listing(p);
  program *again;
  assembly_source source = {
      .name = "text", .text = (uint8_t *)text.bytes, .text_bytes = text.size, .config = p->config};
  weft_status status = assemble(&source, &again);
  // An image may hold names that no line of assembly can.
  require(status == WEFT_OK || !from_text, "the printed program does not assemble");
  if (status == WEFT_OK) require_listing(again, &text, "the program changes in its text");
  uint8_t *bytes;
  size_t size;
  status = container_pack(p, &bytes, &size);
  require(status == WEFT_OK || status == WEFT_UNSUPPORTED, "the program has no file");
  if (status == WEFT_OK) {
    require(container_unpack(bytes, size, &again) == WEFT_OK, "the program's file does not load");
    require_listing(again, &text, "the program changes in its file");
    free(bytes);
  }
  text_free(&text);
}

static void run_on_zeros(const program *p) {
  const graph *g = p->graph;
  pool memory = {0};
  weft_argument *arguments = pool_alloc(&memory, (size_t)g->input_count + g->output_count, sizeof *arguments);
  for (int i = 0; i < g->input_count + g->output_count; i++) {
    const weft_type *type = &g->tensors[i < g->input_count ? g->inputs[i] : g->outputs[i - g->input_count]].type;
    arguments[i].tensor = (weft_tensor){*type, pool_alloc(&memory, weft_type_bytes(type), 1)};
  }
  weft_device *device;
  weft_model *model;
  weft_device_options options = {
      .size = sizeof options, .backend = "func", .config = &p->config, .memory_bytes = 1 << 24};
  require(weft_device_open(&options, &device) == WEFT_OK, "no device opens");
  require(weft_model_load(device, p, &model) == WEFT_OK || strstr(weft_last_error(), "no step of the program leaves"),
          "a checked program does not load");
  weft_wait_options wait = {.size = sizeof wait, .cycle_limit = MOST_CYCLES};
  require(weft_model_run(model, arguments, g->input_count, arguments + g->input_count, g->output_count, &wait) !=
              WEFT_INTERNAL,
          "the run failed");
  weft_model_unload(model);
  weft_device_close(device);
  pool_free(&memory);
}

static void exercise_program(program *p, bool from_text) {
  round_trip(p, from_text);
  if (is_small_program(p)) {
    require(verify_verdict(p) != WEFT_INTERNAL, "the verifier failed");
    run_on_zeros(p);
  }
  program_destroy(p);
}

#endif
