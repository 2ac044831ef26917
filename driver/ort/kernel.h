// Runs a node into which the runtime has fused one of Weft's parts.
#ifndef DRIVER_ORT_KERNEL_H
#define DRIVER_ORT_KERNEL_H

#include "driver/ort/runtime.h"

// `graph` holds the nodes that went into `fused`.
WEFT_CHECKED weft_status kernel_create(weft_session *session, const OrtGraph *graph, const OrtNode *fused,
                                       OrtNodeComputeInfo **created);
void kernel_destroy(OrtNodeComputeInfo *info);  // takes NULL too

#endif
