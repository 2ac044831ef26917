// A child process that cannot hang its parent, or outlive child_stop or the parent's exit.
#ifndef SIM_VPI_CHILD_H
#define SIM_VPI_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "weft_status.h"

enum { CHILD_LOG_BYTES = 1024 };

// A zeroed value is a child that never started. One that runs must not move.
typedef struct child {
  struct child *next;
  const char *name;
  pid_t pid, parent;
  int socket, log;
  off_t log_read;
  char ending[CHILD_LOG_BYTES + 128];  // how it ended, once it has
} child;

// Runs `arguments[0]`, from the PATH, with the other end of a socket as LINK_SOCKET and `image` as LINK_IMAGE.
// `arguments[0]` is kept. What the child prints goes to a log.
WEFT_CHECKED weft_status child_start(child *c, const char *const *arguments, int image);

// If the child has ended, or sends nothing for `seconds`, these stop it and say why, as does every later call.
WEFT_CHECKED weft_status child_send(child *c, const void *packet, size_t size);
WEFT_CHECKED weft_status child_receive(child *c, void *packet, size_t size, int seconds);

// Waits until it ends, and fails unless it ends well.
WEFT_CHECKED weft_status child_finish(child *c, int seconds);

// Ends it and its own children at once.
void child_stop(child *c);

// Whether it has printed anything since the previous call, and the start of that.
bool child_take_log(child *c, char text[CHILD_LOG_BYTES]);

// Negative once it has ended.
double child_cpu_seconds(const child *c);

// Moves a descriptor above those that a child is given. Passes -1 on.
int child_clear_descriptor(int descriptor);

#endif
