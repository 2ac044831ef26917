// .npz files: ZIP archives of .npy files.
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"
#include "driver/tools/npz_names.h"

enum { CHUNK_BYTES = 1 << 16, FIRST_DOS_DAY = 0x21 };

static weft_status failure(zip_error_t *error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) return WEFT_OUT_OF_MEMORY();
  return WEFT_FAIL(WEFT_BAD_INPUT, "the .npz archive is truncated or damaged: %s", zip_error_strerror(error));
}

// The archive takes the source, which is freed if there is no archive.
static weft_status open_archive(zip_source_t *source, int flags, zip_t **archive) {
  if (!source) return WEFT_OUT_OF_MEMORY();
  zip_error_t error;
  zip_error_init(&error);
  *archive = zip_open_from_source(source, flags, &error);
  weft_status status = *archive ? WEFT_OK : failure(&error);
  if (!*archive) zip_source_free(source);
  zip_error_fini(&error);
  return status;
}

// ---- Reading

// The sizes that an archive states are not trusted: `*room` is what may still be unpacked.
static weft_status unpack(zip_file_t *member, size_t *room, text_buffer *bytes) {
  char chunk[CHUNK_BYTES];
  for (zip_int64_t size; !bytes->failed && (size = zip_fread(member, chunk, sizeof chunk)) != 0;
       *room -= (size_t)size) {
    if (size < 0) return failure(zip_file_get_error(member));
    if ((size_t)size > *room) return WEFT_FAIL(WEFT_UNSUPPORTED, "the arrays take more than 2 GiB");
    text_append(bytes, chunk, (size_t)size);
  }
  return text_status(bytes);
}

static weft_status read_member(zip_t *archive, int index, size_t *room, pool *memory, npz_entry *entry) {
  const char *name = zip_get_name(archive, (zip_uint64_t)index, ZIP_FL_ENC_RAW);
  if (!name) return failure(zip_get_error(archive));
  if (!(entry->name = npz_array_name(name, memory))) return WEFT_NO_MEMORY;
  zip_file_t *member = zip_fopen_index(archive, (zip_uint64_t)index, 0);
  text_buffer bytes = {0};
  weft_status status = member ? unpack(member, room, &bytes) : failure(zip_get_error(archive));
  if (status == WEFT_OK) status = npy_parse((const uint8_t *)bytes.bytes, bytes.size, memory, &entry->tensor);
  if (member) zip_fclose(member);
  text_free(&bytes);
  return weft_error_at(status, "array \"%s\"", entry->name);
}

static weft_status read_members(zip_t *archive, pool *memory, npz_entry **entries, int *count) {
  *count = (int)zip_get_num_entries(archive, 0);
  if (*count == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the .npz archive holds no array");
  if (!(*entries = pool_alloc(memory, (size_t)*count, sizeof **entries))) return WEFT_NO_MEMORY;
  size_t room = FILE_LIMIT;
  for (int i = 0; i < *count; i++) WEFT_TRY(read_member(archive, i, &room, memory, &(*entries)[i]));
  return WEFT_OK;
}

weft_status npz_parse(const uint8_t *bytes, size_t size, pool *memory, npz_entry **entries, int *count) {
  if (size < 2 || memcmp(bytes, "PK", 2) != 0) {
    *count = 1;
    *entries = pool_copy(memory, &(npz_entry){.name = ""}, sizeof **entries);
    return *entries ? npy_parse(bytes, size, memory, &(*entries)->tensor) : WEFT_NO_MEMORY;
  }
  zip_t *archive;
  WEFT_TRY(open_archive(zip_source_buffer_create(bytes, size, false, NULL), ZIP_RDONLY, &archive));
  weft_status status = read_members(archive, memory, entries, count);
  zip_discard(archive);
  return status;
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

// ---- Writing. The archive is made in memory, so all that can fail is an allocation.

static zip_source_t *array_source(const weft_tensor *tensor, pool *memory) {
  text_buffer header = {0};
  npy_header(&tensor->type, &header);
  zip_buffer_fragment_t parts[] = {{header.failed ? NULL : pool_copy(memory, header.bytes, header.size), header.size},
                                   {tensor->data, weft_type_bytes(&tensor->type)}};
  text_free(&header);
  return parts->data ? zip_source_buffer_fragment_create(parts, parts[1].length ? 2 : 1, false, NULL) : NULL;
}

// With no date of its own, an archive of the same arrays is the same file.
static bool add_member(zip_t *archive, const npz_entry *entries, int count, int index, pool *memory) {
  const char *name = npz_member_name(entries, count, index, memory);
  zip_source_t *source = name ? array_source(&entries[index].tensor, memory) : NULL;
  if (source && zip_file_add(archive, name, source, ZIP_FL_ENC_UTF_8) >= 0) {
    return zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_DOS_DAY, 0) == 0;
  }
  zip_source_free(source);
  return false;
}

static weft_status pack(zip_t *archive, const npz_entry *entries, int count) {
  pool memory = {0};
  bool packed = true;
  for (int i = 0; i < count && packed; i++) packed = add_member(archive, entries, count, i, &memory);
  packed = packed && zip_close(archive) == 0;
  if (!packed) zip_discard(archive);
  pool_free(&memory);
  return packed ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

static weft_status save(zip_source_t *packed, const char *path) {
  if (zip_source_open(packed) != 0) return WEFT_OUT_OF_MEMORY();
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  char chunk[CHUNK_BYTES];
  zip_int64_t size;
  while ((size = zip_source_read(packed, chunk, sizeof chunk)) > 0) fwrite(chunk, 1, (size_t)size, writer.stream);
  return file_finish(&writer, size < 0 ? WEFT_OUT_OF_MEMORY() : WEFT_OK);
}

weft_status npz_write(const char *path, const npz_entry *entries, int count) {
  size_t bytes = 0;
  for (int i = 0; i < count; i++) bytes += weft_type_bytes(&entries[i].tensor.type);
  if (bytes > FILE_LIMIT) return WEFT_FAIL(WEFT_UNSUPPORTED, "%s: too much for one .npz file; write .npy files", path);
  if (count == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "%s: there is no array to write", path);
  zip_source_t *packed = zip_source_buffer_create(NULL, 0, false, NULL);
  zip_t *archive;
  WEFT_TRY(open_archive(packed, ZIP_TRUNCATE, &archive));
  zip_source_keep(packed);
  weft_status status = pack(archive, entries, count);
  if (status == WEFT_OK) status = save(packed, path);
  zip_source_free(packed);
  return status;
}
