// Runs a loaded model's steps in order.
#include <string.h>

#include "driver/runtime/operands.h"

static weft_status run_node(const weft_rt_model *model, const image_node *stored) {
  if (image_tensor_bytes(rt_image(model), rt_tensor(model, stored->output)) == 0) return WEFT_OK;
  rt_call call;
  WEFT_TRY(rt_prepare(model, stored, &call));
  return call.kernel->run(&call.node, call.x, &call.y);
}

static weft_status run_host_step(const weft_rt_model *model, const image_node *nodes, uint32_t count, int step) {
  const weft_rt_options *options = &model->options;
  for (const image_node *node = nodes; node < nodes + count; node++) {
    weft_rt_work work = {step, (int)node->layer, (int)node->layer, image_at(rt_image(model), node->kernel), 0};
    if (options->before) options->before(options->context, &work);
    WEFT_TRY(rt_error_at_node(run_node(model, node), model, node));
    if (options->after) options->after(options->context, &work);
  }
  return WEFT_OK;
}

// Between their homes and where a step has them. A tensor that has a region to itself is there already.
static void copy_tensors(const weft_rt_model *model, image_table placements, bool to_core) {
  IMAGE_FOR(image_placement, at, rt_image(model), placements) {
    const image_tensor *tensor = rt_tensor(model, at->tensor);
    if (at->region == IMAGE_CONSTANT_REGION || at->region == tensor->home) continue;
    uint8_t *home = rt_data(model, tensor), *place = model->regions[at->region] + at->offset;
    memcpy(to_core ? place : home, to_core ? home : place, image_tensor_bytes(rt_image(model), tensor));
  }
}

// Writable regions too, or a dirty line could later fall on what the core has written.
static void clean_regions(const weft_rt_model *model, const weft_platform *platform) {
  for (int r = IMAGE_SCRATCH_REGION; r < WEFT_REGIONS; r++) {
    if (model->job.regions[r].bytes) platform->clean(platform->context, model->regions[r], model->job.regions[r].bytes);
  }
}

static void invalidate_regions(const weft_rt_model *model, const weft_platform *platform) {
  for (int r = IMAGE_SCRATCH_REGION; r < WEFT_REGIONS; r++) {
    if (!model->job.regions[r].bytes || !(model->job.writable >> r & 1)) continue;
    platform->invalidate(platform->context, model->regions[r], model->job.regions[r].bytes);
  }
}

static weft_status run_job(const weft_rt_options *options, const weft_core_job *job, uint64_t *cycles) {
  if (options->run_job) return options->run_job(options->context, job, cycles);
  WEFT_TRY(weft_core_run(options->core, job, options->cycle_limit));
  return weft_core_counter(options->core, WEFT_REG_CYCLES, cycles);
}

static weft_status start_core(weft_rt_model *model, const image_step *step, uint64_t *cycles) {
  const weft_platform *platform = &model->options.core->platform;
  model->job.first = step->first_instr;
  model->job.count = step->instr_count;
  if (platform->clean) clean_regions(model, platform);
  weft_status status = run_job(&model->options, &model->job, cycles);
  if (platform->invalidate) invalidate_regions(model, platform);
  return status;
}

static weft_status run_device_step(weft_rt_model *model, const image_step *step, const image_node *nodes, int index) {
  const weft_rt_options *options = &model->options;
  // A hand-written program has layers, but no nodes.
  weft_rt_work work = {index, step->node_count ? (int)nodes->layer : 0,
                       step->node_count ? (int)nodes[step->node_count - 1].layer : model->layer_count - 1, NULL, 0};
  if (options->before) options->before(options->context, &work);
  copy_tensors(model, step->inputs, true);
  if (step->instr_count) WEFT_TRY(start_core(model, step, &work.cycles));
  copy_tensors(model, step->outputs, false);
  model->cycles += work.cycles;
  if (options->after) options->after(options->context, &work);
  return WEFT_OK;
}

weft_status weft_rt_run(weft_rt_model *model) {
  const image *im = rt_image(model);
  if (!im) return WEFT_FAIL(WEFT_BAD_INPUT, "the model is not loaded");
  model->cycles = 0;
  int index = 0;
  IMAGE_FOR(image_step, step, im, im->steps) {
    const image_node *nodes = IMAGE_ITEMS(image_node, im, im->nodes) + step->first_node;
    WEFT_TRY(step->on_device ? run_device_step(model, step, nodes, index)
                             : run_host_step(model, nodes, step->node_count, index));
    index++;
  }
  return rt_advance_state(model);
}
