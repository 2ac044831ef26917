// The system's addresses, for its firmware and its simulator. soc.sv and firmware/soc.ld have the same ones.
#ifndef SIM_SOC_MAP_H
#define SIM_SOC_MAP_H

// Nothing lies below the local memory, so that a null pointer is caught.
#define SOC_LOCAL 0x00010000u
#define SOC_EXTERNAL 0x00100000u
#define SOC_MEMORY_END 0x80000000u

#define SOC_WEFT 0x80000000u
#define SOC_UART 0x80001000u   // a write sends a byte; reads 1 while it is busy
#define SOC_TIMER 0x80002000u  // counts down from what is written, and interrupts at 0

// Firmware signals the simulator with a write to word `soc_signal_kind` here.
#define SOC_SIGNALS 0xf0000000u

typedef enum {
  SOC_EXIT,       // with this exit status
  SOC_READY,      // for the next request, in the mailbox at this address
  SOC_LAYER,      // the processor works for this layer from now on
  SOC_STEP,       // the next start of the core is for this step of the program
  SOC_CORE_DONE,  // the mailbox has the counters of the core's latest run
  SOC_SIGNAL_KINDS,
} soc_signal_kind;

enum { SOC_UART_BIT_CYCLES = 4 };

#endif
