// The table of entry points, and those that concern the plug-in as a whole.
#include "driver/pjrt/plugin.h"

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
