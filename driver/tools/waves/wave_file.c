#include "driver/tools/waves/wave_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/waves/fst_reader.h"
#include "sim/waves/window.h"

typedef struct {
  wave_file *file;
  const wave_request *request;
} reading;

// The values of `time` are complete.
static weft_status end_time(void *context, uint64_t time) {
  const reading *r = context;
  uint64_t cycle = time / WAVES_CYCLE_TIME;
  if (time % WAVES_CYCLE_TIME) return WEFT_OK;
  if (!r->file->has_cycles) r->file->first_cycle = cycle;
  r->file->has_cycles = true;
  r->file->last_cycle = cycle;
  return cycle >= r->request->first && cycle <= r->request->last ? r->request->visit(r->request->context, cycle)
                                                                 : WEFT_OK;
}

// Reads the declarations if `r` is NULL, and else the changes.
static weft_status read_vcd(wave_file *file, reading *r) {
  waves_signals *s = &file->signals;
  char *line = NULL;
  size_t capacity;
  bool has_time = false;
  weft_status status = WEFT_OK;
  for (ssize_t length;
       status == WEFT_OK && (r || !s->declared) && (length = getline(&line, &capacity, file->stream)) > 0;) {
    if (line[--length] != '\n') break;  // a line that is still being written
    line[length -= length && line[length - 1] == '\r'] = '\0';
    if (r && *line == '#' && has_time) status = end_time(r, s->time);
    if (r && file->has_cycles && file->last_cycle >= r->request->last) break;
    has_time |= *line == '#';
    if (status == WEFT_OK) status = signals_take_vcd(s, line, (size_t)length);
  }
  free(line);
  if (ferror(file->stream)) return WEFT_FAIL(WEFT_IO, "%s", strerror(errno));
  return status == WEFT_OK && r && has_time && feof(file->stream) ? end_time(r, s->time) : status;
}

weft_status wave_file_open(const char *path, wave_file *file) {
  *file = (wave_file){.path = path, .is_fst = file_has_suffix(path, ".fst")};
  if (!file->is_fst && !file_has_suffix(path, ".vcd")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a waveform, ending in .fst or .vcd", path);
  }
  if (!(file->stream = fopen(path, "rbe"))) return WEFT_FAIL(WEFT_IO, "cannot read %s: %s", path, strerror(errno));
  weft_status status = file->is_fst ? fst_read_declarations(file->stream, &file->signals) : read_vcd(file, NULL);
  if (status == WEFT_OK && !(file->signals.declared && file->signals.count)) {
    status = WEFT_FAIL(WEFT_BAD_INPUT, "it declares no signals, so it is empty, cut short or no waveform");
  }
  return weft_error_at(status, "%s", path);
}

void wave_file_close(wave_file *file) {
  if (file->stream) fclose(file->stream);
  signals_free(&file->signals);
}

static uint64_t time_of(uint64_t cycle) {
  return cycle < UINT64_MAX / WAVES_CYCLE_TIME ? cycle * WAVES_CYCLE_TIME : UINT64_MAX;
}

weft_status wave_file_read(wave_file *file, const wave_request *request) {
  reading r = {file, request};
  fst_request fst = {request->wanted, request->count, time_of(request->first), time_of(request->last), end_time, &r};
  weft_status status = file->is_fst ? fst_read_changes(file->stream, &file->signals, &fst) : read_vcd(file, &r);
  return weft_error_at(status, "%s", file->path);
}
