#include "driver/cli/probe_group.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/api/device.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/options.h"
#include "driver/cli/places.h"
#include "driver/cli/stack.h"
#include "driver/tools/npy.h"

static cli_list watched, shown, compared;
static const char *dump_path, *against;
static int64_t dump_at = -1;

const cli_option cli_probe_options[] = {
    {"watch", 0, "PLACE", "Print each write to a place, such as 'act[0:15]', 'acc[3,1]' or 'y[6,1]'", .list = &watched},
    {"waves-memory", 0, "PLACE", "Show a place's contents in the waves", .list = &shown},
    {"dump-srams", 0, "D.npz", "Write the SRAMs as they are when the run fails or ends", .text = &dump_path},
    {"dump-at", 0, "CYCLE", "Take that dump in this cycle", .number = &dump_at},
    {"against", 0, "CORE", "Stop at the first cycle in which this core's signals differ", .text = &against},
    {"compare", 0, "PATTERN", "Let --against compare only the ports and these signals", .list = &compared},
    {0}};

static probe_options probes;
static place *watches;
static bool *was_hit;

bool cli_probes_wanted(void) { return options_first_given(cli_probe_options) != NULL; }

bool cli_probes_need_layers(const graph *g) {
  bool needed = false;
  for (int i = 0; i < watched.count; i++) needed |= place_is_inner(g, watched.items[i]);
  for (int i = 0; i < shown.count; i++) needed |= place_is_inner(g, shown.items[i]);
  return needed;
}

// ---- Watches

// Returns how many of the bytes it has shown: a whole element, or else one.
static size_t print_value(const place *at, uint64_t offset, const uint8_t *data, size_t bytes, text_buffer *line) {
  size_t size = weft_dtype_bytes(at->type.dtype);
  text_append_string(line, at->name);
  place_print_indexes(at, at->first + (int64_t)(offset / size), ",", line);
  if (offset % size || bytes < size) {
    text_printf(line, " byte %d = 0x%02x", (int)(offset % size), *data);
    return 1;
  }
  uint64_t aligned;
  memcpy(&aligned, data, size);
  text_printf(line, at->type.dtype == WEFT_FLOAT32 ? " = %.9g" : " = %.17g",
              element_as_real(&(weft_tensor){at->type, &aligned}, 0));
  return size;
}

static void print_writer(const probe_hit *hit, text_buffer *line) {
  weft_instr instr;
  if (hit->index < 0 || weft_decode(hit->instr, &instr) != WEFT_OK) {
    text_printf(line, ", a stray write");
    return;
  }
  text_printf(line, ", by instruction %" PRId64 " (%s, layer %" PRId64 ")", hit->index,
              weft_opcode_find(instr.header.opcode)->name, instr.header.layer);
}

static void print_hit(const probe_hit *hit) {
  text_buffer line = {0};
  was_hit[hit->watch] = true;
  for (size_t done = 0; done < hit->bytes; line.size = 0) {
    done += print_value(&watches[hit->watch], hit->offset + done, hit->data + done, hit->bytes - done, &line);
    print_writer(hit, &line);
    printf("cycle %" PRIu64 ": %s\n", hit->cycle, text_string(&line));
  }
  text_free(&line);
}

static weft_status add_watches(const program *p) {
  probe_range *ranges = pool_alloc(&cli_memory, (size_t)watched.count, sizeof *ranges);
  watches = pool_alloc(&cli_memory, (size_t)watched.count, sizeof *watches);
  was_hit = pool_alloc(&cli_memory, (size_t)watched.count, sizeof *was_hit);
  if (!ranges || !watches || !was_hit) return WEFT_NO_MEMORY;
  for (int i = 0; i < watched.count; i++) {
    WEFT_TRY(weft_error_at(place_find(p, watched.items[i], &watches[i]), "--watch %s", watched.items[i]));
    watches[i].name = cli_printable(watches[i].name);
    ranges[i] = watches[i].range;
  }
  probes.watches = ranges;
  probes.watch_count = watched.count;
  probes.hit = print_hit;
  return WEFT_OK;
}

// ---- Memory in the waves

// Viewers give a meaning to most characters, so a signal's name keeps only letters and digits of the tensor's.
static const char *signal_name(const place *at, int64_t element) {
  text_buffer name = {0};
  for (const char *c = at->name; *c && name.size < 100; c++)
    text_append_byte(&name, isalnum((unsigned char)*c) ? *c : '_');
  if (!name.size) text_append_byte(&name, '_');
  place_print_indexes(at, element, "][", &name);
  const char *kept = name.failed ? NULL : pool_format(&cli_memory, "%s", text_string(&name));
  text_free(&name);
  return kept;
}

static weft_status add_place(const place *at, probe_cell *cells) {
  size_t size = weft_dtype_bytes(at->type.dtype);
  char kind = *weft_dtype_name(at->type.dtype);
  if (size > sizeof(uint32_t) || at->count > PROBE_CELL_LIMIT - probes.cell_count) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the waves take at most %d elements, of up to 32 bits", PROBE_CELL_LIMIT);
  }
  for (int64_t i = 0; i < at->count; i++) {
    probe_cell *cell = &cells[probes.cell_count++];
    *cell = (probe_cell){at->range,
                         kind == 'f'   ? "float"
                         : kind == 'i' ? "signed"
                                       : "unsigned",
                         signal_name(at, at->first + i)};
    cell->range.address += (uint64_t)i * size;
    cell->range.bytes = size;
    if (!cell->name) return WEFT_OUT_OF_MEMORY();
  }
  return WEFT_OK;
}

static int by_format(const void *a, const void *b) {
  return strcmp(((const probe_cell *)a)->format, ((const probe_cell *)b)->format);
}

static weft_status add_cells(const program *p) {
  static probe_cell cells[PROBE_CELL_LIMIT];
  for (int i = 0; i < shown.count; i++) {
    place at;
    weft_status status = place_find(p, shown.items[i], &at);
    WEFT_TRY(weft_error_at(status == WEFT_OK ? add_place(&at, cells) : status, "--waves-memory %s", shown.items[i]));
  }
  qsort(cells, (size_t)probes.cell_count, sizeof *cells, by_format);
  probes.cells = cells;
  return WEFT_OK;
}

// ---- The dump

static weft_status add_dump(const weft_config *config) {
  probes.dump_cycle = (uint64_t)dump_at;
  if (!dump_path) return dump_at < 0 ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "--dump-at needs --dump-srams");
  if (!file_has_suffix(dump_path, ".npz")) return WEFT_FAIL(WEFT_BAD_INPUT, "--dump-srams: expected a .npz file");
  WEFT_TRY(file_check_writable(dump_path));
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) {
    if (!(probes.dump[sram] = pool_alloc(&cli_memory, weft_sram_bytes(config, sram) + 1, 1))) return WEFT_NO_MEMORY;
  }
  return WEFT_OK;
}

static weft_status write_dump(weft_device *device, bool failed) {
  rtl_dump(&device->sim);
  if (!failed && dump_at > (int64_t)probes.dump_cycle) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--dump-at %" PRId64 ": the run ended in cycle %" PRIu64, dump_at,
                     probes.dump_cycle);
  }
  npz_entry entries[WEFT_SRAM_COUNT];
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) {
    entries[sram] = (npz_entry){weft_sram_values[sram].name,
                                {place_sram_type(weft_device_config(device), sram), probes.dump[sram]}};
  }
  WEFT_TRY(npz_write(dump_path, entries, WEFT_SRAM_COUNT));
  cli_note("the SRAMs of cycle %" PRIu64 " are in %s", probes.dump_cycle, dump_path);
  return WEFT_OK;
}

// ---- All of them

static weft_status add_other_core(void) {
  if (!against) return compared.count ? WEFT_FAIL(WEFT_BAD_INPUT, "--compare needs --against") : WEFT_OK;
  cli_list patterns = {0};
  for (int i = 0; i < compared.count; i++) {
    char *rest = pool_format(&cli_memory, "%s", compared.items[i]);
    for (char *pattern; rest && (pattern = strtok_r(NULL, ", ", &rest)); patterns.items[patterns.count++] = pattern) {
      patterns.items = pool_grow(&cli_memory, patterns.items, (size_t)patterns.count, sizeof *patterns.items);
      if (!patterns.items) return WEFT_NO_MEMORY;
    }
  }
  probes.against = against;
  probes.compared = patterns.items;
  probes.compared_count = patterns.count;
  return file_claim_input(against);
}

weft_status cli_attach_probes(weft_device *device, const program *p, bool has_waves) {
  const cli_option *first = options_first_given(cli_probe_options);
  if (!first) return WEFT_OK;
  if (shown.count && !has_waves) return WEFT_FAIL(WEFT_BAD_INPUT, "--waves-memory needs --waves FILE");
  WEFT_TRY(add_other_core());
  WEFT_TRY(add_watches(p));
  WEFT_TRY(add_cells(p));
  WEFT_TRY(add_dump(&p->config));
  return weft_error_at(rtl_attach(&device->sim, &probes), "--%s", against ? "against" : first->name);
}

weft_status cli_finish_probes(weft_device *device, weft_status status) {
  const char *message = status == WEFT_OK ? NULL : cli_kept_error();
  for (int i = 0; i < probes.watch_count; i++) {
    if (!was_hit[i]) cli_note("--watch %s: the core never wrote there", cli_printable(watched.items[i]));
  }
  if (against && status == WEFT_OK) cli_note("the two cores agree in every cycle");
  weft_status dumped = dump_path ? write_dump(device, status != WEFT_OK) : WEFT_OK;
  if (status == WEFT_OK) return dumped;
  if (dumped != WEFT_OK) cli_note("%s", weft_last_error());
  return WEFT_FAIL(status, "%s", message);
}
