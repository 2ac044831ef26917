// Any bytes as an image for the freestanding runtime, which has none of the hosted loader's checks before it.
#include <stdlib.h>
#include <string.h>

#include "driver/base/image.h"
#include "weft_runtime.h"

enum { MOST_ARENA_BYTES = 4096 };

static void require(bool holds) {
  if (!holds) abort();
}

static weft_status anywhere(void *context, const void *data, size_t bytes, uint64_t *address) {
  (void)context, (void)data, (void)bytes;
  *address = 0;
  return WEFT_OK;
}

// The core checks its own instructions, and the `program` target runs those.
static weft_status skip_job(void *context, const weft_core_job *job, uint64_t *cycles) {
  (void)context, (void)job;
  *cycles = 0;
  return WEFT_OK;
}

// Of exactly this size, so that the sanitisers see any access past the end.
static void *aligned(size_t size) {
  void *memory;
  require(posix_memalign(&memory, WEFT_ALIGNMENT, size) == 0);
  return memset(memory, 0, size);
}

// A huge window over a small tensor is slow, not wrong.
static bool is_quick(const image *im) {
  bool quick = true;
  IMAGE_FOR(image_node, node, im, im->nodes) {
    const char *kernel = image_at(im, node->kernel);
    quick &= !strstr(kernel, "pool") && !strstr(kernel, "window");
  }
  return quick;
}

static void load_and_run(weft_rt_options *options) {
  weft_rt_model model;
  weft_rt_port port;
  if (weft_rt_load(&model, options) != WEFT_OK) return;
  for (int i = 0; i < model.input_count; i++) {
    require(weft_rt_input(&model, i, &port) == WEFT_OK);
    memset(port.tensor.data, 1, weft_type_bytes(&port.tensor.type));
  }
  if (is_quick(options->image.bytes)) require(weft_rt_run(&model) != WEFT_INTERNAL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  weft_core core = {.platform.translate = anywhere, .config = weft_config_reference()};
  void *copy = memcpy(aligned(size), bytes, size);
  weft_rt_options options = {.core = &core, .image = {copy, size, weft_rt_all_kernels()}, .run_job = skip_job};
  if (weft_rt_arena_bytes(&options.image, &options.arena_bytes, NULL) == WEFT_OK &&
      options.arena_bytes <= MOST_ARENA_BYTES) {
    options.arena = aligned(options.arena_bytes);
    load_and_run(&options);
    free(options.arena);
  }
  free(copy);
  return 0;
}
