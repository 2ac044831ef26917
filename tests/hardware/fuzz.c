// Runs random programs on a back end and on `func`, and compares them. WEFT_CORE picks another Verilated core, and
// WEFT_WAVES writes waves.
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/instr_text.h"
#include "driver/base/hosted/config_file.h"
#include "driver/tools/fuzz/differential.h"

static const char USAGE[] =
    "usage: fuzz [-b BACKEND] [-c CONFIG_FILE] [-l LENGTH] [-dkntvx] FIRST_SEED [COUNT]\n"
    "  -d  damaged programs, bus errors and resets, not legal programs\n"
    "  -k  keep one device for all seeds\n"
    "  -n  no lockstep: compare only the final memory\n"
    "  -t  run on rtl too, and compare the timing of the last program of each seed\n"
    "  -v  print each program\n"
    "  -x  stop at the first failure\n";

typedef struct {
  weft_device_options device;
  config_file config;
  int length;
  bool damaged, keeps_device, no_lockstep, twin, verbose, stops;
  uint64_t first, count;
} settings;

static void print_program(const trial *t) {
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (t->regions[r].bytes)
      printf("region %d: %u bytes at image + 0x%x\n", r, t->regions[r].bytes, t->regions[r].base);
  }
  for (uint32_t i = 0; i < t->count; i++) {
    text_buffer line = {0};
    instr_print(&t->instrs[i], &line);
    printf("%4u %s\n", i, text_string(&line));
    text_free(&line);
  }
  if (t->flipped_bit)
    printf("bit %u of instruction %u is inverted\n", (t->flipped_bit - 1) % (8 * WEFT_INSTR_BYTES),
           (t->flipped_bit - 1) / (8 * WEFT_INSTR_BYTES));
}

static weft_status parse(int count, char **arguments, settings *s) {
  for (int letter; (letter = getopt(count, arguments, "b:c:l:dkntvx")) != -1;) {
    if (letter == '?') return WEFT_FAIL(WEFT_BAD_INPUT, "%s", USAGE);
    if (letter == 'b') s->device.backend = optarg;
    if (letter == 'c') WEFT_TRY(config_file_read(optarg, &s->config));
    if (letter == 'c') s->device.config = &s->config.hardware;
    if (letter == 'l') s->length = (int)strtol(optarg, NULL, 10);
    s->damaged |= letter == 'd';
    s->no_lockstep |= letter == 'n';
    s->keeps_device |= letter == 'k';
    s->twin |= letter == 't';
    s->stops |= letter == 'x';
    s->verbose |= letter == 'v';
  }
  if (optind == count) return WEFT_FAIL(WEFT_BAD_INPUT, "%s", USAGE);
  s->first = strtoull(arguments[optind], NULL, 10);
  s->count = optind + 1 < count ? strtoull(arguments[optind + 1], NULL, 10) : 1;
  return WEFT_OK;
}

// Without -k each seed has its own device, so that it fails alone as it does among others.
static weft_status try_seed(differential *d, const settings *s, weft_device_options options, uint64_t seed) {
  if (!s->keeps_device) differential_close(d);
  options.lockstep = !s->no_lockstep && strcmp(options.backend, "rtl") == 0;
  if (strcmp(options.backend, "vpi") != 0) options.power_on_seed = seed;
  if (!d->reference) WEFT_TRY(differential_open(d, &options, s->length));
  d->cycles = d->faults = d->resets = 0;
  return s->damaged ? differential_damaged(d, seed) : differential_legal(d, seed);
}

// `rtl` goes first, because its core decides the configuration.
static weft_status try_twins(differential *d, differential *twin, const settings *s, uint64_t seed) {
  weft_device_options on_rtl = s->device, options = s->device;
  on_rtl.backend = "rtl";
  WEFT_TRY(try_seed(twin, s, on_rtl, seed));
  options.config = weft_device_config(twin->subject);
  WEFT_TRY(weft_error_at(try_seed(d, s, options, seed), "%s", options.backend));
  return weft_error_at(trial_compare_timing(&d->got, &twin->got), "%s against rtl", options.backend);
}

int main(int count, char **arguments) {
  static differential d, twin;
  settings s = {.device = {.size = sizeof s.device, .backend = "rtl"}, .length = 40};
  if (parse(count, arguments, &s) != WEFT_OK) {
    fprintf(stderr, "%s\n", weft_last_error());
    return 2;
  }
  uint64_t programs = 0, cycles = 0, faults = 0, resets = 0, failures = 0;
  for (; programs < s.count && !(s.stops && failures); programs++) {
    uint64_t seed = s.first + programs;
    weft_status status = s.twin ? try_twins(&d, &twin, &s, seed) : try_seed(&d, &s, s.device, seed);
    if (s.verbose) print_program(&d.t);
    if (status != WEFT_OK) printf("seed %" PRIu64 ": %s\n", seed, weft_last_error());
    fflush(stdout);
    failures += status != WEFT_OK;
    cycles += d.cycles;
    faults += d.faults;
    resets += d.resets;
  }
  differential_close(&d);
  differential_close(&twin);
  printf("programs=%" PRIu64 " cycles=%" PRIu64 " faults=%" PRIu64 " resets=%" PRIu64 " failures=%" PRIu64 "\n",
         programs, cycles, faults, resets, failures);
  return failures != 0;
}
