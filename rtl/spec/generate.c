// Prints weft.def as a C header, its C tables, a Verilog package or the manual's reference page.
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { IS_PARAMETER, IS_CONSTANT, IS_ENUM, IS_VALUE, IS_FORMAT, IS_FIELD, IS_OPCODE, IS_REGISTER, IS_BIT } kind;

typedef struct row {
  kind kind;
  const char *name, *meaning;
  const char *type;  // a field's kind or enum, an opcode's format, a register's access
  long value;        // also a field's lowest bit and a register's offset
  long size;         // bits of a field, enum or format; words of a register
  long least, most, multiple;
  const struct row *parent, *choices;
} row;

#define PARAMETER(n, v, lo, hi, of, text) \
  {IS_PARAMETER, #n, text, .value = (v), .least = (lo), .most = (hi), .multiple = (of)},
#define CONSTANT(n, v, text) {IS_CONSTANT, #n, text, .value = (v)},
#define ENUM(n, bits, text) {IS_ENUM, #n, text, .size = (bits)},
#define VALUE(n, text) {IS_VALUE, #n, text, .size = 0},
#define FORMAT(n, text) {IS_FORMAT, #n, text, .size = 0},
#define UNSIGNED(n, bits, text) {IS_FIELD, #n, text, "unsigned", .size = (bits)},
#define SIGNED(n, bits, text) {IS_FIELD, #n, text, "signed", .size = (bits)},
#define COUNT(n, bits, text) {IS_FIELD, #n, text, "count", .size = (bits)},
#define CHOICE(n, of, text) {IS_FIELD, #n, text, #of, .size = 0},
#define OPCODE(n, v, format, text) {IS_OPCODE, #n, text, #format, .value = (v)},
#define REGISTER(n, at, words, access, text) {IS_REGISTER, #n, text, access, .value = (at), .size = (words)},
#define BIT(n, at, text) {IS_BIT, #n, text, .value = (at)},
static row rows[] = {
#include "rtl/spec/weft.def"
};
static row *const rows_end = rows + sizeof rows / sizeof *rows;

#define EACH(item, of_kind)                                                                               \
  for (row *item = rows; item < rows_end; item++) /* NOLINT(bugprone-macro-parentheses): a declaration */ \
    if ((item)->kind == (of_kind))
#define EACH_CHILD(item, of) \
  for (const row *item = (of) + 1; (item) < rows_end && (item)->parent == (of); (item)++) /* NOLINT: as above */

static row *find(kind of_kind, const char *name) {
  EACH(item, of_kind) if (strcmp(item->name, name) == 0) return item;
  return NULL;
}

static bool is_header(const row *format) { return strcmp(format->name, "header") == 0; }

// The result lasts for the next few calls, which is enough for one printf.
static const char *upper(const char *name) {
  static char buffers[8][64];
  static unsigned next;
  char *text = buffers[next++ % 8];
  size_t at = 0;
  for (; name[at] && at < 63; at++) text[at] = (char)toupper(name[at]);
  text[at] = 0;
  return text;
}

static void require(bool holds, const row *item, const char *problem) {
  if (holds) return;
  fprintf(stderr, "weft.def: %s %s\n", item->name, problem);
  exit(1);
}

// Links children to parents, numbers values, packs fields and rejects overlaps. An enum's `most` counts its values.
static void lay_out(void) {
  row *parent = rows;
  for (row *item = rows; item < rows_end; item++) {
    if (item->kind == IS_VALUE || item->kind == IS_FIELD || item->kind == IS_BIT) {
      item->parent = parent;
    } else {
      parent = item;
    }
    if (item->kind == IS_VALUE) {
      item->value = parent->most++;
      require(item->value < 1L << parent->size, item, "does not fit its enum");
    } else if (item->kind == IS_FORMAT && !is_header(item)) {
      item->size = find(IS_FORMAT, "header")->size;
    } else if (item->kind == IS_FIELD) {
      item->choices = find(IS_ENUM, item->type);
      if (item->choices) item->size = item->choices->size;
      item->value = parent->size;
      parent->size += item->size;
      require(item->size > 0 && parent->size <= 8 * find(IS_CONSTANT, "INSTR_BYTES")->value, item, "does not fit");
    }
  }
  EACH(a, IS_OPCODE) EACH(b, IS_OPCODE) require(a == b || a->value != b->value, a, "shares its opcode");
  EACH(a, IS_REGISTER) EACH(b, IS_REGISTER) {
    require(a == b || a->value < b->value || a->value >= b->value + 4 * b->size, a, "overlaps another register");
  }
}

// Calls `print` with every named number that C and Verilog share.
static void print_numbers(void (*print)(const char *group, const char *name, long value, long bits)) {
  long parameters = 0;
  EACH(item, IS_PARAMETER) parameters++;
  print("parameter", "count", parameters, 0);
  EACH(item, IS_VALUE) print(item->parent->name, item->name, item->value, item->parent->size);
  EACH(item, IS_ENUM) print(item->name, "count", item->most, 0);
  EACH(item, IS_FORMAT) print(item->name, "bits", item->size, 0);
  EACH(item, IS_OPCODE) print("op", item->name, item->value, find(IS_FIELD, "opcode")->size);
  EACH(item, IS_REGISTER) print("reg", item->name, item->value, 12);
  EACH(item, IS_BIT) print(item->parent->name, item->name, item->value, 0);
}

static void print_c_number(const char *group, const char *name, long value, long bits) {
  (void)bits;
  if (strcmp(group, "op") != 0) printf("  WEFT_%s_%s = %ld,\n", upper(group), upper(name), value);
}

static void print_header(void) {
  puts("// Generated from rtl/spec/weft.def.\n#ifndef WEFT_SPEC_H\n#define WEFT_SPEC_H\n\n#include <stdint.h>\n");
  puts("// WEFT_CONTROL_* and WEFT_STATUS_* are bit positions.\nenum {");
  EACH(item, IS_CONSTANT) printf("  WEFT_%s = %ld,  // %s\n", item->name, item->value, item->meaning);
  print_numbers(print_c_number);
  puts("};\n\ntypedef enum {");
  EACH(item, IS_OPCODE) printf("  WEFT_OP_%s = %ld,\n", upper(item->name), item->value);
  puts("} weft_opcode;\n\ntypedef struct {");
  EACH(item, IS_PARAMETER) printf("  uint32_t %s;  // %s\n", item->name, item->meaning);
  puts("} weft_config;");
  EACH(format, IS_FORMAT) {
    printf("\n// %s\ntypedef struct {\n", format->meaning);
    EACH_CHILD(field, format) printf("  int64_t %s;  // %s\n", field->name, field->meaning);
    printf("} weft_%s_fields;\n", format->name);
  }
  puts("\ntypedef struct {\n  weft_header_fields header;\n  union {");
  EACH(format, IS_FORMAT) if (!is_header(format)) printf("    weft_%s_fields %s;\n", format->name, format->name);
  puts("  };\n} weft_instr;\n\n#endif");
}

static void print_tables(void) {
  puts("// Generated from rtl/spec/weft.def.\n#include \"weft_isa.h\"\n");
  puts("const weft_parameter_info weft_parameters[WEFT_PARAMETER_COUNT] = {");
  EACH(item, IS_PARAMETER) {
    printf("  {\"%s\", offsetof(weft_config, %s), %ld, %ld, %ld, %ld},\n", item->name, item->name, item->value,
           item->least, item->most, item->multiple);
  }
  puts("};");
  EACH(group, IS_ENUM) {
    printf("const weft_value_info weft_%s_values[] = {\n", group->name);
    EACH_CHILD(item, group) printf("  {\"%s\", \"%s\"},\n", item->name, item->meaning);
    puts("  {NULL, NULL}};");
  }
  EACH(format, IS_FORMAT) {
    printf("const weft_field_info weft_%s_format[] = {\n", format->name);
    EACH_CHILD(field, format) {
      printf("  {\"%s\", offsetof(weft_instr, %s.%s), %ld, %ld, ", field->name, format->name, field->name, field->value,
             field->size);
      if (field->choices) {
        printf("WEFT_FIELD_CHOICE, weft_%s_values, %ld},\n", field->type, field->choices->most);
      } else {
        printf("WEFT_FIELD_%s, NULL, 0},\n", upper(field->type));
      }
    }
    puts("  {0}};");
  }
  puts("const weft_opcode_info weft_opcodes[] = {");
  EACH(item, IS_OPCODE) {
    printf("  {\"%s\", %ld, WEFT_QUEUE_%s, weft_%s_format},\n", item->name, item->value, upper(item->type), item->type);
  }
  puts("  {0}};");
}

static void print_verilog_number(const char *group, const char *name, long value, long bits) {
  if (bits) {
    printf("  localparam [%ld:0] %s_%s = %ld'd%ld;\n", bits - 1, upper(group), upper(name), bits, value);
  } else {
    printf("  localparam integer %s_%s = %ld;\n", upper(group), upper(name), value);
  }
}

// A macro that is true when the instruction in `word` has this format's reserved bits clear and its fields in range.
static void print_legality(const row *format) {
  printf("`define WEFT_%s_LEGAL(word) (word[%ld:%ld] == 0", upper(format->name),
         8 * find(IS_CONSTANT, "INSTR_BYTES")->value - 1, format->size);
  EACH_CHILD(field, format) {
    long top = field->value + field->size - 1;
    if (strcmp(field->type, "count") == 0) printf(" && word[%ld:%ld] != 0", top, field->value);
    if (field->choices && field->choices->most < 1L << field->size) {
      printf(" && word[%ld:%ld] < %ld'd%ld", top, field->value, field->size, field->choices->most);
    }
  }
  puts(")");
}

// Macros for the module that declares the parameters: their values as words, and whether all are in range.
static void print_parameter_macros(void) {
  int word = 0;
  printf("`define WEFT_PARAMETER_WORDS (0");
  EACH(item, IS_PARAMETER) printf(" | (32 * weft_pkg::PARAMETER_COUNT)'(%s) << %d", upper(item->name), 32 * word++);
  puts(")");
  printf("`define WEFT_PARAMETERS_LEGAL (1'b1");
  EACH(item, IS_PARAMETER) {
    const char *name = upper(item->name);
    printf(" && %s >= %ld && %s <= %ld", name, item->least, name, item->most);
    if (item->multiple == 0) printf(" && (%s & (%s - 1)) == 0", name, name);
    if (item->multiple > 1) printf(" && %s %% %ld == 0", name, item->multiple);
  }
  puts(")");
}

static void print_verilog(void) {
  puts("// Generated from rtl/spec/weft.def. A field's macro is its bit range: instr[`WEFT_LOAD_BYTES].");
  EACH(field, IS_FIELD) {
    printf("`define WEFT_%s_%s %ld:%ld\n", upper(field->parent->name), upper(field->name),
           field->value + field->size - 1, field->value);
  }
  EACH(format, IS_FORMAT) if (!is_header(format)) print_legality(format);
  print_parameter_macros();
  puts("\n// The table also holds numbers that only software reads.\n/* verilator lint_off UNUSEDPARAM */");
  puts("package weft_pkg;");
  EACH(item, IS_PARAMETER) print_verilog_number("default", item->name, item->value, 0);
  EACH(item, IS_CONSTANT) printf("  localparam integer %s = %ld;\n", item->name, item->value);
  print_numbers(print_verilog_number);
  puts("endpackage\n/* verilator lint_on UNUSEDPARAM */");
}

static void print_manual(void) {
  puts("# Encodings and registers\n\nGenerated from `rtl/spec/weft.def` by `make docs`.");
  puts("[The instruction set](isa.md) says what the instructions do.\n\n## Parameters\n");
  puts("| Name | Reference | Range | Meaning |\n|---|---|---|---|");
  EACH(item, IS_PARAMETER) {
    printf("| `%s` | %ld | %ld to %ld", item->name, item->value, item->least, item->most);
    if (item->multiple == 0) printf(", a power of two");
    if (item->multiple > 1) printf(", a multiple of %ld", item->multiple);
    printf(" | %s |\n", item->meaning);
  }
  puts("\n## Constants\n\n| Name | Value | Meaning |\n|---|---|---|");
  EACH(item, IS_CONSTANT) {
    printf(item->value > 0xffff ? "| `%s` | %#lx | %s |\n" : "| `%s` | %ld | %s |\n", item->name, item->value,
           item->meaning);
  }
  puts("\n## Opcodes\n\n| Mnemonic | Opcode | Format and queue | Meaning |\n|---|---|---|---|");
  EACH(item, IS_OPCODE) printf("| `%s` | %ld | %s | %s |\n", item->name, item->value, item->type, item->meaning);
  puts("\n## Formats\n\nBits past a format's last field are reserved and must be 0. A count must not be 0.");
  EACH(format, IS_FORMAT) {
    printf("\n### %s\n\n%s.\n\n| Field | Bits | Type | Meaning |\n|---|---|---|---|\n", format->name, format->meaning);
    EACH_CHILD(field, format) {
      printf("| `%s` | %ld:%ld | %s | %s |\n", field->name, field->value + field->size - 1, field->value, field->type,
             field->meaning);
    }
  }
  puts("\n## Values");
  EACH(group, IS_ENUM) {
    printf("\n### %s\n\n%s.\n\n| Name | Value | Meaning |\n|---|---|---|\n", group->name, group->meaning);
    EACH_CHILD(item, group) printf("| `%s` | %ld | %s |\n", item->name, item->value, item->meaning);
  }
  puts("\n## Registers\n\n| Name | Offset | Words | Access | Meaning |\n|---|---|---|---|---|");
  EACH(item, IS_REGISTER) {
    printf("| `%s` | 0x%03lx | %ld | %s | %s |\n", item->name, item->value, item->size, item->type, item->meaning);
    EACH_CHILD(bit, item) printf("| `%s.%s` | bit %ld | | | %s |\n", item->name, bit->name, bit->value, bit->meaning);
  }
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*print)(void);
  } outputs[] = {
      {"header", print_header}, {"tables", print_tables}, {"verilog", print_verilog}, {"manual", print_manual}};
  lay_out();
  for (size_t i = 0; argc == 2 && i < sizeof outputs / sizeof *outputs; i++) {
    if (strcmp(argv[1], outputs[i].name) != 0) continue;
    outputs[i].print();
    return fflush(stdout) != 0;
  }
  fputs("usage: generate header|tables|verilog|manual\n", stderr);
  return 2;
}
