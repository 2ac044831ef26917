#include "driver/tools/fuzz/write_watch.h"

#include <inttypes.h>
#include <string.h>

#include "driver/api/device.h"

static bool may_write(const write_watch *watch, uint32_t address) {
  for (const weft_region *region = watch->regions; region < watch->regions + WEFT_REGIONS; region++) {
    if (region->writable && address - region->base < region->bytes) return true;
  }
  return false;
}

static void check_beat(write_watch *watch, uint32_t slot) {
  for (uint64_t lanes = watch->strobes[slot]; lanes && watch->stray < 0; lanes &= lanes - 1) {
    uint32_t address = watch->addresses[slot] + (uint32_t)__builtin_ctzll(lanes);
    if (!may_write(watch, address)) watch->stray = address;
  }
}

static weft_status watch_clock(void *context, const core_inputs *in, core_outputs *out) {
  write_watch *watch = context;
  const axi_master_pins *master = &out->memory;
  if (master->awvalid && in->memory.awready) {
    for (uint32_t beat = 0; beat <= master->aw.len; beat++) {
      watch->addresses[watch->addressed++ % WRITE_WATCH_BEATS] = master->aw.addr + beat * watch->bus_bytes;
    }
  }
  if (master->wvalid && in->memory.wready) watch->strobes[watch->sent++ % WRITE_WATCH_BEATS] = master->wstrb;
  while (watch->checked < watch->addressed && watch->checked < watch->sent) {
    check_beat(watch, watch->checked++ % WRITE_WATCH_BEATS);
  }
  if (in->reset) watch->addressed = watch->sent = watch->checked = 0;
  return watch->clock(watch->simulator, in, out);
}

void write_watch_start(write_watch *watch, weft_device *device, const weft_region regions[WEFT_REGIONS]) {
  *watch = (write_watch){.regions = regions, .bus_bytes = weft_device_config(device)->bus_bytes, .stray = -1};
  if (strcmp(weft_device_backend(device), "rtl") != 0) return;
  watch->bench = device->sim.state;
  watch->clock = watch->bench->clock;
  watch->simulator = watch->bench->simulator;
  watch->bench->clock = watch_clock;
  watch->bench->simulator = watch;
}

weft_status write_watch_stop(write_watch *watch) {
  if (watch->bench) {
    watch->bench->clock = watch->clock;
    watch->bench->simulator = watch->simulator;
  }
  if (watch->stray < 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_MISMATCH, "address 0x%" PRIx64 " was written, outside the writable regions", watch->stray);
}
