// A session's options, and the device that they lead to.
#ifndef DRIVER_API_SESSION_H
#define DRIVER_API_SESSION_H

#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/pool.h"
#include "weft_session.h"

struct weft_session {
  pool memory;
  weft_device_options device;
  weft_compile_options compiling;
  config_file config;
  const char *config_path, *leave, *report_path;
  bool needs_own;  // an option other than `backend` describes the core

  // These need the shared lock.
  int holders, part_count;
  weft_device *own;
};

// Both need the shared lock. The options point into the session, the device and the shared state.
WEFT_CHECKED weft_status session_target(weft_session *session, weft_device **device, weft_compile_options *options);
void session_release(weft_session *session);

#endif
