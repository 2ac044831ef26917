// Tuning files and denylists. Both are tables that name algorithms for operators on some hardware; see
// docs/reference/tuning.md.
#ifndef COMPILER_TUNE_ENTRIES_H
#define COMPILER_TUNE_ENTRIES_H

#include "driver/base/hosted/config_file.h"
#include "driver/base/hosted/pool.h"

// What a program is compiled for.
typedef struct {
  config_file config;
  const char *rtl_hash;
} tune_target;

// In a tuning file, `auto`: the compiler's own choice has won. Pinning that one would narrow its search for tiles.
enum { TUNE_AUTO = 0 };

typedef struct {
  const char *fingerprint;  // a pattern in which * matches anything
  int algorithm;
  int line;
  const char *unmet;  // the first column that does not hold for the target, or NULL
  bool idle;          // it pairs matrix products with an algorithm for convolutions
} tune_entry;

// The entries of one file that hold for a target. Zeroed, it is empty.
typedef struct {
  const char *path;
  int count, other_count;
  tune_entry *items, *others;  // `others` are for other targets
} tune_entries;

WEFT_CHECKED weft_status tune_entries_parse(const char *name, const uint8_t *bytes, size_t size,
                                            const tune_target *target, pool *memory, tune_entries *entries);
WEFT_CHECKED weft_status tune_entries_read(const char *path, const tune_target *target, pool *memory,
                                           tune_entries *entries);

// The last entry for an operator with this algorithm, or with any if `algorithm` is 0. NULL if there is none.
const tune_entry *tune_entries_find(const tune_entries *entries, const char *fingerprint, int algorithm);

// Whether the entry is for this operator and algorithm, whatever its target.
bool tune_entry_names(const tune_entry *entry, const char *fingerprint, int algorithm);

// Prints an earlier file's lines, and then `rows`, which replace those that have all the same keys.
WEFT_CHECKED weft_status tune_entries_merge(const char *name, const uint8_t *earlier, size_t size, const char *rows,
                                            const tune_target *target, pool *memory, text_buffer *text);

void tune_entries_print_header(text_buffer *text);
void tune_entries_print_row(const tune_target *target, const char *fingerprint, int algorithm, const char *note,
                            text_buffer *text);

// Takes an id or a name. An unknown one is refused with the list.
WEFT_CHECKED weft_status tune_algorithm_parse(const char *text, int *algorithm);
const char *tune_algorithm_name(int algorithm);

#endif
