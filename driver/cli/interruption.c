#include "driver/cli/interruption.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static atomic_bool interrupted;
static struct sigaction usual_int, usual_term;

static void interrupt(int signal_number) {
  (void)signal_number;
  interrupted = true;
  interruption_release();
}

const atomic_bool *interruption_catch(void) {
  struct sigaction orderly = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &orderly, &usual_int);
  sigaction(SIGTERM, &orderly, &usual_term);
  return &interrupted;
}

void interruption_release(void) {
  sigaction(SIGINT, &usual_int, NULL);
  sigaction(SIGTERM, &usual_term, NULL);
}
