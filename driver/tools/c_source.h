// A program as C source for firmware: the image as an array, the kernels that it uses, and a header beside them.
#ifndef DRIVER_TOOLS_C_SOURCE_H
#define DRIVER_TOOLS_C_SOURCE_H

#include "weft_program.h"

// As file_check_writable. For NAME.c it checks NAME.h too, which must not be a file that Weft did not write.
WEFT_CHECKED weft_status c_source_check_output(const char *path);

// Writes NAME.c and NAME.h, or for any other path a .weft file.
WEFT_CHECKED weft_status c_source_save_output(const weft_program *p, const char *path);

#endif
