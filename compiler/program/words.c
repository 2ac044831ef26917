#include "compiler/program/words.h"

#include <string.h>
#include <strings.h>

#include "driver/base/hosted/lines.h"

static const char spaces[] = " \t";

static words_setting *find(words *w, const char *key) {
  for (int i = 0; i < w->setting_count; i++) {
    if (strcasecmp(w->settings[i].key, key) == 0) return &w->settings[i];
  }
  return NULL;
}

static bool starts_with_plain_word(const char *text) {
  text += strspn(text, spaces);
  size_t length = strcspn(text, " \t=");
  return length && text[length + strspn(text + length, spaces)] != '=';
}

// `*at` is at the '=' after `key`, and moves past the value.
static weft_status add_setting(words *w, char *key, size_t key_length, char **at) {
  char *value = *at + 1 + strspn(*at + 1, spaces), *end = value + strcspn(value, spaces);
  while (end > value && end[-1] == ',' && starts_with_plain_word(end)) {  // a list, as in `take=load, compute`
    end += strspn(end, spaces);
    end += strcspn(end, spaces);
  }
  *at = end + (*end != 0);
  *end = 0;
  if (end > value && end[-1] == ',') end[-1] = 0;
  key[key_length] = 0;
  if (find(w, key)) return WEFT_FAIL(WEFT_BAD_INPUT, "%.80s is given twice", key);
  if (w->setting_count == WORDS_MAX_SETTINGS) return WEFT_FAIL(WEFT_BAD_INPUT, "too many fields on one line");
  w->settings[w->setting_count++] = (words_setting){.key = key, .value = value};
  return WEFT_OK;
}

weft_status words_split(char *line, char *plain, words *w) {
  w->rest = plain;
  w->setting_count = 0;
  while (*(line += strspn(line, " \t,"))) {
    char *word = line;
    size_t length = strcspn(word, " \t,=");
    line += length + strspn(word + length, spaces);
    if (*line == '=') {
      WEFT_TRY(add_setting(w, word, length, &line));
      continue;
    }
    if (plain != w->rest) *plain++ = ' ';
    plain = mempcpy(plain, word, length);
  }
  *plain = 0;
  return WEFT_OK;
}

char *words_next(words *w) {
  char *word = w->rest;
  w->rest += strcspn(word, " ");
  if (*w->rest) *w->rest++ = 0;
  return word;
}

char *words_value(words *w, const char *key) {
  words_setting *setting = find(w, key);
  if (!setting) return NULL;
  setting->used = true;
  return setting->value;
}

weft_status words_number(words *w, const char *key, int64_t most, int64_t *value) {
  const char *text = words_value(w, key);
  if (text) return lines_number(key, text, 0, most, value);
  return *value < 0 ? WEFT_FAIL(WEFT_BAD_INPUT, "%s= is missing", key) : WEFT_OK;
}

weft_status words_finish(const words *w) {
  if (*w->rest) return WEFT_FAIL(WEFT_BAD_INPUT, "unexpected \"%.80s\"; a field is written as name=value", w->rest);
  for (int i = 0; i < w->setting_count; i++) {
    if (!w->settings[i].used) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown field \"%.80s\"", w->settings[i].key);
  }
  return WEFT_OK;
}
