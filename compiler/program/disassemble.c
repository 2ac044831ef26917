#include <inttypes.h>
#include <stdlib.h>

#include "compiler/graph/text.h"
#include "compiler/program/assembly.h"
#include "compiler/program/instr_text.h"
#include "driver/base/arithmetic.h"
#include "driver/base/hosted/config_file.h"

enum { DATA_BYTES_A_LINE = 64 };

bool assembly_is_bare(const program *p) {
  return p->graph->node_count == 0 && p->step_count == 1 && p->steps->on_device;
}

static void print_hex(const uint8_t *bytes, size_t count, text_buffer *line) {
  char digits[2 * DATA_BYTES_A_LINE];
  for (size_t i = 0; i < count; i++) {
    digits[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
    digits[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
  }
  text_append(line, digits, 2 * count);
}

void disassemble_instr(const uint8_t bytes[WEFT_INSTR_BYTES], text_buffer *line) {
  weft_instr instr;
  if (weft_decode(bytes, &instr) == WEFT_OK) {
    instr_print(&instr, line);
    return;
  }
  text_printf(line, "raw ");
  print_hex(bytes, WEFT_INSTR_BYTES, line);
}

static void flush(text_buffer *text, FILE *out) {
  fwrite(text_string(text), 1, text->size, out);
  text->size = 0;
}

static void print_instructions(const program *p, const program_step *step, text_buffer *text, FILE *out) {
  int64_t shown = -1;
  for (uint32_t i = step->first_instr; i < step->first_instr + step->instr_count; i++) {
    const uint8_t *bytes = p->code + (size_t)i * WEFT_INSTR_BYTES;
    weft_instr instr;
    // Layers overlap, so each is announced only where it first appears.
    if (weft_decode(bytes, &instr) == WEFT_OK && instr.header.layer > shown &&
        instr.header.layer < p->graph->layer_count) {
      shown = instr.header.layer;
      text_printf(text, "  # layer %" PRId64 ": ", shown);
      text_quoted(text, p->graph->layers[shown].op);
      text_printf(text, " ");
      text_quoted(text, p->graph->layers[shown].name);
      text_printf(text, "\n");
    }
    text_printf(text, "  ");
    disassemble_instr(bytes, text);
    text_printf(text, "  # %u\n", i);
    flush(text, out);
  }
}

static void print_placements(const program *p, const char *keyword, const program_placement *placements, int count,
                             text_buffer *text) {
  for (const program_placement *at = placements; at < placements + count; at++) {
    const graph_tensor *tensor = &p->graph->tensors[at->tensor];
    if (assembly_is_bare(p)) {
      text_printf(text, "%sput %s %s ", keyword, tensor->name, weft_dtype_name(tensor->type.dtype));
      for (int i = 0; i < tensor->type.rank; i++) text_printf(text, "%s%" PRId64, i ? "x" : "", tensor->type.shape[i]);
      text_printf(text, " region=%d offset=%u\n", at->region, at->offset);
      continue;
    }
    char type[WEFT_TYPE_TEXT_BYTES];
    text_printf(text, "  %s tensor=%d region=%d offset=%u  # ", keyword, at->tensor, at->region, at->offset);
    text_quoted(text, tensor->name);
    text_printf(text, ", %s\n", weft_type_text(&tensor->type, type));
  }
}

static void print_step(const program *p, const program_step *step, text_buffer *text, FILE *out) {
  text_printf(text, "\n");
  if (!assembly_is_bare(p))
    text_printf(text, "step %s nodes=%d\n", step->on_device ? "device" : "host", step->node_count);
  print_placements(p, "in", step->inputs, step->input_count, text);
  print_placements(p, "out", step->outputs, step->output_count, text);
  for (int i = 0; assembly_is_bare(p) && i < p->graph->layer_count; i++) {
    text_printf(text, "layer %s %s\n", p->graph->layers[i].name, p->graph->layers[i].op);
  }
  print_instructions(p, step, text, out);
}

// Sets a flag for each STEP_BYTES of the constants that a load may copy to the body SRAM. Steps that start between
// those, as they may on a narrow bus, stay plain data.
static void find_bodies(const program *p, bool *is_step) {
  for (uint32_t i = 0; i < p->instr_count; i++) {
    weft_instr instr;
    const weft_load_fields *f = &instr.load;
    bool loads = weft_decode(p->code + (size_t)i * WEFT_INSTR_BYTES, &instr) == WEFT_OK &&
                 instr.header.opcode == WEFT_OP_LOAD && f->sram == WEFT_SRAM_BODY &&
                 f->region == PROGRAM_CONSTANT_REGION && (f->offset - f->address) % WEFT_STEP_BYTES == 0;
    if (!loads) continue;
    int64_t end = least(f->offset + least(f->bytes, (int64_t)WEFT_BODY_STEPS * WEFT_STEP_BYTES),
                        p->region_bytes[PROGRAM_CONSTANT_REGION]);
    for (int64_t at = divide_up(f->offset, WEFT_STEP_BYTES); at < end / WEFT_STEP_BYTES; at++) is_step[at] = true;
  }
}

static bool step_at(const program *p, const bool *is_step, size_t at, weft_step_fields *step) {
  return is_step[at / WEFT_STEP_BYTES] && weft_step_decode(p->constants + at, step) == WEFT_OK;
}

// Prints one line of the constants, or nothing of plain data that is not wanted, and returns where the next starts.
static size_t print_constants(const program *p, const bool *is_step, size_t at, bool with_data, text_buffer *text) {
  weft_step_fields step;
  size_t size = p->region_bytes[PROGRAM_CONSTANT_REGION], end = at + WEFT_STEP_BYTES;
  if (step_at(p, is_step, at, &step)) {
    instr_print_step(&step, text);
    text_printf(text, "  # at %zu\n", at);
    return end;
  }
  while (end < size && end % DATA_BYTES_A_LINE && !step_at(p, is_step, end, &step)) end += WEFT_STEP_BYTES;
  if (!with_data) return end;
  text_printf(text, "data offset=%zu hex ", at);
  print_hex(p->constants + at, least(end, size) - at, text);
  text_printf(text, "\n");
  return end;
}

static weft_status print_data(const program *p, bool with_data, text_buffer *text, FILE *out) {
  if (with_data && !assembly_is_bare(p)) {
    fputs("\n", out);
    graph_print(p->graph, true, out);
  }
  size_t size = p->region_bytes[PROGRAM_CONSTANT_REGION];
  bool *is_step = calloc(size / WEFT_STEP_BYTES + 1, sizeof *is_step), begun = false;
  if (!is_step) return WEFT_OUT_OF_MEMORY();
  find_bodies(p, is_step);
  for (size_t at = 0; at < size; flush(text, out)) {
    at = print_constants(p, is_step, at, with_data, text);
    if (text->size && !begun) begun = fputs("\n", out) != EOF;
  }
  free(is_step);
  return text_status(text);
}

weft_status disassemble(const program *p, bool with_data, FILE *out) {
  text_buffer text = {0};
  text_printf(&text, "weft %d\nconfig ", ASSEMBLY_VERSION);
  config_describe(&p->config, &text);
  text_printf(&text, "\n");
  for (int r = 0; r < WEFT_REGIONS; r++) {
    bool writable = p->writable_regions >> r & 1;
    if (!p->region_bytes[r] && !writable) continue;
    text_printf(&text, "region %d bytes=%u%s\n", r, p->region_bytes[r], writable ? " writable" : "");
  }
  for (int i = 0; i < p->step_count; i++) print_step(p, &p->steps[i], &text, out);
  for (int i = 0; i < p->choice_count; i++) {
    text_printf(&text, "%schoice node=%d algorithm=%d\n", i ? "" : "\n", p->choices[i].node, p->choices[i].algorithm);
  }
  flush(&text, out);
  weft_status status = print_data(p, with_data, &text, out);
  text_free(&text);
  return status;
}
