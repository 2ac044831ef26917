#include "sim/waves/fst.h"

#include <endian.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

enum { SCOPE_MODULE = 0, DIRECTION_NONE = 0 };
enum { WRITER_BYTES = 128, DATE_BYTES = 119, NANOSECONDS = -9, FILE_VERILOG = 0 };
enum { ZLIB_WINDOW = 15, GZIP_WINDOW = 15 + 16, ZLIB_MEMORY = 8, ZLIB_LEVEL = 3, LEAST_WORTH_COMPRESSING = 64 };

static uint32_t signal_count(const fst_encoder *fst) { return (uint32_t)(fst->signals.size / sizeof(fst_signal)); }

static void put_varint(text_buffer *out, uint64_t value) {
  for (; value >> 7; value >>= 7) text_append_byte(out, (uint8_t)value | 0x80);
  text_append_byte(out, (uint8_t)value);
}

static void put_big_endian(text_buffer *out, uint64_t value) {
  text_append(out, &(uint64_t){htobe64(value)}, sizeof value);
}

static fst_signal *signal_at(const fst_encoder *fst, uint32_t index) {
  return (fst_signal *)fst->signals.bytes + index;
}

// ---- Declarations and changes

void fst_open_scope(fst_encoder *fst, const char *name) {
  text_append(&fst->hierarchy, (uint8_t[]){FST_ENTRY_SCOPE, SCOPE_MODULE}, 2);
  text_append_string(&fst->hierarchy, name);
  text_append(&fst->hierarchy, (uint8_t[]){0, 0}, 2);  // ends the name, and the module's, which is empty
  fst->scope_count++;
}

void fst_close_scope(fst_encoder *fst) { text_append_byte(&fst->hierarchy, FST_ENTRY_SCOPE_END); }

uint32_t fst_declare(fst_encoder *fst, const char *name, uint32_t width, uint32_t signal) {
  text_append(&fst->hierarchy, (uint8_t[]){FST_ENTRY_WIRE, DIRECTION_NONE}, 2);
  text_append(&fst->hierarchy, name, strlen(name) + 1);
  put_varint(&fst->hierarchy, width);
  put_varint(&fst->hierarchy, signal);
  fst->name_count++;
  if (signal) return signal;
  text_append(&fst->signals, &(fst_signal){.width = width, .value_at = fst->values.size}, sizeof(fst_signal));
  uint8_t *value = text_extend(&fst->values, width);
  if (value) memset(value, 'x', width);
  return value && !fst->signals.failed ? signal_count(fst) : 0;
}

void fst_advance(fst_encoder *fst, uint64_t time) {
  if (fst->steps == 0) {
    if (fst->block_count == 0) fst->first_time = time;
    fst->block_time = time;
    text_append(&fst->opening_values, fst->values.bytes, fst->values.size);
  }
  put_varint(&fst->times, fst->steps++ ? time - fst->time : time);
  fst->time = time;
}

// False if a digit is neither 0 nor 1.
static bool pack_bits(const char *digits, uint32_t width, uint8_t *packed) {
  uint64_t others = 0;
  for (uint32_t at = 0; at < width; at += 8) {
    uint64_t eight = UINT64_C(0x3030303030303030);
    memcpy(&eight, digits + at, width - at < 8 ? width - at : 8);
    eight = le64toh(eight) ^ UINT64_C(0x3030303030303030);
    others |= eight & ~UINT64_C(0x0101010101010101);
    *packed++ = (uint8_t)(eight * UINT64_C(0x8040201008040201) >> 56);  // gathers each byte's low bit
  }
  return others == 0;
}

void fst_change(fst_encoder *fst, uint32_t signal, const char *digits) {
  fst_signal *s = signal_at(fst, signal - 1);
  text_buffer *changes = &s->changes;
  size_t before = changes->size;
  uint64_t steps = fst->steps - 1 - s->last_step;
  s->last_step = fst->steps - 1;
  memcpy(fst->values.bytes + s->value_at, digits, s->width);
  if (s->width == 1) {
    bool known = *digits == '0' || *digits == '1';
    put_varint(changes, known ? steps << 2 | (*digits & 1) << 1 : steps << 4 | (*digits == 'z') << 1 | 1);
  } else {
    put_varint(changes, steps << 1);
    uint8_t *packed = text_extend(changes, (s->width + 7) / 8);
    if (packed && !pack_bits(digits, s->width, packed)) {
      changes->size = before;
      put_varint(changes, steps << 1 | 1);
      text_append(changes, digits, s->width);
    }
  }
  fst->pending += changes->size - before;
}

// ---- Blocks

// Deflates one string after another with one stream, since setting one up costs more than most strings do.
typedef struct {
  z_stream stream;
  text_buffer result;
} packer;

static void packer_begin(packer *p, int window) {
  *p = (packer){0};
  p->result.failed = deflateInit2(&p->stream, ZLIB_LEVEL, Z_DEFLATED, window, ZLIB_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK;
}

static const text_buffer *deflated(packer *p, const text_buffer *plain) {
  p->result.size = 0;
  p->result.failed |= plain->failed;
  size_t room = p->result.failed ? 0 : deflateBound(&p->stream, plain->size);
  p->stream.next_out = text_extend(&p->result, room);
  if (p->result.failed) return &p->result;
  p->stream.avail_out = (uInt)room;
  p->stream.next_in = (Bytef *)plain->bytes;
  p->stream.avail_in = (uInt)plain->size;
  p->result.failed = deflate(&p->stream, Z_FINISH) != Z_STREAM_END;
  p->result.size = p->stream.total_out;
  deflateReset(&p->stream);
  return &p->result;
}

// Readers take a string whose two sizes are equal as not compressed.
static const text_buffer *shortest(packer *p, const text_buffer *plain) {
  p->result.failed |= plain->failed;
  return plain->size >= LEAST_WORTH_COMPRESSING && deflated(p, plain)->size < plain->size ? &p->result : plain;
}

static void packer_end(packer *p, text_buffer *out) {
  out->failed |= p->result.failed;
  deflateEnd(&p->stream);
  text_free(&p->result);
}

static void put(text_buffer *out, const text_buffer *part) { text_append(out, part->bytes, part->size); }

// A block is its kind, its size without that byte, and its contents. Returns where the size goes.
static size_t begin_block(text_buffer *out, uint8_t kind) {
  text_append_byte(out, kind);
  put_big_endian(out, 0);
  return out->size - sizeof(uint64_t);
}

static void end_block(text_buffer *out, size_t start) {
  if (!out->failed) memcpy(out->bytes + start, &(uint64_t){htobe64(out->size - start)}, sizeof(uint64_t));
}

void fst_put_header(const fst_encoder *fst, text_buffer *out) {
  static const char writer[WRITER_BYTES] = "Weft " WEFT_VERSION, date[DATE_BYTES] = "";
  size_t start = begin_block(out, FST_BLOCK_HEADER);
  put_big_endian(out, fst->first_time);
  put_big_endian(out, fst->time);
  text_append(out, &(double){M_E}, sizeof(double));  // shows the byte order of reals
  const uint64_t counts[] = {0, fst->scope_count, fst->name_count, signal_count(fst), fst->block_count};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) put_big_endian(out, counts[i]);
  text_append_byte(out, (uint8_t)NANOSECONDS);
  text_append(out, writer, sizeof writer);
  text_append(out, date, sizeof date);
  text_append_byte(out, FILE_VERILOG);
  put_big_endian(out, 0);  // the offset of times
  end_block(out, start);
}

void fst_put_declarations(const fst_encoder *fst, text_buffer *out) {
  text_buffer widths = {0};
  for (uint32_t i = 0; i < signal_count(fst); i++) put_varint(&widths, signal_at(fst, i)->width);
  size_t start = begin_block(out, FST_BLOCK_WIDTHS);
  put_big_endian(out, widths.size);
  put_big_endian(out, signal_count(fst));
  put(out, &widths);
  out->failed |= widths.failed;
  end_block(out, start);
  text_free(&widths);

  packer gzip;
  packer_begin(&gzip, GZIP_WINDOW);
  start = begin_block(out, FST_BLOCK_HIERARCHY);
  put_big_endian(out, fst->hierarchy.size);
  put(out, deflated(&gzip, &fst->hierarchy));
  packer_end(&gzip, out);
  end_block(out, start);
}

// Each signal's changes, and then an index: an odd entry is the distance to the next signal's, and an even one counts
// signals that have none.
static void put_changes(fst_encoder *fst, packer *zlib, text_buffer *out) {
  text_buffer index = {0};
  put_varint(out, signal_count(fst));
  size_t previous = out->size;
  text_append_byte(out, 'Z');
  uint64_t unchanged = 0;
  for (uint32_t i = 0; i < signal_count(fst); i++) {
    fst_signal *s = signal_at(fst, i);
    out->failed |= s->changes.failed;
    if (s->changes.size == 0) {
      unchanged++;
      continue;
    }
    if (unchanged) put_varint(&index, unchanged << 1);
    put_varint(&index, (out->size - previous) << 1 | 1);
    unchanged = 0;
    previous = out->size;
    const text_buffer *stored = shortest(zlib, &s->changes);
    put_varint(out, stored == &s->changes ? 0 : s->changes.size);
    put(out, stored);
    text_free(&s->changes);
    s->last_step = 0;
  }
  if (unchanged) put_varint(&index, unchanged << 1);
  put(out, &index);
  put_big_endian(out, index.size);
  out->failed |= index.failed;
  text_free(&index);
}

void fst_put_block(fst_encoder *fst, text_buffer *out) {
  packer zlib;
  packer_begin(&zlib, ZLIB_WINDOW);
  size_t start = begin_block(out, FST_BLOCK_CHANGES);
  put_big_endian(out, fst->block_time);
  put_big_endian(out, fst->time);
  put_big_endian(out, fst->pending);

  const text_buffer *stored = shortest(&zlib, &fst->opening_values);
  put_varint(out, fst->opening_values.size);
  put_varint(out, stored->size);
  put_varint(out, signal_count(fst));
  put(out, stored);

  put_changes(fst, &zlib, out);

  stored = shortest(&zlib, &fst->times);
  put(out, stored);
  put_big_endian(out, fst->times.size);
  put_big_endian(out, stored->size);
  put_big_endian(out, fst->steps);
  packer_end(&zlib, out);
  end_block(out, start);

  fst->opening_values.size = fst->times.size = fst->pending = fst->steps = 0;
  fst->block_count++;
}

void fst_free(fst_encoder *fst) {
  for (uint32_t i = 0; i < signal_count(fst); i++) text_free(&signal_at(fst, i)->changes);
  text_buffer *parts[] = {&fst->hierarchy, &fst->signals, &fst->opening_values, &fst->values, &fst->times};
  for (size_t i = 0; i < sizeof parts / sizeof(text_buffer *); i++) text_free(parts[i]);
}
