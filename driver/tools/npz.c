// .npz files: ZIP archives of .npy files, stored or deflated, with or without ZIP64 size fields.
#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"

enum { LOCAL_MARK = 0x04034b50, CENTRAL_MARK = 0x02014b50, END_MARK = 0x06054b50 };
enum { LOCAL_BYTES = 30, CENTRAL_BYTES = 46, END_BYTES = 22, COMMENT_LIMIT = 0xffff, ENTRY_LIMIT = 0xfffe };
enum { STORED = 0, DEFLATED = 8, ZIP64_FIELD = 1, ZIP_VERSION = 20, UTF8_NAMES = 1 << 11, FIRST_DAY = 0x21 };
enum { DEFLATE_BEST_RATIO = 1032 };

typedef struct {
  const uint8_t *bytes;
  size_t size;
  size_t unpacked;  // so far, against FILE_LIMIT
  pool *memory;
} archive;

typedef struct {
  uint64_t method, checksum, packed_size, size, offset;
} member;

static uint64_t little(const uint8_t *at, int bytes) {
  uint64_t value = 0;
  while (bytes--) value = value << 8 | at[bytes];
  return value;
}

static bool holds(const archive *zip, uint64_t offset, uint64_t bytes) {
  return offset <= zip->size && bytes <= zip->size - offset;
}

static weft_status damaged(const char *part) {
  return WEFT_FAIL(WEFT_BAD_INPUT, "the .npz archive is truncated or damaged in %s", part);
}

// A 32-bit field of all ones has its real value in the ZIP64 extra field.
static void read_zip64_sizes(const uint8_t *extra, size_t size, member *m) {
  uint64_t *fields[] = {&m->size, &m->packed_size, &m->offset};
  for (size_t at = 0; at + 4 <= size; at += 4 + little(extra + at + 2, 2)) {
    if (little(extra + at, 2) != ZIP64_FIELD) continue;
    for (size_t i = 0, value_at = at + 4; i < 3 && value_at + 8 <= size; i++) {
      if (*fields[i] != UINT32_MAX) continue;
      *fields[i] = little(extra + value_at, 8);
      value_at += 8;
    }
  }
}

static weft_status inflate_member(const uint8_t *packed, const member *m, uint8_t **bytes) {
  if (m->size / DEFLATE_BEST_RATIO > m->packed_size) return damaged("an array's size");
  *bytes = malloc(m->size + 1);
  z_stream stream = {.next_in = packed, .avail_in = m->packed_size, .next_out = *bytes, .avail_out = m->size + 1};
  if (!*bytes || inflateInit2(&stream, -MAX_WBITS) != Z_OK) return WEFT_OUT_OF_MEMORY();
  bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out == m->size;
  inflateEnd(&stream);
  return whole ? WEFT_OK : damaged("an array's compressed data");
}

static weft_status read_member(archive *zip, const member *m, weft_tensor *tensor) {
  if (!holds(zip, m->offset, LOCAL_BYTES)) return damaged("an array's place");
  const uint8_t *local = zip->bytes + m->offset;
  uint64_t data_at = m->offset + LOCAL_BYTES + little(local + 26, 2) + little(local + 28, 2);
  if (little(local, 4) != LOCAL_MARK || !holds(zip, data_at, m->packed_size)) return damaged("an array's place");
  if (m->method != STORED && m->method != DEFLATED) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "ZIP method %d is not one that NumPy writes", (int)m->method);
  }
  if (m->method == STORED && m->size != m->packed_size) return damaged("an array's size");
  if (m->size > FILE_LIMIT - zip->unpacked) return WEFT_FAIL(WEFT_UNSUPPORTED, "the arrays take more than 2 GiB");
  zip->unpacked += m->size;
  uint8_t *inflated = NULL;
  weft_status status = m->method == DEFLATED ? inflate_member(zip->bytes + data_at, m, &inflated) : WEFT_OK;
  const uint8_t *bytes = inflated ? inflated : zip->bytes + data_at;
  if (status == WEFT_OK && crc32_z(0, bytes, m->size) != m->checksum) status = damaged("an array's checksum");
  if (status == WEFT_OK) status = npy_parse(bytes, m->size, zip->memory, tensor);
  free(inflated);
  return status;
}

// Reads the directory entry at `*at`, and moves past it.
static weft_status read_entry(archive *zip, uint64_t *at, npz_entry *entry) {
  if (!holds(zip, *at, CENTRAL_BYTES) || little(zip->bytes + *at, 4) != CENTRAL_MARK) return damaged("its directory");
  const uint8_t *central = zip->bytes + *at;
  size_t name_bytes = little(central + 28, 2), extra_bytes = little(central + 30, 2);
  if (!holds(zip, *at + CENTRAL_BYTES, name_bytes + extra_bytes)) return damaged("its directory");
  *at += CENTRAL_BYTES + name_bytes + extra_bytes + little(central + 32, 2);
  member m = {.method = little(central + 10, 2),
              .checksum = little(central + 16, 4),
              .packed_size = little(central + 20, 4),
              .size = little(central + 24, 4),
              .offset = little(central + 42, 4)};
  read_zip64_sizes(central + CENTRAL_BYTES + name_bytes, extra_bytes, &m);
  char *name = pool_format(zip->memory, "%.*s", (int)name_bytes, (const char *)central + CENTRAL_BYTES);
  if (!name) return WEFT_NO_MEMORY;
  if (file_has_suffix(name, ".npy")) name[strlen(name) - strlen(".npy")] = 0;
  entry->name = name;
  return weft_error_at(read_member(zip, &m, &entry->tensor), "array \"%s\"", name);
}

static const uint8_t *find_end(const archive *zip) {
  for (size_t back = END_BYTES; back <= zip->size && back <= END_BYTES + COMMENT_LIMIT; back++) {
    if (little(zip->bytes + zip->size - back, 4) == END_MARK) return zip->bytes + zip->size - back;
  }
  return NULL;
}

weft_status npz_parse(const uint8_t *bytes, size_t size, pool *memory, npz_entry **entries, int *count) {
  archive zip = {.bytes = bytes, .size = size, .memory = memory};
  bool zipped = size >= 2 && memcmp(bytes, "PK", 2) == 0;
  const uint8_t *end = zipped ? find_end(&zip) : NULL;
  if (zipped && !end) return damaged("its directory");
  *count = zipped ? (int)little(end + 10, 2) : 1;
  if (*count == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the .npz archive holds no array");
  if (zipped && (size_t)*count > size / CENTRAL_BYTES) return damaged("its directory");
  *entries = pool_alloc(memory, (size_t)*count, sizeof **entries);
  if (!*entries) return WEFT_NO_MEMORY;
  if (!zipped) {
    (*entries)->name = "";
    return npy_parse(bytes, size, memory, &(*entries)->tensor);
  }
  uint64_t at = little(end + 16, 4);
  for (int i = 0; i < *count; i++) WEFT_TRY(read_entry(&zip, &at, &(*entries)[i]));
  return WEFT_OK;
}

weft_status npz_read(const char *path, pool *memory, npz_entry **entries, int *count) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_LIMIT, &bytes, &size));
  weft_status status = npz_parse(bytes, size, memory, entries, count);
  free(bytes);
  return weft_error_at(status, "%s", path);
}

weft_status npy_read(const char *path, pool *memory, weft_tensor *tensor) {
  npz_entry *entries = NULL;
  int count = 0;
  WEFT_TRY(npz_read(path, memory, &entries, &count));
  if (!entries || count != 1) return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected one array, got %d", path, count);
  *tensor = entries->tensor;
  return WEFT_OK;
}

static void put(text_buffer *out, uint64_t value, int bytes) {
  for (; bytes--; value >>= 8) text_append(out, &(uint8_t){value & 0xff}, 1);
}

// The fields that the local and the central header share.
static void put_description(text_buffer *out, const member *m, const char *name) {
  put(out, ZIP_VERSION, 2);
  put(out, UTF8_NAMES, 2);
  put(out, STORED, 2);
  put(out, (uint64_t)FIRST_DAY << 16, 4);
  put(out, m->checksum, 4);
  put(out, m->size, 4);
  put(out, m->size, 4);
  put(out, strlen(name) + strlen(".npy"), 2);
  put(out, 0, 2);
}

static weft_status write_member(const npz_entry *entry, FILE *stream, uint64_t *offset, text_buffer *directory) {
  text_buffer header = {0}, local = {0};
  npy_header(&entry->tensor.type, &header);
  size_t data_bytes = weft_type_bytes(&entry->tensor.type);
  member m = {.size = header.size + data_bytes, .checksum = crc32_z(0, (const Bytef *)header.bytes, header.size)};
  if (data_bytes) m.checksum = crc32_z(m.checksum, entry->tensor.data, data_bytes);
  put(&local, LOCAL_MARK, 4);
  put_description(&local, &m, entry->name);
  text_printf(&local, "%s.npy", entry->name);
  text_append(&local, header.bytes, header.size);
  fwrite(text_string(&local), 1, local.size, stream);
  if (data_bytes) fwrite(entry->tensor.data, 1, data_bytes, stream);
  put(directory, CENTRAL_MARK, 4);
  put(directory, ZIP_VERSION, 2);
  put_description(directory, &m, entry->name);
  put(directory, 0, 10);  // comment, disk and attributes
  put(directory, *offset, 4);
  text_printf(directory, "%s.npy", entry->name);
  *offset += local.size + data_bytes;
  weft_status status = text_status(header.failed ? &header : &local);
  text_free(&header);
  text_free(&local);
  return status;
}

weft_status npz_write(const char *path, const npz_entry *entries, int count) {
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  text_buffer directory = {0};
  uint64_t offset = 0;
  weft_status status = WEFT_OK;
  for (int i = 0; i < count && status == WEFT_OK; i++) {
    status = write_member(&entries[i], writer.stream, &offset, &directory);
    if (offset > FILE_LIMIT || count > ENTRY_LIMIT || strlen(entries[i].name) > ENTRY_LIMIT / 2) {
      status = WEFT_FAIL(WEFT_UNSUPPORTED, "%s: too much for one .npz file; write .npy files", path);
    }
  }
  size_t directory_bytes = directory.size;
  put(&directory, END_MARK, 8);  // and two disk numbers
  put(&directory, (uint64_t)count << 16 | (uint64_t)count, 4);
  put(&directory, directory_bytes, 4);
  put(&directory, offset, 6);  // and the comment's length
  fwrite(text_string(&directory), 1, directory.size, writer.stream);
  if (status == WEFT_OK) status = text_status(&directory);
  text_free(&directory);
  return file_finish(&writer, status);
}
