#include "sim/vpi/module/recorder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/vpi/module/file.h"
#include "sim/window.h"

// What changed at one time: for each such signal, its entry's index and then its bits.
typedef struct frame {
  struct frame *next;
  uint64_t time;
  size_t size;
  char changes[];
} frame;

static struct {
  link_waves options;
  signal_list signals;
  wave_file file;
  char *latest;   // a snapshot of the last sample
  char *earlier;  // and one from before the oldest kept frame
  frame *scratch, *oldest, *newest;
  uint64_t kept, time;
} recording;

static void sample_changes(frame *into, uint64_t time) {
  *into = (frame){.time = time};
  for (size_t i = 0; i < recording.signals.count; i++) {
    const signal_entry *signal = &recording.signals.entries[i];
    if (signal->kind != ENTRY_SIGNAL) continue;
    const char *value = signal_value(signal);
    size_t bits = (size_t)signal->bits;
    if (memcmp(recording.latest + signal->offset, value, bits) == 0) continue;
    memcpy(recording.latest + signal->offset, value, bits);
    memcpy(into->changes + into->size, &i, sizeof i);
    memcpy(into->changes + into->size + sizeof i, value, bits);
    into->size += sizeof i + bits;
  }
}

// Applies a frame to a snapshot or, with none, writes it to the file.
static void play(const frame *played, char *snapshot) {
  if (!snapshot) wave_file_time(&recording.file, played->time);
  for (size_t at = 0, entry; at < played->size;) {
    memcpy(&entry, played->changes + at, sizeof entry);
    const signal_entry *signal = &recording.signals.entries[entry];
    const char *value = played->changes + at + sizeof entry;
    if (snapshot) {
      memcpy(snapshot + signal->offset, value, (size_t)signal->bits);
    } else {
      wave_file_value(&recording.file, entry, value);
    }
    at += sizeof entry + (size_t)signal->bits;
  }
}

static void drop_oldest(void) {
  frame *dropped = recording.oldest;
  play(dropped, recording.earlier);
  recording.oldest = dropped->next;
  recording.kept--;
  free(dropped);
}

static weft_status keep(const frame *sampled) {
  frame *copy = malloc(sizeof *copy + sampled->size);
  if (!copy) return WEFT_OUT_OF_MEMORY();
  memcpy(copy, sampled, sizeof *copy + sampled->size);
  *(recording.oldest ? &recording.newest->next : &recording.oldest) = copy;
  recording.newest = copy;
  if (++recording.kept > 2 * (uint64_t)recording.options.kept_cycles) drop_oldest();
  return WEFT_OK;
}

static weft_status write_frame(const frame *written) {
  play(written, NULL);
  recording.time = written->time;
  if (!wave_file_is_full(&recording.file, recording.options.byte_limit)) return WEFT_OK;
  return WEFT_FAIL(WEFT_IO, "waves: %s has reached its limit of %" PRIu64 " bytes; trace less, or raise the limit",
                   recording.options.path, recording.options.byte_limit);
}

static weft_status prepare(vpiHandle core) {
  const link_waves *options = &recording.options;
  WEFT_TRY(signals_find(&recording.signals, core, *options->scope ? options->scope : NULL));
  size_t bits = recording.signals.bits;
  recording.latest = calloc(bits, 1);
  recording.earlier = calloc(bits, 1);
  recording.scratch = malloc(sizeof(frame) + bits + recording.signals.count * sizeof(size_t));
  if (!recording.latest || !recording.earlier || !recording.scratch) return WEFT_OUT_OF_MEMORY();
  return options->kept_cycles ? WEFT_OK : wave_file_open(&recording.file, options->path, &recording.signals);
}

static weft_status stop_on_failure(weft_status status) {
  if (status != WEFT_OK) recorder_stop();
  return status;
}

weft_status recorder_start(vpiHandle core, const link_waves *options) {
  recorder_stop();
  recording.options = *options;
  return stop_on_failure(prepare(core));
}

weft_status recorder_sample(uint64_t nanoseconds) {
  if (!recording.scratch) return WEFT_OK;
  sample_changes(recording.scratch, nanoseconds);
  return stop_on_failure(recording.options.kept_cycles ? keep(recording.scratch) : write_frame(recording.scratch));
}

static weft_status write_kept(void) {
  if (!recording.oldest) return WEFT_FAIL(WEFT_BAD_INPUT, "the waves are empty: no cycle ran");
  WEFT_TRY(wave_file_open(&recording.file, recording.options.path, &recording.signals));
  recording.time = recording.oldest->time;
  wave_file_time(&recording.file, recording.time);
  drop_oldest();
  for (size_t i = 0; i < recording.signals.count; i++) {
    const signal_entry *signal = &recording.signals.entries[i];
    if (signal->kind == ENTRY_SIGNAL) wave_file_value(&recording.file, i, recording.earlier + signal->offset);
  }
  for (const frame *kept = recording.oldest; kept; kept = kept->next) WEFT_TRY(write_frame(kept));
  return WEFT_OK;
}

weft_status recorder_write_kept(void) {
  WEFT_TRY(stop_on_failure(write_kept()));
  return recorder_stop();
}

weft_status recorder_stop(void) {
  bool is_open = recording.file.fst || recording.file.vcd;
  // A last time stamp gives the last sample its width.
  if (is_open) wave_file_time(&recording.file, recording.time + WAVES_CYCLE_TIME / 2);
  weft_status status = wave_file_close(&recording.file);
  if (is_open && recording.time == 0) unlink(recording.options.path);
  while (recording.oldest) drop_oldest();
  signals_clear(&recording.signals);
  free(recording.latest);
  free(recording.earlier);
  free(recording.scratch);
  memset(&recording, 0, sizeof recording);
  return status;
}
