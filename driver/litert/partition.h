// Some of the interpreter's nodes, written back as a TFLite model.
#ifndef DRIVER_LITERT_PARTITION_H
#define DRIVER_LITERT_PARTITION_H

#include "driver/litert/abi.h"
#include "driver/litert/flat_writer.h"
#include "weft_session.h"

// The lists hold the interpreter's tensors, in the order of a weft_part's arguments: both end with the variables.
typedef struct {
  flat_writer model;
  TfLiteIntArray *inputs, *outputs;
  int variable_count;
} partition;

// Why the node cannot be written or run in a part, or NULL.
const char *partition_obstacle(const TfLiteContext *context, const TfLiteNode *node, const TfLiteRegistration *kind);

// Free it even if this fails.
WEFT_CHECKED weft_status partition_write(TfLiteContext *context, const TfLiteDelegateParams *params, partition *made);
void partition_free(partition *p);

// False if Weft has no such dtype or rank.
bool partition_type(const TfLiteTensor *tensor, weft_type *type);

// An empty array with room for `room`, for free(); or NULL.
TfLiteIntArray *partition_array(size_t room);

#endif
