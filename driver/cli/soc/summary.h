// What a session's samples cost, for the terminal and as JSON.
#ifndef DRIVER_CLI_SOC_SUMMARY_H
#define DRIVER_CLI_SOC_SUMMARY_H

#include "driver/cli/soc/session.h"

WEFT_CHECKED weft_status summary_print(const session *s);
WEFT_CHECKED weft_status summary_save(const session *s, const char *path);

#endif
