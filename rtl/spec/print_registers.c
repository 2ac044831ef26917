// The register map for an SoC's own tools: a C header that needs nothing else, and SystemRDL 2.0.
#include <stdio.h>
#include <string.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

// ---- C. No name is also one of weft_spec.h, so a file may include both.

static void define_bits(const row *bits) {
  const char *owner = upper(bits->parent->name), *name = upper(bits->name);
  printf("#define WEFT_%s_%s_SHIFT %ld /* %s */\n", owner, name, bits->value, bits->meaning);
  printf("#define WEFT_%s_%s_MASK 0x%lxu\n", owner, name, ((1L << bits->size) - 1) << bits->value);
}

static void define_register(const row *item) {
  printf("\n/* %s (%s) */\n#define WEFT_%s_OFFSET 0x%03lxu\n", item->meaning, item->type, upper(item->name),
         item->value);
  if (item->size > 1) printf("#define WEFT_%s_WORDS %ld\n", upper(item->name), item->size);
  if (item->reset) printf("#define WEFT_%s_RESET_VALUE 0x%lxu\n", upper(item->name), item->reset);
  EACH_CHILD(bits, item) define_bits(bits);
}

static void define_values(const char *prefix, const char *enum_name) {
  const row *group = table_find(IS_ENUM, enum_name);
  printf("\n/* %s */\n", group->meaning);
  EACH_CHILD(item, group)
  printf("#define WEFT_%s_%s %ld /* %s */\n", prefix, upper(item->name), item->value, item->meaning);
}

void print_register_header(void) {
  puts("/* Weft's registers, as byte offsets of 32-bit words. Generated from rtl/spec/weft.def. */");
  puts("#ifndef WEFT_REGISTERS_H\n#define WEFT_REGISTERS_H");
  EACH(item, IS_REGISTER) define_register(item);
  long offset = table_find(IS_REGISTER, "parameters")->value;
  puts("\n/* The words of `parameters` */");
  EACH(item, IS_PARAMETER) printf("#define WEFT_%s_OFFSET 0x%03lxu\n", upper(item->name), (offset += 4) - 4);
  define_values("CAUSE", "fault");
  define_values("COUNTED_QUEUE", "queue");
  define_values("COUNTED_STATE", "state");
  puts("\n#endif");
}

// ---- SystemRDL. Names are escaped, since some are keywords.

static const char *properties(const char *access) {
  if (strcmp(access, "r") == 0) return "sw = r; hw = w;";
  if (strcmp(access, "w") == 0) return "sw = w; hw = r; singlepulse;";
  return strcmp(access, "w1c") == 0 ? "sw = rw; hw = na; hwset; onwrite = woclr;" : "sw = rw; hw = r;";
}

static void describe_field(const row *bits) {
  printf("    field { desc = \"%s\"; %s } \\%s[%ld:%ld]", bits->meaning, properties(bits->type), bits->name,
         bits->value + bits->size - 1, bits->value);
  printf(strcmp(bits->type, "r") == 0 && !bits->reset ? ";\n" : " = 0x%lx;\n", bits->reset);
}

static void describe_register(const row *item) {
  printf("\n  reg {\n    desc = \"%s\";\n", item->meaning);
  EACH_CHILD(bits, item) describe_field(bits);
  if (!table_has_children(item)) describe_field(&(row){.name = "value", .meaning = "", .type = item->type, .size = 32});
  printf(item->size > 1 ? "  } \\%s[%ld]" : "  } \\%s", item->name, item->size);
  printf(" @ 0x%03lx;\n", item->value);
}

void print_systemrdl(void) {
  puts("// Generated from rtl/spec/weft.def.\naddrmap weft {\n  name = \"Weft\";\n  default regwidth = 32;");
  EACH(item, IS_REGISTER) describe_register(item);
  puts("};");
}
