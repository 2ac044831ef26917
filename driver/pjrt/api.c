// The table of entry points, errors and events.
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

struct PJRT_Error {
  int code;
  char *message;
};

static PJRT_Error out_of_memory = {PJRT_Error_Code_RESOURCE_EXHAUSTED, "out of host memory"};

static int error_code(weft_status status) {
  switch (status) {
    case WEFT_BAD_INPUT:
    case WEFT_IO: return PJRT_Error_Code_INVALID_ARGUMENT;
    case WEFT_UNSUPPORTED: return PJRT_Error_Code_UNIMPLEMENTED;
    case WEFT_NO_MEMORY: return PJRT_Error_Code_RESOURCE_EXHAUSTED;
    case WEFT_TIMEOUT: return PJRT_Error_Code_DEADLINE_EXCEEDED;
    case WEFT_INTERRUPTED: return PJRT_Error_Code_CANCELLED;
    default: return PJRT_Error_Code_INTERNAL;
  }
}

PJRT_Error *pjrt_error(weft_status status) {
  if (status == WEFT_OK) return NULL;
  size_t size = strlen(weft_last_error()) + 1;
  PJRT_Error *error = malloc(sizeof *error + size);
  if (!error) return &out_of_memory;
  *error = (PJRT_Error){error_code(status), memcpy(error + 1, weft_last_error(), size)};
  return error;
}

void pjrt_Error_Destroy(PJRT_Error_Destroy_Args *args) {
  if (args->error != &out_of_memory) free(args->error);
}

void pjrt_Error_Message(PJRT_Error_Message_Args *args) { PJRT_TEXT(message, args->error->message); }

PJRT_ANSWER(Error_GetCode, args->code = args->error->code)

PJRT_Event *pjrt_ready_event(void) {
  static char event;
  return (PJRT_Event *)&event;
}

PJRT_ANSWER(Event_Destroy, )
PJRT_ANSWER(Event_IsReady, args->is_ready = true)
PJRT_ANSWER(Event_Error, )
PJRT_ANSWER(Event_Await, )
PJRT_ANSWER(Event_OnReady, args->callback(NULL, args->user_arg))

// A context carries data for custom calls, of which we have none.
PJRT_ANSWER(ExecuteContext_Create, args->context = pjrt_ready_event())
PJRT_ANSWER(ExecuteContext_Destroy, )

// XLA converts each program to this version before it hands it over.
#define VERSION_NAME "stablehlo_current_version"
static const PJRT_NamedValue stablehlo_version = {sizeof stablehlo_version,
                                                  .name = VERSION_NAME,
                                                  .name_size = sizeof VERSION_NAME - 1,
                                                  .type = PJRT_NamedValue_kInt64List,
                                                  .int64_array_value = (const int64_t[]){1, 0, 0},
                                                  .value_size = 3};

PJRT_ANSWER(Plugin_Initialize, )
PJRT_ANSWER(Plugin_Attributes, args->attributes = &stablehlo_version, args->num_attributes = 1)

#define CALL(name, fields)
#define VOID_CALL(name, fields)
// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function.
#define REFUSED(name)                                                                      \
  PJRT_Error *pjrt_##name(void *args) {                                                    \
    (void)args;                                                                            \
    return pjrt_error(WEFT_FAIL(WEFT_UNSUPPORTED, "Weft does not implement PJRT_" #name)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#include "driver/pjrt/calls.def"
#undef CALL
#undef VOID_CALL
#undef REFUSED

const void *weft_pjrt_api(void) {
  // Later versions of XLA look past the table's end for entry points that may be NULL.
  static const struct {
    PJRT_Api api;
    void *later[256];
  } table = {.api = {
                 .struct_size = sizeof(PJRT_Api),
                 .pjrt_api_version = {sizeof(PJRT_Api_Version), NULL, PJRT_API_MAJOR, PJRT_API_MINOR},
#define REFUSED(name) .PJRT_##name = pjrt_##name,
#define CALL(name, fields) REFUSED(name)
#define VOID_CALL(name, fields) REFUSED(name)
#include "driver/pjrt/calls.def"
             }};
  return &table.api;
}
