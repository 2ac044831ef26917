// Ties an image to a core and an arena, and checks all that a run relies on.
#include <string.h>

#include "driver/runtime/operands.h"

enum { HOST_ALIGNMENT = 8 };

static weft_status check_place(const char *what, const void *data, size_t alignment, size_t bytes, size_t needed) {
  if ((uintptr_t)data % alignment) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the %s must be aligned to %u bytes", what, (unsigned)alignment);
  }
  if (data && bytes >= needed) return WEFT_OK;
  return WEFT_FAIL(WEFT_NO_MEMORY, "the %s has %zu bytes, and needs %zu", what, data ? bytes : 0, needed);
}

static weft_status check_image_place(const weft_image *given, size_t alignment) {
  if (!given->bytes) return WEFT_FAIL(WEFT_BAD_INPUT, "there is no image");
  return check_place("image", given->bytes, alignment, 0, 0);
}

weft_status weft_rt_arena_bytes(const weft_image *given, size_t *arena_bytes, size_t *host_bytes) {
  WEFT_TRY(check_image_place(given, HOST_ALIGNMENT));
  WEFT_TRY(image_check_header(given->bytes, given->size));
  const image *im = given->bytes;
  *arena_bytes = im->arena_bytes;
  if (host_bytes) *host_bytes = im->host_bytes;
  return WEFT_OK;
}

// A bit at a time, which needs no table.
weft_status weft_rt_check_sum(const weft_image *given) {
  static const uint32_t POLYNOMIAL = 0xedb88320, WITH_ITS_OWN_SUM = 0xdebb20e3;
  WEFT_TRY(weft_rt_arena_bytes(given, &(size_t){0}, NULL));
  const uint8_t *bytes = given->bytes;
  uint32_t sum = UINT32_MAX;
  for (uint32_t at = 0; at < ((const image *)given->bytes)->bytes; at++) {
    sum ^= bytes[at];
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? POLYNOMIAL : 0);
  }
  if (sum == WITH_ITS_OWN_SUM) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the program file is damaged: its checksum is wrong");
}

// ---- Memory

static weft_status split_arena(weft_rt_options *options, const image *im) {
  size_t for_core = im->arena_bytes - im->host_bytes, needed = options->host_arena ? for_core : im->arena_bytes;
  WEFT_TRY(check_place("arena", options->arena, WEFT_ALIGNMENT, options->arena_bytes, needed));
  if (options->host_arena) {
    return check_place("host's arena", options->host_arena, HOST_ALIGNMENT, options->host_arena_bytes, im->host_bytes);
  }
  options->host_arena = (uint8_t *)options->arena + for_core;
  return WEFT_OK;
}

static uint8_t *own_region(const weft_rt_model *model, int region) {
  const image *im = rt_image(model);
  if (region == IMAGE_CONSTANT_REGION) return (uint8_t *)im + im->constants;
  return (uint8_t *)model->options.arena + image_region_offset(im->region_bytes, region);
}

static weft_status place_region(weft_rt_model *model, int region, uint8_t *data) {
  const weft_platform *platform = &model->options.core->platform;
  uint32_t bytes = rt_image(model)->region_bytes[region];
  uint64_t address = 0;
  if (bytes) {
    WEFT_TRY(weft_error_at(platform->translate(platform->context, data, bytes, &address), "region %d", region));
  }
  model->regions[region] = data;
  model->job.regions[region].address = address;
  model->job.regions[region].bytes = bytes;
  return WEFT_OK;
}

static weft_status place_program(weft_rt_model *model) {
  const weft_platform *platform = &model->options.core->platform;
  const image *im = rt_image(model);
  uint64_t address;
  WEFT_TRY(weft_error_at(platform->translate(platform->context, im, im->bytes, &address), "the image"));
  if (address % WEFT_ALIGNMENT) return WEFT_FAIL(WEFT_BAD_INPUT, "the core sees the image at an unaligned address");
  if (platform->clean) platform->clean(platform->context, im, im->bytes);
  model->job.code_address = address + im->code.at;
  model->job.code = image_at(im, im->code.at);
  model->job.writable = im->writable;
  for (int r = 0; r < WEFT_REGIONS; r++) WEFT_TRY(place_region(model, r, own_region(model, r)));
  return WEFT_OK;
}

// ---- Steps

static weft_status check_held(const weft_rt_model *model, uint32_t index, bool written) {
  const image_tensor *tensor = rt_tensor(model, index);
  if (written && tensor->home == IMAGE_HOME_IMAGE) return image_damaged("tensor", index);
  if (rt_data(model, tensor)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "no step of the program leaves tensor \"%s\"",
                   (const char *)image_at(rt_image(model), tensor->name));
}

static bool overlap(const weft_tensor *a, const weft_tensor *b) {
  uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
  size_t first_bytes = weft_type_bytes(&a->type), second_bytes = weft_type_bytes(&b->type);
  return first_bytes && second_bytes && first < second + second_bytes && second < first + first_bytes;
}

// A rule may read only constants, since the rest has no value yet.
static weft_status check_operands(const weft_rt_model *model, rt_call *call) {
  WEFT_TRY(check_held(model, (uint32_t)call->node.output, true));
  for (int i = 0; i < call->node.input_count; i++) {
    if (!op_has_input(&call->node, i)) continue;
    uint32_t index = (uint32_t)call->node.inputs[i];
    WEFT_TRY(check_held(model, index, false));
    if (overlap(&call->x[i], &call->y)) return image_damaged("tensor", index);
    if (rt_tensor(model, index)->home != IMAGE_HOME_IMAGE) call->x[i].data = NULL;
  }
  return WEFT_OK;
}

static weft_status check_node(const weft_rt_model *model, const image_node *stored) {
  const image *im = rt_image(model);
  if (stored->inputs.count > im->operand_count) return image_damaged("tensor", stored->output);
  rt_call call;
  WEFT_TRY(rt_prepare(model, stored, &call));
  WEFT_TRY(check_operands(model, &call));
  const weft_kernel *kernel = call.kernel;
  bool is_its_own = strcmp(kernel->descriptor->name, image_at(im, stored->op)) == 0;
  if (is_its_own) WEFT_TRY(op_check(kernel->descriptor, &call.node, call.x, &call.y.type));
  if (is_its_own && (!kernel->takes || kernel->takes(&call.node, call.x))) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the kernel \"%s\" does not take it", kernel->name);
}

static weft_status check_step(const weft_rt_model *model, const image_step *step) {
  const image *im = rt_image(model);
  if (step->on_device) {
    IMAGE_FOR(image_placement, at, im, step->inputs) {
      if (at->region != IMAGE_CONSTANT_REGION) WEFT_TRY(check_held(model, at->tensor, false));
    }
    IMAGE_FOR(image_placement, at, im, step->outputs) WEFT_TRY(check_held(model, at->tensor, true));
    return WEFT_OK;
  }
  const image_node *nodes = IMAGE_ITEMS(image_node, im, im->nodes) + step->first_node;
  for (const image_node *node = nodes; node < nodes + step->node_count; node++) {
    WEFT_TRY(rt_error_at_node(check_node(model, node), model, node));
  }
  return WEFT_OK;
}

static weft_status check_program(const weft_rt_model *model) {
  const image *im = rt_image(model);
  IMAGE_FOR(image_port, port, im, im->inputs) WEFT_TRY(check_held(model, port->tensor, true));
  IMAGE_FOR(image_step, step, im, im->steps) WEFT_TRY(check_step(model, step));
  IMAGE_FOR(image_port, port, im, im->outputs) WEFT_TRY(check_held(model, port->tensor, false));
  return WEFT_OK;
}

static weft_status load(weft_rt_model *model) {
  weft_rt_options *options = &model->options;
  if (!options->core) return WEFT_FAIL(WEFT_BAD_INPUT, "there is no core");
  WEFT_TRY(check_image_place(&options->image, WEFT_ALIGNMENT));
  WEFT_TRY(image_check(options->image.bytes, options->image.size));
  const image *im = rt_image(model);
  weft_config config;
  image_config(im, &config);
  WEFT_TRY(weft_config_match(&config, &options->core->config));
  WEFT_TRY(split_arena(options, im));
  WEFT_TRY(place_program(model));
  model->state_count = (int)im->state_count;
  model->input_count = (int)im->inputs.count - model->state_count;
  model->output_count = (int)im->outputs.count - 2 * model->state_count;
  model->layer_count = (int)im->layers.count;
  WEFT_TRY(check_program(model));
  return weft_rt_reset(model);
}

weft_status weft_rt_load(weft_rt_model *model, const weft_rt_options *options) {
  *model = (weft_rt_model){.options = *options};
  weft_status status = load(model);
  if (status != WEFT_OK) *model = (weft_rt_model){0};
  return status;
}

// ---- Ports

static weft_status describe_port(const weft_rt_model *model, bool output, int index, weft_rt_port *port) {
  int count = output ? model->output_count : model->input_count;
  if (index < 0 || index >= count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "no %s %d: the program has %d", output ? "output" : "input", index, count);
  }
  const image *im = rt_image(model);
  const image_port *ports = IMAGE_ITEMS(image_port, im, output ? im->outputs : im->inputs);
  const image_tensor *tensor = rt_tensor(model, ports[index].tensor);
  graph_quant quant = image_tensor_quant(im, tensor);
  port->name = image_at(im, tensor->name);
  image_type(im, tensor, &port->tensor.type);
  port->tensor.data = rt_data(model, tensor);
  port->scale = quant.count == 1 ? quant.scales[0] : 0;
  port->zero_point = quant.count == 1 ? quant.zeros[0] : 0;
  port->region = tensor->home < WEFT_REGIONS ? (int)tensor->home : -1;
  return WEFT_OK;
}

weft_status weft_rt_input(const weft_rt_model *model, int index, weft_rt_port *port) {
  return describe_port(model, false, index, port);
}

weft_status weft_rt_output(const weft_rt_model *model, int index, weft_rt_port *port) {
  return describe_port(model, true, index, port);
}

weft_status weft_rt_bind(weft_rt_model *model, const weft_rt_port *port, void *data) {
  if (!rt_image(model) || port->region < IMAGE_FIRST_TENSOR_REGION || port->region >= WEFT_REGIONS) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "\"%s\" has no region of its own: copy it", port->name);
  }
  if (data) WEFT_TRY(check_place("data", data, weft_dtype_bytes(port->tensor.type.dtype), 0, 0));
  return place_region(model, port->region, data ? data : own_region(model, port->region));
}
