#include "rtl/spec/table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REGISTER_ADDRESS_BITS = 12 };

#define PARAMETER(n, v, lo, hi, of, text) \
  ROW(IS_PARAMETER, #n, text, .value = (v), .least = (lo), .most = (hi), .multiple = (of))
#define CONSTANT(n, v, text) NAME(n, v) ROW(IS_CONSTANT, #n, text, .value = (v))
#define STAGES(n, v, text) NAME(n, v) ROW(IS_STAGES, #n, text, .value = (v))
#define ENUM(n, bits, text) ROW(IS_ENUM, #n, text, .size = (bits))
#define VALUE(n, text) ROW(IS_VALUE, #n, text, .size = 0)
#define UNIT(n, queue, format, text) ROW(IS_VALUE, #n, text, .queue_name = #queue, .format_name = #format)
#define WAIT(queue)                                                                                 \
  ROW(IS_VALUE, "wait_" #queue, "Its next instruction waits for a token from the " #queue " queue", \
      .queue_name = #queue)
#define FORMAT(n, text) ROW(IS_FORMAT, #n, text, .size = 0)
#define RECORD(n, text) ROW(IS_FORMAT, #n, text, .is_record = true)
#define UNSIGNED(n, bits, text) ROW(IS_FIELD, #n, text, "unsigned", .size = (bits))
#define SIGNED(n, bits, text) ROW(IS_FIELD, #n, text, "signed", .size = (bits))
#define COUNT(n, bits, text) ROW(IS_FIELD, #n, text, "count", .size = (bits))
#define LANES(n, text) ROW(IS_FIELD, #n, text, "count", .size = 5, .most = VECTOR_WIDTH)
#define CHOICE(n, of, text) ROW(IS_FIELD, #n, text, #of, .size = 0)
#define TOKENS(n, text) ROW(IS_FIELD, #n, text, "tokens", .size = 0)
#define OPCODE(n, v, unit, text) ROW(IS_OPCODE, #n, text, #unit, .value = (v))
#define REGISTER(n, at, words, access, text) ROW(IS_REGISTER, #n, text, access, .value = (at), .size = (words))
#define BITS(n, at, bits, access, initial, text) \
  ROW(IS_BITS, #n, text, access, .value = (at), .size = (bits), .reset = (initial))

// A first reading names the constants, so that rows may use them.
#define NAME(n, v) n = (v),
#define ROW(...)
enum {
#include "rtl/spec/weft.def"
};
#undef NAME
#undef ROW

#define NAME(n, v)
#define ROW(...) {__VA_ARGS__},
static row rows[] = {
#include "rtl/spec/weft.def"
};
row *const table_begin = rows, *const table_end = rows + sizeof rows / sizeof *rows;

// ---- Look-ups

const row *table_find(kind of_kind, const char *name) {
  EACH(item, of_kind) if (strcmp(item->name, name) == 0) return item;
  return NULL;
}

long table_constant(const char *name) { return table_find(IS_CONSTANT, name)->value; }

bool table_is_header(const row *format) { return strcmp(format->name, "header") == 0; }

bool table_has_children(const row *item) { return item + 1 < table_end && item[1].parent == item; }

const row *table_wait_state(const row *queue) {
  const row *states = table_find(IS_ENUM, "state");
  EACH_CHILD(state, states) if (state->queue == queue) return state;
  return NULL;
}

const char *upper(const char *name) {
  static char buffers[8][64];
  static unsigned next;
  char *text = buffers[next++ % 8];
  size_t at = 0;
  for (; name[at] && at < 63; at++) text[at] = (char)toupper(name[at]);
  text[at] = 0;
  return text;
}

// ---- Layout

static void require(bool holds, const row *item, const char *problem) {
  if (holds) return;
  fprintf(stderr, "weft.def: %s %s\n", item->name, problem);
  exit(1);
}

static const row *find_value(const char *enum_name, const char *name, const row *user) {
  const row *group = table_find(IS_ENUM, enum_name), *found = NULL;
  EACH_CHILD(item, group) if (strcmp(item->name, name) == 0) found = item;
  require(found, user, "names a queue or unit that is not listed above it");
  return found;
}

static void lay_out_value(row *item, row *group) {
  item->value = group->most++;
  require(item->value < 1L << group->size, item, "does not fit its enum");
  if (item->queue_name) item->queue = find_value("queue", item->queue_name, item);
  if (item->format_name) require((item->format = table_find(IS_FORMAT, item->format_name)), item, "has no format");
}

static void lay_out_field(row *item, row *format) {
  item->choices = table_find(IS_ENUM, item->type);
  if (item->choices) item->size = item->choices->size;
  if (strcmp(item->type, "tokens") == 0) {
    item->size = table_find(IS_ENUM, "queue")->most;
    item->spare = QUEUE_LIMIT - item->size;
  }
  item->value = format->size;
  format->size += item->size + item->spare;
  require(item->size > 0 && item->spare >= 0 && format->size <= 8 * INSTR_BYTES, item, "does not fit");
}

static void lay_out_opcode(row *item) {
  item->unit = find_value("unit", item->type, item);
  item->queue = item->unit->queue;
  item->format = item->unit->format;
  require(item->value > 0 && item->value < 1L << table_find(IS_FIELD, "opcode")->size, item, "does not fit its field");
}

static void lay_out_bits(const row *item, row *owner) {
  bool follows = item - 1 == owner || item->value >= item[-1].value + item[-1].size;
  require(follows && item->value + item->size <= 32 && item->reset >> item->size == 0, item, "overlaps or overflows");
  owner->reset |= item->reset << item->value;
}

static void check_whole(void) {
  const row *queues = table_find(IS_ENUM, "queue");
  EACH_CHILD(queue, queues) require(table_wait_state(queue), queue, "has no WAIT row among the states");
  EACH(a, IS_OPCODE) EACH(b, IS_OPCODE) require(a == b || a->value != b->value, a, "shares its opcode");
  EACH(a, IS_REGISTER) EACH(b, IS_REGISTER) {
    require(a == b || a->value < b->value || a->value >= b->value + 4 * b->size, a, "overlaps another register");
    require(a->value + 4 * a->size <= 1 << REGISTER_ADDRESS_BITS, a, "lies past the register space");
  }
}

void table_lay_out(void) {
  row *parent = rows;
  for (row *item = rows; item < table_end; item++) {
    bool is_child = item->kind == IS_VALUE || item->kind == IS_FIELD || item->kind == IS_BITS;
    is_child ? (item->parent = parent) : (parent = item);
    if (item->kind == IS_VALUE) lay_out_value(item, parent);
    if (item->kind == IS_FORMAT && !table_is_header(item) && !item->is_record) {
      item->size = table_find(IS_FORMAT, "header")->size;
    }
    if (item->kind == IS_FIELD) lay_out_field(item, parent);
    if (item->kind == IS_OPCODE) lay_out_opcode(item);
    if (item->kind == IS_BITS) lay_out_bits(item, parent);
  }
  check_whole();
}

// ---- Numbers

static const char *joined(const row *item) {
  static char name[64];
  snprintf(name, sizeof name, "%s_%s", item->parent->name, item->name);
  return name;
}

void table_each_number(void (*print)(const char *group, const char *name, long value, long bits)) {
  long parameters = 0;
  EACH(item, IS_PARAMETER) print("parameter", item->name, parameters++, 0);
  print("parameter", "count", parameters, 0);
  EACH(item, IS_ENUM) print(item->name, "count", item->most, 0);
  EACH(item, IS_ENUM) print(item->name, "bits", item->size, 0);
  EACH(item, IS_FORMAT) print(item->name, "bits", item->size, 0);
  EACH(item, IS_FIELD) print(joined(item), "bits", item->size, 0);
  EACH(item, IS_REGISTER) print("reg", item->name, item->value, REGISTER_ADDRESS_BITS);
  EACH(item, IS_REGISTER) if (item->reset) print(item->name, "at_reset", item->reset, 32);
  EACH(item, IS_BITS) print(item->parent->name, item->name, item->value, 0);
  EACH(item, IS_BITS) print(joined(item), "bits", item->size, 0);
}
