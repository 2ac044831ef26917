// All of Weft's C API. docs/guides/c-api.md is its manual.
#ifndef WEFT_H
#define WEFT_H

#include "weft_device.h"
#include "weft_flow.h"
#include "weft_graph.h"
#include "weft_model.h"
#include "weft_ops.h"
#include "weft_program.h"
#include "weft_session.h"

#endif
