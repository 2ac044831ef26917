// Tokens, ranges, unwritten data and races. The step runs once in program order, keeping for each place its latest
// write and each queue's latest read. Vector clocks tell which of those are certain to have retired, whatever the
// timing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/verify/body_hazards.h"

// An instruction's index plus one; 0 is none.
typedef uint32_t stamp;

// For each queue, the latest of its instructions that comes before a point under every timing.
typedef struct {
  stamp of[WEFT_QUEUE_COUNT];
} vector_clock;

typedef struct {
  vector_clock sent[WEFT_TOKEN_LIMIT];
  uint32_t given, taken;
} token_channel;

typedef struct {
  stamp write, read[WEFT_QUEUE_COUNT];
} place;

// The constant region has neither array: all of it is written, and nothing may write it.
typedef struct {
  uint32_t size, place_shift;
  bool writable;
  uint8_t *written;  // for each address
  place *places;     // only if it is writable
} space_state;

// What one instruction does wrong in one space, gathered into one finding.
typedef enum { PAST_END, READ_ONLY, MISALIGNED, NEVER_WRITTEN, RACES } flaw_kind;
enum { FLAW_COUNT = RACES + 1 };
typedef struct {
  bool seen;
  uint64_t first, last;
  stamp other;
  bool writes, other_writes;
} flaw;

typedef struct {
  verifier *v;
  space_state spaces[VERIFY_SPACES];
  vector_clock clocks[WEFT_QUEUE_COUNT];
  token_channel channels[WEFT_QUEUE_COUNT][WEFT_QUEUE_COUNT];  // from, to
  uint8_t *queues;                                             // of the step's instructions so far
  body_checker bodies;
  int queue;
  stamp now;
  bool flawed;
  flaw flaws[VERIFY_SPACES][FLAW_COUNT];
} hazards;

static flaw *note(hazards *h, int space, flaw_kind kind, uint64_t first, uint64_t last) {
  flaw *f = &h->flaws[space][kind];
  if (!f->seen || first < f->first) f->first = first;
  if (!f->seen || last > f->last) f->last = last;
  f->seen = h->flawed = true;
  return f;
}

static void note_race(hazards *h, int space, uint64_t index, bool writes, stamp other, bool other_writes) {
  const flaw *known = &h->flaws[space][RACES];
  if (known->seen && known->other != other) return;
  uint32_t shift = h->spaces[space].place_shift;
  flaw *f = note(h, space, RACES, index << shift, ((index + 1) << shift) - 1);
  f->other = other;
  f->writes = writes;
  f->other_writes = other_writes;
}

static void touch_places(hazards *h, int space, bool writes, uint64_t first, uint64_t last) {
  const space_state *s = &h->spaces[space];
  const vector_clock *clock = &h->clocks[h->queue];
  for (uint64_t index = first >> s->place_shift; index <= last >> s->place_shift; index++) {
    place *at = &s->places[index];
    if (at->write && at->write > clock->of[h->queues[at->write - 1 - h->v->step->first_instr]]) {
      note_race(h, space, index, writes, at->write, true);
    }
    if (!writes) {
      at->read[h->queue] = h->now;
      continue;
    }
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
      if (at->read[queue] > clock->of[queue]) note_race(h, space, index, true, at->read[queue], false);
    }
    at->write = h->now;
  }
}

static bool find_unwritten(const uint8_t *written, uint64_t first, uint64_t count, verify_range *range) {
  const uint8_t *hole = memchr(written + first, 0, count);
  if (!hole) return false;
  range->first = hole - written;
  range->last = (const uint8_t *)memrchr(written + first, 0, count) - written;
  return true;
}

static void touch(void *context, int space, bool writes, uint64_t first, uint64_t count) {
  hazards *h = context;
  const space_state *s = &h->spaces[space];
  uint64_t last = first + count - 1;
  if (last >= s->size) {
    note(h, space, PAST_END, first > s->size ? first : s->size, last);
  } else if (writes && !s->writable) {
    note(h, space, READ_ONLY, first, last);
  } else if (s->written) {
    verify_range hole;
    if (writes) memset(s->written + first, 1, count);
    if (!writes && find_unwritten(s->written, first, count, &hole))
      note(h, space, NEVER_WRITTEN, hole.first, hole.last);
    if (s->places) touch_places(h, space, writes, first, last);
  }
}

static void check_load_alignment(hazards *h, const weft_load_fields *load) {
  uint32_t in_sram = weft_load_alignment(&h->v->program->config, load->sram);
  uint32_t in_memory = weft_load_source_alignment(&h->v->program->config, load->sram);
  for (int64_t row = 0; in_sram > 1 && row < load->planes * load->rows; row++) {
    uint32_t target = load_target(load, row);
    if (load_source(load, row) % in_memory == 0 && (target | load->bytes) % in_sram == 0) continue;
    note(h, (int)load->sram, MISALIGNED, target, target + load->bytes - 1);
  }
}

static void check_places(hazards *h, const weft_instr *instr) {
  footprint_walk(&h->v->program->config, instr, touch, h);
  if (instr->header.opcode == WEFT_OP_LOAD) {
    check_load_alignment(h, &instr->load);
    body_sram_load(&h->bodies.sram, h->v->program, &instr->load);
  }
  const flaw *of_body = h->flaws[WEFT_SRAM_BODY];
  if (instr->header.opcode == WEFT_OP_VECTOR && !of_body[PAST_END].seen && !of_body[NEVER_WRITTEN].seen) {
    check_body(&h->bodies, h->now - 1, &instr->vector);
  }
}

static void report_race(hazards *h, verify_range range, const flaw *f) {
  char other[PHRASE_BYTES];
  verify_finding *finding =
      report_finding(h->v, VERIFY_RACE, h->now - 1, range, "it %s what %s %s, and no token orders the two",
                     f->writes ? "writes" : "reads", instr_phrase(h->v->program, f->other - 1, other),
                     f->other_writes ? "writes" : "reads");
  if (finding) finding->other = f->other - 1;
}

static void report_flaw(hazards *h, int space, flaw_kind kind) {
  const flaw *f = &h->flaws[space][kind];
  const weft_config *config = &h->v->program->config;
  uint32_t unit = space == WEFT_SRAM_ACC ? acc_row_bytes(config) : 1, size = h->spaces[space].size / unit;
  verify_range range = {space, f->first / unit, f->last / unit};
  int64_t instr = h->now - 1;
  switch (kind) {
    case PAST_END: report_finding(h->v, VERIFY_RANGE, instr, range, "there are only %u", size); break;
    case READ_ONLY: report_finding(h->v, VERIFY_RANGE, instr, range, "this step may not write that region"); break;
    case MISALIGNED:
      report_finding(h->v, VERIFY_RANGE, instr, range, "the load is not aligned to %u bytes",
                     weft_load_alignment(config, space));
      break;
    case NEVER_WRITTEN: report_finding(h->v, VERIFY_UNWRITTEN, instr, range, "it reads what nothing wrote"); break;
    case RACES: report_race(h, range, f); break;
  }
}

static void report_flaws(hazards *h) {
  for (int space = 0; space < VERIFY_SPACES; space++) {
    for (int kind = 0; kind < FLAW_COUNT; kind++) {
      if (h->flaws[space][kind].seen) report_flaw(h, space, kind);
    }
  }
  memset(h->flaws, 0, sizeof h->flaws);
  h->flawed = false;
}

// Returns false if the core would stop here.
static bool pass_tokens(hazards *h, const weft_header_fields *header) {
  vector_clock *clock = &h->clocks[h->queue];
  clock->of[h->queue] = h->now;
  for (int from = 0; from < WEFT_QUEUE_COUNT; from++) {
    token_channel *channel = &h->channels[from][h->queue];
    if (!(header->take >> from & 1)) continue;
    if (channel->taken == channel->given) {
      report_finding(h->v, VERIFY_TOKENS, h->now - 1, NO_RANGE,
                     "deadlock: it takes token %u from the %s queue, which has given only %u", channel->taken + 1,
                     weft_queue_values[from].name, channel->given);
      return false;
    }
    const vector_clock *sent = &channel->sent[channel->taken++ % WEFT_TOKEN_LIMIT];
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
      if (sent->of[queue] > clock->of[queue]) clock->of[queue] = sent->of[queue];
    }
  }
  for (int to = 0; to < WEFT_QUEUE_COUNT; to++) {
    token_channel *channel = &h->channels[h->queue][to];
    if (!(header->give >> to & 1)) continue;
    if (channel->given - channel->taken == WEFT_TOKEN_LIMIT) {
      report_finding(h->v, VERIFY_TOKENS, h->now - 1, NO_RANGE, "the %s queue already has %d tokens to take",
                     weft_queue_values[to].name, WEFT_TOKEN_LIMIT);
      return false;
    }
    channel->sent[channel->given++ % WEFT_TOKEN_LIMIT] = *clock;
  }
  return true;
}

// Another step's result may stay in its region, which can be the caller's own buffer.
static bool may_write_region(const verifier *v, int region) {
  if (region == PROGRAM_CONSTANT_REGION || !(v->program->writable_regions >> region & 1)) return false;
  unsigned others = v->output_regions & ~output_regions(v->step);
  return region == PROGRAM_SCRATCH_REGION || !(others >> region & 1);
}

// Accesses race if they share one of these.
static uint32_t place_bytes(const weft_config *config, int space) {
  return space >= VERIFY_REGION ? 1 : space == WEFT_SRAM_ACC ? acc_row_bytes(config) : weft_word_bytes(config);
}

static weft_status prepare(hazards *h) {
  const program *p = h->v->program;
  const program_step *step = h->v->step;
  h->bodies = (body_checker){.v = h->v, .visit = touch, .context = h};
  h->bodies.uses = calloc(space_size(p, WEFT_SRAM_ACC) / sizeof(uint32_t), sizeof *h->bodies.uses);
  if (!h->bodies.uses || !(h->queues = malloc(step->instr_count + 1))) return WEFT_OUT_OF_MEMORY();
  for (int space = 0; space < VERIFY_SPACES; space++) {
    space_state *s = &h->spaces[space];
    s->size = space_size(p, space);
    if (space == VERIFY_REGION + PROGRAM_CONSTANT_REGION) continue;
    s->place_shift = __builtin_ctz(place_bytes(&p->config, space));
    s->writable = space < VERIFY_REGION || may_write_region(h->v, space - VERIFY_REGION);
    s->written = calloc((size_t)s->size + 1, 1);
    if (s->writable) s->places = calloc((size_t)(s->size >> s->place_shift) + 1, sizeof(place));
    if (!s->written || (s->writable && !s->places)) return WEFT_OUT_OF_MEMORY();
  }
  for (const program_placement *in = step->inputs; in < step->inputs + step->input_count; in++) {
    memset(h->spaces[VERIFY_REGION + in->region].written + in->offset, 1, placement_bytes(p, in));
  }
  return WEFT_OK;
}

static void check_outputs(hazards *h) {
  const program *p = h->v->program;
  for (int i = 0; i < h->v->step->output_count; i++) {
    const program_placement *out = &h->v->step->outputs[i];
    verify_range hole = {.space = VERIFY_REGION + out->region};
    if (!find_unwritten(h->spaces[hole.space].written, out->offset, placement_bytes(p, out), &hole)) continue;
    int64_t element = (hole.first - out->offset) / weft_dtype_bytes(p->graph->tensors[out->tensor].type.dtype);
    char which[PHRASE_BYTES], what[2 * PHRASE_BYTES];
    snprintf(what, sizeof what, "nothing writes %s", element_phrase(p->graph, out->tensor, element, which));
    report_tensor_finding(h->v, VERIFY_OUTPUT, out->tensor, hole, what);
  }
}

static weft_status run(hazards *h) {
  const program *p = h->v->program;
  const program_step *step = h->v->step;
  WEFT_TRY(prepare(h));
  for (uint32_t i = 0; i < step->instr_count; i++) {
    weft_instr instr;
    WEFT_TRY(decode_at(p, step->first_instr + i, &instr));
    h->now = step->first_instr + i + 1;
    h->queues[i] = h->queue = weft_opcode_find(instr.header.opcode)->queue;
    if (report_is_full(h->v) || !pass_tokens(h, &instr.header)) return WEFT_OK;
    check_places(h, &instr);
    if (h->flawed) report_flaws(h);
  }
  check_outputs(h);
  return WEFT_OK;
}

weft_status check_hazards(verifier *v) {
  hazards *h = calloc(1, sizeof *h);
  if (!h) return WEFT_OUT_OF_MEMORY();
  h->v = v;
  weft_status status = run(h);
  for (int space = 0; space < VERIFY_SPACES; space++) {
    free(h->spaces[space].written);
    free(h->spaces[space].places);
  }
  free(h->queues);
  free(h->bodies.uses);
  free(h);
  return status;
}
