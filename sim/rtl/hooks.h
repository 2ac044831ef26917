// Included before all of Verilator's code. A library must not print, so its messages come to core.cpp.
#ifndef SIM_RTL_HOOKS_H
#define SIM_RTL_HOOKS_H

int core_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define VL_PRINTF core_print

#endif
