#include "compiler/tune/extra_columns.h"

#include <string.h>

#include "driver/base/hosted/lines.h"

enum { MAX_NEUTRAL = 5 };

// A word in the heading of a column that describes work, and the values that say what a topology means anyway.
static const struct {
  const char *word, *neutral[MAX_NEUTRAL];
} settings[] = {
    {"batch", {"1"}},
    {"group", {"1"}},
    {"repeat", {"1"}},
    {"count", {"1"}},
    {"heads", {"1"}},
    {"dilation", {"1"}},
    {"pad", {"0", "valid", "none", "no", "false"}},
    {"transpos", {"0", "false", "no", "n"}},
    {"depthwise", {"0", "false", "no", "n"}},
    {"dtype", {"int8"}},
    {"precision", {"int8", "8"}},
};

// Numbers under these only label a layer, or follow from its sizes.
static const char *const labels[] = {"id",          "index",         "no",           "#",      "Eh",     "Ew",
                                     "e2",          "MACs",          "ops",          "FLOPs",  "params", "OFMAP Height",
                                     "OFMAP Width", "output height", "output width", "cycles", NULL};

static bool is_among(const char *text, const char *const *names, int most) {
  for (int i = 0; i < most && names[i]; i++) {
    if (lines_same_name(text, names[i])) return true;
  }
  return false;
}

static bool is_neutral(const char *cell, const char *const *neutral) {
  int64_t value, wanted;
  if (lines_number("", cell, 0, INT32_MAX, &value) != WEFT_OK) return is_among(cell, neutral, MAX_NEUTRAL);
  for (int i = 0; i < MAX_NEUTRAL && neutral[i]; i++) {
    if (lines_number("", neutral[i], 0, INT32_MAX, &wanted) == WEFT_OK && value == wanted) return true;
  }
  return false;
}

static weft_status check_unnamed(const char *heading, const char *cell, int index) {
  bool is_dense_sparsity = strcmp(cell, "1:1") == 0;
  if (index == 0 || *cell == '#' || is_dense_sparsity || (!heading && !cell_is_number(cell))) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "cell %d, \"%.40s\", is under no column; is there a stray comma, as in 1,024?",
                   index + 1, cell);
}

weft_status extra_cell_check(const char *heading, const char *cell, int index) {
  if (!*cell) return WEFT_OK;
  if (!heading || !*heading) return check_unnamed(heading, cell, index);
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    if (!strcasestr(heading, settings[i].word)) continue;
    if (is_neutral(cell, settings[i].neutral)) return WEFT_OK;
    return WEFT_FAIL(WEFT_UNSUPPORTED,
                     "%.40s is %.40s, but this layer can only have %s; put it into the sizes, or give a model", heading,
                     cell, settings[i].neutral[0]);
  }
  int64_t number;
  bool is_whole = lines_number("", cell, 0, INT64_MAX, &number) == WEFT_OK;
  if (index == 0 || !is_whole || is_among(heading, labels, INT32_MAX)) return WEFT_OK;
  return WEFT_FAIL(
      WEFT_BAD_INPUT,
      "the column \"%.40s\" is unknown, and its %.40s may change the work; remove the column, or a stray comma",
      heading, cell);
}
