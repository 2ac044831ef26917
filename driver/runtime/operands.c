#include "driver/runtime/operands.h"

#include <string.h>

uint8_t *rt_data(const weft_rt_model *model, const image_tensor *tensor) {
  if (tensor->home < WEFT_REGIONS) return model->regions[tensor->home];
  if (tensor->home == IMAGE_HOME_HOST) return (uint8_t *)model->options.host_arena + tensor->offset;
  return tensor->home == IMAGE_HOME_IMAGE ? (uint8_t *)rt_image(model) + tensor->offset : NULL;
}

static void describe(const weft_rt_model *model, uint32_t index, weft_tensor *tensor) {
  image_type(rt_image(model), rt_tensor(model, index), &tensor->type);
  tensor->data = rt_data(model, rt_tensor(model, index));
}

weft_status rt_prepare(const weft_rt_model *model, const image_node *stored, rt_call *call) {
  const image *im = rt_image(model);
  const char *name = image_at(im, stored->kernel);
  const weft_kernel *const *kernel = model->options.image.kernels;
  while (kernel && *kernel && strcmp((*kernel)->name, name) != 0) kernel++;
  if (!kernel || !*kernel) return WEFT_FAIL(WEFT_UNSUPPORTED, "the kernel \"%.40s\" is not linked", name);
  call->kernel = *kernel;
  WEFT_TRY(image_read_node(im, stored, call->kernel->descriptor, &call->node));
  call->x = model->options.host_arena;
  for (int i = 0; i < call->node.input_count; i++) {
    if (op_has_input(&call->node, i)) {
      describe(model, (uint32_t)call->node.inputs[i], &call->x[i]);
    } else {
      call->x[i] = (weft_tensor){0};
    }
  }
  describe(model, stored->output, &call->y);
  return WEFT_OK;
}

weft_status rt_error_at_node(weft_status status, const weft_rt_model *model, const image_node *node) {
  if (status == WEFT_OK) return status;
  return weft_error_at(status, "layer %d '%s' (%s)", (int)node->layer, weft_rt_layer_name(model, (int)node->layer),
                       (const char *)image_at(rt_image(model), node->op));
}

static const image_layer *layer_at(const weft_rt_model *model, int index) {
  const image *im = rt_image(model);
  return (uint32_t)index < im->layers.count ? IMAGE_ITEMS(image_layer, im, im->layers) + index : NULL;
}

const char *weft_rt_layer_name(const weft_rt_model *model, int layer) {
  return layer_at(model, layer) ? image_at(rt_image(model), layer_at(model, layer)->name) : NULL;
}

const char *weft_rt_layer_op(const weft_rt_model *model, int layer) {
  return layer_at(model, layer) ? image_at(rt_image(model), layer_at(model, layer)->op) : NULL;
}
