// Compiles, serialises and runs programs.
#include <stdatomic.h>
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

enum { DEVICE_MACS, HOST_MACS, HOST_ELEMENTS, INSTRUCTIONS, COST_COUNT };

// XLA keeps the pointers that it is given for as long as the executable lives.
struct PJRT_Executable {
  atomic_int references;
  weft_pjrt_header header;
  weft_program *program;
  int *output_types;
  int64_t *output_extents;
  size_t *output_ranks, *memory_kind_sizes;
  const char **memory_kinds;
  PJRT_NamedValue costs[COST_COUNT];
};

struct PJRT_LoadedExecutable {
  PJRT_Executable *executable;
  core_tenant code;
  bool deleted;
};

static void release(PJRT_Executable *e) {
  if (!e || --e->references > 0) return;
  weft_program_destroy(e->program);
  free(e->output_types);
  free(e->output_extents);
  free(e->output_ranks);
  free(e->memory_kinds);
  free(e->memory_kind_sizes);
  free(e);
}

static int output_count(const PJRT_Executable *e) { return weft_program_output_count(e->program); }

static weft_status describe_outputs(PJRT_Executable *e) {
  int count = output_count(e);
  e->output_types = calloc(count + 1, sizeof *e->output_types);
  e->output_extents = calloc(count + 1, WEFT_MAX_RANK * sizeof *e->output_extents);
  e->output_ranks = calloc(count + 1, sizeof *e->output_ranks);
  e->memory_kinds = calloc(count + 1, sizeof *e->memory_kinds);
  e->memory_kind_sizes = calloc(count + 1, sizeof *e->memory_kind_sizes);
  if (!e->output_types || !e->output_extents || !e->output_ranks || !e->memory_kinds || !e->memory_kind_sizes)
    return WEFT_OUT_OF_MEMORY();
  for (int i = 0, extents = 0; i < count; i++) {
    weft_port port;
    WEFT_TRY(weft_program_output(e->program, i, &port));
    const weft_type *type = &port.type;
    e->output_types[i] = pjrt_element_type(type->dtype);
    e->output_ranks[i] = type->rank;
    for (int axis = 0; axis < type->rank; axis++) e->output_extents[extents++] = type->shape[axis];
    e->memory_kinds[i] = PJRT_MEMORY_KIND, e->memory_kind_sizes[i] = strlen(PJRT_MEMORY_KIND);
  }
  return WEFT_OK;
}

static weft_status describe_costs(PJRT_Executable *e) {
  static const char *const names[COST_COUNT] = {"macs", "host_macs", "host_elements", "instructions"};
  weft_work work = {.size = sizeof work};
  WEFT_TRY(weft_program_work(e->program, &work));
  const int64_t counts[COST_COUNT] = {work.macs, work.host_macs, work.host_elements, work.instructions};
  for (int i = 0; i < COST_COUNT; i++)
    e->costs[i] = (PJRT_NamedValue){
        sizeof e->costs[i],       .name = names[i], .name_size = strlen(names[i]), .type = PJRT_NamedValue_kInt64,
        .int64_value = counts[i], .value_size = 1};
  return WEFT_OK;
}

static void destroy_loaded(PJRT_LoadedExecutable *loaded) {
  if (!loaded) return;
  core_release(&loaded->code);
  release(loaded->executable);
  free(loaded);
}

typedef weft_status program_source(const char *bytes, size_t size, PJRT_Executable *e);

static weft_status fill_loaded(program_source *source, const char *bytes, size_t size, PJRT_LoadedExecutable *loaded) {
  PJRT_Executable *e = loaded->executable = calloc(1, sizeof *e);
  if (!e) return WEFT_OUT_OF_MEMORY();
  e->references = 1;
  e->header = (weft_pjrt_header){.magic = WEFT_PJRT_MAGIC};
  WEFT_TRY(source(bytes, size, e));
  WEFT_TRY(describe_outputs(e));
  WEFT_TRY(describe_costs(e));
  return core_load(&loaded->code, e->program);
}

static weft_status create_loaded(program_source *source, const char *bytes, size_t size,
                                 PJRT_LoadedExecutable **loaded) {
  if (!(*loaded = calloc(1, sizeof **loaded))) return WEFT_OUT_OF_MEMORY();
  weft_status status = fill_loaded(source, bytes, size, *loaded);
  if (status != WEFT_OK) {
    destroy_loaded(*loaded);
    *loaded = NULL;
  }
  return status;
}

static weft_status from_stablehlo(const char *bytes, size_t size, PJRT_Executable *e) {
  weft_compile_options options;
  WEFT_TRY(core_compile_options(&options));
  WEFT_TRY(weft_stablehlo_name(bytes, size, e->header.name, sizeof e->header.name));
  return weft_compile_bytes(bytes, size, &options, &e->program);
}

static weft_status from_serialized(const char *bytes, size_t size, PJRT_Executable *e) {
  if (size < sizeof e->header || memcmp(bytes, e->header.magic, sizeof e->header.magic) != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "this is not an executable that this version of Weft serialised; compile it again");
  memcpy(e->header.name, bytes + offsetof(weft_pjrt_header, name), sizeof e->header.name - 1);
  return weft_program_from_bytes(bytes + sizeof e->header, size - sizeof e->header, &e->program);
}

PJRT_LOCKED(Client_Compile) {
  const PJRT_Program *source = args->program;
  if (source->format_size != strlen("mlir") || memcmp(source->format, "mlir", source->format_size) != 0)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft compiles StableHLO, not '%.*s'", (int)source->format_size, source->format);
  return create_loaded(from_stablehlo, source->code, source->code_size, &args->executable);
}

PJRT_LOCKED(Executable_DeserializeAndLoad) {
  return create_loaded(from_serialized, args->serialized_executable, args->serialized_executable_size,
                       &args->loaded_executable);
}

PJRT_Error *pjrt_Executable_Serialize(PJRT_Executable_Serialize_Args *args) {
  const weft_pjrt_header *header = &args->executable->header;
  void *file;
  size_t size;
  weft_status status = weft_program_to_bytes(args->executable->program, &file, &size);
  if (status != WEFT_OK) return pjrt_error(status);
  char *bytes = realloc(file, sizeof *header + size);
  if (!bytes) {
    free(file);
    return pjrt_error(WEFT_OUT_OF_MEMORY());
  }
  memmove(bytes + sizeof *header, bytes, size);
  args->serialized_bytes = args->serialized_executable = memcpy(bytes, header, sizeof *header);
  args->serialized_bytes_size = sizeof *header + size;
  args->serialized_executable_deleter = free;
  return NULL;
}

static weft_argument argument_of(const PJRT_Buffer *buffer) {
  return (weft_argument){.tensor.type = buffer->type, .address = buffer->storage.address};
}

static weft_status execute(PJRT_LoadedExecutable *loaded, PJRT_Buffer *const *inputs, int input_count,
                           PJRT_Buffer **outputs, weft_argument *arguments) {
  const PJRT_Executable *e = loaded->executable;
  for (int i = 0; i < input_count; i++) {
    WEFT_TRY(weft_error_at(buffer_check_alive(inputs[i]), "argument %d", i));
    arguments[i] = argument_of(inputs[i]);
  }
  for (int i = 0; i < output_count(e); i++) {
    weft_port port;
    WEFT_TRY(weft_program_output(e->program, i, &port));
    WEFT_TRY(buffer_create(&port.type, &outputs[i]));
    arguments[input_count + i] = argument_of(outputs[i]);
  }
  WEFT_TRY(core_load(&loaded->code, e->program));
  return core_run(&loaded->code, arguments, input_count, arguments + input_count, output_count(e));
}

PJRT_LOCKED(LoadedExecutable_Execute) {
  if (args->executable->deleted) return WEFT_FAIL(WEFT_BAD_INPUT, "the executable has been deleted");
  if (args->num_devices != 1) return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has one device, not %zu", args->num_devices);
  int count = output_count(args->executable->executable);
  PJRT_Buffer **outputs = args->output_lists[0];
  for (int i = 0; i < count; i++) outputs[i] = NULL;
  weft_argument *arguments = calloc(args->num_args + count + 1, sizeof *arguments);
  if (!arguments) return WEFT_OUT_OF_MEMORY();
  weft_status status = execute(args->executable, args->num_args ? args->argument_lists[0] : NULL, (int)args->num_args,
                               outputs, arguments);
  free(arguments);
  for (int i = 0; i < count && status != WEFT_OK; i++) {
    buffer_destroy(outputs[i]);
    outputs[i] = NULL;
  }
  if (status == WEFT_OK && args->device_complete_events) args->device_complete_events[0] = pjrt_ready_event();
  return status;
}

PJRT_LOCKED(LoadedExecutable_Destroy) {
  destroy_loaded(args->executable);
  return WEFT_OK;
}

PJRT_LOCKED(LoadedExecutable_Delete) {
  core_release(&args->executable->code);
  args->executable->deleted = true;
  return WEFT_OK;
}

PJRT_LOCKED(LoadedExecutable_IsDeleted) {
  args->is_deleted = args->executable->deleted;
  return WEFT_OK;
}

PJRT_ANSWER(LoadedExecutable_GetExecutable, args->executable = args->loaded_executable->executable,
            args->executable->references++)
PJRT_ANSWER(LoadedExecutable_AddressableDevices, args->addressable_devices = &pjrt_device,
            args->num_addressable_devices = 1)

PJRT_ANSWER(Executable_Destroy, release(args->executable))
PJRT_ANSWER(Executable_Name, PJRT_TEXT(executable_name, args->executable->header.name))
PJRT_ANSWER(Executable_NumReplicas, args->num_replicas = 1)
PJRT_ANSWER(Executable_NumPartitions, args->num_partitions = 1)
PJRT_ANSWER(Executable_NumOutputs, args->num_outputs = output_count(args->executable))
PJRT_ANSWER(Executable_SizeOfGeneratedCodeInBytes,
            args->size_in_bytes = args->executable->costs[INSTRUCTIONS].int64_value * WEFT_INSTR_BYTES)
PJRT_ANSWER(Executable_GetCostAnalysis, args->properties = args->executable->costs, args->num_properties = COST_COUNT)
PJRT_ANSWER(Executable_OutputElementTypes, args->output_types = args->executable->output_types,
            args->num_output_types = output_count(args->executable))
PJRT_ANSWER(Executable_OutputDimensions, args->dims = args->executable->output_extents,
            args->dim_sizes = args->executable->output_ranks, args->num_outputs = output_count(args->executable))
PJRT_ANSWER(Executable_OutputMemoryKinds, args->memory_kinds = args->executable->memory_kinds,
            args->memory_kind_sizes = args->executable->memory_kind_sizes,
            args->num_outputs = output_count(args->executable))
