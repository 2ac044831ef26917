// Appends what a model has just run to an operator log.
#ifndef DRIVER_API_OPERATOR_LOG_H
#define DRIVER_API_OPERATOR_LOG_H

#include "weft_model.h"

// Does nothing unless the model has a log.
WEFT_CHECKED weft_status operator_log_append(const weft_model *model);

void operator_log_close(weft_model *model);

#endif
