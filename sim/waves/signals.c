#include "sim/waves/signals.h"

#include <stdlib.h>
#include <string.h>

#include "sim/waves/vcd.h"
#include "sim/waves/window.h"

enum { MOST_PATH = 1024, MOST_DIGITS = 1 << 28 };

typedef struct {
  uint32_t at, width;  // in `digits`; a width of 0 is no net
} net;

// Verilator's own top scope is no part of a name.
void signals_open_scope(waves_signals *s, const char *name) {
  if (s->scope.size || strcmp(name, "TOP") != 0) text_printf(&s->scope, "%s.", name);
}

void signals_close_scope(waves_signals *s) {
  if (s->scope.size) s->scope.size--;
  while (s->scope.size && s->scope.bytes[s->scope.size - 1] != '.') s->scope.size--;
}

static net *find_net(const waves_signals *s, size_t number) {
  net *found = number < s->nets.size / sizeof *found ? (net *)s->nets.bytes + number : NULL;
  return found && found->width ? found : NULL;
}

static weft_status add_net(waves_signals *s, size_t number, uint32_t width) {
  size_t needed = (number + 1) * sizeof(net), missing = needed > s->nets.size ? needed - s->nets.size : 0;
  char *digits = text_extend(&s->digits, width), *added = text_extend(&s->nets, missing);
  if (!digits || !added) return WEFT_OUT_OF_MEMORY();
  memset(digits, 'x', width);
  memset(added, 0, missing);
  ((net *)s->nets.bytes)[number] = (net){(uint32_t)(digits - s->digits.bytes), width};
  return WEFT_OK;
}

weft_status signals_declare(waves_signals *s, const char *name, uint64_t width, size_t number) {
  const net *known = find_net(s, number);
  if (!width || width > SIGNAL_MOST_BITS || number >= VCD_MOST_CODE || (known && known->width != width) ||
      s->scope.size + strlen(name) >= MOST_PATH || s->digits.size > MOST_DIGITS) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the signal \"%.80s\" is malformed, or too large", name);
  }
  if (!known) WEFT_TRY(add_net(s, number, (uint32_t)width));
  char *path = pool_format(&s->memory, "%.*s%s", (int)s->scope.size, text_string(&s->scope), name);
  s->items = pool_grow(&s->memory, s->items, (size_t)s->count, sizeof *s->items);
  if (!path || !s->items || s->scope.failed) return WEFT_OUT_OF_MEMORY();
  char *range = path + strcspn(path, " ");
  if (*range) *range++ = '\0';
  const char *inner = vcd_starts_with(path, WAVES_ROOT ".") ? path + sizeof WAVES_ROOT : path;
  s->items[s->count++] = (waves_signal){path, inner, range, (uint32_t)width, number};
  return WEFT_OK;
}

static int by_name(const void *a, const void *b) {
  return strverscmp(((const waves_signal *)a)->name, ((const waves_signal *)b)->name);
}

void signals_end_declarations(waves_signals *s) {
  if (s->count) qsort(s->items, (size_t)s->count, sizeof *s->items, by_name);
  s->declared = true;
}

// ---- VCD

// `rest` is "wire 8 CODE name [7:0] $end".
static weft_status take_variable(waves_signals *s, char *rest) {
  strtok_r(NULL, " ", &rest);
  const char *width = strtok_r(NULL, " ", &rest), *code = strtok_r(NULL, " ", &rest);
  char *end = strstr(rest, " $end");
  if (!code || !end) return WEFT_FAIL(WEFT_BAD_INPUT, "expected a signal's width, code and name on one line");
  *end = '\0';
  return signals_declare(s, rest, strtoull(width, NULL, 10), vcd_code_number(code, strlen(code)));
}

static weft_status take_declaration(waves_signals *s, char *line) {
  char *rest;
  const char *keyword = strtok_r(line, " ", &rest);
  if (!keyword) return WEFT_OK;
  if (strcmp(keyword, "$var") == 0) return take_variable(s, rest);
  if (strcmp(keyword, "$upscope") == 0) signals_close_scope(s);
  if (strcmp(keyword, "$enddefinitions") == 0) signals_end_declarations(s);
  const char *name = strcmp(keyword, "$scope") == 0 && strtok_r(NULL, " ", &rest) ? strtok_r(NULL, " ", &rest) : NULL;
  if (name) signals_open_scope(s, name);
  return WEFT_OK;
}

static weft_status take_change(waves_signals *s, const char *line, size_t length) {
  vcd_change change = vcd_read_change(line, length);
  const net *n = find_net(s, change.code);
  if (!n || !change.count || change.count > n->width)
    return WEFT_FAIL(WEFT_BAD_INPUT, "\"%.40s\" is no change of a declared signal", line);
  size_t left_out = n->width - change.count;
  memset(s->digits.bytes + n->at, *change.digits == '1' ? '0' : *change.digits, left_out);
  memcpy(s->digits.bytes + n->at + left_out, change.digits, change.count);
  return WEFT_OK;
}

weft_status signals_take_vcd(waves_signals *s, char *line, size_t length) {
  if (!s->declared) return take_declaration(s, line);
  if (*line == '#') s->time = strtoull(line + 1, NULL, 10);
  return length < 2 || *line == '#' || *line == '$' ? WEFT_OK : take_change(s, line, length);
}

// ---- Values

char *signals_value(const waves_signals *s, const waves_signal *signal) {
  return s->digits.bytes + ((const net *)s->nets.bytes)[signal->net].at;
}

uint64_t signals_number(const waves_signals *s, const waves_signal *signal) {
  const char *digits = signals_value(s, signal);
  uint64_t number = 0;
  for (uint32_t i = 0; i < signal->width; i++) number = number << 1 | (digits[i] == '1');
  return number;
}

void signals_print_hex(const waves_signals *s, const waves_signal *signal, text_buffer *text) {
  const char *digit = signals_value(s, signal);
  if (signal->width > 1) text_append_string(text, "0x");
  for (uint32_t left = signal->width, nibble = 0, unknown = 0; left-- > 0; digit++) {
    nibble = nibble << 1 | (*digit == '1');
    unknown |= *digit != '0' && *digit != '1';
    if (left % 4) continue;
    text_append_byte(text, unknown ? 'x' : "0123456789abcdef"[nibble]);
    nibble = unknown = 0;
  }
}

// ---- Patterns

// After a mismatch only the latest star needs to take more.
static bool glob(const char *pattern, const char *name, const char *end) {
  const char *after_star = NULL, *taken = NULL;
  while (name < end) {
    if (*pattern == '*') {
      after_star = ++pattern, taken = name;
    } else if (*pattern == *name || *pattern == '?') {
      pattern++, name++;
    } else if (after_star) {
      pattern = after_star, name = ++taken;
    } else {
      return false;
    }
  }
  return !pattern[strspn(pattern, "*")];
}

bool signals_match_whole(const char *pattern, const char *name) { return glob(pattern, name, name + strlen(name)); }

bool signals_match(const char *pattern, const char *name) {
  if (vcd_starts_with(pattern, WAVES_ROOT ".")) return signals_match_whole(pattern + sizeof WAVES_ROOT, name);
  const char *dot = strrchr(name, '.'), *leaf = dot ? dot + 1 : name;
  for (const char *tail = name; tail <= leaf; tail += strcspn(tail, ".") + 1) {
    if (tail < leaf && glob(pattern, tail, dot)) return true;
    for (const char *end = leaf; *end;) {
      end += 1 + strcspn(end + 1, "[");
      if (glob(pattern, tail, end)) return true;
    }
  }
  return false;
}

void signals_free(waves_signals *s) {
  pool_free(&s->memory);
  text_free(&s->scope);
  text_free(&s->nets);
  text_free(&s->digits);
}
