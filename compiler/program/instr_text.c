#include "compiler/program/instr_text.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "driver/base/hosted/lines.h"

static bool is_at(const weft_field_info *field, size_t offset) { return field->offset == offset; }

static bool holds_tokens(const weft_field_info *field) {
  return is_at(field, offsetof(weft_instr, header.take)) || is_at(field, offsetof(weft_instr, header.give));
}

static bool is_constant(const weft_field_info *field) { return strcmp(field->name, "constant") == 0; }

static void print_tokens(const char *name, int64_t queues, text_buffer *line) {
  if (queues) text_printf(line, " %s", name);
  for (int q = 0, shown = 0; q < WEFT_QUEUE_COUNT; q++) {
    if (queues >> q & 1) text_printf(line, "%c%s", shown++ ? ',' : '=', weft_queue_values[q].name);
  }
}

static void print_fields(const weft_instr *instr, const weft_field_info *field, text_buffer *line) {
  for (; field->name; field++) {
    int64_t value = weft_field_get(instr, field);
    if (field->choices) {
      text_printf(line, " %s=%s", field->name, field->choices[value].name);
    } else if (value != (field->kind == WEFT_FIELD_COUNT)) {
      text_printf(line, is_constant(field) ? " %s=%#" PRIx64 : " %s=%" PRId64, field->name, value);
    }
  }
}

void instr_print(const weft_instr *instr, text_buffer *line) {
  const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
  text_printf(line, "%s layer=%" PRId64, info->name, instr->header.layer);
  print_tokens("take", instr->header.take, line);
  print_tokens("give", instr->header.give, line);
  print_fields(instr, info->format, line);
}

void instr_print_step(const weft_step_fields *step, text_buffer *line) {
  text_printf(line, "body");
  print_fields(&(weft_instr){.step = *step}, weft_step_format, line);
}

bool instr_start(const char *mnemonic, weft_instr *instr) {
  const weft_opcode_info *info = weft_opcodes;
  while (info->name && strcasecmp(info->name, mnemonic) != 0) info++;
  if (!info->name) return false;
  memset(instr, 0, sizeof *instr);
  instr->header.opcode = info->opcode;
  for (const weft_field_info *field = info->format; field->name; field++) {
    weft_field_set(instr, field, field->kind == WEFT_FIELD_COUNT);
  }
  return true;
}

static const weft_field_info *find_field(const weft_field_info *field, const char *name) {
  while (field->name && strcasecmp(field->name, name) != 0) field++;
  return field->name && !is_at(field, offsetof(weft_instr, header.opcode)) ? field : NULL;
}

static weft_status parse_choice(const char *name, const weft_value_info *choices, const char *text, int64_t *value) {
  for (*value = 0; choices[*value].name; ++*value) {
    if (strcasecmp(choices[*value].name, text) == 0) return WEFT_OK;
  }
  weft_set_error("%s: got \"%.80s\", expected one of %s", name, text, choices->name);
  while ((++choices)->name) weft_set_error("%s, %s", weft_last_error(), choices->name);
  return WEFT_BAD_INPUT;
}

static weft_status parse_tokens(const char *name, char *text, int64_t *queues) {
  *queues = 0;
  for (const char *word; (word = strsep(&text, ",+| \t"));) {
    int64_t queue;
    if (!*word || strcasecmp(word, "none") == 0) continue;
    WEFT_TRY(parse_choice(name, weft_queue_values, word, &queue));
    *queues |= INT64_C(1) << queue;
  }
  return WEFT_OK;
}

// The bits of an int32, a uint32 or, if it has a point, a float32.
static weft_status parse_constant(const char *text, int64_t *bits) {
  if (!strchr(text, '.')) {
    WEFT_TRY(lines_number("constant", text, INT32_MIN, UINT32_MAX, bits));
    *bits = (uint32_t)*bits;
    return WEFT_OK;
  }
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return WEFT_OUT_OF_MEMORY();
  char *rest;
  float real = strtof_l(text, &rest, plain);
  freelocale(plain);
  if (*rest || !isfinite(real)) return WEFT_FAIL(WEFT_BAD_INPUT, "constant: \"%.80s\" is not a float32", text);
  *bits = 0;
  memcpy(bits, &real, sizeof real);
  return WEFT_OK;
}

static weft_status set_field(weft_instr *instr, const weft_field_info *field, char *value) {
  int64_t number;
  bool named = !strchr("-+0123456789", *value) || !*value;
  if (named && holds_tokens(field)) {
    WEFT_TRY(parse_tokens(field->name, value, &number));
  } else if (named && field->choices) {
    WEFT_TRY(parse_choice(field->name, field->choices, value, &number));
  } else if (is_constant(field)) {
    WEFT_TRY(parse_constant(value, &number));
  } else {
    WEFT_TRY(lines_number(field->name, value, INT64_MIN, INT64_MAX, &number));
  }
  weft_field_set(instr, field, number);
  return WEFT_OK;
}

static weft_status no_such_field(const char *owner, const char *name, const char *first, const weft_field_info *rest) {
  weft_set_error("%s has no field \"%.80s\"; its fields are %s", owner, name, first);
  for (; rest->name; rest++) weft_set_error("%s, %s", weft_last_error(), rest->name);
  return WEFT_BAD_INPUT;
}

weft_status instr_set(weft_instr *instr, const char *name, char *value) {
  const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
  const weft_field_info *field = find_field(info->format, name);
  if (!field) field = find_field(weft_header_format, name);
  return field ? set_field(instr, field, value) : no_such_field(info->name, name, "layer, take, give", info->format);
}

weft_status instr_set_step(weft_step_fields *step, const char *name, char *value) {
  const weft_field_info *field = find_field(weft_step_format, name);
  if (!field) return no_such_field("step", name, weft_step_format->name, weft_step_format + 1);
  weft_instr record = {.step = *step};
  WEFT_TRY(set_field(&record, field, value));
  *step = record.step;
  return WEFT_OK;
}
