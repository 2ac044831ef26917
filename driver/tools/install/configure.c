// A build tool: turns a configuration into what the build of a Verilated core needs.
//   configure header|flags FILE [KEY=VALUE...]
#include <stdio.h>
#include <string.h>

#include "driver/base/hosted/config_file.h"

static weft_status apply(config_file *config, char *argument, bool is_file) {
  if (is_file) return config_file_read(argument, config);
  char *value = argument + strcspn(argument, "=");
  if (*value) *value++ = '\0';
  int key;
  WEFT_TRY(config_key_find(argument, &key));
  return config_file_set(config, key, value);
}

int main(int count, char **arguments) {
  if (count < 3) {
    fprintf(stderr, "usage: configure header|flags FILE [KEY=VALUE...]; FILE may be empty\n");
    return 2;
  }
  config_file config = {.hardware = weft_config_reference()};
  for (int i = 2; i < count; i++) {
    if (*arguments[i] && apply(&config, arguments[i], i == 2) != WEFT_OK) {
      fprintf(stderr, "%s\n", weft_last_error());
      return 2;
    }
  }
  text_buffer text = {0};
  (strcmp(arguments[1], "header") == 0 ? config_c_define : config_verilator_flags)(&config.hardware, &text);
  fputs(text_string(&text), stdout);
  int failed = text.failed;
  text_free(&text);
  return failed;
}
