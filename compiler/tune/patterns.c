// Follows the pattern through every fingerprint at once, as the set of the places in it that some prefix reaches.
#include "compiler/tune/patterns.h"

#include <fnmatch.h>
#include <string.h>

#include "compiler/compile.h"
#include "compiler/tune/workload.h"

// All that compile_fingerprint can write. Spaces divide the parts, `|` a part's choices, and `#` is a number.
#define OPERAND(shape) " -|-const_ int8|uint8 _" shape
#define RESULT " |_last |-bias -int8|-uint8|-int32"
#define MATRICES "#x# |x# |x# |x# |x# |x# |x#"
static const char conv_form[] =
    "conv" OPERAND("#x#x#x#") OPERAND("#x#x#x#") RESULT " -s#x#-d#x#-p#.#.#.#-g# |-per_channel";
static const char matmul_form[] = "matmul" OPERAND(MATRICES) OPERAND(MATRICES) RESULT " |-per_channel";

typedef struct {
  bool at[COMPILE_FINGERPRINT_BYTES];
} places;

static void join(places *all, const places *more) {
  for (int i = 0; i < COMPILE_FINGERPRINT_BYTES; i++) all->at[i] |= more->at[i];
}

static void reach(const char *pattern, size_t place, places *reached) {
  for (reached->at[place] = true; pattern[place] == '*';) reached->at[++place] = true;
}

// The length of what stands for one character, as fnmatch reads it.
static size_t item_length(const char *item) {
  const char *end = *item == '[' ? strchr(item + 1, ']') : NULL;
  return end ? (size_t)(end - item) + 1 : *item == '\\' && item[1] ? 2 : 1;
}

static places after_any_of(const char *pattern, const places *from, const char *letters, size_t count) {
  places to = {0};
  for (size_t place = 0; pattern[place]; place++) {
    if (!from->at[place]) continue;
    char item[COMPILE_FINGERPRINT_BYTES] = "";
    size_t length = item_length(pattern + place);
    memcpy(item, pattern + place, length);
    for (size_t i = 0; i < count; i++) {
      if (fnmatch(item, (char[]){letters[i], 0}, FNM_CASEFOLD) == 0)
        reach(pattern, *item == '*' ? place : place + length, &to);
    }
  }
  return to;
}

static places after_number(const char *pattern, places from) {
  places to = {0}, before;
  do {
    before = to;
    from = after_any_of(pattern, &from, "0123456789", 10);
    join(&to, &from);
  } while (memcmp(&before, &to, sizeof to) != 0);
  return to;
}

static bool can_match(const char *pattern, const char *form) {
  places start = {0}, ends = {0};
  reach(pattern, 0, &start);
  for (places now = start;; form++) {
    if (!strchr("| ", *form)) {
      now = *form == '#' ? after_number(pattern, now) : after_any_of(pattern, &now, form, 1);
      continue;
    }
    join(&ends, &now);
    if (!*form) return ends.at[strlen(pattern)];
    if (*form == ' ') start = ends, ends = (places){0};
    now = start;
  }
}

// Every matrix product has the same candidates.
static weft_status schedules_matmul(int algorithm, bool *schedules) {
  workload smallest = workload_gemm(1, 1, 1, false);
  weft_config config = weft_config_reference();
  graph *g;
  WEFT_TRY(workload_build(&smallest, "", &g));
  int ids[COMPILE_MAX_ALGORITHMS];
  for (int i = compile_candidates(g, 0, &config, ids); i--;) *schedules |= ids[i] == algorithm;
  graph_destroy(g);
  return WEFT_OK;
}

weft_status tune_pattern_check(const char *pattern, int algorithm, bool *usable) {
  *usable = true;
  if (strlen(pattern) >= COMPILE_FINGERPRINT_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "fingerprint: longer than the limit of %d bytes", COMPILE_FINGERPRINT_BYTES - 1);
  }
  if (can_match(pattern, conv_form)) return WEFT_OK;
  if (!can_match(pattern, matmul_form)) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "fingerprint: \"%.200s\" can match no operator; it must cover a whole fingerprint that `weft info "
                     "MODEL` lists, as conv-*-s2x2-* and matmul-* do",
                     pattern);
  }
  *usable = !algorithm;
  return algorithm ? schedules_matmul(algorithm, usable) : WEFT_OK;
}
