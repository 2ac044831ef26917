// docs/reference/encodings.md.
#include <stdio.h>
#include <string.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

static void print_parameters(void) {
  puts("\n## Parameters\n\n| Name | Reference | Range | Meaning |\n|---|---|---|---|");
  EACH(item, IS_PARAMETER) {
    printf("| `%s` | %ld | %ld to %ld", item->name, item->value, item->least, item->most);
    if (item->multiple == 0) printf(", a power of two");
    if (item->multiple > 1) printf(", a multiple of %ld", item->multiple);
    printf(" | %s |\n", item->meaning);
  }
}

static void print_constants(const char *title, const char *unit, kind of_kind) {
  printf("\n## %s\n\n| Name | %s | Meaning |\n|---|---|---|\n", title, unit);
  EACH(item, of_kind) {
    printf(item->value > 0xffff ? "| `%s` | %#lx | %s |\n" : "| `%s` | %ld | %s |\n", item->name, item->value,
           item->meaning);
  }
}

static void print_opcodes(void) {
  puts("\n## Opcodes\n\n| Mnemonic | Opcode | Unit | Queue | Format | Meaning |\n|---|---|---|---|---|---|");
  EACH(item, IS_OPCODE) {
    printf("| `%s` | %ld | %s | %s | %s | %s |\n", item->name, item->value, item->unit->name, item->queue->name,
           item->format->name, item->meaning);
  }
}

static void print_formats(void) {
  puts("\n## Formats\n\nBits outside a format's fields are reserved and must be 0. A count must not be 0.");
  EACH(format, IS_FORMAT) {
    printf("\n### %s\n\n%s.\n\n| Field | Bits | Type | Meaning |\n|---|---|---|---|\n", format->name, format->meaning);
    EACH_CHILD(field, format) {
      printf("| `%s` | %ld:%ld | %s", field->name, field->value + field->size - 1, field->value, field->type);
      if (field->most) printf(" to %ld", field->most);
      printf(" | %s |\n", field->meaning);
    }
  }
}

static void print_values(void) {
  puts("\n## Values");
  EACH(group, IS_ENUM) {
    printf("\n### %s\n\n%s.\n\n| Name | Value | Meaning |\n|---|---|---|\n", group->name, group->meaning);
    EACH_CHILD(item, group) printf("| `%s` | %ld | %s |\n", item->name, item->value, item->meaning);
  }
}

static void print_bits(const row *bits) {
  printf("| `%s.%s` | ", bits->parent->name, bits->name);
  bits->size == 1 ? printf("bit ") : printf("bits %ld:", bits->value + bits->size - 1);
  printf("%ld | | %s | %s", bits->value, bits->type, bits->meaning);
  if (bits->reset && strcmp(bits->type, "rw") == 0) printf("; %ld at reset", bits->reset);
  puts(" |");
}

static void print_registers(void) {
  puts(
      "\n## Registers\n\nA word has 32 bits. `w1c` is cleared by writing 1. Writable bits are 0 at reset, unless "
      "stated.\n");
  puts("| Name | Offset | Words | Access | Meaning |\n|---|---|---|---|---|");
  EACH(item, IS_REGISTER) {
    printf("| `%s` | 0x%03lx | %ld | %s | %s |\n", item->name, item->value, item->size, item->type, item->meaning);
    EACH_CHILD(bits, item) print_bits(bits);
  }
}

void print_manual(void) {
  puts("# Encodings and registers\n\nGenerated from `rtl/spec/weft.def` by `make docs`.");
  puts("[The instruction set](isa.md) says what the instructions do.");
  print_parameters();
  print_constants("Constants", "Value", IS_CONSTANT);
  print_constants("Pipeline depths", "Cycles", IS_STAGES);
  print_opcodes();
  print_formats();
  print_values();
  print_registers();
}
