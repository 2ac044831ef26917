// Programs as text. docs/reference/formats.md has the syntax.
#ifndef COMPILER_PROGRAM_ASSEMBLY_H
#define COMPILER_PROGRAM_ASSEMBLY_H

#include <stdio.h>

#include "compiler/program/program.h"
#include "driver/base/hosted/text.h"

enum { ASSEMBLY_VERSION = 2 };

typedef struct {
  const char *name;  // for messages
  const uint8_t *text;
  size_t text_bytes;
  weft_config config;  // for the parameters that the text leaves out
  // The parts that a .weft file keeps outside its text, or nothing.
  const char *graph_text;
  size_t graph_bytes;
  const uint8_t *constants;
  size_t constant_bytes;
} assembly_source;

// The program has passed program_check.
WEFT_CHECKED weft_status assemble(const assembly_source *source, program **assembled);

// Without `with_data`, the graph and all constants but vector bodies are left out. The caller checks the stream for
// errors.
WEFT_CHECKED weft_status disassemble(const program *p, bool with_data, FILE *out);

// One instruction as a line of assembly, with no newline.
void disassemble_instr(const uint8_t bytes[WEFT_INSTR_BYTES], text_buffer *line);

// Whether the program only names its inputs, outputs and layers, and has no graph of operators.
bool assembly_is_bare(const program *p);

#endif
