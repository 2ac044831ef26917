// A view in the language of each viewer.
#ifndef DRIVER_TOOLS_WAVES_SETUP_H
#define DRIVER_TOOLS_WAVES_SETUP_H

#include "driver/tools/waves/view.h"

void setup_gtkwave(const view *v, text_buffer *text);  // a save file
void setup_surfer(const view *v, text_buffer *text);   // a command file

#endif
