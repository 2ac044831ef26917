// Brings instructions of version 1 of the instruction set to the present one.
#ifndef COMPILER_PROGRAM_UPGRADE_H
#define COMPILER_PROGRAM_UPGRADE_H

#include "compiler/program/program.h"

// Moves each field of one encoded instruction to its present place. One that was illegal stays so.
void upgrade_encoding(uint8_t bytes[WEFT_INSTR_BYTES]);

// Fails if version 1 had no such tokens.
WEFT_CHECKED weft_status upgrade_check_tokens(const weft_instr *instr);

// Version 1 ran depthwise work in order with gemms, on the compute queue. This rewrites the tokens of `code`, which has
// the steps of `p`, so that they keep every such order.
WEFT_CHECKED weft_status upgrade_tokens(const program *p, uint8_t *code);

#endif
