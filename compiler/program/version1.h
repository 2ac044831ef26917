// Opens a .weft file of version 1, whose schema is program.proto, by assembling the text in it.
#ifndef COMPILER_PROGRAM_VERSION1_H
#define COMPILER_PROGRAM_VERSION1_H

#include "compiler/program/program.h"

WEFT_CHECKED weft_status version1_unpack(const uint8_t *bytes, size_t size, program **unpacked);

#endif
