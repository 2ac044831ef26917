#include "compiler/import/stablehlo/bytecode.h"

#include <string.h>

enum { OLDEST_VERSION = 5, NEWEST_VERSION = 6 };
enum { STRINGS, DIALECTS, ENTRIES, ENTRY_SIZES, OPERATIONS, PROPERTIES = 8, SECTION_COUNT };
enum {
  HAS_ATTRIBUTES = 1,
  HAS_RESULTS = 2,
  HAS_OPERANDS = 4,
  HAS_SUCCESSORS = 8,
  HAS_REGIONS = 16,
  HAS_USE_ORDERS = 32,
  HAS_PROPERTIES = 64,
};

typedef struct {
  const char *dialect, *name;
} op_name;

typedef struct {
  mlir_module *module;
  const uint8_t *start;
  int dialect_count, name_count, property_count, op_count;
  const char **dialects;
  op_name *names;
  mlir_cursor *properties;
} reader;

// The file numbers values from 0 in each isolated region, and a nested region's come after all of its parent's.
typedef struct scope {
  const struct scope *parent;
  int first_local, first_value, count, defined, depth;
} scope;

#define MALFORMED(what) WEFT_FAIL(WEFT_BAD_INPUT, "malformed MLIR bytecode: %s", what)
#define ALLOCATE(r, array, count)                                                                     \
  do {                                                                                                \
    if (!((array) = pool_alloc(&(r)->module->memory, count, sizeof *(array)))) return WEFT_NO_MEMORY; \
  } while (0)

mlir_cursor mlir_take(mlir_cursor *c, uint64_t bytes) {
  if (c->broken || bytes > (uint64_t)(c->end - c->at)) {
    c->broken = true;
    return (mlir_cursor){.broken = true};
  }
  mlir_cursor taken = {c->at, c->at + bytes, false};
  c->at = taken.end;
  return taken;
}

static uint8_t read_byte(mlir_cursor *c) {
  mlir_cursor byte = mlir_take(c, 1);
  return byte.broken ? 0 : *byte.at;
}

// The first byte's trailing zeros count the bytes that follow.
uint64_t mlir_varint(mlir_cursor *c) {
  uint8_t first = read_byte(c);
  int more = first ? __builtin_ctz(first) : 8;
  uint64_t rest = 0;
  for (int i = 0; i < more; i++) rest |= (uint64_t)read_byte(c) << (8 * i);
  return first ? rest << (7 - more) | first >> (more + 1) : rest;
}

int64_t mlir_signed_varint(mlir_cursor *c) {
  uint64_t zigzag = mlir_varint(c);
  return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

// Every item takes at least a byte, which bounds what a short file can make us allocate.
static int checked_count(mlir_cursor *c, uint64_t count) {
  if (count > MLIR_MAX_ITEMS || count > (uint64_t)(c->end - c->at)) c->broken = true;
  return c->broken ? 0 : (int)count;
}

static int read_count(mlir_cursor *c) { return checked_count(c, mlir_varint(c)); }

static const char *pick(mlir_cursor *c, const char **names, int count, uint64_t index) {
  if (index >= (uint64_t)count) c->broken = true;
  return c->broken ? "" : names[index];
}

static mlir_cursor read_section(const reader *r, mlir_cursor *c, int *id) {
  uint8_t header = read_byte(c);
  uint64_t size = mlir_varint(c);
  if (header & 0x80) {
    uint64_t alignment = mlir_varint(c);
    if (alignment == 0) c->broken = true;
    if (!c->broken) mlir_take(c, (alignment - (uint64_t)(c->at - r->start) % alignment) % alignment);
  }
  *id = header & 0x7f;
  return mlir_take(c, size);
}

// The lengths come last string first, and the strings fill the end of the section.
static weft_status read_strings(reader *r, mlir_cursor c) {
  mlir_module *m = r->module;
  m->string_count = read_count(&c);
  ALLOCATE(r, m->strings, m->string_count);
  for (int i = m->string_count - 1; i >= 0; i--) {
    uint64_t size = mlir_varint(&c);
    if (c.broken || size == 0 || size > (uint64_t)(c.end - c.at) || c.end[-1] != 0) return MALFORMED("strings");
    c.end -= size;
    m->strings[i] = (const char *)c.end;
  }
  return c.broken ? MALFORMED("strings") : WEFT_OK;
}

static weft_status read_dialects(reader *r, mlir_cursor c) {
  mlir_module *m = r->module;
  r->dialect_count = read_count(&c);
  ALLOCATE(r, r->dialects, r->dialect_count);
  for (int i = 0, id; i < r->dialect_count; i++) {
    uint64_t name = mlir_varint(&c);
    r->dialects[i] = pick(&c, m->strings, m->string_count, name >> 1);
    if (name & 1) read_section(r, &c, &id);  // the dialect's own version
  }
  int total = read_count(&c);
  ALLOCATE(r, r->names, total);
  while (!c.broken && c.at < c.end) {
    const char *dialect = pick(&c, r->dialects, r->dialect_count, mlir_varint(&c));
    int count = read_count(&c);
    if (count > total - r->name_count) return MALFORMED("operation names");
    for (int i = 0; i < count; i++)
      r->names[r->name_count++] = (op_name){dialect, pick(&c, m->strings, m->string_count, mlir_varint(&c) >> 1)};
  }
  return c.broken ? MALFORMED("dialects") : WEFT_OK;
}

static weft_status read_entries(reader *r, mlir_cursor sizes, mlir_cursor data) {
  mlir_module *m = r->module;
  m->attribute_count = read_count(&sizes);
  m->type_count = read_count(&sizes);
  int total = m->attribute_count + m->type_count;
  ALLOCATE(r, m->attributes, total);
  m->types = m->attributes + m->attribute_count;
  for (int done = 0; done < total && !sizes.broken;) {
    const char *dialect = pick(&sizes, r->dialects, r->dialect_count, mlir_varint(&sizes));
    int count = read_count(&sizes);
    if (count > total - done) return MALFORMED("attributes and types");
    for (int i = 0; i < count; i++, done++) {
      uint64_t size = mlir_varint(&sizes);
      m->attributes[done] = (mlir_entry){dialect, mlir_take(&data, size >> 1)};
      if (!(size & 1)) m->attributes[done].bytes.broken = true;
    }
  }
  return sizes.broken || data.broken ? MALFORMED("attributes and types") : WEFT_OK;
}

static weft_status read_properties(reader *r, mlir_cursor c) {
  if (c.broken) return WEFT_OK;  // the section is optional
  r->property_count = read_count(&c);
  ALLOCATE(r, r->properties, r->property_count);
  for (int i = 0; i < r->property_count; i++) r->properties[i] = mlir_take(&c, mlir_varint(&c));
  return c.broken ? MALFORMED("properties") : WEFT_OK;
}

static void skip_use_orders(mlir_cursor *c, int values) {
  for (int left = values > 1 ? read_count(c) : 1; left > 0 && !c->broken; left--) {
    if (values > 1) mlir_varint(c);
    for (int uses = checked_count(c, mlir_varint(c) >> 1); uses > 0; uses--) mlir_varint(c);
  }
}

static int define_values(mlir_cursor *c, scope *s, int count) {
  int first = s->first_value + s->defined;
  if (count > s->count - s->defined) c->broken = true;
  if (!c->broken) s->defined += count;
  return first;
}

static int find_value(mlir_cursor *c, const scope *s, uint64_t local) {
  while (s && local < (uint64_t)s->first_local) s = s->parent;
  if (s && local - s->first_local < (uint64_t)s->defined) return s->first_value + (int)(local - s->first_local);
  c->broken = true;
  return 0;
}

static weft_status read_operands(reader *r, mlir_cursor *c, const scope *s, mlir_op *op) {
  int *operands;
  op->operand_count = read_count(c);
  ALLOCATE(r, operands, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) operands[i] = find_value(c, s, mlir_varint(c));
  op->operands = operands;
  return WEFT_OK;
}

static weft_status read_result_types(reader *r, mlir_cursor *c, mlir_op *op) {
  uint64_t *types;
  op->result_count = read_count(c);
  ALLOCATE(r, types, op->result_count);
  for (int i = 0; i < op->result_count; i++) types[i] = mlir_varint(c);
  op->result_types = types;
  return WEFT_OK;
}

static weft_status read_block(reader *r, mlir_cursor *c, scope *s, mlir_region *region);

static weft_status read_regions(reader *r, mlir_cursor *outer, const scope *parent, mlir_op *op) {
  if (parent->depth == MLIR_MAX_NESTING)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "regions nest deeper than the limit of %d", MLIR_MAX_NESTING);
  uint64_t header = mlir_varint(outer);
  bool isolated = header & 1;
  int id;
  mlir_cursor own = isolated ? read_section(r, outer, &id) : (mlir_cursor){0}, *c = isolated ? &own : outer;
  op->region_count = checked_count(c, header >> 1);
  ALLOCATE(r, op->regions, op->region_count);
  for (int i = 0; i < op->region_count && !c->broken; i++) {
    int blocks = read_count(c);
    if (blocks == 0) continue;
    if (blocks > 1) return WEFT_FAIL(WEFT_UNSUPPORTED, "a region of %s has several blocks", op->name);
    scope s = {.first_value = r->module->value_count, .count = read_count(c), .depth = parent->depth + 1};
    if (!isolated) s.parent = parent, s.first_local = parent->first_local + parent->count;
    r->module->value_count += s.count;
    if (r->module->value_count > MLIR_MAX_ITEMS)
      return WEFT_FAIL(WEFT_UNSUPPORTED, "the module has more values than the limit of %d", MLIR_MAX_ITEMS);
    WEFT_TRY(read_block(r, c, &s, &op->regions[i]));
  }
  return c->broken ? MALFORMED("regions") : WEFT_OK;
}

static weft_status read_op(reader *r, mlir_cursor *c, scope *s, mlir_op *op) {
  uint64_t name = mlir_varint(c);
  if (name >= (uint64_t)r->name_count) return MALFORMED("an operation's name");
  *op = (mlir_op){.dialect = r->names[name].dialect, .name = r->names[name].name, .properties.broken = true};
  uint8_t parts = read_byte(c);
  op->location = mlir_varint(c);
  if (parts & HAS_ATTRIBUTES) mlir_varint(c);  // hints only; what an operation means is in its properties
  if (parts & HAS_PROPERTIES) {
    uint64_t index = mlir_varint(c);
    if (index >= (uint64_t)r->property_count) return MALFORMED("an operation's properties");
    op->properties = r->properties[index];
  }
  if (parts & HAS_RESULTS) WEFT_TRY(read_result_types(r, c, op));
  if (parts & HAS_OPERANDS) WEFT_TRY(read_operands(r, c, s, op));
  if (parts & HAS_SUCCESSORS) return WEFT_FAIL(WEFT_UNSUPPORTED, "%s branches to another block", op->name);
  if (parts & HAS_USE_ORDERS) skip_use_orders(c, op->result_count);
  op->first_result = define_values(c, s, op->result_count);
  if (c->broken) return MALFORMED("an operation's operands or results");
  return parts & HAS_REGIONS ? read_regions(r, c, s, op) : WEFT_OK;
}

static weft_status read_arguments(reader *r, mlir_cursor *c, scope *s, mlir_region *region) {
  uint64_t *types;
  region->argument_count = read_count(c);
  ALLOCATE(r, types, region->argument_count);
  for (int i = 0; i < region->argument_count; i++) {
    uint64_t type = mlir_varint(c);
    types[i] = type >> 1;
    if (type & 1) mlir_varint(c);  // its location
  }
  region->argument_types = types;
  region->first_argument = define_values(c, s, region->argument_count);
  if (read_byte(c)) skip_use_orders(c, region->argument_count);
  return WEFT_OK;
}

static weft_status read_block(reader *r, mlir_cursor *c, scope *s, mlir_region *region) {
  uint64_t header = mlir_varint(c);
  region->op_count = checked_count(c, header >> 1);
  if (header & 1) WEFT_TRY(read_arguments(r, c, s, region));
  if (c->broken) return MALFORMED("a block's header");
  r->op_count += region->op_count;
  if (r->op_count > MLIR_MAX_ITEMS)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the module has more operations than the limit of %d", MLIR_MAX_ITEMS);
  ALLOCATE(r, region->ops, region->op_count);
  for (int i = 0; i < region->op_count; i++) WEFT_TRY(read_op(r, c, s, &region->ops[i]));
  return WEFT_OK;
}

static weft_status read_header(mlir_cursor *c) {
  mlir_cursor magic = mlir_take(c, 4);
  if (magic.broken || memcmp(magic.at, "ML\xefR", 4) != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT, "the program is not MLIR bytecode; serialise it as a StableHLO portable artifact");
  uint64_t version = mlir_varint(c);
  if (version < OLDEST_VERSION || version > NEWEST_VERSION)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "MLIR bytecode version %llu is not read; serialise for StableHLO 1.0.0",
                     (unsigned long long)version);
  while (read_byte(c) != 0) continue;  // the producer's name
  return WEFT_OK;
}

weft_status mlir_read(const void *bytes, size_t size, mlir_module *module) {
  *module = (mlir_module){0};
  reader r = {.module = module, .start = bytes};
  mlir_cursor c = {r.start, size ? r.start + size : r.start, false}, sections[SECTION_COUNT];
  WEFT_TRY(read_header(&c));
  for (int id = 0; id < SECTION_COUNT; id++) sections[id] = (mlir_cursor){.broken = true};
  while (!c.broken && c.at < c.end) {
    int id;
    mlir_cursor section = read_section(&r, &c, &id);
    if (id < SECTION_COUNT) sections[id] = section;
  }
  if (c.broken) return MALFORMED("it is cut short");
  WEFT_TRY(read_strings(&r, sections[STRINGS]));
  WEFT_TRY(read_dialects(&r, sections[DIALECTS]));
  WEFT_TRY(read_entries(&r, sections[ENTRY_SIZES], sections[ENTRIES]));
  WEFT_TRY(read_properties(&r, sections[PROPERTIES]));
  return read_block(&r, &sections[OPERATIONS], &(scope){0}, &module->top);
}
