// Arrays in the core's external memory.
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

static const int element_types[WEFT_DTYPE_COUNT] = {
    [WEFT_INT8] = PJRT_Buffer_Type_S8,     [WEFT_UINT8] = PJRT_Buffer_Type_U8,   [WEFT_INT16] = PJRT_Buffer_Type_S16,
    [WEFT_UINT16] = PJRT_Buffer_Type_U16,  [WEFT_INT32] = PJRT_Buffer_Type_S32,  [WEFT_UINT32] = PJRT_Buffer_Type_U32,
    [WEFT_INT64] = PJRT_Buffer_Type_S64,   [WEFT_UINT64] = PJRT_Buffer_Type_U64, [WEFT_FLOAT32] = PJRT_Buffer_Type_F32,
    [WEFT_FLOAT64] = PJRT_Buffer_Type_F64, [WEFT_BOOL] = PJRT_Buffer_Type_PRED,
};

int pjrt_element_type(weft_dtype dtype) { return element_types[dtype]; }

static weft_status read_type(int element, const int64_t *shape, size_t rank, weft_type *type) {
  if (rank > WEFT_MAX_RANK)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "an array has more axes than the limit of %d; merge some", WEFT_MAX_RANK);
  *type = (weft_type){.rank = (int)rank};
  for (size_t axis = 0; axis < rank; axis++) type->shape[axis] = shape[axis];
  while (type->dtype < WEFT_DTYPE_COUNT && element_types[type->dtype] != element) type->dtype++;
  if (type->dtype < WEFT_DTYPE_COUNT) return weft_type_check(type);
  const char *name = element == PJRT_Buffer_Type_F16    ? "float16"
                     : element == PJRT_Buffer_Type_BF16 ? "bfloat16"
                     : element == PJRT_Buffer_Type_C64 || element == PJRT_Buffer_Type_C128
                         ? "complex"
                         : "float8, sub-byte or token";
  return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has no %s arrays; use bool, float32, float64 or integers of 8 to 64 bits",
                   name);
}

weft_status buffer_create(const weft_type *type, PJRT_Buffer **created) {
  PJRT_Buffer *buffer = *created = calloc(1, sizeof *buffer);
  if (!buffer) return WEFT_OUT_OF_MEMORY();
  buffer->type = *type;
  for (int i = 0; i < type->rank; i++) buffer->minor_to_major[i] = type->rank - 1 - i;
  weft_status status = core_allocate(&buffer->storage, weft_type_bytes(type));
  if (status != WEFT_OK) {
    free(buffer);
    *created = NULL;
  }
  return status;
}

void buffer_destroy(PJRT_Buffer *buffer) {
  if (buffer) core_release(&buffer->storage);
  free(buffer);
}

weft_status buffer_check_alive(const PJRT_Buffer *buffer) {
  return buffer->storage.address ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "the array has been deleted");
}

// Where the host keeps each element.
typedef struct {
  int64_t byte_strides[WEFT_MAX_RANK];
  bool is_dense;  // row-major, with no gaps
} host_view;

static host_view view_with(const weft_type *type, const int64_t *byte_strides) {
  host_view view = {.is_dense = true};
  if (!byte_strides || weft_type_elements(type) == 0) return view;
  int64_t dense = (int64_t)weft_dtype_bytes(type->dtype);
  for (int axis = type->rank - 1; axis >= 0; dense *= type->shape[axis--]) {
    view.byte_strides[axis] = byte_strides[axis];
    view.is_dense &= type->shape[axis] == 1 || byte_strides[axis] == dense;
  }
  return view;
}

// Copies the part from `axis` on between the two forms. Returns where the dense form goes on.
static char *restride(const weft_type *type, const host_view *view, int axis, char *host, char *dense, bool to_dense) {
  if (axis == type->rank) {
    memcpy(to_dense ? dense : host, to_dense ? host : dense, weft_dtype_bytes(type->dtype));
    return dense + weft_dtype_bytes(type->dtype);
  }
  for (int64_t i = 0; i < type->shape[axis]; i++)
    dense = restride(type, view, axis + 1, host + i * view->byte_strides[axis], dense, to_dense);
  return dense;
}

static weft_status view_of_layout(const weft_type *type, const PJRT_Buffer_MemoryLayout *layout, host_view *view) {
  *view = view_with(type, NULL);
  if (!layout || weft_type_elements(type) == 0) return WEFT_OK;
  if (layout->type != PJRT_Buffer_MemoryLayout_Type_Tiled || layout->tiled.num_tiles > 0 ||
      layout->tiled.minor_to_major_size != (size_t)type->rank)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft takes only layouts that are an order of the axes, with no tiles");
  int64_t strides[WEFT_MAX_RANK] = {0}, stride = (int64_t)weft_dtype_bytes(type->dtype);
  for (int i = 0; i < type->rank; i++) {
    int64_t axis = layout->tiled.minor_to_major[i];
    if (axis < 0 || axis >= type->rank || strides[axis])
      return WEFT_FAIL(WEFT_BAD_INPUT, "a layout names a wrong axis");
    strides[axis] = stride;
    stride *= type->shape[axis];
  }
  *view = view_with(type, strides);
  return WEFT_OK;
}

static weft_status transfer(const PJRT_Buffer *buffer, host_view view, char *host, bool to_device) {
  weft_device *device;
  weft_address address = buffer->storage.address;
  size_t size = buffer->storage.bytes;
  WEFT_TRY(core_device(&device));
  if (view.is_dense)
    return to_device ? weft_device_write(device, address, host, size) : weft_device_read(device, host, address, size);
  void *dense;
  WEFT_TRY(weft_device_map(device, address, size, &dense));
  restride(&buffer->type, &view, 0, host, dense, to_device);
  return WEFT_OK;
}

static weft_status keep_if_filled(weft_status status, PJRT_Buffer **buffer) {
  if (status != WEFT_OK) {
    buffer_destroy(*buffer);
    *buffer = NULL;
  }
  return status;
}

PJRT_LOCKED(Client_BufferFromHostBuffer) {
  weft_type type;
  host_view stored;
  WEFT_TRY(read_type(args->type, args->dims, args->num_dims, &type));
  WEFT_TRY(view_of_layout(&type, args->device_layout, &stored));
  if (!stored.is_dense) return WEFT_FAIL(WEFT_UNSUPPORTED, "arrays on Weft are row-major; leave the layout out");
  if (args->num_byte_strides != 0 && args->num_byte_strides != args->num_dims)
    return WEFT_FAIL(WEFT_BAD_INPUT, "an array of rank %d has %zu strides", type.rank, args->num_byte_strides);
  WEFT_TRY(buffer_create(&type, &args->buffer));
  args->done_with_host_buffer = pjrt_ready_event();
  host_view view = view_with(&type, args->num_byte_strides ? args->byte_strides : NULL);
  return keep_if_filled(transfer(args->buffer, view, (char *)args->data, true), &args->buffer);
}

PJRT_LOCKED(Buffer_ToHostBuffer) {
  size_t size = weft_type_bytes(&args->src->type);
  host_view view;
  WEFT_TRY(buffer_check_alive(args->src));
  WEFT_TRY(view_of_layout(&args->src->type, args->host_layout, &view));
  args->event = pjrt_ready_event();
  if (!args->dst) {
    args->dst_size = size;
    return WEFT_OK;
  }
  if (args->dst_size < size) return WEFT_FAIL(WEFT_BAD_INPUT, "%zu bytes do not fit in %zu", size, args->dst_size);
  return transfer(args->src, view, args->dst, false);
}

static weft_status duplicate(const PJRT_Buffer *source, PJRT_Buffer **copy) {
  weft_device *device;
  WEFT_TRY(buffer_check_alive(source));
  WEFT_TRY(core_device(&device));
  WEFT_TRY(buffer_create(&source->type, copy));
  return keep_if_filled(
      weft_device_copy(device, (*copy)->storage.address, source->storage.address, source->storage.bytes), copy);
}

PJRT_LOCKED(Buffer_CopyToDevice) { return duplicate(args->buffer, &args->dst_buffer); }

PJRT_LOCKED(Buffer_CopyToMemory) { return duplicate(args->buffer, &args->dst_buffer); }

PJRT_LOCKED(Buffer_Destroy) {
  buffer_destroy(args->buffer);
  return WEFT_OK;
}

PJRT_LOCKED(Buffer_Delete) {
  core_release(&args->buffer->storage);
  return WEFT_OK;
}

PJRT_LOCKED(Buffer_IsDeleted) {
  args->is_deleted = !args->buffer->storage.address;
  return WEFT_OK;
}

// The address in external memory, as waves and the operator log show it.
PJRT_LOCKED(Buffer_UnsafePointer) {
  args->buffer_pointer = args->buffer->storage.address;
  return buffer_check_alive(args->buffer);
}

PJRT_Error *pjrt_Buffer_GetMemoryLayout(PJRT_Buffer_GetMemoryLayout_Args *args) {
  args->layout = (PJRT_Buffer_MemoryLayout){sizeof args->layout, .type = PJRT_Buffer_MemoryLayout_Type_Tiled};
  args->layout.tiled =
      (PJRT_Buffer_MemoryLayout_Tiled){sizeof args->layout.tiled, .minor_to_major = args->buffer->minor_to_major,
                                       .minor_to_major_size = args->buffer->type.rank};
  return NULL;
}

PJRT_ANSWER(Buffer_ElementType, args->type = element_types[args->buffer->type.dtype])
PJRT_ANSWER(Buffer_Dimensions, args->dims = args->buffer->type.shape, args->num_dims = args->buffer->type.rank)
PJRT_ANSWER(Buffer_UnpaddedDimensions, args->unpadded_dims = args->buffer->type.shape,
            args->num_dims = args->buffer->type.rank)
PJRT_ANSWER(Buffer_DynamicDimensionIndices, args->dynamic_dim_indices = NULL, args->num_dynamic_dims = 0)
PJRT_ANSWER(Buffer_OnDeviceSizeInBytes, args->on_device_size_in_bytes = weft_type_bytes(&args->buffer->type))
PJRT_ANSWER(Buffer_Device, args->device = pjrt_device)
PJRT_ANSWER(Buffer_Memory, args->memory = pjrt_memory)
PJRT_ANSWER(Buffer_IsOnCpu, args->is_on_cpu = false)
PJRT_ANSWER(Buffer_ReadyEvent, args->event = pjrt_ready_event())
