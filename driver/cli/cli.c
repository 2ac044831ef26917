#include "driver/cli/cli.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file_claims.h"
#include "driver/base/hosted/text.h"

pool cli_memory;
cli_command *cli_commands;
static text_buffer command_line;

void cli_note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fflush(stdout);
  fputs("weft: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
}

const char *cli_command_line(void) { return text_string(&command_line); }

const char *cli_kept_error(void) {
  const char *copy = pool_format(&cli_memory, "%s", weft_last_error());
  return copy ? copy : "out of host memory";
}

const char *cli_variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

int cli_processors(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

static const char *without_controls(const char *text, char kept) {
  char *copy = pool_format(&cli_memory, "%s", text);
  for (char *at = copy; at && *at; at++) {
    if (((unsigned char)*at < ' ' && *at != kept) || *at == 0x7f) *at = '?';
  }
  return copy ? copy : "(out of memory)";
}

const char *cli_printable(const char *name) { return without_controls(name, 0); }

void cli_begin(int count, char **arguments) {
  file_claims_begin();
  for (int i = 0; i < count; i++) {
    if (i) text_printf(&command_line, " ");
    text_shell(&command_line, arguments[i]);
  }
}

void cli_end(weft_status status) {
  if (status != WEFT_OK) cli_note("%s", without_controls(weft_last_error(), '\n'));
  text_free(&command_line);
  file_claims_end();
  pool_free(&cli_memory);
}

void cli_register(cli_command *command) {
  cli_command **place = &cli_commands;
  while (*place && strcmp((*place)->name, command->name) < 0) place = &(*place)->next;
  command->next = *place;
  *place = command;
}

const cli_command *cli_find(const char *name) {
  const cli_command *command = cli_commands;
  while (command && strcmp(command->name, name) != 0) command = command->next;
  return command;
}
