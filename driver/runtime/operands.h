// What loading and running share: where a model's tensors lie, and a host operator made ready to check or run.
#ifndef DRIVER_RUNTIME_OPERANDS_H
#define DRIVER_RUNTIME_OPERANDS_H

#include "driver/base/image.h"
#include "weft_runtime.h"

static inline const image *rt_image(const weft_rt_model *model) { return model->options.image.bytes; }

static inline const image_tensor *rt_tensor(const weft_rt_model *model, uint32_t index) {
  return IMAGE_ITEMS(image_tensor, rt_image(model), rt_image(model)->tensors) + index;
}

// NULL if the host never holds the tensor. Others than inputs, outputs and constants last only while they are needed.
uint8_t *rt_data(const weft_rt_model *model, const image_tensor *tensor);

typedef struct {
  const weft_kernel *kernel;
  graph_node node;
  weft_tensor *x, y;  // x lies at the start of the host's arena
} rt_call;

// Nothing is kept from loading, so that a model costs no memory but its tensors.
WEFT_CHECKED weft_status rt_prepare(const weft_rt_model *model, const image_node *stored, rt_call *call);

// Puts the layer and operator before the message unless `status` is WEFT_OK. Returns `status`.
weft_status rt_error_at_node(weft_status status, const weft_rt_model *model, const image_node *node);

// Ends a run: the state takes its next values.
WEFT_CHECKED weft_status rt_advance_state(weft_rt_model *model);

#endif
