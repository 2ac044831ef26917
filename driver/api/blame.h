// Puts a device's failure in the model's terms.
#ifndef DRIVER_API_BLAME_H
#define DRIVER_API_BLAME_H

#include "compiler/program/program.h"
#include "weft_device.h"

// After a fault or a lockstep difference in this step, adds the layer's name to the message, and the
// wrong element if it can be told. Returns `status`.
weft_status blame_in_model(weft_device *device, const graph *g, const program_step *step, weft_status status);

#endif
