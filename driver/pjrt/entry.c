// All of libweft_pjrt.so. The plug-in itself is in libweft, so that a process that also uses that has one simulator.
#include "weft_pjrt.h"

const void *GetPjrtApi(void) { return weft_pjrt_api(); }
