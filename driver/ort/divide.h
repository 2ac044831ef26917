// Divides a graph into the parts that Weft takes, and the nodes that stay with the runtime.
#ifndef DRIVER_ORT_DIVIDE_H
#define DRIVER_ORT_DIVIDE_H

#include "driver/ort/view.h"

// Each part is connected, and no path leaves it and comes back. The view owns the parts, which list only their nodes.
WEFT_CHECKED weft_status divide(view *v, const weft_session *session, view_part **parts, size_t *count);

#endif
