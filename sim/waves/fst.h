// Encodes GTKWave's FST format, in memory.
//
// GTKWave's own writer completes a file only when it is closed, and does not report a failed write. Here the signals
// are declared first and each block of changes stands alone, so a file is whole after every block.
#ifndef SIM_WAVES_FST_H
#define SIM_WAVES_FST_H

#include "driver/base/hosted/text.h"

enum { FST_BLOCK_HEADER = 0, FST_BLOCK_CHANGES = 1, FST_BLOCK_WIDTHS = 3, FST_BLOCK_HIERARCHY = 4 };
enum { FST_ENTRY_WIRE = 16, FST_ENTRY_SCOPE = 254, FST_ENTRY_SCOPE_END = 255 };

typedef struct {
  uint32_t width;
  uint32_t last_step;  // the entry of `times` at which it last changed in this block
  size_t value_at;     // in `values`
  text_buffer changes;
} fst_signal;

// Zeroed, it is ready.
typedef struct {
  text_buffer hierarchy, signals;  // `signals` holds fst_signal
  uint64_t scope_count, name_count, block_count, first_time, time;

  // The block under way. Values are a character a bit: as they were when it began, and as they are.
  text_buffer opening_values, values, times;
  uint64_t block_time;
  uint32_t steps;
  size_t pending;  // bytes of changes, before compression
} fst_encoder;

void fst_open_scope(fst_encoder *fst, const char *name);
void fst_close_scope(fst_encoder *fst);

// Names a new signal if `signal` is 0, and else that one again. Returns its number, from 1; 0 without memory.
uint32_t fst_declare(fst_encoder *fst, const char *name, uint32_t width, uint32_t signal);

// Times must rise. `digits` has a character for each bit, the highest first.
void fst_advance(fst_encoder *fst, uint64_t time);
void fst_change(fst_encoder *fst, uint32_t signal, const char *digits);

// A file is the header, the declarations and the blocks. The header, whose size is fixed, counts the blocks so far.
void fst_put_header(const fst_encoder *fst, text_buffer *out);
void fst_put_declarations(const fst_encoder *fst, text_buffer *out);
void fst_put_block(fst_encoder *fst, text_buffer *out);

void fst_free(fst_encoder *fst);

#endif
