// The VPI module that vvp loads. The core is the root of the design, and this module is all of its test bench that runs
// in vvp: it holds simulated time still until the library asks for the next clock edge.
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/vpi/module/pins.h"
#include "sim/vpi/module/recorder.h"
#include "sim/waves/window.h"

// In the design's finest unit of time. Long, so that any delays in a netlist's cells have settled.
enum { HALF_CYCLE = 1 << 24 };

enum { GRACE_SECONDS = 2 };

static vpiHandle core;
static link_request request;
static link_reply reply;
static pthread_mutex_t leaving = PTHREAD_MUTEX_INITIALIZER;

static _Noreturn void leave(void) {
  pthread_mutex_lock(&leaving);
  recorder_stop();
  _exit(0);
}

// If the library's process dies while the design is loading, or is stuck in a loop, nothing else would notice.
static void *watch_parent(void *unused) {
  struct pollfd watched = {.fd = LINK_SOCKET};
  while (poll(&watched, 1, -1) <= 0) continue;
  sleep(GRACE_SECONDS);
  pthread_mutex_lock(&leaving);
  _exit(0);
  return unused;
}

// Keeps the first failure of a request.
static void note(weft_status status) {
  if (status == WEFT_OK || reply.status != WEFT_OK) return;
  reply.status = status;
  snprintf(reply.message, sizeof reply.message, "%s", weft_last_error());
}

static void answer(void) {
  fflush(stdout);  // the library looks there for failed assertions
  size_t size = offsetof(link_reply, message) + strlen(reply.message) + 1;
  if (send(LINK_SOCKET, &reply, size, MSG_NOSIGNAL) < 0) leave();
  reply.status = WEFT_OK;
  reply.message[0] = '\0';
}

static void receive(void *packet, size_t size) {
  ssize_t received;
  while ((received = recv(LINK_SOCKET, packet, size, 0)) < 0 && errno == EINTR) continue;
  if (received != (ssize_t)size) leave();
}

static void call_back(PLI_INT32 reason, PLI_UINT32 delay, PLI_INT32 (*routine)(p_cb_data)) {
  s_vpi_time time = {.type = vpiSimTime, .low = delay};
  vpi_free_object(vpi_register_cb(&(s_cb_data){.reason = reason, .cb_rtn = routine, .time = &time}));
}

static void sample(uint64_t before_edge) {
  if (request.wave_cycle) note(recorder_sample(request.wave_cycle * WAVES_CYCLE_TIME - before_edge));
}

static PLI_INT32 raise_clock(p_cb_data unused);

// Answers requests until one needs time to pass.
static void serve(void) {
  for (;;) {
    answer();
    receive(&request, sizeof request);
    link_waves waves;
    switch (request.command) {
      case LINK_CLOCK:
        if (request.leads) sample(WAVES_CYCLE_TIME);
        pins_set_clock(false);
        pins_drive(&request.inputs);
        call_back(cbAfterDelay, HALF_CYCLE, raise_clock);
        return;
      case LINK_START_WAVES:
        receive(&waves, sizeof waves);
        note(recorder_start(core, &waves));
        break;
      case LINK_WRITE_KEPT_WAVES: note(recorder_write_kept()); break;
      case LINK_STOP_WAVES: note(recorder_stop()); break;
    }
  }
}

static PLI_INT32 end_cycle(p_cb_data unused) {
  (void)unused;
  sample(0);
  weft_status known = pins_read(&reply.outputs);
  if (!request.inputs.reset) note(known);
  serve();
  return 0;
}

static PLI_INT32 raise_clock(p_cb_data unused) {
  (void)unused;
  sample(WAVES_CYCLE_TIME / 2);
  pins_set_clock(true);
  call_back(cbAfterDelay, HALF_CYCLE, end_cycle);
  return 0;
}

static PLI_INT32 greet(p_cb_data unused) {
  (void)unused;
  core = vpi_handle_by_name("weft_core", NULL);
  note(core ? pins_find(core, &reply.bus_bytes) : WEFT_FAIL(WEFT_BAD_INPUT, "the design has no module weft_core"));
  serve();
  return 0;
}

// Values that are put before the first step are lost when the nets take their initial ones.
static PLI_INT32 start(p_cb_data unused) {
  (void)unused;
  call_back(cbAfterDelay, 1, greet);
  return 0;
}

// The design has called $finish or $fatal.
static PLI_INT32 finish(p_cb_data unused) {
  (void)unused;
  recorder_stop();
  return 0;
}

static void load(void) {
  pthread_t watcher;
  pthread_create(&watcher, NULL, watch_parent, NULL);
  call_back(cbStartOfSimulation, 0, start);
  call_back(cbEndOfSimulation, 0, finish);
}

void (*vlog_startup_routines[])(void) = {load, NULL};
