// weft_pkg.sv: macros, the package and the structs of the formats.
#include <stdio.h>
#include <string.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

static long top_bit(const row *field) { return field->value + field->size - 1; }

static long body_bits(const row *format) { return format->size - table_find(IS_FORMAT, "header")->size; }

// ---- Macros

// The terms that hold if the fields are in range, and the bits between them clear.
static void print_field_checks(const row *format) {
  EACH_CHILD(field, format) {
    if (strcmp(field->type, "count") == 0) printf(" && word[%ld:%ld] != 0", top_bit(field), field->value);
    if (field->most) printf(" && word[%ld:%ld] <= %ld", top_bit(field), field->value, field->most);
    if (field->spare) printf(" && word[%ld:%ld] == 0", top_bit(field) + field->spare, top_bit(field) + 1);
    if (field->choices && field->choices->most < 1L << field->size) {
      printf(" && word[%ld:%ld] < %ld'd%ld", top_bit(field), field->value, field->size, field->choices->most);
    }
  }
}

static void print_legality(const row *format) {
  long bits = 8 * table_constant(format->is_record ? "STEP_BYTES" : "INSTR_BYTES");
  printf("`define WEFT_%s_LEGAL(word) (word[%ld:%ld] == 0", upper(format->name), bits - 1, format->size);
  if (!format->is_record) print_field_checks(table_find(IS_FORMAT, "header"));
  print_field_checks(format);
  puts(")");
}

static void print_queue_test(const row *queue) {
  printf("(1'b0");
  EACH(item, IS_OPCODE) {
    if (item->queue != queue) continue;
    printf(" || word[`WEFT_HEADER_OPCODE] == weft_pkg::OP_%s && `WEFT_%s_LEGAL(word)", upper(item->name),
           upper(item->format->name));
  }
  printf(")");
}

static void print_decoders(void) {
  const row *queues = table_find(IS_ENUM, "queue"), *header = table_find(IS_FORMAT, "header");
  puts("\n// Whether an instruction has this format's reserved bits clear, and its fields in range.");
  EACH(format, IS_FORMAT) if (format != header) print_legality(format);
  printf("\n// The queue of an instruction, one-hot, or 0 if its opcode or a field is illegal.\n");
  printf("`define WEFT_QUEUE_OF(word) {");
  for (const row *queue = queues + queues->most; queue > queues; queue--) {
    printf(" \\\n  ");
    print_queue_test(queue);
    printf(queue->value ? "," : "}\n");
  }
  printf("\n// An instruction's header as a weft_header_t, which leaves out the reserved bits.\n");
  printf("`define WEFT_HEADER(word) {");
  const row *field = header;
  while (field[1].parent == header) field++;
  for (; field > header; field--) printf("word[`WEFT_HEADER_%s]%s", upper(field->name), field->value ? ", " : "}\n");
}

static void print_parameter_macros(void) {
  int word = 0;
  puts("\n// For the module that declares the parameters: their values as words, and whether all are in range.");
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

// ---- The package

static void print_number(const char *group, const char *name, long value, long bits) {
  if (bits) {
    printf("  localparam [%ld:0] %s_%s = %ld'd%ld;\n", bits - 1, upper(group), upper(name), bits, value);
  } else {
    printf("  localparam integer %s_%s = %ld;\n", upper(group), upper(name), value);
  }
}

static long wait_state(const row *queue) { return table_wait_state(queue)->value; }

static long widest_body(const row *queue) {
  long bits = 0;
  EACH(item, IS_OPCODE) if (item->queue == queue && body_bits(item->format) > bits) bits = body_bits(item->format);
  return bits;
}

// A number for each queue, side by side, for loops over the queues.
static void print_for_queues(const char *name, long bits, long (*number)(const row *queue)) {
  const row *queues = table_find(IS_ENUM, "queue");
  printf("  localparam [%ld:0] %s = {", bits * queues->most - 1, name);
  for (const row *queue = queues + queues->most; queue > queues; queue--) {
    printf("%ld'd%ld%s", bits, number(queue), queue->value ? ", " : "};\n");
  }
}

static long struct_bits(const row *format) {
  long bits = 0;
  EACH_CHILD(field, format) bits += field->size;
  return bits;
}

static void print_package(void) {
  puts("\n// The table also holds numbers that only software reads.\n/* verilator lint_off UNUSEDPARAM */");
  puts("package weft_pkg;");
  EACH(item, IS_PARAMETER) print_number("default", item->name, item->value, 0);
  EACH(item, IS_CONSTANT) printf("  localparam integer %s = %ld;\n", item->name, item->value);
  EACH(item, IS_STAGES) printf("  localparam integer %s = %ld;\n", item->name, item->value);
  EACH(item, IS_VALUE) print_number(item->parent->name, item->name, item->value, item->parent->size);
  EACH(item, IS_OPCODE) print_number("op", item->name, item->value, table_find(IS_FIELD, "opcode")->size);
  table_each_number(print_number);
  EACH(format, IS_FORMAT) print_number(format->name, "t_bits", struct_bits(format), 0);
  print_for_queues("WAIT_STATES", table_find(IS_ENUM, "state")->size, wait_state);
  print_for_queues("QUEUE_BODY_BITS", 32, widest_body);
  puts("endpackage\n/* verilator lint_on UNUSEDPARAM */");
}

// ---- Structs

// All members are unsigned, since Yosys 0.23 drops a member's sign. `output` and `function` are keywords.
static void print_struct(const row *format) {
  const row *field = format;
  while (field[1].parent == format) field++;
  printf("\n// %s\ntypedef struct packed {\n", format->meaning);
  for (; field > format; field--) {
    bool is_keyword = strcmp(field->name, "output") == 0 || strcmp(field->name, "function") == 0;
    printf("  logic [%ld:0] %s%s;\n", field->size - 1, field->name, is_keyword ? "_kind" : "");
  }
  printf("} weft_%s%s_t;\n", format->name, format->is_record ? "_record" : "");
}

void print_verilog(void) {
  puts("// Generated from rtl/spec/weft.def. A field's macro is its bit range: instr[`WEFT_LOAD_BYTES].");
  EACH(field, IS_FIELD) {
    printf("`define WEFT_%s_%s %ld:%ld\n", upper(field->parent->name), upper(field->name), top_bit(field),
           field->value);
  }
  print_decoders();
  print_parameter_macros();
  print_package();
  EACH(format, IS_FORMAT) print_struct(format);
}
