#include "driver/cli/options.h"

#include <stdio.h>
#include <string.h>

#include "driver/base/hosted/lines.h"

enum { MAX_OPTIONS = 128, HELP_COLUMN = 30 };

// The options of all of a command's groups.
typedef struct {
  int count;
  const cli_option *options[MAX_OPTIONS];
  bool given[MAX_OPTIONS];
} option_set;

static option_set parsed;

static option_set gather(const cli_command *command) {
  option_set set = {0};
  for (int g = 0; g < CLI_MAX_GROUPS && command->groups[g]; g++) {
    for (const cli_option *option = command->groups[g]; option->name && set.count < MAX_OPTIONS; option++) {
      set.options[set.count++] = option;
    }
  }
  return set;
}

static weft_status store(const cli_option *option, const char *value) {
  if (option->text) {
    *option->text = value;
  } else if (option->list) {
    cli_list *list = option->list;
    list->items = pool_grow(&cli_memory, list->items, (size_t)list->count, sizeof *list->items);
    if (!list->items) return WEFT_NO_MEMORY;
    list->items[list->count++] = value;
  } else {
    const char *what = pool_format(&cli_memory, "--%s", option->name);
    if (!what) return WEFT_NO_MEMORY;
    return lines_number(what, value, option->least, option->most ? option->most : INT64_MAX, option->number);
  }
  return WEFT_OK;
}

// The index of the option that `argument` names, or -1. `*attached` is the value within the argument, or NULL.
static int find(const option_set *set, const char *argument, const char **attached) {
  for (int i = 0; i < set->count; i++) {
    const cli_option *option = set->options[i];
    if (argument[1] == option->letter) {
      *attached = argument[2] ? argument + 2 : NULL;
      return i;
    }
    size_t length = strlen(option->name);
    if (argument[1] != '-' || strcspn(argument + 2, "=") != length) continue;
    if (strncmp(argument + 2, option->name, length) == 0) {
      *attached = argument[2 + length] ? argument + 3 + length : NULL;
      return i;
    }
  }
  return -1;
}

// Consumes arguments[*at], and its value if that is the next argument.
static weft_status parse_option(option_set *set, int count, char **arguments, int *at) {
  const char *value = NULL;
  int index = find(set, arguments[*at], &value);
  if (index < 0) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown option %s", arguments[*at]);
  const cli_option *option = set->options[index];
  if (set->given[index] && !option->list) return WEFT_FAIL(WEFT_BAD_INPUT, "--%s is given twice", option->name);
  set->given[index] = true;
  if (option->flag) {
    *option->flag = true;
    return value ? WEFT_FAIL(WEFT_BAD_INPUT, "--%s takes no value", option->name) : WEFT_OK;
  }
  if (!value && (*at + 1 == count || strncmp(arguments[*at + 1], "--", 2) == 0)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs a value: %s", option->name, option->value);
  }
  return store(option, value ? value : arguments[++*at]);
}

weft_status options_parse(const cli_command *command, int *count, char **arguments) {
  option_set set = gather(command);
  int operands = 0;
  bool options_ended = false;
  for (int at = 0; at < *count; at++) {
    if (options_ended || arguments[at][0] != '-' || !arguments[at][1]) {
      arguments[operands++] = arguments[at];
    } else if (strcmp(arguments[at], "--") == 0) {
      options_ended = true;
    } else {
      WEFT_TRY(parse_option(&set, *count, arguments, &at));
    }
  }
  *count = operands;
  parsed = set;
  if (operands < command->least) return WEFT_FAIL(WEFT_BAD_INPUT, "expected %s", command->operands);
  if (operands > command->most) return WEFT_FAIL(WEFT_BAD_INPUT, "unexpected argument %s", arguments[command->most]);
  for (int i = 0; i < set.count; i++) {
    if (set.options[i]->required && !set.given[i]) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "--%s %s is required", set.options[i]->name, set.options[i]->value);
    }
  }
  return WEFT_OK;
}

const cli_option *options_first_given(const cli_option *table) {
  for (; table->name; table++) {
    for (int i = 0; i < parsed.count; i++) {
      if (parsed.options[i] == table && parsed.given[i]) return table;
    }
  }
  return NULL;
}

weft_status options_refuse_given(const cli_option *table, const char *why) {
  const cli_option *given = options_first_given(table);
  return given ? WEFT_FAIL(WEFT_BAD_INPUT, "--%s %s", given->name, why) : WEFT_OK;
}

static void print_option(const cli_option *option) {
  int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
  width += printf("--%s %s", option->name, option->value ? option->value : "");
  if (width >= HELP_COLUMN) {
    printf("\n");
    width = 0;
  }
  printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void options_print_help(const cli_command *command) {
  option_set set = gather(command);
  printf("usage: weft%c%s", cli_joint(command), command->name);
  if (command->operands) printf(" %s", command->operands);
  for (int i = 0; i < set.count; i++) {
    if (set.options[i]->required) printf(" --%s %s", set.options[i]->name, set.options[i]->value);
  }
  printf("%s\n\n%s.\n", set.count ? " [options]" : "", command->summary);
  if (command->details) printf("\n%s\n", command->details);
  for (int g = 0; g < CLI_MAX_GROUPS && command->groups[g]; g++) {
    printf("\n");
    for (const cli_option *option = command->groups[g]; option->name; option++) print_option(option);
  }
}
