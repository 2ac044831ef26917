// Runs random programs on a back end and on `func`, and compares them. WEFT_CORE picks another Verilated core, and
// WEFT_WAVES writes waves.
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler/support/config_file.h"
#include "tests/hardware/differential.h"

static const char USAGE[] =
    "usage: fuzz [-b BACKEND] [-c CONFIG_FILE] [-l LENGTH] [-d] [-n] [-v] FIRST_SEED [COUNT]\n"
    "  -d  damaged programs, bus errors and resets, not legal programs\n"
    "  -n  no lockstep: compare only the final memory\n"
    "  -v  print each program\n";

typedef struct {
  weft_device_options device;
  config_file config;
  int length;
  bool damaged, no_lockstep, verbose;
  uint64_t first, count;
} settings;

static void print_fields(const weft_instr *instr, const weft_field_info *field) {
  for (; field->name; field++) {
    if (weft_field_get(instr, field)) printf(" %s=%" PRId64, field->name, weft_field_get(instr, field));
  }
}

static void print_program(const trial *t) {
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (t->regions[r].bytes)
      printf("region %d: %u bytes at image + 0x%x\n", r, t->regions[r].bytes, t->regions[r].base);
  }
  for (uint32_t i = 0; i < t->count; i++) {
    const weft_instr *instr = &t->instrs[i];
    const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
    printf("%4u %s take=%" PRId64 " give=%" PRId64, i, info->name, instr->header.take, instr->header.give);
    print_fields(instr, info->format);
    putchar('\n');
  }
  if (t->flipped_bit)
    printf("bit %u of instruction %u is inverted\n", (t->flipped_bit - 1) % (8 * WEFT_INSTR_BYTES),
           (t->flipped_bit - 1) / (8 * WEFT_INSTR_BYTES));
}

static weft_status parse(int count, char **arguments, settings *s) {
  for (int letter; (letter = getopt(count, arguments, "b:c:l:dnv")) != -1;) {
    if (letter == '?') return WEFT_FAIL(WEFT_BAD_INPUT, "%s", USAGE);
    if (letter == 'b') s->device.backend = optarg;
    if (letter == 'c') WEFT_TRY(config_file_read(optarg, &s->config));
    if (letter == 'c') s->device.config = &s->config.hardware;
    if (letter == 'l') s->length = (int)strtol(optarg, NULL, 10);
    s->damaged |= letter == 'd';
    s->no_lockstep |= letter == 'n' || letter == 'd' || letter == 'b';
    s->verbose |= letter == 'v';
  }
  if (optind == count) return WEFT_FAIL(WEFT_BAD_INPUT, "%s", USAGE);
  s->first = strtoull(arguments[optind], NULL, 10);
  s->count = optind + 1 < count ? strtoull(arguments[optind + 1], NULL, 10) : 1;
  s->device.lockstep = !s->no_lockstep;
  return WEFT_OK;
}

int main(int count, char **arguments) {
  static differential d;
  settings s = {.device = {.size = sizeof s.device, .backend = "rtl"}, .length = 40};
  if (parse(count, arguments, &s) != WEFT_OK) {
    fprintf(stderr, "%s\n", weft_last_error());
    return 2;
  }
  uint64_t cycles = 0, faults = 0, failures = 0;
  for (uint64_t seed = s.first; seed < s.first + s.count; seed++) {
    // A device for each seed, so that any seed fails alone as it does among others.
    s.device.power_on_seed = seed;
    weft_status status = differential_open(&d, &s.device, s.length);
    if (status == WEFT_OK) status = s.damaged ? differential_damaged(&d, seed) : differential_legal(&d, seed);
    if (s.verbose) print_program(&d.t);
    if (status != WEFT_OK) printf("seed %" PRIu64 ": %s\n", seed, weft_last_error());
    failures += status != WEFT_OK;
    cycles += d.cycles;
    faults += d.faults;
    differential_close(&d);
  }
  printf("programs=%" PRIu64 " cycles=%" PRIu64 " faults=%" PRIu64 " failures=%" PRIu64 "\n", s.count, cycles, faults,
         failures);
  return failures != 0;
}
