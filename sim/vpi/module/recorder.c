#include "sim/vpi/module/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/vpi/module/signals.h"
#include "sim/waves/writer.h"

// What changed at one time: for each such signal, its entry's index and then its bits.
typedef struct frame {
  struct frame *next;
  uint64_t time;
  size_t size;
  char changes[];
} frame;

static struct {
  uint32_t kept_cycles;
  signal_list signals;
  waves_writer *writer;
  char *latest;   // a snapshot of the last sample
  char *earlier;  // and one from before the oldest kept frame
  frame *scratch, *oldest, *newest;
  uint64_t kept;
} recording;

// ---- VCD text, which is what the writer takes

static void put(const char *text) { waves_writer_feed(recording.writer, text, strlen(text)); }

static void put_number(const char *before, uint64_t number, const char *after) {
  char text[64];
  snprintf(text, sizeof text, "%s%" PRIu64 "%s", before, number, after);
  put(text);
}

static void put_code(size_t entry) {
  enum { BASE = '~' - '!' + 1 };
  char code[16] = "", *at = code;
  for (size_t rest = entry + 1; rest > 0; rest = (rest - 1) / BASE) *at++ = (char)('!' + (rest - 1) % BASE);
  put(code);
}

static void put_value(size_t entry, const char *value) {
  size_t bits = (size_t)recording.signals.entries[entry].bits;
  if (bits > 1) put("b");
  waves_writer_feed(recording.writer, value, bits);
  if (bits > 1) put(" ");
  put_code(entry);
  put("\n");
}

static weft_status put_header(void) {
  for (size_t i = 0; i < recording.signals.count; i++) {
    const signal_entry *entry = &recording.signals.entries[i];
    if (entry->kind == ENTRY_SIGNAL) {
      put_number("$var wire ", (uint64_t)entry->bits, " ");
      put_code(i);
      put(" ");
    } else {
      put(entry->kind == ENTRY_SCOPE ? "$scope module " : "$upscope");
    }
    put(entry->name);
    put(" $end\n");
  }
  return waves_writer_end_header(recording.writer);
}

// ---- Frames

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
  if (!snapshot) put_number("#", played->time, "\n");
  for (size_t at = 0, entry; at < played->size;) {
    memcpy(&entry, played->changes + at, sizeof entry);
    const signal_entry *signal = &recording.signals.entries[entry];
    const char *value = played->changes + at + sizeof entry;
    if (snapshot) {
      memcpy(snapshot + signal->offset, value, (size_t)signal->bits);
    } else {
      put_value(entry, value);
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
  if (++recording.kept > 2 * (uint64_t)recording.kept_cycles) drop_oldest();
  return WEFT_OK;
}

static weft_status write_frame(const frame *written) {
  play(written, NULL);
  return waves_writer_end_cycle(recording.writer);
}

static weft_status prepare(vpiHandle core, const link_waves *asked) {
  weft_waves_options options = {.path = asked->path, .byte_limit = asked->byte_limit};
  options.scope = *asked->scope ? asked->scope : NULL;
  recording.kept_cycles = asked->kept_cycles;
  WEFT_TRY(waves_writer_create(&options, &recording.writer));
  WEFT_TRY(signals_find(&recording.signals, core, options.scope));
  size_t bits = recording.signals.bits;
  recording.latest = calloc(bits, 1);
  recording.earlier = calloc(bits, 1);
  recording.scratch = malloc(sizeof(frame) + bits + recording.signals.count * sizeof(size_t));
  if (!recording.latest || !recording.earlier || !recording.scratch) return WEFT_OUT_OF_MEMORY();
  return put_header();
}

static weft_status stop_on_failure(weft_status status) {
  if (status != WEFT_OK) recorder_stop();
  return status;
}

weft_status recorder_start(vpiHandle core, const link_waves *options) {
  recorder_stop();
  return stop_on_failure(prepare(core, options));
}

weft_status recorder_sample(uint64_t nanoseconds) {
  if (!recording.scratch) return WEFT_OK;
  sample_changes(recording.scratch, nanoseconds);
  return stop_on_failure(recording.kept_cycles ? keep(recording.scratch) : write_frame(recording.scratch));
}

static weft_status write_kept(void) {
  if (!recording.oldest) return WEFT_FAIL(WEFT_BAD_INPUT, "the waves are empty: no cycle ran");
  put_number("#", recording.oldest->time, "\n");
  drop_oldest();
  for (size_t i = 0; i < recording.signals.count; i++) {
    const signal_entry *signal = &recording.signals.entries[i];
    if (signal->kind == ENTRY_SIGNAL) put_value(i, recording.earlier + signal->offset);
  }
  for (const frame *kept = recording.oldest; kept; kept = kept->next) WEFT_TRY(write_frame(kept));
  return WEFT_OK;
}

weft_status recorder_write_kept(void) {
  WEFT_TRY(stop_on_failure(write_kept()));
  return recorder_stop();
}

weft_status recorder_stop(void) {
  weft_status status = recording.writer ? waves_writer_flush(recording.writer) : WEFT_OK;
  waves_writer_destroy(recording.writer);
  while (recording.oldest) drop_oldest();
  signals_clear(&recording.signals);
  free(recording.latest);
  free(recording.earlier);
  free(recording.scratch);
  memset(&recording, 0, sizeof recording);
  return status;
}
