#include <inttypes.h>

#include "compiler/graph/text.h"
#include "compiler/program/assembly.h"
#include "compiler/program/instr_text.h"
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

static void print_data(const program *p, text_buffer *text, FILE *out) {
  if (!assembly_is_bare(p)) {
    fputs("\n", out);
    graph_print(p->graph, true, out);
  }
  size_t size = p->region_bytes[PROGRAM_CONSTANT_REGION];
  for (size_t at = 0; at < size; at += DATA_BYTES_A_LINE) {
    text_printf(text, "%sdata offset=%zu hex ", at ? "" : "\n", at);
    print_hex(p->constants + at, size - at < DATA_BYTES_A_LINE ? size - at : DATA_BYTES_A_LINE, text);
    text_printf(text, "\n");
    flush(text, out);
  }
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
  if (with_data) print_data(p, &text, out);
  weft_status status = text_status(&text);
  text_free(&text);
  return status;
}
