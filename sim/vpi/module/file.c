#include "sim/vpi/module/file.h"

#include <errno.h>
#include <fstapi.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const uint64_t MOST_BLOCK_BITS = UINT64_C(1) << 28;

static weft_status cannot_write(const char *path) {
  return WEFT_FAIL(WEFT_IO, "waves: cannot write %s: %s", path, strerror(errno));
}

static weft_status declare_fst(wave_file *file) {
  file->fst_handles = calloc(file->signals->count, sizeof *file->fst_handles);
  if (!file->fst_handles) return WEFT_OUT_OF_MEMORY();
  fstWriterSetPackType(file->fst, FST_WR_PT_LZ4);
  fstWriterSetTimescaleFromString(file->fst, "1ns");
  for (size_t i = 0; i < file->signals->count; i++) {
    const signal_entry *entry = &file->signals->entries[i];
    switch (entry->kind) {
      case ENTRY_SCOPE: fstWriterSetScope(file->fst, FST_ST_VCD_MODULE, entry->name, NULL); break;
      case ENTRY_SCOPE_END: fstWriterSetUpscope(file->fst); break;
      case ENTRY_SIGNAL:
        file->fst_handles[i] =
            fstWriterCreateVar(file->fst, FST_VT_VCD_WIRE, FST_VD_IMPLICIT, (uint32_t)entry->bits, entry->name, 0);
    }
  }
  return WEFT_OK;
}

static void declare_vcd(const wave_file *file) {
  fputs("$timescale 1ns $end\n", file->vcd);
  for (size_t i = 0; i < file->signals->count; i++) {
    const signal_entry *entry = &file->signals->entries[i];
    switch (entry->kind) {
      case ENTRY_SCOPE: fprintf(file->vcd, "$scope module %s $end\n", entry->name); break;
      case ENTRY_SCOPE_END: fputs("$upscope $end\n", file->vcd); break;
      case ENTRY_SIGNAL: fprintf(file->vcd, "$var wire %d %zx %s $end\n", entry->bits, i, entry->name);
    }
  }
  fputs("$enddefinitions $end\n", file->vcd);
}

weft_status wave_file_open(wave_file *file, const char *path, const signal_list *signals) {
  *file = (wave_file){.path = path, .signals = signals};
  if (strcmp(strrchr(path, '.'), ".fst") == 0) {
    file->fst = fstWriterCreate(path, 1);
    return file->fst ? declare_fst(file) : cannot_write(path);
  }
  file->vcd = fopen(path, "w");
  if (!file->vcd) return cannot_write(path);
  declare_vcd(file);
  return WEFT_OK;
}

void wave_file_time(wave_file *file, uint64_t nanoseconds) {
  if (file->fst) fstWriterEmitTimeChange(file->fst, nanoseconds);
  if (file->vcd) fprintf(file->vcd, "#%" PRIu64 "\n", nanoseconds);
}

void wave_file_value(wave_file *file, size_t entry, const char *bits) {
  int width = file->signals->entries[entry].bits;
  file->unflushed += (uint64_t)width;
  if (file->fst) fstWriterEmitValueChange(file->fst, file->fst_handles[entry], bits);
  if (file->vcd) fprintf(file->vcd, width == 1 ? "%.*s%zx\n" : "b%.*s %zx\n", width, bits, entry);
}

bool wave_file_is_full(wave_file *file, uint64_t limit) {
  if (file->vcd) return (uint64_t)ftello(file->vcd) >= limit;
  if (file->unflushed >= (limit < MOST_BLOCK_BITS ? limit : MOST_BLOCK_BITS)) {
    fstWriterFlushContext(file->fst);
    file->unflushed = 0;
  }
  struct stat written;
  return stat(file->path, &written) == 0 && (uint64_t)written.st_size >= limit;
}

weft_status wave_file_close(wave_file *file) {
  bool failed = file->vcd && ferror(file->vcd);
  if (file->vcd) failed |= fclose(file->vcd) != 0;
  if (file->fst) {
    failed = fstWriterGetFseekFailed(file->fst);
    fstWriterClose(file->fst);
  }
  weft_status status = failed ? cannot_write(file->path) : WEFT_OK;
  free(file->fst_handles);
  *file = (wave_file){0};
  return status;
}
