// The Verilated core as a UIO device, for the library's own object code. Its sysfs is a folder of files. The linker
// sends the calls on its device file here, and each access to its registers traps.
#ifndef TESTS_PLATFORMS_STAND_IN_H
#define TESTS_PLATFORMS_STAND_IN_H

#include "sim/backend.h"

enum { STAND_IN_ADDRESS = 0x10000000, STAND_IN_BYTES = 4 << 20 };

typedef struct {
  const char *root;
  sim_device sim;
  int interrupts, empty_polls;
  int poll_error;  // the next poll fails with this errno
} stand_in_device;

extern stand_in_device stand_in;

// A fresh core as uio2, named "weft", beside another kind of device as uio0.
void stand_in_plug(void);

// Writes a file of /sys/class/uio, such as "uio2/name".
void stand_in_set(const char *attribute, const char *value);

#endif
