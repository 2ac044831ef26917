// The result type of every Weft function that can fail.
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  WEFT_OK,
  WEFT_BAD_INPUT,    // a wrong argument, or a malformed file
  WEFT_UNSUPPORTED,  // well formed, but outside what Weft does or past a stated limit
  WEFT_NO_MEMORY,    // on the host or on the device
  WEFT_IO,           // a file or a child process failed
  WEFT_FAULT,        // the device stopped on a fault, or broke an assertion
  WEFT_TIMEOUT,      // the cycle limit passed
  WEFT_MISMATCH,     // two results that must agree do not, or a verification failed
  WEFT_INTERRUPTED,  // the caller asked to stop
  WEFT_INTERNAL,     // a bug in Weft
} weft_status;

#define WEFT_CHECKED __attribute__((warn_unused_result))
#define WEFT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// The cause and place of this thread's latest failure. Valid until the thread's next Weft call.
const char *weft_last_error(void);

// Replaces this thread's message. The arguments may include weft_last_error().
void weft_set_error(const char *format, ...) WEFT_PRINTF(1);

// Puts "<formatted>: " before this thread's message unless `status` is WEFT_OK. Returns `status`.
weft_status weft_error_at(weft_status status, const char *format, ...) WEFT_PRINTF(2);

// Sets the message and yields `status`. A macro, so that static analysis sees the value.
#define WEFT_FAIL(status, ...) (weft_set_error(__VA_ARGS__), (status))
#define WEFT_OUT_OF_MEMORY() WEFT_FAIL(WEFT_NO_MEMORY, "out of host memory in %s", __func__)

#define WEFT_TRY(call)                    \
  do {                                    \
    weft_status tried_ = (call);          \
    if (tried_ != WEFT_OK) return tried_; \
  } while (0)

#ifdef __cplusplus
}
#endif
#endif
