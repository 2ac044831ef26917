// One instruction as text: its mnemonic, then `field=value` for each field of rtl/spec/weft.def that is not at its
// default, which is 1 for a count and otherwise 0.
#ifndef COMPILER_PROGRAM_INSTR_TEXT_H
#define COMPILER_PROGRAM_INSTR_TEXT_H

#include "driver/base/hosted/text.h"
#include "weft_isa.h"

// The instruction must be legal.
void instr_print(const weft_instr *instr, text_buffer *line);

// Sets the opcode and every default. False if there is no such mnemonic.
bool instr_start(const char *mnemonic, weft_instr *instr);

// May change `value`. Ranges are left to weft_encode.
WEFT_CHECKED weft_status instr_set(weft_instr *instr, const char *name, char *value);

// The same for a step of a vector body, whose fields all start as 0.
void instr_print_step(const weft_step_fields *step, text_buffer *line);
WEFT_CHECKED weft_status instr_set_step(weft_step_fields *step, const char *name, char *value);

#endif
