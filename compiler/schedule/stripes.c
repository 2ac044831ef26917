// The stripes of a chain, and the buffers between its stages.
#include <string.h>

#include "compiler/schedule/chain.h"
#include "driver/base/arithmetic.h"

// One stripe is written while one is read, and a third lets their times differ.
enum { STRIPES_IN_FLIGHT = 3 };

// The least share of the activation SRAM in which a first stage's input is staged.
enum { STAGING_SHARE = 12 };

bool chain_uses_both_units(const chain *c) {
  int on_array = 0;
  for (int i = 0; i < c->count; i++) on_array += stage_on_array(&c->stages[i]);
  return on_array > 0 && on_array < c->count;
}

bool job_can_unfold(const job *j, algorithm_set allowed, const weft_config *config) {
  int64_t n = config->array_size, rows = j->shape.extent[AXIS_KY],
          run = j->shape.extent[AXIS_KX] * j->shape.extent[AXIS_DEPTH];
  return allowed & ALGORITHMS_PACKED && j->shape.window[0].dilation == 1 &&
         divide_up(rows * run, n) < rows * divide_up(run, n);
}

static void unfold(chain *c) {
  memmove(&c->stages[1], &c->stages[0], c->count++ * sizeof *c->stages);
  stage *copy = &c->stages[0], *product = &c->stages[1];
  job conv = copy->whole;
  job_unfold(&conv, &copy->whole, &product->whole);
  copy->allowed = ALGORITHMS_PLAIN;
  product->rows = (job_window){copy->whole.shape.extent[AXIS_Y], conv.shape.window[0].stride, 1, 0};
  product->allowed &= ALGORITHMS_PACKED;
  for (int i = 1; i < c->count; i++) c->stages[i].side_stage += c->stages[i].side_stage != CHAIN_NONE;
}

// ---- Stripes

static int64_t clip(int64_t value, int64_t size) { return most(least(value, size), 0); }

// The first row or channel of a stage's result that is still needed when the next stage starts a stripe.
static int64_t needed_from(const chain *c, const stage *s, int stripe) {
  const stage *reader = s + 1;
  if (c->how.axis == AXIS_CHANNEL || s->whole.unfolds || stripe == 0) return s->begin[stripe];
  return least(s->begin[stripe],
               clip(reader->begin[stripe] * reader->rows.stride - reader->rows.pad, reader->rows.size));
}

// Where a stage's result must end for the next to reach `end`. Either may be before row 0.
static int64_t needed_to(const stage *reader, int64_t end) {
  const job_window *w = &reader->rows;
  if (end >= reader->whole.shape.extent[AXIS_Y]) return w->size;
  return least(most((end - 1) * w->stride + (reader->row_taps - 1) * w->dilation - w->pad + 1, -INT32_MAX), w->size);
}

// The last stage is cut evenly, and each one before it makes just what the next needs. So the first stripes of those
// are longer, unless a lead of stripes comes before the last stage's first. An unfolding copy makes shared rows again,
// since each of its stripes has a slot of its own.
static void cut_rows(chain *c, int stripes, int lead) {
  stage *last = &c->stages[c->count - 1];
  for (int n = 0; n < lead + stripes; n++) {
    int64_t end = last->whole.shape.extent[AXIS_Y] * (n + 1 - lead) / stripes;
    for (stage *s = last; s >= c->stages; end = needed_to(s--, end)) {
      s->stripe_count = lead + stripes;
      s->begin[n] = n ? s->end[n - 1] : 0;
      s->end[n] = most(end, 0);
      if (s->whole.unfolds) s->begin[n] = s[1].begin[n] < s[1].end[n] ? s[1].begin[n] * s[1].rows.stride : s->end[n];
    }
  }
}

// The depthwise unit's stages are cut, and so is the stage before each.
static bool cut_channels(chain *c, int64_t length) {
  for (stage *s = c->stages; s < c->stages + c->count; s++) {
    int64_t channels = s->whole.shape.extent[AXIS_CHANNEL];
    bool is_cut = !stage_on_array(s) || (s + 1 < c->stages + c->count && !stage_on_array(s + 1));
    if (is_cut && channels > CHAIN_MAX_STRIPES * length) return false;
    s->stripe_count = is_cut ? (int)divide_up(channels, length) : 1;
    if (s->stripe_count > 1) s->allowed &= ~(1U << ALGORITHM_DEPTHWISE_FOLDED);
    for (int n = 0; n < s->stripe_count; n++) {
      s->begin[n] = n * length;
      s->end[n] = n + 1 < s->stripe_count ? (n + 1) * length : channels;
    }
  }
  return true;
}

// ---- Buffers

static int lap_of(const stage *s, int stripe) { return stripe / s->buffer.lap_stripes; }

// Past the end if the reader has no work from that lap on.
static int64_t lap_begin(const chain *c, const stage *s, int lap) {
  int stripe = lap * s->buffer.lap_stripes;
  bool exists = stripe < s->stripe_count && (lap == 0 || s[1].begin[stripe] < s[1].whole.shape.extent[c->how.axis]);
  return exists ? needed_from(c, s, stripe) : INT32_MAX;
}

static bool feeds_next_lap(const chain *c, const stage *s, int stripe) {
  return !s->whole.unfolds && s->end[stripe] > lap_begin(c, s, lap_of(s, stripe) + 1);
}

static bool shares_rows(const chain *c, const stage *s) {
  return c->how.axis == AXIS_Y && (s[1].row_taps - 1) * s[1].rows.dilation >= s[1].rows.stride;
}

// Rows go round one slot. Other stripes do not lie one after another, so each takes a slot.
static void size_buffer(const chain *c, stage *s, int lap_stripes, int64_t word) {
  const int64_t *extent = s->whole.shape.extent;
  stage_buffer *b = &s->buffer;
  bool few = s->stripe_count <= STRIPES_IN_FLIGHT, in_memory = s->whole.output_count > 0;
  *b = (stage_buffer){.lap_stripes = shares_rows(c, s) ? lap_stripes : (int)least(lap_stripes, STRIPES_IN_FLIGHT),
                      .slots = 1};
  if (c->how.axis == AXIS_CHANNEL) b->lap_stripes = CHAIN_MAX_STRIPES;
  if (s->whole.unfolds || (c->how.axis == AXIS_CHANNEL && !stage_on_array(s + 1) && !few && !in_memory)) {
    *b = (stage_buffer){.lap_stripes = 1, .slots = s->whole.unfolds ? 2 : STRIPES_IN_FLIGHT};
  }
  for (int n = 0; n < s->stripe_count; n++) b->length = most(b->length, s->end[n] - lap_begin(c, s, lap_of(s, n)));
  int64_t across =
      c->how.axis == AXIS_CHANNEL ? extent[AXIS_Y] : extent[AXIS_CHANNEL] * (s->whole.unfolds ? extent[AXIS_KX] : 1);
  b->slot_bytes = round_up(b->length * extent[AXIS_X] * across, word);
}

// Each half of the SRAM has one read port, so each unit's inputs are packed from an end of their own.
static act_room place_buffers(chain *c, act_room room, int lap_stripes, int64_t word) {
  for (stage *s = c->stages; s + 1 < c->stages + c->count; s++) {
    size_buffer(c, s, lap_stripes, word);
    s->buffer.address =
        room_take(&room, stage_on_array(s + 1) == stage_on_array(c->stages), s->buffer.slots * s->buffer.slot_bytes);
  }
  return room;
}

// Longer laps share fewer rows, so this takes the longest that keep the units apart, or else that fit.
static bool lay_out(chain *c, emitter *e, const act_room *start) {
  static const int laps[] = {CHAIN_MAX_STRIPES, 24, 16, 12, 8, 6, 5, 4, 3, 2};
  int64_t word = weft_word_bytes(&e->stream.machine.config), half = start->size / 2;
  int64_t staging = c->stages->whole.input.at.space == SPACE_ACT ? 0 : round_up(start->size / STAGING_SHARE, word);
  for (int apart = chain_uses_both_units(c); apart >= 0; apart--) {
    for (size_t i = 0; i < sizeof laps / sizeof *laps - apart; i++) {
      act_room room = place_buffers(c, *start, laps[i], word);
      if (room_left(&room) < staging || (apart && (room.near + staging > half || room.far > half))) continue;
      if (staging) staging = apart ? half - room.near : room_left(&room);
      int64_t address = room_take(&room, true, staging);
      c->shares_a_half = !apart && chain_uses_both_units(c);
      emitter_start_chain(e, address, address + staging);
      return true;
    }
  }
  return false;
}

static void set_strides(const chain *c, stage *s) {
  const int64_t *extent = s->whole.shape.extent;
  int64_t *stride = s->whole.output_stride,
          pixel = c->how.axis == AXIS_CHANNEL ? s->buffer.length : extent[AXIS_CHANNEL];
  stride[0] = pixel * extent[s->whole.unfolds ? AXIS_KX : AXIS_X];
  stride[1] = s->whole.unfolds ? s->buffer.length * stride[0] : pixel;
  s[1].whole.input = (view){.stride = {stride[0] * (s->whole.unfolds ? s[1].rows.stride : 1), stride[1], 1}};
}

// As if every lap had a slot of its own.
static int64_t position(const chain *c, const stage *s, int lap, int64_t at) {
  return lap * s->buffer.length + at - lap_begin(c, s, lap);
}

// Fails if a stripe would overwrite what the same stripe of the reader needs.
static bool order_reads(const chain *c, stage *s) {
  for (int n = 0, read = 0; n < s->stripe_count; n++) {
    int lap = lap_of(s, n) + feeds_next_lap(c, s, n);
    if (!s->whole.unfolds && s->end[n] > lap_begin(c, s, lap_of(s, n) + 2)) return false;
    int64_t overwritten = position(c, s, lap, s->end[n]) - s->buffer.slots * s->buffer.length;
    for (; s->begin[n] < s->end[n] && position(c, s, lap_of(s, read), needed_from(c, s, read)) < overwritten; read++) {
      if (read == n) return false;
    }
    s->reads_first[n] = (uint8_t)read;
  }
  return true;
}

static bool order_sides(const chain *c, stage *s) {
  const stage *source = &c->stages[s->side_stage];
  if (c->how.axis == AXIS_Y && source->whole.output_stride[0] != s->whole.side.stride[0]) return false;
  for (int n = 0; n < s->stripe_count; n++) {
    if (c->how.axis == AXIS_Y && source->end[n] < s->end[n]) return false;
    s->sides_first[n] = (uint8_t)(c->how.axis == AXIS_Y ? n + 1 : source->stripe_count);
  }
  return true;
}

bool chain_cut(chain *c, emitter *e, const act_room *room) {
  for (stage *s = c->stages; s < c->stages + c->count; s++) {
    s->rows = s->whole.shape.window[0];
    s->row_taps = s->whole.shape.extent[AXIS_KY];
  }
  if (c->how.unfolds) unfold(c);
  if (c->how.axis == AXIS_Y) cut_rows(c, c->how.stripes, c->how.lead);
  if (c->how.axis == AXIS_CHANNEL &&
      !cut_channels(c, c->how.stripes * WEFT_DEPTHWISE_BLOCKS * e->stream.machine.config.array_size))
    return false;
  if (!lay_out(c, e, room)) return false;
  for (stage *s = c->stages; s < c->stages + c->count; s++) {
    if (s->side_stage != CHAIN_NONE && !order_sides(c, s)) return false;
    if (s + 1 == c->stages + c->count) break;
    set_strides(c, s);
    if (!order_reads(c, s)) return false;
  }
  return true;
}

// Where row or channel 0 would be.
static location lap_origin(const chain *c, const stage *s, int lap) {
  int64_t skipped = lap_begin(c, s, lap) * (c->how.axis == AXIS_Y ? s->whole.output_stride[0] : 1);
  return (location){SPACE_ACT, s->buffer.address + lap % s->buffer.slots * s->buffer.slot_bytes - skipped};
}

job chain_stripe(const chain *c, int index, int stripe) {
  const stage *s = &c->stages[index];
  job j = s->whole;
  if (index > 0) j.input.at = lap_origin(c, s - 1, lap_of(s - 1, stripe));
  if (index + 1 < c->count) j.outputs[j.output_count++] = lap_origin(c, s, lap_of(s, stripe));
  if (index + 1 < c->count && feeds_next_lap(c, s, stripe)) {
    j.first_row[j.output_count] = lap_begin(c, s, lap_of(s, stripe) + 1);
    j.outputs[j.output_count++] = lap_origin(c, s, lap_of(s, stripe) + 1);
  }
  j = job_slice(&j, c->how.axis, s->begin[stripe], s->end[stripe]);
  return job_joined(&j);
}
