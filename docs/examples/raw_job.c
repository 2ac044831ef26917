// Runs one instruction with no compiler: first so that it faults, then as it should, with waves.
#include <inttypes.h>
#include <stdio.h>
#include <weft.h>

enum { BYTES = 256 };

static weft_status load_bytes(weft_device *device, const char *waves_path) {
  weft_instr load = {.header = {.opcode = WEFT_OP_LOAD},
                     .load = {.sram = WEFT_SRAM_ACT, .region = 0, .bytes = BYTES, .rows = 1, .planes = 1}};
  uint8_t encoded[WEFT_INSTR_BYTES];
  weft_code *code;
  WEFT_TRY(weft_encode(&load, encoded));
  WEFT_TRY(weft_device_load_code(device, weft_device_config(device), encoded, 1, &code));

  weft_job job = {.size = sizeof job, .code = code, .count = 1};
  WEFT_TRY(weft_device_allocate(device, BYTES, &job.regions[0].base));
  weft_wait_options wait = {.size = sizeof wait, .cycle_limit = 10000};

  job.regions[0].bytes = BYTES - 1;
  WEFT_TRY(weft_device_submit(device, &job));
  if (weft_device_wait(device, &wait) != WEFT_FAULT) return WEFT_FAIL(WEFT_MISMATCH, "the short region did not fault");
  printf("%s\n", weft_last_error());
  WEFT_TRY(weft_device_recover(device));

  job.regions[0].bytes = BYTES;
  weft_waves_options waves = {.size = sizeof waves, .path = waves_path, .scope = "load,queues"};
  weft_counters counters = {.size = sizeof counters};
  WEFT_TRY(weft_device_start_waves(device, &waves));
  WEFT_TRY(weft_device_run(device, &job, &wait, &counters));
  printf("%" PRIu64 " bytes in %" PRIu64 " cycles\n", counters.bytes_loaded, counters.cycles);
  return weft_device_stop_waves(device);
}

int main(int argc, char **argv) {
  weft_device *device = NULL;
  weft_status status = weft_device_open(NULL, &device);
  if (status == WEFT_OK) status = load_bytes(device, argc > 1 ? argv[1] : "raw_job.fst");
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  weft_device_close(device);
  return status != WEFT_OK;
}
