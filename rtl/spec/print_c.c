// weft_spec.h, and the tables that weft_isa.h declares.
#include <stdio.h>
#include <string.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

static void print_number(const char *group, const char *name, long value, long bits) {
  (void)bits;
  printf("  WEFT_%s_%s = %ld,\n", upper(group), upper(name), value);
}

static void print_constants(void) {
  puts("// A name such as WEFT_STATUS_DONE is the position of a register's bit.\nenum {");
  EACH(item, IS_CONSTANT) printf("  WEFT_%s = %ld,  // %s\n", item->name, item->value, item->meaning);
  EACH(item, IS_STAGES) printf("  WEFT_%s = %ld,  // %s\n", item->name, item->value, item->meaning);
  table_each_number(print_number);
  puts("};");
}

// The bits of a register that keep what is written to them.
static void print_masks(void) {
  EACH(item, IS_REGISTER) {
    long mask = 0;
    EACH_CHILD(bits, item) if (strcmp(bits->type, "rw") == 0) mask |= ((1L << bits->size) - 1) << bits->value;
    if (mask) printf("#define WEFT_%s_WRITTEN %#lxu\n", upper(item->name), mask);
  }
}

// Each has a type of its own, so that a switch over it without a default is checked for omissions.
static void print_enums(void) {
  EACH(group, IS_ENUM) {
    printf("\n// %s\ntypedef enum {\n", group->meaning);
    EACH_CHILD(item, group) print_number(group->name, item->name, item->value, 0);
    printf("} weft_%s_code;\n", group->name);
  }
  puts("\ntypedef enum {");
  EACH(item, IS_OPCODE) print_number("op", item->name, item->value, 0);
  puts("} weft_opcode;");
}

static void print_structs(void) {
  puts("\ntypedef struct {");
  EACH(item, IS_PARAMETER) printf("  uint32_t %s;  // %s\n", item->name, item->meaning);
  puts("} weft_config;");
  EACH(format, IS_FORMAT) {
    printf("\n// %s\ntypedef struct {\n", format->meaning);
    EACH_CHILD(field, format) printf("  int64_t %s;  // %s\n", field->name, field->meaning);
    printf("} weft_%s_fields;\n", format->name);
  }
  puts("\ntypedef struct {\n  weft_header_fields header;\n  union {");
  EACH(format, IS_FORMAT) if (!table_is_header(format)) printf("    weft_%s_fields %s;\n", format->name, format->name);
  puts("  };\n} weft_instr;");
}

void print_c_header(void) {
  puts("// Generated from rtl/spec/weft.def.\n#ifndef WEFT_SPEC_H\n#define WEFT_SPEC_H\n\n#include <stdint.h>\n");
  print_constants();
  print_masks();
  print_enums();
  print_structs();
  puts("\n#endif");
}

static void print_parameter_table(void) {
  puts("const weft_parameter_info weft_parameters[WEFT_PARAMETER_COUNT] = {");
  EACH(item, IS_PARAMETER) {
    printf("  {\"%s\", offsetof(weft_config, %s), %ld, %ld, %ld, %ld},\n", item->name, item->name, item->value,
           item->least, item->most, item->multiple);
  }
  puts("};");
}

// String literals share one section. As compound literals, the meanings that firmware never reads can be dropped.
static void print_value_table(const row *group) {
  printf("const weft_value_info weft_%s_values[] = {\n", group->name);
  EACH_CHILD(item, group) printf("  {\"%s\", (const char[]){\"%s\"}},\n", item->name, item->meaning);
  puts("  {NULL, NULL}};");
}

static void print_format_table(const row *format) {
  printf("const weft_field_info weft_%s_format[] = {\n", format->name);
  EACH_CHILD(field, format) {
    printf("  {\"%s\", offsetof(weft_instr, %s.%s), %ld, %ld, ", field->name, format->name, field->name, field->value,
           field->size);
    if (field->choices) {
      printf("WEFT_FIELD_CHOICE, weft_%s_values, %ld, 0},\n", field->type, field->choices->most);
    } else {
      printf("WEFT_FIELD_%s, NULL, 0, %ld},\n", upper(field->type), field->most);
    }
  }
  puts("  {0}};");
}

static void print_opcode_table(void) {
  puts("const weft_opcode_info weft_opcodes[] = {");
  EACH(item, IS_OPCODE) {
    printf("  {\"%s\", %ld, WEFT_QUEUE_%s, weft_%s_format, WEFT_UNIT_%s},\n", item->name, item->value,
           upper(item->queue->name), item->format->name, upper(item->unit->name));
  }
  puts("  {0}};");
}

void print_c_tables(void) {
  puts("// Generated from rtl/spec/weft.def.\n#include \"weft_isa.h\"\n");
  print_parameter_table();
  EACH(group, IS_ENUM) print_value_table(group);
  EACH(format, IS_FORMAT) print_format_table(format);
  print_opcode_table();
  const row *queues = table_find(IS_ENUM, "queue");
  puts("const weft_state_code weft_wait_states[WEFT_QUEUE_COUNT] = {");
  EACH_CHILD(queue, queues) printf("  WEFT_STATE_%s,\n", upper(table_wait_state(queue)->name));
  puts("};");
}
