// What lasts from run to run: the last inputs, which take their values from the last outputs.
#include <string.h>

#include "driver/runtime/operands.h"

enum { NEXT_VALUES, FIRST_VALUES };

static weft_status copy_state(const weft_rt_model *model, int values) {
  const image *im = rt_image(model);
  if (!im) return WEFT_FAIL(WEFT_BAD_INPUT, "the model is not loaded");
  const image_port *inputs = IMAGE_ITEMS(image_port, im, im->inputs) + model->input_count;
  const image_port *outputs = IMAGE_ITEMS(image_port, im, im->outputs) + model->output_count;
  for (int i = 0; i < model->state_count; i++) {
    const image_tensor *to = rt_tensor(model, inputs[i].tensor);
    const image_tensor *from = rt_tensor(model, outputs[values * model->state_count + i].tensor);
    size_t bytes = image_tensor_bytes(im, to);
    if (bytes != image_tensor_bytes(im, from)) return image_damaged("state", (uint32_t)i);
    memmove(rt_data(model, to), rt_data(model, from), bytes);
  }
  return WEFT_OK;
}

weft_status weft_rt_reset(weft_rt_model *model) { return copy_state(model, FIRST_VALUES); }

weft_status rt_advance_state(weft_rt_model *model) { return copy_state(model, NEXT_VALUES); }
