// Runs a node that stands for one of Weft's parts. The delegate's `data` is its weft_session.
#ifndef DRIVER_LITERT_KERNEL_H
#define DRIVER_LITERT_KERNEL_H

#include "driver/litert/abi.h"
#include "weft_status.h"

extern const TfLiteRegistration kernel_registration;

// Passes a failure's message on to the interpreter.
TfLiteStatus kernel_status(TfLiteContext *context, weft_status status);

#endif
