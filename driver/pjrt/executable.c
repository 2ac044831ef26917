// Compiles, serialises and runs programs.
#include <stdatomic.h>
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

enum { DEVICE_MACS, HOST_MACS, HOST_ELEMENTS, INSTRUCTIONS, COST_COUNT };

// XLA keeps the pointers that it is given for as long as the executable lives.
struct PJRT_Executable {
  atomic_int references;
  weft_pjrt_header header;
  weft_flow *flow;
  int *output_types;
  int64_t *output_extents;
  size_t *output_ranks, *memory_kind_sizes;
  const char **memory_kinds;
  PJRT_NamedValue costs[COST_COUNT];
};

struct PJRT_LoadedExecutable {
  PJRT_Executable *executable;
  core_tenant *code;  // for each block
  bool deleted;
};

static void release(PJRT_Executable *e) {
  if (!e || --e->references > 0) return;
  weft_flow_destroy(e->flow);
  free(e->output_types);
  free(e->output_extents);
  free(e->output_ranks);
  free(e->memory_kinds);
  free(e->memory_kind_sizes);
  free(e);
}

static int output_count(const PJRT_Executable *e) { return weft_program_output_count(flow_last_program(e->flow)); }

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
    WEFT_TRY(weft_program_output(flow_last_program(e->flow), i, &port));
    const weft_type *type = &port.type;
    e->output_types[i] = pjrt_element_type(type->dtype);
    e->output_ranks[i] = type->rank;
    for (int axis = 0; axis < type->rank; axis++) e->output_extents[extents++] = type->shape[axis];
    e->memory_kinds[i] = PJRT_MEMORY_KIND, e->memory_kind_sizes[i] = strlen(PJRT_MEMORY_KIND);
  }
  return WEFT_OK;
}

// Each block counts once.
static weft_status describe_costs(PJRT_Executable *e) {
  static const char *const names[COST_COUNT] = {"macs", "host_macs", "host_elements", "instructions"};
  int64_t counts[COST_COUNT] = {0};
  for (int i = 0; i < e->flow->block_count; i++) {
    weft_work work = {.size = sizeof work};
    WEFT_TRY(weft_program_work(e->flow->blocks[i].program, &work));
    counts[DEVICE_MACS] += work.macs, counts[HOST_MACS] += work.host_macs;
    counts[HOST_ELEMENTS] += work.host_elements, counts[INSTRUCTIONS] += work.instructions;
  }
  for (int i = 0; i < COST_COUNT; i++)
    e->costs[i] = (PJRT_NamedValue){
        sizeof e->costs[i],       .name = names[i], .name_size = strlen(names[i]), .type = PJRT_NamedValue_kInt64,
        .int64_value = counts[i], .value_size = 1};
  return WEFT_OK;
}

static void release_code(PJRT_LoadedExecutable *loaded) {
  for (int i = 0; loaded->code && i < loaded->executable->flow->block_count; i++) core_release(&loaded->code[i]);
}

static void destroy_loaded(PJRT_LoadedExecutable *loaded) {
  if (!loaded) return;
  release_code(loaded);
  free(loaded->code);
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
  if (!(loaded->code = calloc(e->flow->block_count, sizeof *loaded->code))) return WEFT_OUT_OF_MEMORY();
  return flow_load(e->flow, loaded->code);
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
  return weft_flow_compile(bytes, size, &options, &e->flow);
}

static weft_status from_serialized(const char *bytes, size_t size, PJRT_Executable *e) {
  if (size < sizeof e->header || memcmp(bytes, e->header.magic, sizeof e->header.magic) != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "this is not an executable that this version of Weft serialised; compile it again");
  memcpy(e->header.name, bytes + offsetof(weft_pjrt_header, name), sizeof e->header.name - 1);
  return weft_flow_from_bytes(bytes + sizeof e->header, size - sizeof e->header, &e->flow);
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
  weft_status status = weft_flow_to_bytes(args->executable->flow, &file, &size);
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

static bool must_keep(const PJRT_ExecuteOptions *options, int argument) {
  for (size_t i = 0; options && i < options->num_non_donatable_input_indices; i++)
    if (options->non_donatable_input_indices[i] == argument) return true;
  return false;
}

PJRT_LOCKED(LoadedExecutable_Execute) {
  if (args->executable->deleted) return WEFT_FAIL(WEFT_BAD_INPUT, "the executable has been deleted");
  if (args->num_devices != 1) return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has one device, not %zu", args->num_devices);
  const weft_flow *flow = args->executable->executable->flow;
  if (args->num_args != (size_t)flow->argument_count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected %d arguments, got %zu", flow->argument_count, args->num_args);
  PJRT_Buffer *const *arguments = args->num_args ? args->argument_lists[0] : NULL;
  WEFT_TRY(flow_execute(flow, args->executable->code, arguments, args->output_lists[0]));
  for (size_t i = 0; i < args->num_args; i++)
    if (flow->donated[i] && !must_keep(args->options, (int)i)) core_release(&arguments[i]->storage);
  if (args->device_complete_events) args->device_complete_events[0] = pjrt_ready_event();
  return WEFT_OK;
}

PJRT_LOCKED(LoadedExecutable_Destroy) {
  destroy_loaded(args->executable);
  return WEFT_OK;
}

PJRT_LOCKED(LoadedExecutable_Delete) {
  release_code(args->executable);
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
