// What all the models on a device have cost.
#include <string.h>

#include "driver/api/device.h"

// Not the device's own lock, which a run holds for as long as it takes.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void add_cost(weft_cost *sum, const weft_cost *cost, bool timed) {
  sum->cycles = timed && sum->cycles >= 0 ? sum->cycles + cost->cycles : -1;
  sum->macs += cost->macs, sum->host_macs += cost->host_macs, sum->host_elements += cost->host_elements;
  sum->bytes_loaded += cost->bytes_loaded, sum->bytes_stored += cost->bytes_stored;
}

void device_count(weft_device *device, const weft_report *sample, bool timed) {
  pthread_mutex_lock(&lock);
  weft_report *totals = device->totals;
  totals->samples++, totals->counted_macs += sample->counted_macs, totals->sim_seconds += sample->sim_seconds;
  add_cost(&totals->cost, &sample->cost, timed);
  pthread_mutex_unlock(&lock);
}

void device_take_totals(weft_report *totals, weft_report *copy, bool reset) {
  pthread_mutex_lock(&lock);
  if (copy) *copy = *totals;
  if (reset) *totals = (weft_report){0};
  pthread_mutex_unlock(&lock);
}

void weft_device_totals(weft_device *device, weft_report *totals, size_t size, bool reset) {
  weft_report copy;
  device_take_totals(device->totals, &copy, reset);
  memset(totals, 0, size);
  memcpy(totals, &copy, size < sizeof copy ? size : sizeof copy);
}
