// Turns the options of LiteRT's operators back into the tables of a TFLite file.
#ifndef DRIVER_LITERT_OPTIONS_H
#define DRIVER_LITERT_OPTIONS_H

#include "driver/litert/abi.h"
#include "driver/litert/flat_writer.h"

bool options_are_known(int code, const TfLiteNode *node);
void options_write(flat_writer *w, size_t parent, int field, int code, const TfLiteNode *node);

// The file's number for a tensor type.
int32_t options_file_type(TfLiteType type);

#endif
