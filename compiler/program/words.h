// A line of assembly, cut into plain words and `key=value` settings.
#ifndef COMPILER_PROGRAM_WORDS_H
#define COMPILER_PROGRAM_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_status.h"

enum { WORDS_MAX_SETTINGS = 48 };

typedef struct {
  char *key, *value;
  bool used;
} words_setting;

typedef struct {
  char *rest;  // the plain words not yet taken, with single spaces between them
  int setting_count;
  words_setting settings[WORDS_MAX_SETTINGS];
} words;

// `line` has no comment. `plain` has room for a copy of it. The words point into both.
WEFT_CHECKED weft_status words_split(char *line, char *plain, words *w);

// The next plain word, or "" if none is left.
char *words_next(words *w);

// Marks a setting as used and returns its value, or NULL if the line lacks it.
char *words_value(words *w, const char *key);

// A setting from 0 to `most`. `*value` stays if it is absent, unless it is negative: then the setting is required.
WEFT_CHECKED weft_status words_number(words *w, const char *key, int64_t most, int64_t *value);

// Refuses any word or setting that was not used.
WEFT_CHECKED weft_status words_finish(const words *w);

#endif
