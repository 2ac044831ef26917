// The client, its one device and that device's one memory. None has any state, so each handle is only an address.
#include <stdio.h>
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

static char handles[4];
#define CLIENT ((PJRT_Client *)&handles[0])
#define DESCRIPTION ((PJRT_DeviceDescription *)&handles[1])
PJRT_Device *const pjrt_device = (PJRT_Device *)&handles[2];
PJRT_Memory *const pjrt_memory = (PJRT_Memory *)&handles[3];

static weft_status apply_option(const PJRT_NamedValue *option) {
  char *key = strndup(option->name, option->name_size), *value = NULL;
  weft_status status = WEFT_OK;
  if (option->type == PJRT_NamedValue_kString)
    value = strndup(option->string_value, option->value_size);
  else if (option->type != PJRT_NamedValue_kInt64)
    status = WEFT_FAIL(WEFT_BAD_INPUT, "option '%s' is neither a string nor an integer", key ? key : "");
  else if (asprintf(&value, "%lld", (long long)option->int64_value) < 0)
    value = NULL;
  if (status == WEFT_OK) status = key && value ? weft_pjrt_set(key, value) : WEFT_OUT_OF_MEMORY();
  free(key);
  free(value);
  return status;
}

// JAX gives these to every plug-in in a distributed program.
static bool is_about_cluster(const PJRT_NamedValue *option) {
  static const char *const names[] = {"node_id", "num_nodes", "partition_index"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (option->name_size == strlen(names[i]) && memcmp(option->name, names[i], option->name_size) == 0) return true;
  return false;
}

PJRT_Error *pjrt_Client_Create(PJRT_Client_Create_Args *args) {
  weft_status status = WEFT_OK;
  for (size_t i = 0; i < args->num_options && status == WEFT_OK; i++)
    if (!is_about_cluster(&args->create_options[i])) status = apply_option(&args->create_options[i]);
  args->client = CLIENT;
  return pjrt_error(status);
}

static PJRT_Error *look_up(int id, PJRT_Device **device) {
  *device = pjrt_device;
  return id == 0 ? NULL : pjrt_error(WEFT_FAIL(WEFT_BAD_INPUT, "Weft has only device 0, not %d", id));
}

PJRT_Error *pjrt_Client_LookupDevice(PJRT_Client_LookupDevice_Args *args) { return look_up(args->id, &args->device); }

PJRT_Error *pjrt_Client_LookupAddressableDevice(PJRT_Client_LookupAddressableDevice_Args *args) {
  return look_up(args->local_hardware_id, &args->addressable_device);
}

PJRT_Error *pjrt_Client_DefaultDeviceAssignment(PJRT_Client_DefaultDeviceAssignment_Args *args) {
  if (args->num_replicas != 1 || args->num_partitions != 1 || args->default_assignment_size < 1)
    return pjrt_error(WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has one device, so use one replica and one partition"));
  args->default_assignment[0] = 0;
  return NULL;
}

PJRT_ANSWER(Client_Destroy, )
PJRT_ANSWER(Client_PlatformName, PJRT_TEXT(platform_name, "weft"))
PJRT_ANSWER(Client_PlatformVersion, PJRT_TEXT(platform_version, WEFT_VERSION))
PJRT_ANSWER(Client_ProcessIndex, args->process_index = 0)
PJRT_ANSWER(Client_Devices, args->devices = &pjrt_device, args->num_devices = 1)
PJRT_ANSWER(Client_AddressableDevices, args->addressable_devices = &pjrt_device, args->num_addressable_devices = 1)
PJRT_ANSWER(Client_AddressableMemories, args->addressable_memories = &pjrt_memory, args->num_addressable_memories = 1)

PJRT_ANSWER(DeviceDescription_Id, args->id = 0)
PJRT_ANSWER(DeviceDescription_ProcessIndex, args->process_index = 0)
PJRT_ANSWER(DeviceDescription_Attributes, args->attributes = NULL, args->num_attributes = 0)
PJRT_ANSWER(DeviceDescription_Kind, PJRT_TEXT(device_kind, "Weft"))
PJRT_ANSWER(DeviceDescription_DebugString, PJRT_TEXT(debug_string, "weft:0"))
PJRT_ANSWER(DeviceDescription_ToString, PJRT_TEXT(to_string, "WeftDevice(id=0)"))

PJRT_ANSWER(Device_GetDescription, args->device_description = DESCRIPTION)
PJRT_ANSWER(Device_IsAddressable, args->is_addressable = true)
PJRT_ANSWER(Device_LocalHardwareId, args->local_hardware_id = 0)
PJRT_ANSWER(Device_AddressableMemories, args->memories = &pjrt_memory, args->num_memories = 1)
PJRT_ANSWER(Device_DefaultMemory, args->memory = pjrt_memory)

PJRT_LOCKED(Device_MemoryStats) {
  // Optional figures follow, each with a flag that says whether it is set.
  if (args->struct_size > sizeof *args) memset(args + 1, 0, args->struct_size - sizeof *args);
  args->bytes_in_use = (int64_t)core_allocated_bytes();
  return WEFT_OK;
}

PJRT_ANSWER(Memory_Id, args->id = 0)
PJRT_ANSWER(Memory_Kind, PJRT_TEXT(kind, PJRT_MEMORY_KIND))
PJRT_ANSWER(Memory_Kind_Id, args->kind_id = 0)
PJRT_ANSWER(Memory_DebugString, PJRT_TEXT(debug_string, "weft:0 external memory"))
PJRT_ANSWER(Memory_ToString, PJRT_TEXT(to_string, "WeftMemory(id=0)"))
PJRT_ANSWER(Memory_AddressableByDevices, args->devices = &pjrt_device, args->num_devices = 1)
