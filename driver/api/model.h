// The inside of a weft_model, for the files of the API and for the command.
#ifndef DRIVER_API_MODEL_H
#define DRIVER_API_MODEL_H

#include "driver/api/ledger.h"
#include "driver/base/hosted/text.h"

enum { REPORT_VERSION = 1 };

struct weft_model {
  pool memory;
  weft_device *device;
  const program *program;
  weft_code *code;
  weft_address owned[WEFT_REGIONS];  // allocated when first needed
  int lone_tensor[WEFT_REGIONS];     // the tensor that is all of the region, so that a caller's memory can stand in
  void **buffers;                    // by tensor: host memory, allocated when first needed
  ledger ledger;
  struct operator_log *log;  // or NULL

  // If set, receives each event, with cycles counted from the start of the sample.
  weft_observer *observer;
  void *observer_context;

  // Of the sample that runs now, or ran last.
  weft_region regions[WEFT_REGIONS];
  void **values;            // by tensor: its data on the host, or NULL
  weft_address *on_device;  // by tensor: its data in the caller's device memory, or 0
  weft_wait_options wait;
  const program_step *step;
};

// The data that the last sample left on the host for a tensor, or NULL.
const void *model_value(const weft_model *model, int tensor);

// Appends the report as JSON.
void model_report_json(const weft_model *model, text_buffer *json);

#endif
