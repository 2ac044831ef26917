// Brings boxes of memory into the SRAMs. Each SRAM is a ring that remembers what it still holds, so any loop order gets
// the reuse and the double buffering that the capacity allows.
#ifndef COMPILER_SCHEDULE_STAGING_H
#define COMPILER_SCHEDULE_STAGING_H

#include "compiler/lower/job.h"
#include "compiler/schedule/stream.h"

enum { BOX_RANK = 4, RING_ENTRIES = 128 };

// Bytes of memory, outermost axis first. In an SRAM they lie densely in that order.
typedef struct {
  location at;
  int64_t count[BOX_RANK], stride[BOX_RANK];
} box;

box box_run(location at, int64_t bytes);
int64_t box_bytes(const box *b);
int64_t box_load_cycles(const machine *m, const box *b);
void box_load(stream *s, const box *b, int sram, int64_t address);

// Starts each run of the innermost axis, whose stride must be 1, `pitch` bytes after the one before.
void box_load_apart(stream *s, const box *b, int sram, int64_t address, int64_t pitch);

typedef struct {
  box contents;
  int64_t address, size;  // size 0: overwritten since
} ring_entry;

typedef struct {
  int64_t begin, end, alignment, cursor;
  int count, next;
  ring_entry entries[RING_ENTRIES];
} ring;

static inline int64_t ring_capacity(const ring *r) { return r->end - r->begin; }

// Each sets the span for new contents. The first forgets the old ones, and the second only those that a task can
// change.
typedef void ring_starter(ring *r, int64_t begin, int64_t end, int64_t alignment);
ring_starter ring_reset, ring_keep_constants;

// Finds `contents`, or else sets `size` places aside for them and returns true: the caller must then load them.
bool ring_reserve(ring *r, const box *contents, int64_t size, int64_t *address);

// Returns the SRAM address of the box, having loaded it if need be.
int64_t ring_stage(ring *r, stream *s, int sram, const box *b);

#endif
