// Included before every file of the firmware's library. Without an instruction for it, the fma of picolibc and newlib
// rounds twice, and kernels would give other bits than on the host.
#ifndef DRIVER_RUNTIME_BARE_FUSED_H
#define DRIVER_RUNTIME_BARE_FUSED_H

#include <math.h>

float weft_fused_float(float a, float b, float c);
double weft_fused_double(double a, double b, double c);

#ifndef __FP_FAST_FMAF
#define fmaf weft_fused_float
#endif
#ifndef __FP_FAST_FMA
#define fma weft_fused_double
#endif

#endif
