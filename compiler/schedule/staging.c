#include "compiler/schedule/staging.h"

#include <string.h>

#include "compiler/program/program.h"
#include "driver/base/arithmetic.h"

enum { MAX_LOAD_ROWS = UINT16_MAX };

// A box as runs of bytes, repeated along as few axes as will do. Here the innermost axis comes first.
typedef struct {
  int rank;
  int64_t bytes, count[BOX_RANK], stride[BOX_RANK], pitch[BOX_RANK];
} runs;

// In the SRAM the innermost axis takes `inner` bytes.
static runs find_runs(const box *b, int64_t inner) {
  runs r = {.bytes = 1, .count = {1, 1, 1, 1}};
  int64_t pitch = 1;
  for (int axis = BOX_RANK - 1; axis >= 0; pitch *= axis == BOX_RANK - 1 ? inner : b->count[axis], axis--) {
    if (b->count[axis] == 1) continue;
    if (r.rank == 0 && b->stride[axis] == r.bytes && pitch == r.bytes) {
      r.bytes *= b->count[axis];
    } else if (r.rank > 0 && b->stride[axis] == r.count[r.rank - 1] * r.stride[r.rank - 1]) {
      r.count[r.rank - 1] *= b->count[axis];
    } else {
      r.count[r.rank] = b->count[axis];
      r.stride[r.rank] = b->stride[axis];
      r.pitch[r.rank++] = pitch;
    }
  }
  return r;
}

// The load of the two innermost axes.
static weft_instr first_load(const box *b, const runs *r, int sram, int64_t address) {
  return (weft_instr){.header.opcode = WEFT_OP_LOAD,
                      .load = {.sram = sram,
                               .address = address,
                               .region = b->at.space,
                               .offset = b->at.offset,
                               .bytes = r->bytes,
                               .rows = r->count[0],
                               .row_stride = r->stride[0],
                               .row_pitch = r->pitch[0],
                               .planes = r->count[1],
                               .plane_stride = r->stride[1],
                               .plane_pitch = r->pitch[1]}};
}

box box_run(location at, int64_t bytes) { return (box){at, {1, 1, 1, bytes}, {0, 0, 0, 1}}; }

int64_t box_bytes(const box *b) { return b->count[0] * b->count[1] * b->count[2] * b->count[3]; }

int64_t box_load_cycles(const machine *m, const box *b) {
  runs r = find_runs(b, b->count[3]);
  weft_instr load = first_load(b, &r, 0, 0);
  return r.count[2] * r.count[3] * (timing_busy(m, &load) + timing_fetch_beats(m));
}

static void add_within_limits(stream *s, const weft_instr *whole) {
  const weft_load_fields *load = &whole->load;
  for (int64_t plane = 0; plane < load->planes; plane += MAX_LOAD_ROWS) {
    for (int64_t row = 0; row < load->rows; row += MAX_LOAD_ROWS) {
      weft_instr piece = *whole;
      piece.load.planes = least(load->planes - plane, MAX_LOAD_ROWS);
      piece.load.rows = least(load->rows - row, MAX_LOAD_ROWS);
      piece.load.offset += plane * load->plane_stride + row * load->row_stride;
      piece.load.address += plane * load->plane_pitch + row * load->row_pitch;
      stream_add(s, &piece);
    }
  }
}

void box_load(stream *s, const box *b, int sram, int64_t address) { box_load_apart(s, b, sram, address, b->count[3]); }

void box_load_apart(stream *s, const box *b, int sram, int64_t address, int64_t pitch) {
  runs r = find_runs(b, pitch);
  for (int64_t outer = 0; outer < r.count[3]; outer++) {
    for (int64_t inner = 0; inner < r.count[2]; inner++) {
      weft_instr load = first_load(b, &r, sram, address + outer * r.pitch[3] + inner * r.pitch[2]);
      load.load.offset += outer * r.stride[3] + inner * r.stride[2];
      add_within_limits(s, &load);
    }
  }
}

// The cursor stays if it can, since what lies just behind it may still be in use. Otherwise it goes past what is kept.
static void set_span(ring *r, int64_t begin, int64_t end, int64_t alignment) {
  bool stays = r->cursor >= begin && r->cursor <= end;
  r->begin = begin, r->end = end, r->alignment = alignment;
  r->cursor = stays ? round_up(r->cursor, alignment) : begin;
  for (const ring_entry *kept = r->entries; !stays && kept < r->entries + r->count; kept++)
    if (kept->address + kept->size <= end) r->cursor = most(r->cursor, kept->address + kept->size);
}

void ring_reset(ring *r, int64_t begin, int64_t end, int64_t alignment) {
  r->count = r->next = 0;
  set_span(r, begin, end, alignment);
}

void ring_keep_constants(ring *r, int64_t begin, int64_t end, int64_t alignment) {
  const ring old = *r;
  r->count = 0;
  for (int i = 0; i < old.count; i++) {
    const ring_entry *oldest = &old.entries[(old.next + i) % old.count];
    if (oldest->size && oldest->contents.at.space == PROGRAM_CONSTANT_REGION) r->entries[r->count++] = *oldest;
  }
  r->next = r->count % RING_ENTRIES;
  set_span(r, begin, end, alignment);
}

bool ring_reserve(ring *r, const box *contents, int64_t size, int64_t *address) {
  for (int i = 0; i < r->count; i++) {
    if (!r->entries[i].size || r->entries[i].contents.at.offset != contents->at.offset) continue;
    if (memcmp(&r->entries[i].contents, contents, sizeof *contents) != 0) continue;
    *address = r->entries[i].address;
    return false;
  }
  size = round_up(size, r->alignment);
  *address = r->cursor + size <= r->end ? r->cursor : r->begin;
  r->cursor = *address + size;
  for (int i = 0; i < r->count; i++) {
    if (r->entries[i].address < r->cursor && *address < r->entries[i].address + r->entries[i].size) {
      r->entries[i].size = 0;
    }
  }
  r->entries[r->next].contents = *contents;
  r->entries[r->next].address = *address;
  r->entries[r->next].size = size;
  r->count = (int)most(r->count, r->next + 1);
  r->next = (r->next + 1) % RING_ENTRIES;
  return true;
}

int64_t ring_stage(ring *r, stream *s, int sram, const box *b) {
  int64_t address;
  if (ring_reserve(r, b, box_bytes(b), &address)) box_load(s, b, sram, address);
  return address;
}
