// For a framework's plug-in: runs parts of its model, each written in the format of one of the importers.
// Any thread may call, and calls take turns.
#ifndef WEFT_SESSION_H
#define WEFT_SESSION_H

#include "weft_model.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- The process's shared device, which is Python's ext_dev(0)

// Opens it with the defaults, unless it is open. Its waves are completed when the process exits.
WEFT_CHECKED weft_status weft_shared_device(weft_device **device);

// Closes it and opens it with these options. Sessions take the latency, tuning file and denylist of `compiling`, unless
// they have their own. Either may be NULL.
WEFT_CHECKED weft_status weft_shared_open(const weft_device_options *options, const weft_compile_options *compiling,
                                          weft_device **device);

// Takes the parts out of its memory. Each comes back when it next runs.
void weft_shared_vacate(void);

// Also vacates it, and resets its totals. Refuses while anything else is in its memory.
WEFT_CHECKED weft_status weft_shared_close(void);

// A JSON array with the report of each part that has run, for each set of input shapes. The caller passes it to free().
WEFT_CHECKED weft_status weft_shared_reports_json(char **json);
void weft_shared_clear_reports(void);

// ---- Sessions

// The options with which one model runs.
typedef struct weft_session weft_session;

// docs/reference/plug-ins.md lists the keys. A session whose options ask for another core than the shared device opens
// one for itself, whose work still goes into the shared device's totals.
WEFT_CHECKED weft_status weft_session_create(const char *const *keys, const char *const *values, int count,
                                             weft_session **created);
void weft_session_destroy(weft_session *session);  // takes NULL too; its parts keep what they need

// Some nodes of the framework's, written as a TFLite or ONNX model.
typedef struct {
  size_t size;
  const void *bytes;
  size_t byte_count;
  const weft_type *inputs;  // of all the model's inputs, in order
  int input_count, node_count;
  bool guessed;  // the shapes are stand-ins for open ones, so a clash between them counts against no node
} weft_candidate;

// Clears the flag in `taken` of each node that the framework should keep: those that the importer refuses or the option
// `leave` names, or all if none handles 8-bit or 16-bit integers. What follows such a node may not have been examined,
// so divide the rest and ask again, until no flag is cleared.
WEFT_CHECKED weft_status weft_session_ask(const weft_session *session, const weft_candidate *candidate, bool *taken);

// The nodes that were left since the latest session was created, as a JSON array of objects with "name", "op" and
// "reason". The caller passes it to free(). A plug-in adds those that it does not ask about.
WEFT_CHECKED weft_status weft_left_nodes_json(char **json);
void weft_leave_node(const char *name, const char *op, const char *reason);

// ---- Parts

// A model that is compiled for the shapes that it is given, and keeps its latest few programs. It has no state of its
// own: the present values follow its inputs, and the next ones its outputs.
typedef struct weft_part weft_part;

// Copies the bytes, which are what weft_compile_bytes takes.
WEFT_CHECKED weft_status weft_part_create(weft_session *session, const void *bytes, size_t size, weft_part **created);
void weft_part_destroy(weft_part *part);  // takes NULL too

// Reads only the inputs' types, and sets only the outputs'.
WEFT_CHECKED weft_status weft_part_prepare(weft_part *part, const weft_argument *inputs, int input_count,
                                           weft_argument *outputs, int output_count);
WEFT_CHECKED weft_status weft_part_run(weft_part *part, const weft_argument *inputs, int input_count,
                                       const weft_argument *outputs, int output_count);

#ifdef __cplusplus
}
#endif
#endif
