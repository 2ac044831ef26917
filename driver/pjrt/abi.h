// The part of PJRT's C interface that we use, under XLA's names. jaxlib ships no header for it.
#ifndef DRIVER_PJRT_ABI_H
#define DRIVER_PJRT_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A later version makes XLA call entry points that this table lacks.
enum { PJRT_API_MAJOR = 0, PJRT_API_MINOR = 67 };

enum {
  PJRT_Error_Code_CANCELLED = 1,
  PJRT_Error_Code_INVALID_ARGUMENT = 3,
  PJRT_Error_Code_DEADLINE_EXCEEDED = 4,
  PJRT_Error_Code_RESOURCE_EXHAUSTED = 8,
  PJRT_Error_Code_UNIMPLEMENTED = 12,
  PJRT_Error_Code_INTERNAL = 13,
  PJRT_NamedValue_kString = 0,
  PJRT_NamedValue_kInt64 = 1,
  PJRT_NamedValue_kInt64List = 2,
  PJRT_Buffer_MemoryLayout_Type_Tiled = 0,
  PJRT_Buffer_Type_PRED = 1,
  PJRT_Buffer_Type_S8 = 2,
  PJRT_Buffer_Type_S16 = 3,
  PJRT_Buffer_Type_S32 = 4,
  PJRT_Buffer_Type_S64 = 5,
  PJRT_Buffer_Type_U8 = 6,
  PJRT_Buffer_Type_U16 = 7,
  PJRT_Buffer_Type_U32 = 8,
  PJRT_Buffer_Type_U64 = 9,
  PJRT_Buffer_Type_F16 = 10,
  PJRT_Buffer_Type_F32 = 11,
  PJRT_Buffer_Type_F64 = 12,
  PJRT_Buffer_Type_BF16 = 13,
  PJRT_Buffer_Type_C64 = 14,
  PJRT_Buffer_Type_C128 = 15,
};

typedef struct PJRT_Error PJRT_Error;
typedef struct PJRT_Event PJRT_Event;
typedef struct PJRT_Client PJRT_Client;
typedef struct PJRT_Device PJRT_Device;
typedef struct PJRT_DeviceDescription PJRT_DeviceDescription;
typedef struct PJRT_Memory PJRT_Memory;
typedef struct PJRT_Buffer PJRT_Buffer;
typedef struct PJRT_Executable PJRT_Executable;
typedef struct PJRT_LoadedExecutable PJRT_LoadedExecutable;

typedef void pjrt_ready_callback(PJRT_Error *error, void *user_arg);
typedef void pjrt_deleter(void *bytes);

#define PJRT_STRUCT(name, fields) \
  typedef struct {                \
    size_t struct_size;           \
    void *extension_start;        \
    fields                        \
  } PJRT_##name;

// clang-format off
PJRT_STRUCT(Api_Version, int major_version; int minor_version;)
PJRT_STRUCT(NamedValue, const char *name; size_t name_size; int type;
            union { const char *string_value; int64_t int64_value; const int64_t *int64_array_value; };
            size_t value_size;)
PJRT_STRUCT(Program, char *code; size_t code_size; const char *format; size_t format_size;)
PJRT_STRUCT(Buffer_MemoryLayout_Tiled, const int64_t *minor_to_major; size_t minor_to_major_size;
            const int64_t *tile_dims; const size_t *tile_dim_sizes; size_t num_tiles;)
PJRT_STRUCT(Buffer_MemoryLayout, PJRT_Buffer_MemoryLayout_Tiled tiled; int type;)
PJRT_STRUCT(ExecuteOptions, void *send_callbacks; void *recv_callbacks; size_t num_send_ops; size_t num_recv_ops;
            int launch_id; const int64_t *non_donatable_input_indices; size_t num_non_donatable_input_indices;)
// clang-format on

#define CALL(name, fields) PJRT_STRUCT(name##_Args, fields) PJRT_Error *pjrt_##name(PJRT_##name##_Args *args);
#define VOID_CALL(name, fields) PJRT_STRUCT(name##_Args, fields) void pjrt_##name(PJRT_##name##_Args *args);
#define REFUSED(name) PJRT_Error *pjrt_##name(void *args);
#include "driver/pjrt/calls.def"
#undef CALL
#undef VOID_CALL
#undef REFUSED

typedef struct {
  size_t struct_size;
  void *extension_start;
  PJRT_Api_Version pjrt_api_version;
#define REFUSED(name) __typeof__(pjrt_##name) *PJRT_##name;
#define CALL(name, fields) REFUSED(name)
#define VOID_CALL(name, fields) REFUSED(name)
#include "driver/pjrt/calls.def"
#undef CALL
#undef VOID_CALL
#undef REFUSED
} PJRT_Api;

#endif
