// A signature is one function of a TFLite file: a subgraph, with the names that its author gave the inputs and outputs.
#ifndef COMPILER_IMPORT_TFLITE_SIGNATURES_H
#define COMPILER_IMPORT_TFLITE_SIGNATURES_H

#include "compiler/graph/graph.h"
#include "compiler/import/tflite/flatbuffer.h"

// Finds the named signature or, for NULL, serving_default or the only one. A file may have none: the table is then
// absent, and reads as subgraph 0 with no names.
WEFT_CHECKED weft_status tflite_find_signature(flat_table model, const char *name, flat_table *signature);

// Whether it gives this name to the input that is this tensor of the file.
bool tflite_names_input(flat_table signature, const char *name, int64_t tensor);

// Makes its names the aliases of the graph's inputs and outputs. `tensors` has the graph's tensor for each of the
// file's.
WEFT_CHECKED weft_status tflite_name_ports(flat_table signature, const int *tensors, int count, graph *g);

#endif
