// The report as one page that needs no other file.
#ifndef DRIVER_TOOLS_REPORT_HTML_H
#define DRIVER_TOOLS_REPORT_HTML_H

#include "driver/tools/report/timeline.h"

// The model's back end must count cycles.
WEFT_CHECKED weft_status html_write(const weft_model *model, const timeline *t, const char *title, const char *path);

#endif
