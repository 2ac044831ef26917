#include "driver/tools/check/vectors.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/verify/footprint.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "weft_device.h"

enum { IMAGE_MIB_LIMIT = 512, ALIGNMENT = 256 };
enum { COMMAND_WRITE = 1, COMMAND_EXPECT, COMMAND_WAIT };

// One start of the core. Runs share the code and the constants, and each has its own copy of the other regions.
typedef struct {
  const program_step *step;
  int sample;
  uint32_t bases[WEFT_REGIONS];
} bench_run;

typedef struct {
  const program *p;
  const char *folder;
  pool memory;
  bench_run *runs;
  int run_count, command_count;
  uint64_t image_bytes;
  uint8_t *before, *after;
  weft_device *device;
  weft_address image;  // on that device
  weft_code *code;
  text_buffer commands, map;
} bench;

// ---- The memory image

static uint32_t reserve(bench *b, uint64_t bytes) {
  uint64_t base = b->image_bytes;
  b->image_bytes += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return (uint32_t)base;
}

static weft_status lay_out(bench *b, int samples) {
  const program *p = b->p;
  reserve(b, (uint64_t)p->instr_count * WEFT_INSTR_BYTES);
  uint32_t constants = reserve(b, p->region_bytes[PROGRAM_CONSTANT_REGION]);
  for (int64_t i = 0; i < (int64_t)samples * p->step_count && b->image_bytes >> 20 < IMAGE_MIB_LIMIT; i++) {
    const program_step *step = &p->steps[i % p->step_count];
    if (!step->on_device || step->instr_count == 0) continue;
    if (!(b->runs = pool_grow(&b->memory, b->runs, b->run_count, sizeof *b->runs))) return WEFT_NO_MEMORY;
    bench_run *run = &b->runs[b->run_count++];
    *run = (bench_run){.step = step, .sample = (int)(i / p->step_count), .bases = {constants}};
    for (int region = PROGRAM_SCRATCH_REGION; region < WEFT_REGIONS; region++) {
      run->bases[region] = p->region_bytes[region] ? reserve(b, p->region_bytes[region]) : 0;
    }
  }
  if (b->run_count == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "nothing runs on the device, so there is nothing to export");
  if (b->image_bytes >> 20 >= IMAGE_MIB_LIMIT) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the memory image would pass the limit of %d MiB; take fewer samples",
                     IMAGE_MIB_LIMIT);
  }
  b->before = pool_alloc(&b->memory, b->image_bytes, 1);
  b->after = pool_alloc(&b->memory, b->image_bytes, 1);
  if (!b->before || !b->after) return WEFT_NO_MEMORY;
  memcpy(b->before, p->code, (size_t)p->instr_count * WEFT_INSTR_BYTES);
  if (p->constants) memcpy(b->before + constants, p->constants, p->region_bytes[PROGRAM_CONSTANT_REGION]);
  return WEFT_OK;
}

static weft_status open_reference(bench *b) {
  weft_device_options options = {.size = sizeof options, .backend = "func", .config = &b->p->config};
  WEFT_TRY(weft_device_open(&options, &b->device));
  WEFT_TRY(weft_device_allocate(b->device, b->image_bytes, &b->image));
  WEFT_TRY(weft_device_write(b->device, b->image, b->before, b->image_bytes));
  return weft_device_load_code(b->device, &b->p->config, b->p->code, b->p->instr_count, &b->code);
}

static size_t map_tensor(bench *b, const bench_run *run, const program_placement *at, const char *role) {
  const graph_tensor *tensor = &b->p->graph->tensors[at->tensor];
  char type[WEFT_TYPE_TEXT_BYTES];
  text_printf(&b->map, "0x%08x  sample %d, step %d, %s ", run->bases[at->region] + at->offset, run->sample,
              (int)(run->step - b->p->steps), role);
  text_quoted(&b->map, tensor->name);
  text_printf(&b->map, ": %s\n", weft_type_text(&tensor->type, type));
  return weft_type_bytes(&tensor->type);
}

// The expected memory is what `func` leaves, once the interpreter agrees with its outputs.
static weft_status run_reference(bench *b, const bench_run *run, const void *const *values, weft_counters *counters) {
  const program_step *step = run->step;
  for (const program_placement *at = step->inputs; at < step->inputs + step->input_count; at++) {
    size_t bytes = map_tensor(b, run, at, "input"), address = run->bases[at->region] + at->offset;
    if (bytes == 0) continue;
    if (!values[at->tensor]) return WEFT_FAIL(WEFT_UNSUPPORTED, "a program with no graph must have a single step");
    memcpy(b->before + address, values[at->tensor], bytes);
    WEFT_TRY(weft_device_write(b->device, b->image + address, values[at->tensor], bytes));
  }
  weft_job job = {.size = sizeof job, .code = b->code, .first = step->first_instr, .count = step->instr_count};
  for (int r = 0; r < WEFT_REGIONS; r++) {
    job.regions[r] = (weft_region){b->image + run->bases[r], b->p->region_bytes[r], b->p->writable_regions >> r & 1};
  }
  WEFT_TRY(weft_device_run(b->device, &job, NULL, counters));
  for (const program_placement *at = step->outputs; at < step->outputs + step->output_count; at++) {
    size_t bytes = map_tensor(b, run, at, "output"), address = run->bases[at->region] + at->offset;
    if (bytes == 0 || !values[at->tensor]) continue;
    WEFT_TRY(weft_device_read(b->device, b->after + address, b->image + address, bytes));
    if (memcmp(b->after + address, values[at->tensor], bytes) == 0) continue;
    return WEFT_FAIL(WEFT_MISMATCH,
                     "sample %d: the program's \"%s\" differs from its graph's; `weft verify` says where", run->sample,
                     b->p->graph->tensors[at->tensor].name);
  }
  return WEFT_OK;
}

// ---- The register script

static void command(bench *b, int kind, uint32_t offset, uint64_t value, const char *what) {
  text_printf(&b->commands, "%08x_%08x_%08x  // %d: %s\n", kind, offset, (uint32_t)value, b->command_count++, what);
}

static void identify(bench *b) {
  text_printf(&b->commands, "// kind_offset_value. Kinds: 1 write; 2 read and compare; 3 wait for the interrupt.\n");
  command(b, COMMAND_EXPECT, WEFT_REG_ID, WEFT_ID, "id");
  command(b, COMMAND_EXPECT, WEFT_REG_VERSION, WEFT_ISA_VERSION, "version");
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    command(b, COMMAND_EXPECT, WEFT_REG_PARAMETERS + 4 * i, weft_config_get(&b->p->config, i), weft_parameters[i].name);
  }
}

// Far more than the step needs, yet finite for a core that hangs.
static uint32_t kilocycle_limit(const program *p, const program_step *step) {
  double cycles = 0;
  for (uint32_t i = step->first_instr; i < step->first_instr + step->instr_count; i++) {
    weft_instr instr;
    if (weft_decode(&p->code[(size_t)i * WEFT_INSTR_BYTES], &instr) != WEFT_OK) continue;
    cycles += 1000 + 4 * footprint_work(&p->config, &instr);
  }
  return cycles / 1000 < UINT32_MAX ? (uint32_t)(cycles / 1000) : UINT32_MAX;
}

static void script_run(bench *b, const bench_run *run, const weft_counters *counters) {
  const program *p = b->p;
  text_printf(&b->commands, "// Sample %d, step %d\n", run->sample, (int)(run->step - p->steps));
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (p->region_bytes[r] == 0) continue;
    command(b, COMMAND_WRITE, WEFT_REG_REGION_BASE + 4 * r, run->bases[r], "region_base");
    command(b, COMMAND_WRITE, WEFT_REG_REGION_SIZE + 4 * r, p->region_bytes[r], "region_size");
  }
  command(b, COMMAND_WRITE, WEFT_REG_REGION_WRITABLE, p->writable_regions, "region_writable");
  command(b, COMMAND_WRITE, WEFT_REG_PROGRAM_BASE, (uint64_t)run->step->first_instr * WEFT_INSTR_BYTES, "program_base");
  command(b, COMMAND_WRITE, WEFT_REG_PROGRAM_COUNT, run->step->instr_count, "program_count");
  command(b, COMMAND_WRITE, WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START, "control: start");
  command(b, COMMAND_WAIT, 0, kilocycle_limit(p, run->step), "at most this many thousand cycles");
  command(b, COMMAND_EXPECT, WEFT_REG_FAULT_CAUSE, WEFT_FAULT_NONE, "fault_cause");
  command(b, COMMAND_EXPECT, WEFT_REG_STATUS, 1 << WEFT_STATUS_DONE, "status: done");
  command(b, COMMAND_EXPECT, WEFT_REG_MACS, counters->macs, "macs");
  command(b, COMMAND_EXPECT, WEFT_REG_BYTES_LOADED, counters->bytes_loaded, "bytes_loaded");
  command(b, COMMAND_EXPECT, WEFT_REG_BYTES_STORED, counters->bytes_stored, "bytes_stored");
  command(b, COMMAND_WRITE, WEFT_REG_STATUS, 1 << WEFT_STATUS_DONE, "status: clear done");
}

static weft_status run_sample(bench *b, const bench_run *runs, int count, const void *const *inputs, pool *memory) {
  const void *const *values;
  WEFT_TRY(interpret_graph(b->p->graph, inputs, memory, &values));
  for (int i = 0; i < count; i++) {
    weft_counters counters = {.size = sizeof counters};
    WEFT_TRY(run_reference(b, &runs[i], values, &counters));
    script_run(b, &runs[i], &counters);
  }
  return WEFT_OK;
}

// ---- Files

static weft_status save(bench *b, const char *name, text_buffer *text) {
  const char *path = pool_format(&b->memory, "%s/%s", b->folder, name);
  if (path) return text_save(text, path);
  text_free(text);
  return WEFT_NO_MEMORY;
}

static weft_status save_image(bench *b, const char *name, const uint8_t *image) {
  text_buffer hex = {0};
  uint32_t width = b->p->config.bus_bytes;
  for (const uint8_t *word = image; word < image + b->image_bytes; word += width) {
    char line[2 * ALIGNMENT + 1], *next = line;
    for (uint32_t i = width; i--;) {
      *next++ = "0123456789abcdef"[word[i] >> 4];
      *next++ = "0123456789abcdef"[word[i] & 15];
    }
    *next++ = '\n';
    text_append(&hex, line, next - line);
  }
  return save(b, name, &hex);
}

static weft_status save_parameters(bench *b) {
  text_buffer package = {0};
  text_printf(&package,
              "// The configuration that the program is for, and the sizes of the hex files.\npackage weft_case;\n");
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    text_printf(&package, "  localparam integer ");
    for (const char *c = weft_parameters[i].name; *c; c++) text_printf(&package, "%c", toupper(*c));
    text_printf(&package, " = %u;\n", weft_config_get(&b->p->config, i));
  }
  text_printf(&package,
              "  localparam integer MEMORY_WORDS = %" PRIu64 ";\n  localparam integer COMMANDS = %d;\nendpackage\n",
              b->image_bytes / b->p->config.bus_bytes, b->command_count);
  return save(b, "weft_case.sv", &package);
}

static weft_status save_verilog(bench *b) {
  WEFT_TRY(save_parameters(b));
  text_buffer text = {0};
  for (const vectors_source *source = vectors_sources; source->name; source++) {
    text_append(&text, source->text, strlen(source->text));
    WEFT_TRY(save(b, source->name, &text));
  }
  text_printf(&text, "weft_case.sv\n");
  for (const vectors_source *source = vectors_sources; source->name; source++) text_printf(&text, "%s\n", source->name);
  return save(b, "bench.f", &text);
}

static weft_status save_guide(bench *b) {
  text_buffer guide = {0};
  text_printf(
      &guide,
      "A self-checking bench for the Weft core, from weft " WEFT_VERSION
      ". In this folder, run one of:\n\n"
      "  iverilog -g2012 -s weft_bench -o bench -f bench.f && vvp -n bench\n"
      "  verilator --binary --unroll-count 4 --top-module weft_bench -f bench.f && obj_dir/Vweft_bench\n\n"
      "It prints PASS, or FAIL with an exit status other than 0. Add +latency=CYCLES or +stall_seed=S to vary\n"
      "the memory's timing. memory.hex and expected.hex have a bus word on each line, with its lowest byte last.\n"
      "The SHA-256 of the core's Verilog is %s.\n\nInstructions start at address 0. The tensors:\n\n%s",
      weft_rtl_hash(), text_string(&b->map));
  return save(b, "README.txt", &guide);
}

static weft_status export(bench *b, const void *const *inputs, int samples) {
  WEFT_TRY(lay_out(b, samples));
  WEFT_TRY(open_reference(b));
  identify(b);
  for (int sample = 0, each = b->run_count / samples; sample < samples; sample++) {
    pool memory = {0};
    weft_status status =
        run_sample(b, &b->runs[sample * each], each, &inputs[sample * b->p->graph->input_count], &memory);
    pool_free(&memory);
    WEFT_TRY(status);
  }
  WEFT_TRY(weft_device_read(b->device, b->after, b->image, b->image_bytes));
  WEFT_TRY(text_status(&b->map));

  const char *rtl = pool_format(&b->memory, "%s/rtl", b->folder);
  WEFT_TRY(rtl ? file_make_folder(rtl) : WEFT_NO_MEMORY);
  WEFT_TRY(save_image(b, "memory.hex", b->before));
  WEFT_TRY(save_image(b, "expected.hex", b->after));
  WEFT_TRY(save(b, "registers.hex", &b->commands));
  WEFT_TRY(save_verilog(b));
  return save_guide(b);
}

weft_status vectors_export(const program *p, const void *const *inputs, int samples, const char *folder) {
  bench b = {.p = p, .folder = folder};
  weft_status status = export(&b, inputs, samples);
  weft_device_close(b.device);
  text_free(&b.commands);
  text_free(&b.map);
  pool_free(&b.memory);
  return status;
}
