// What the library and its VPI module inside vvp say to each other, one packet each way at a time. The module speaks
// first, once the design is loaded. Only the core's pins cross: the memory stays in the library.
#ifndef SIM_VPI_PROTOCOL_H
#define SIM_VPI_PROTOCOL_H

#include "sim/bench.h"

// The descriptors that a child inherits: its end of the socket, and the compiled design.
enum { LINK_SOCKET = 3, LINK_IMAGE = 4 };

enum { LINK_TEXT_BYTES = 4096 };

typedef enum { LINK_CLOCK, LINK_START_WAVES, LINK_WRITE_KEPT_WAVES, LINK_STOP_WAVES } link_command;

typedef struct {
  link_command command;
  core_inputs inputs;
  uint64_t wave_cycle;  // the number in the waves of the cycle that this edge starts, or 0 to leave it out
  bool leads;           // the cycle before it belongs in the waves too, and is not there yet
} link_request;

// Follows LINK_START_WAVES, in a packet of its own.
typedef struct {
  char path[LINK_TEXT_BYTES], scope[LINK_TEXT_BYTES];
  uint64_t byte_limit;
  uint32_t kept_cycles;
} link_waves;

// Is cut after the message's last byte.
typedef struct {
  weft_status status;
  uint32_t bus_bytes;
  core_outputs outputs;
  char message[LINK_TEXT_BYTES];
} link_reply;

#endif
