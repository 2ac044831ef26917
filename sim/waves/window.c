#include "sim/waves/window.h"

#include <inttypes.h>
#include <string.h>

static bool follows(const waves_window *window, const sim_device *device, uint32_t index) {
  if (device->first_index + index < window->fresh) return false;
  uint64_t key =
      window->kind == WEFT_WINDOW_LAYERS ? (uint64_t)sim_layer_of(device, index) : device->first_index + index;
  return key >= window->first && key <= window->last;
}

static void begin_run(waves_window *window, const sim_device *device) {
  window->following = false;
  window->unretired = 0;
  for (uint32_t index = 0; index < device->count; index++) {
    if (!follows(window, device, index)) continue;
    window->unretired++;
    window->after = device->first_index + index + 1;
  }
}

// Open from the cycle in which the first of the instructions starts to the one after the last retires.
static bool follow_instructions(waves_window *window, const sim_bench *bench) {
  const core_trace *trace = &bench->out.trace;
  if (window->unretired == 0) return false;
  for (int queue = 0; (trace->start | trace->retire) && queue < WEFT_QUEUE_COUNT; queue++) {
    if ((trace->start >> queue & 1) && follows(window, bench->device, trace->start_index[queue]))
      window->following = true;
    if ((trace->retire >> queue & 1) && follows(window, bench->device, trace->retire_index[queue])) window->unretired--;
  }
  return window->following;
}

bool window_advance(waves_window *window, const sim_bench *bench) {
  bool by_instruction = window->kind == WEFT_WINDOW_LAYERS || window->kind == WEFT_WINDOW_INSTRUCTIONS;
  if (bench->running != window->running) {
    window->running = bench->running;
    window->fresh = window->after;
    if (bench->running && by_instruction) begin_run(window, bench->device);
  }
  if (!bench_counts(bench)) return false;
  window->cycle++;
  bool open = by_instruction ? follow_instructions(window, bench)
                             : window->kind == WEFT_WINDOW_ALL ||
                                   (window->cycle >= window->first && window->cycle <= window->last);
  window->opened |= open;
  return open;
}

weft_status window_check_opened(const waves_window *window) {
  if (window->opened) return WEFT_OK;
  if (window->cycle == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the waves are empty: nothing ran on the device");
  if (window->kind == WEFT_WINDOW_CYCLES) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "the waves are empty: the device ran cycles 1 to %" PRIu64 ", and the window starts at %" PRIu64,
                     window->cycle, window->first);
  }
  if (window->kind == WEFT_WINDOW_LAYERS) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "the waves are empty: no instruction of layer %" PRIu64
                     " ran; a layer that is fused "
                     "into another, or runs on the host, has none",
                     window->first);
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "the waves are empty: instruction %" PRIu64 " never started", window->first);
}

bool window_wants_scope(const char *scopes, const char *path) {
  if (!scopes || !*path) return true;
  for (const char *at = scopes + strspn(scopes, ", "); *at; at += strspn(at, ", ")) {
    if (strncmp(at, WAVES_ROOT ".", sizeof WAVES_ROOT) == 0) at += sizeof WAVES_ROOT;
    size_t length = strcspn(at, ", ");
    if (strncmp(path, at, length) == 0 && strchr(".[(", path[length])) return true;
    at += length;
  }
  return false;
}
