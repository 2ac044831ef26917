// Allocations, copies and loaded code.
#include <stdlib.h>
#include <string.h>

#include "driver/api/device.h"

weft_status device_check_range(const weft_device *device, const char *what, weft_address address, size_t bytes) {
  const heap_block *block = heap_find(&device->heap, address);
  if (!block || block->is_code || address - block->address > block->bytes) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: device address 0x%x is not allocated", what, address);
  }
  if (bytes > block->bytes - (address - block->address)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: %zu bytes at 0x%x pass the end of the allocation of %u bytes at 0x%x", what,
                     bytes, address, block->bytes, block->address);
  }
  return WEFT_OK;
}

// A simulator's free memory is kept zeroed, so that a large allocation costs nothing until it is used.
static void release(weft_device *device, const heap_block *block) {
  if (device->sim.backend) sim_memory_clear(&device->sim.memory, block->address, heap_extent(block));
  heap_release(&device->heap, block);
}

static weft_status allocate(weft_device *device, size_t bytes, weft_address *address) {
  WEFT_TRY(heap_allocate(&device->heap, bytes, false, address));
  if (!device->sim.backend) memset(device_pointer(device, *address), 0, bytes);
  return WEFT_OK;
}

weft_status weft_device_allocate(weft_device *device, size_t bytes, weft_address *address) {
  REQUIRE(address);
  return WITH_DEVICE(device, allocate(device, bytes, address));
}

static weft_status free_block(weft_device *device, weft_address address) {
  const heap_block *block = heap_find(&device->heap, address);
  if (!block || block->is_code || block->address != address) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "free: no allocation starts at device address 0x%x", address);
  }
  for (int r = 0; device->core.state != WEFT_CORE_IDLE && r < WEFT_REGIONS; r++) {
    const weft_region *region = &device->job.regions[r];
    if (region->bytes && heap_find(&device->heap, region->base) == block) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "free: 0x%x is region %d of the unfinished run; wait or recover first", address,
                       r);
    }
  }
  release(device, block);
  return WEFT_OK;
}

weft_status weft_device_free(weft_device *device, weft_address address) {
  return address ? WITH_DEVICE(device, free_block(device, address)) : WEFT_OK;
}

uint64_t weft_device_allocated_bytes(weft_device *device) {
  if (!device) return 0;
  pthread_mutex_lock(&device->lock);
  uint64_t bytes = device->heap.allocated;
  pthread_mutex_unlock(&device->lock);
  return bytes;
}

static weft_status write_bytes(weft_device *device, weft_address to, const void *from, size_t bytes) {
  WEFT_TRY(device_check_range(device, "write", to, bytes));
  if (bytes == 0) return WEFT_OK;
  REQUIRE(from);
  memmove(device_pointer(device, to), from, bytes);
  return WEFT_OK;
}

weft_status weft_device_write(weft_device *device, weft_address to, const void *from, size_t bytes) {
  return WITH_DEVICE(device, write_bytes(device, to, from, bytes));
}

static weft_status read_bytes(weft_device *device, void *to, weft_address from, size_t bytes) {
  WEFT_TRY(device_check_range(device, "read", from, bytes));
  if (bytes == 0) return WEFT_OK;
  REQUIRE(to);
  memmove(to, device_pointer(device, from), bytes);
  return WEFT_OK;
}

weft_status weft_device_read(weft_device *device, void *to, weft_address from, size_t bytes) {
  return WITH_DEVICE(device, read_bytes(device, to, from, bytes));
}

static weft_status copy_bytes(weft_device *device, weft_address to, weft_address from, size_t bytes) {
  WEFT_TRY(device_check_range(device, "copy's source", from, bytes));
  WEFT_TRY(device_check_range(device, "copy's target", to, bytes));
  memmove(device_pointer(device, to), device_pointer(device, from), bytes);
  return WEFT_OK;
}

weft_status weft_device_copy(weft_device *device, weft_address to, weft_address from, size_t bytes) {
  return WITH_DEVICE(device, copy_bytes(device, to, from, bytes));
}

weft_status weft_device_map(weft_device *device, weft_address address, size_t bytes, void **mapped) {
  REQUIRE(mapped);
  WEFT_TRY(WITH_DEVICE(device, device_check_range(device, "map", address, bytes)));
  *mapped = device_pointer(device, address);
  return WEFT_OK;
}

static weft_status load(weft_device *device, const weft_config *config, const void *instructions, uint32_t count,
                        weft_code **loaded) {
  WEFT_TRY(weft_config_match(config, &device->core.config));
  if (count >> WEFT_INDEX_BITS) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "%u instructions are over the limit of %u", count, (1u << WEFT_INDEX_BITS) - 1);
  }
  size_t bytes = (size_t)count * WEFT_INSTR_BYTES;
  weft_code *code = malloc(sizeof *code);
  if (!code) return WEFT_OUT_OF_MEMORY();
  *code = (weft_code){.next = device->codes, .count = count};
  weft_status status = heap_allocate(&device->heap, bytes, true, &code->address);
  if (status != WEFT_OK) {
    free(code);
    return status;
  }
  if (bytes) memcpy(device_pointer(device, code->address), instructions, bytes);
  *loaded = device->codes = code;
  return WEFT_OK;
}

weft_status weft_device_load_code(weft_device *device, const weft_config *config, const void *instructions,
                                  uint32_t count, weft_code **loaded) {
  REQUIRE(config);
  REQUIRE(loaded);
  if (count) REQUIRE(instructions);
  return WITH_DEVICE(device, load(device, config, instructions, count, loaded));
}

weft_status device_check_code(const weft_device *device, const weft_code *code) {
  for (const weft_code *ours = device->codes; ours; ours = ours->next) {
    if (ours == code) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "the code is not loaded on this device");
}

static weft_status unload(weft_device *device, weft_code *code) {
  WEFT_TRY(device_check_code(device, code));
  if (device->core.state != WEFT_CORE_IDLE && device->job.code == code) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "unload: the unfinished run uses this code; wait or recover first");
  }
  weft_code **link = &device->codes;
  while (*link != code) link = &(*link)->next;
  *link = code->next;
  release(device, heap_find(&device->heap, code->address));
  free(code);
  return WEFT_OK;
}

weft_status weft_device_unload_code(weft_device *device, weft_code *code) {
  return code ? WITH_DEVICE(device, unload(device, code)) : WEFT_OK;
}

weft_address weft_code_address(const weft_code *code) { return code->address; }
