// The inside of a weft_model, for the files of the API and for the command.
#ifndef DRIVER_API_MODEL_H
#define DRIVER_API_MODEL_H

#include "driver/api/ledger.h"
#include "driver/base/hosted/text.h"
#include "weft_runtime.h"

enum { REPORT_VERSION = 1 };

struct weft_model {
  pool memory;
  weft_device *device;
  const program *program;
  weft_address image, arena;
  weft_rt_model runtime;
  ledger ledger;
  struct operator_log *log;  // or NULL

  // If set, receives each event, with cycles counted from the start of the sample.
  weft_observer *observer;
  void *observer_context;

  // Of the sample that runs now, or ran last.
  weft_wait_options wait;
  const program_step *step;
};

// As weft_model_load. With `keep`, no two tensors share memory, so that model_value has them all after a run.
WEFT_CHECKED weft_status model_load(weft_device *device, const program *p, bool keep, weft_model **loaded);

// From now on the state's ports are arguments like the others, so that a check can set and compare them.
void model_expose_state(weft_model *model);

// The data that the last sample left on the host for a tensor, or NULL. The model must keep its tensors.
const void *model_value(const weft_model *model, int tensor);

// Appends the report as JSON.
void model_report_json(const weft_model *model, text_buffer *json);

#endif
