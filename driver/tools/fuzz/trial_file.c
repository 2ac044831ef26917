#include "driver/tools/fuzz/trial_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "compiler/program/assembly.h"
#include "compiler/program/instr_text.h"
#include "compiler/program/words.h"
#include "driver/base/arithmetic.h"
#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"
#include "driver/tools/fuzz/trial_edit.h"

#define MARK "#bench "
#define SETTING(member, most) \
  { #member, offsetof(trial, member), sizeof((trial *)0)->member, most }

static const struct setting {
  const char *name;
  size_t offset, size;
  int64_t most;
} settings[] = {SETTING(latency, WEFT_LATENCY_LIMIT),
                SETTING(stall_seed, INT64_MAX),
                SETTING(power_on_seed, INT64_MAX),
                SETTING(lead, UINT32_MAX - 2 * TRIAL_BYTES),
                SETTING(reach, UINT32_MAX),
                SETTING(error_offset, TRIAL_BYTES),
                SETTING(error_bytes, TRIAL_BYTES),
                SETTING(error_in_code, 1),
                SETTING(any_fault, 1),
                SETTING(cycle_limit, INT64_MAX),
                SETTING(pulls_reset, 1),
                SETTING(again, TRIAL_INSTRUCTIONS),
                {0}};

// ---- Writing

static void put_remark(const char *remark, text_buffer *text) {
  for (size_t length; *remark; remark += length + (remark[length] != '\0')) {
    length = strcspn(remark, "\n");
    text_printf(text, "# %.*s\n", (int)length, remark);
  }
}

static void put_bench(trial *t, int constants, text_buffer *text) {
  if (!t->cut_short) t->cycle_limit = t->pulls_reset = false;
  if (!t->error_bytes) t->error_offset = t->error_in_code = false;
  text_printf(text, MARK "constants=%d", constants);
  for (const struct setting *s = settings; s->name; s++) {
    uint64_t value = 0;
    memcpy(&value, (const char *)t + s->offset, s->size);
    if (value) text_printf(text, " %s=%" PRIu64, s->name, value);
  }
  text_printf(text, "\n");
  for (int r = 0; r < WEFT_REGIONS; r++) {
    const weft_region *region = &t->regions[r];
    if (region->bytes) text_printf(text, MARK "region=%d base=%u\n", r, region->base);
    if (r && region->bytes)
      text_printf(text, "region %d bytes=%u%s\n", r, region->bytes, region->writable ? " writable" : "");
  }
}

static bool step_at(const trial *t, int64_t at, weft_step_fields *step) {
  if (at + WEFT_STEP_BYTES > t->regions->bytes) return false;
  for (const weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    const weft_load_fields *f = &instr->load;
    int64_t within = at + t->reach - f->offset;
    if (!trial_loads_body(instr) || f->region != 0) continue;
    if (within < 0 || within >= f->bytes || (f->address + within) % WEFT_STEP_BYTES) continue;
    return weft_step_decode(t->image + t->regions->base + at, step) == WEFT_OK;
  }
  return false;
}

// A line has up to a step's length of bytes, and neither starts nor ends with a 0. Returns where it ends.
static int64_t put_bytes(const trial *t, int64_t at, text_buffer *text) {
  const int8_t *data = (const int8_t *)t->image + t->regions->base;
  int64_t end = at + 1;
  for (int64_t i = end; i < least(at + WEFT_STEP_BYTES, t->regions->bytes) && !step_at(t, i, &(weft_step_fields){0});
       i++) {
    if (data[i]) end = i + 1;
  }
  text_printf(text, "data offset=%" PRId64 " int8", at);
  for (; at < end; at++) text_printf(text, " %d", data[at]);
  text_printf(text, "\n");
  return end;
}

// Zeros are left out, but for the last byte, which gives the region its size.
static void put_data(const trial *t, text_buffer *text) {
  weft_step_fields step;
  for (int64_t at = 0, end = 0; at < t->regions->bytes; at = most(at + 1, end)) {
    if (step_at(t, at, &step) && (step.writes || step.stores || step.opens || step.closes)) {
      if (at > end) text_printf(text, "data offset=%" PRId64 " int8\n", at);
      instr_print_step(&step, text);
      text_printf(text, "\n");
      end = at + WEFT_STEP_BYTES;
    } else if (t->image[t->regions->base + at] || at + 1 == t->regions->bytes) {
      end = put_bytes(t, at, text);
    }
  }
}

static weft_status put_program(const trial *t, text_buffer *text) {
  put_data(t, text);
  text_printf(text, "\n");
  for (uint32_t i = 0; i < t->count; i++) {
    uint8_t bytes[WEFT_INSTR_BYTES];
    WEFT_TRY(trial_encode(t, i, bytes));
    disassemble_instr(bytes, text);
    text_printf(text, "  # %u\n", i);
  }
  return WEFT_OK;
}

// Assembly has its data in region 0, so that trades numbers with the trial's region of constants.
weft_status trial_file_write(trial *t, const char *remark, const char *path) {
  text_buffer text = {0};
  int constants = trial_constant_region(t);
  put_remark(remark, &text);
  text_printf(&text, "weft %d\nconfig ", ASSEMBLY_VERSION);
  config_describe(&t->config, &text);
  text_printf(&text, "\n");
  trial_swap_regions(t, constants, 0);
  put_bench(t, constants, &text);
  weft_status status = put_program(t, &text);
  trial_swap_regions(t, constants, 0);
  if (status == WEFT_OK) return text_save(&text, path);
  text_free(&text);
  return status;
}

// ---- Reading

typedef struct {
  trial *t;
  int64_t constants;
  bool has_mark;
} reader;

static weft_status take_settings(reader *r, words *w) {
  for (const struct setting *s = settings; s->name; s++) {
    int64_t value = 0;
    memcpy(&value, (char *)r->t + s->offset, s->size);
    WEFT_TRY(words_number(w, s->name, s->most, &value));
    memcpy((char *)r->t + s->offset, &value, s->size);
  }
  int64_t region = WEFT_REGIONS, base = 0;
  WEFT_TRY(words_number(w, "constants", WEFT_REGIONS - 1, &r->constants));
  WEFT_TRY(words_number(w, "region", WEFT_REGIONS - 1, &region));
  if (region < WEFT_REGIONS) WEFT_TRY(words_number(w, "base", TRIAL_BYTES, &base));
  if (region < WEFT_REGIONS) r->t->regions[region].base = (uint32_t)base;
  return words_finish(w);
}

static weft_status read_line(void *context, char *line, int number) {
  (void)number;
  reader *r = context;
  lines_plain_spaces(line);
  size_t length = strlen(MARK) - 1;
  if (strncasecmp(line, MARK, length) != 0 || !isblank((unsigned char)line[length])) return WEFT_OK;
  r->has_mark = true;
  if (!r->t) return WEFT_OK;
  line += strlen(MARK);
  line[strcspn(line, "#;")] = '\0';
  char *plain = strdup(line);
  words w;
  weft_status status = plain ? words_split(line, plain, &w) : WEFT_OUT_OF_MEMORY();
  if (status == WEFT_OK) status = take_settings(r, &w);
  free(plain);
  return status;
}

bool trial_file_is(const char *path) {
  struct stat file;
  uint8_t *bytes;
  size_t size;
  reader r = {0};
  if (!file_has_suffix(path, ".s") || stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
  if (file_read(path, FILE_TEXT_LIMIT, &bytes, &size) != WEFT_OK) return false;
  bool is_text = lines_parse(path, bytes, size, read_line, &r) == WEFT_OK;
  free(bytes);
  return is_text && r.has_mark;
}

static weft_status check_region(const trial *t, int r) {
  const weft_region *region = &t->regions[r];
  if ((uint64_t)region->base + region->bytes + TRIAL_GUARD_BYTES > TRIAL_BYTES) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "region %d ends past the bench's %d KiB", r, TRIAL_BYTES >> 10);
  }
  for (const weft_region *other = t->regions; other < region && region->bytes; other++) {
    if (!other->bytes || region->base >= other->base + other->bytes || other->base >= region->base + region->bytes)
      continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "regions %d and %d overlap: give each its `" MARK "region=R base=N`",
                     (int)(other - t->regions), r);
  }
  return r && region->bytes && !region->writable ? WEFT_FAIL(WEFT_BAD_INPUT, "region %d must be writable", r) : WEFT_OK;
}

static weft_status take_program(const program *p, trial *t) {
  if (!assembly_is_bare(p) || p->graph->tensor_count || p->instr_count > TRIAL_INSTRUCTIONS) {
    return WEFT_FAIL(WEFT_UNSUPPORTED,
                     "a program with `#bench` lines has no inputs, outputs or graph, and at most %d instructions",
                     TRIAL_INSTRUCTIONS);
  }
  if (t->reach > t->lead) return WEFT_FAIL(WEFT_BAD_INPUT, "`reach` is greater than `lead`");
  t->config = p->config;
  for (t->count = 0; t->count < p->instr_count; t->count++)
    trial_decode(t, t->count, p->code + t->count * WEFT_INSTR_BYTES);
  for (int r = 0; r < WEFT_REGIONS; r++) {
    t->regions[r] =
        (weft_region){p->region_bytes[r] ? t->regions[r].base : 0, p->region_bytes[r], p->writable_regions >> r & 1};
    WEFT_TRY(check_region(t, r));
  }
  memcpy(t->image + t->regions->base, p->constants, t->regions->bytes);
  t->cut_short = t->cycle_limit != 0;
  t->again = (uint32_t)least(t->again, t->count);
  return WEFT_OK;
}

weft_status trial_file_read(const char *path, const weft_config *config, trial *t, program **assembled) {
  assembly_source source = {.name = path, .config = *config};
  uint8_t *bytes;
  reader r = {.t = t};
  *assembled = NULL;
  trial_begin(t, config);
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &source.text_bytes));
  source.text = bytes;
  weft_status status = lines_parse(path, bytes, source.text_bytes, read_line, &r);
  if (status == WEFT_OK) status = assemble(&source, assembled);
  free(bytes);
  WEFT_TRY(status);
  WEFT_TRY(weft_error_at(take_program(*assembled, t), "%s", path));
  trial_swap_regions(t, (int)r.constants, 0);
  trial_tidy(t);
  return WEFT_OK;
}
