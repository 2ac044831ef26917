// What all the models on a device have cost.
#include <string.h>

#include "driver/api/device.h"
#include "driver/api/ledger.h"

// Not the device's own lock, which a run holds for as long as it takes.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void device_count(weft_device *device, const weft_report *sample) {
  pthread_mutex_lock(&lock);
  ledger_sum_reports(device->totals, sample);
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
