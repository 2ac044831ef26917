#include "driver/tools/waves/fst_reader.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "sim/waves/fst.h"

enum { MOST_INFLATED = 1 << 28, ANY_WINDOW = 15 + 32, WRITER_AT = 65, TRAILER_BYTES = 24 };

// Reading past the end gives zeros and sets `*damaged`, which all the cursors of a block share.
typedef struct {
  const uint8_t *at, *end;
  bool *damaged;
} cursor;

static uint64_t left(const cursor *c) { return (uint64_t)(c->end - c->at); }

static cursor take(cursor *c, uint64_t size) {
  if (size > left(c)) *c->damaged = true, size = 0;
  c->at += size;
  return (cursor){c->at - size, c->at, c->damaged};
}

static cursor take_last(cursor *c, uint64_t size) {
  if (size > left(c)) *c->damaged = true, size = 0;
  c->end -= size;
  return (cursor){c->end, c->end + size, c->damaged};
}

static uint8_t take_byte(cursor *c) {
  cursor one = take(c, 1);
  return left(&one) ? *one.at : 0;
}

static uint64_t take_big_endian(cursor *c) {
  uint64_t value = 0;
  for (size_t i = 0; i < sizeof value; i++) value = value << 8 | take_byte(c);
  return value;
}

static uint64_t take_varint(cursor *c) {
  uint64_t value = 0;
  for (unsigned shift = 0, byte = 0x80; shift < 64 && (byte & 0x80); shift += 7) {
    value |= (uint64_t)((byte = take_byte(c)) & 0x7f) << shift;
  }
  return value;
}

static const char *take_string(cursor *c) {
  cursor text = take(c, strnlen((const char *)c->at, left(c)) + 1);
  return left(&text) ? (const char *)text.at : "";
}

static cursor inflated(cursor packed, uint64_t size, pool *memory) {
  uint8_t *bytes = size < MOST_INFLATED ? pool_alloc(memory, size + 1, 1) : NULL;
  z_stream z = {.next_in = (Bytef *)packed.at, .avail_in = (uInt)left(&packed), .next_out = bytes};
  z.avail_out = (uInt)size;
  bool whole = bytes && inflateInit2(&z, ANY_WINDOW) == Z_OK && inflate(&z, Z_FINISH) == Z_STREAM_END && !z.avail_out;
  inflateEnd(&z);
  *packed.damaged |= !whole;
  return whole ? (cursor){bytes, bytes + size, packed.damaged} : take(&packed, 0);
}

static cursor unpacked(cursor stored, uint64_t size, pool *memory) {
  return size == left(&stored) ? stored : inflated(stored, size, memory);
}

// ---- Blocks

typedef struct {
  pool memory;
  bool damaged;
  int kind;  // -1 at the file's end, or where a killed writer left part of a block
  uint64_t size;
  cursor contents;
} block;

static uint64_t bytes_ahead(FILE *stream) {
  struct stat file;
  off_t at = ftello(stream);
  return at >= 0 && fstat(fileno(stream), &file) == 0 && file.st_size > at ? (uint64_t)(file.st_size - at) : 0;
}

static weft_status read_block(FILE *stream, block *b) {
  pool_free(&b->memory);
  *b = (block){.kind = getc(stream)};
  bool has_size = fread(&b->size, sizeof b->size, 1, stream) == 1;
  b->size = be64toh(b->size) - sizeof b->size;
  if (!has_size || b->size > bytes_ahead(stream)) b->kind = -1, b->size = 0;
  uint8_t *bytes = pool_alloc(&b->memory, b->size + 1, 1);
  if (!bytes) return WEFT_NO_MEMORY;
  b->contents = (cursor){bytes, bytes + fread(bytes, 1, b->size, stream), &b->damaged};
  return WEFT_OK;
}

static weft_status check(const block *b) {
  return b->damaged ? WEFT_FAIL(WEFT_BAD_INPUT, "the FST file is damaged") : WEFT_OK;
}

// ---- Declarations

static weft_status declare_wire(cursor *entries, waves_signals *signals, size_t *nets) {
  take_byte(entries);
  const char *name = take_string(entries);
  uint64_t width = take_varint(entries), alias = take_varint(entries);
  *entries->damaged |= alias > *nets;
  return signals_declare(signals, name, width, alias ? alias - 1 : (*nets)++);
}

static weft_status read_hierarchy(block *b, waves_signals *signals) {
  uint64_t size = take_big_endian(&b->contents);
  cursor entries = inflated(b->contents, size, &b->memory);
  for (size_t nets = 0; left(&entries) && !b->damaged;) {
    int kind = take_byte(&entries);
    if (kind == FST_ENTRY_SCOPE_END) {
      signals_close_scope(signals);
    } else if (kind == FST_ENTRY_SCOPE) {
      take_byte(&entries);
      signals_open_scope(signals, take_string(&entries));
      take_string(&entries);
    } else {
      WEFT_TRY(declare_wire(&entries, signals, &nets));
    }
  }
  signals_end_declarations(signals);
  return check(b);
}

static weft_status read_declarations(FILE *stream, block *b, waves_signals *signals) {
  WEFT_TRY(read_block(stream, b));
  if (b->kind != FST_BLOCK_HEADER) return WEFT_OK;
  take(&b->contents, WRITER_AT);
  if (strncmp(take_string(&b->contents), "Weft ", strlen("Weft ")) != 0) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "another program wrote this FST file: convert it with fst2vcd");
  }
  while (b->kind >= 0 && b->kind != FST_BLOCK_HIERARCHY) WEFT_TRY(read_block(stream, b));
  return b->kind < 0 ? WEFT_OK : read_hierarchy(b, signals);
}

weft_status fst_read_declarations(FILE *stream, waves_signals *signals) {
  block b = {0};
  weft_status status = read_declarations(stream, &b, signals);
  pool_free(&b.memory);
  return status;
}

// ---- Changes

typedef struct {
  cursor changes;
  uint64_t code, step;  // of the next change; its step is UINT64_MAX if there is none
} track;

static void fetch_change(track *t, uint32_t width) {
  if (!left(&t->changes) || *t->changes.damaged) {
    t->step = UINT64_MAX;
    return;
  }
  t->code = take_varint(&t->changes);
  t->step += t->code >> (width > 1 ? 1 : t->code & 1 ? 4 : 2);
}

static void apply_change(track *t, uint32_t width, char *digits) {
  bool unknown = t->code & 1;
  if (width == 1) *digits = (unknown ? "xz" : "01")[t->code >> 1 & 1];
  if (width == 1) return;
  cursor value = take(&t->changes, unknown ? width : (width + 7) / 8);
  for (uint32_t i = 0; left(&value) && i < width; i++) {
    digits[i] = (char)(unknown ? value.at[i] : '0' + (value.at[i / 8] >> (7 - i % 8) & 1));
  }
}

// Each net's part of `data`, by the index that ends it.
static cursor *split_by_net(block *b, cursor data, uint64_t nets) {
  cursor size = take_last(&data, sizeof(uint64_t)), index = take_last(&data, take_big_endian(&size));
  cursor *parts = pool_alloc(&b->memory, nets + 1, sizeof *parts), *previous = NULL;
  for (uint64_t net = 0; parts && left(&index) && net < nets;) {
    uint64_t entry = take_varint(&index);
    if (entry & 1) {
      cursor passed = take(&data, entry >> 1);
      if (previous) *previous = passed;
      *(previous = &parts[net]) = data;
    }
    net += entry & 1 ? 1 : entry >> 1;
  }
  return parts;
}

static track *open_tracks(block *b, const waves_signals *signals, const fst_request *request) {
  uint64_t nets = take_varint(&b->contents);
  b->damaged |= nets > (uint64_t)signals->count;
  cursor *parts = split_by_net(b, b->contents, b->damaged ? 0 : nets);
  track *tracks = parts ? pool_alloc(&b->memory, (size_t)request->count + 1, sizeof *tracks) : NULL;
  for (int i = 0; tracks && i < request->count; i++) {
    size_t net = request->wanted[i]->net;
    cursor part = !b->damaged && net < nets && parts[net].at ? parts[net] : take(&b->contents, 0);
    uint64_t size = left(&part) ? take_varint(&part) : 0;
    tracks[i].changes = size ? inflated(part, size, &b->memory) : part;
    fetch_change(&tracks[i], request->wanted[i]->width);
  }
  return tracks;
}

static void read_opening_values(block *b, waves_signals *signals) {
  uint64_t size = take_varint(&b->contents), stored = take_varint(&b->contents);
  take_varint(&b->contents);
  cursor values = unpacked(take(&b->contents, stored), size, &b->memory);
  b->damaged |= left(&values) != signals->digits.size;
  if (!b->damaged) memcpy(signals->digits.bytes, values.at, left(&values));
}

static weft_status play(block *b, waves_signals *signals, const fst_request *request) {
  cursor trailer = take_last(&b->contents, TRAILER_BYTES);
  uint64_t size = take_big_endian(&trailer), stored = take_big_endian(&trailer), time = 0;
  cursor times = unpacked(take_last(&b->contents, stored), size, &b->memory);
  read_opening_values(b, signals);
  track *tracks = open_tracks(b, signals, request);
  if (!tracks) return WEFT_NO_MEMORY;
  for (uint64_t step = 0; left(&times) && !b->damaged; step++) {
    for (int i = 0; i < request->count; i++) {
      const waves_signal *signal = request->wanted[i];
      for (track *t = &tracks[i]; t->step <= step; fetch_change(t, signal->width))
        apply_change(t, signal->width, signals_value(signals, signal));
    }
    time += take_varint(&times);
    if (!b->damaged) WEFT_TRY(request->end_time(request->context, time));
  }
  return check(b);
}

// A block opens with every value, so those before the wanted times can be passed over.
static weft_status read_changes(FILE *stream, block b[2], waves_signals *signals, const fst_request *request) {
  WEFT_TRY(read_block(stream, &b[0]));
  for (uint64_t n = 0; b[n % 2].kind >= 0; n++) {
    block *present = &b[n % 2], *next = &b[(n + 1) % 2];
    WEFT_TRY(read_block(stream, next));
    present->damaged |= present->kind != FST_BLOCK_CHANGES;
    take_big_endian(&present->contents);
    uint64_t end = take_big_endian(&present->contents);
    take_big_endian(&present->contents);
    if (n == 0 || next->kind < 0 || end >= request->first_time) WEFT_TRY(play(present, signals, request));
    if (end >= request->last_time) break;
  }
  return WEFT_OK;
}

weft_status fst_read_changes(FILE *stream, waves_signals *signals, const fst_request *request) {
  block b[2] = {0};
  weft_status status = read_changes(stream, b, signals, request);
  pool_free(&b[0].memory);
  pool_free(&b[1].memory);
  return status;
}
