// A build tool: prints the GTKWave filter that shows a signal's values by their names in the instruction table.
#include <stdio.h>
#include <string.h>

#include "weft_isa.h"

// Stalls stand out, and an idle queue does not.
static const char *state_colour(int state) {
  if (state == WEFT_STATE_IDLE) return "";
  if (state == WEFT_STATE_RUN) return "?DarkGreen?";
  return strncmp(weft_state_values[state].name, "wait_", 5) == 0 ? "?DarkSlateBlue?" : "?DarkRed?";
}

static const weft_value_info *choices_of(const char *name) {
  if (strcmp(name, "state") == 0) return weft_state_values;
  if (strcmp(name, "fault") == 0) return weft_fault_values;
  if (strcmp(name, "function") == 0) return weft_function_values;
  for (const weft_opcode_info *info = weft_opcodes; info->name; info++) {
    for (const weft_field_info *field = info->format; field->name; field++) {
      if (field->choices && strcmp(field->name, name) == 0) return field->choices;
    }
  }
  return NULL;
}

int main(int count, char **arguments) {
  if (count == 2 && strcmp(arguments[1], "opcode") == 0) {
    for (const weft_opcode_info *info = weft_opcodes; info->name; info++) printf("%d %s\n", info->opcode, info->name);
    return 0;
  }
  const weft_value_info *values = count == 2 ? choices_of(arguments[1]) : NULL;
  if (!values) {
    fprintf(stderr, "usage: filters opcode|state|fault|function|FIELD\n");
    return 2;
  }
  for (int i = 0; values[i].name; i++) {
    printf("%d %s%s\n", i, values == weft_state_values ? state_colour(i) : "", values[i].name);
  }
  return 0;
}
