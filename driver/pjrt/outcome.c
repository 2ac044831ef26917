// How a call ends: with an error, or with the one event.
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
