// Puts a device's failure in the model's terms.
#ifndef DRIVER_API_BLAME_H
#define DRIVER_API_BLAME_H

#include "driver/api/model.h"

// After a fault or a lockstep difference in the model's present step, adds the layer's name to the message, and the
// wrong element if it can be told. Returns `status`.
weft_status blame_in_model(const weft_model *model, weft_status status);

#endif
