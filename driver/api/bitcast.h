// Gives a tensor's elements in another layout.
#ifndef DRIVER_API_BITCAST_H
#define DRIVER_API_BITCAST_H

#include "weft_ops.h"

// As weft_bitcast.
WEFT_CHECKED weft_status bitcast_run(weft_device *device, const weft_argument *source, const weft_layout *source_layout,
                                     const weft_layout *result_layout, weft_argument *result);

#endif
