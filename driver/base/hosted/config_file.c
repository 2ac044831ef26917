#include "driver/base/hosted/config_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"

enum { FORMAT_VERSION = 1 };

typedef struct {
  config_file *config;
  int set_on_line[CONFIG_KEY_COUNT];
} reader;

const char *config_key_name(int key) { return key == CONFIG_LATENCY_KEY ? "latency" : weft_parameters[key].name; }

weft_status config_key_find(const char *name, int *key) {
  for (*key = 0; *key < CONFIG_KEY_COUNT; ++*key) {
    if (lines_same_name(name, config_key_name(*key))) return WEFT_OK;
  }
  weft_set_error("unknown key \"%.80s\"; the keys are %s", name, config_key_name(0));
  for (int i = 1; i < CONFIG_KEY_COUNT; i++) weft_set_error("%s, %s", weft_last_error(), config_key_name(i));
  return WEFT_BAD_INPUT;
}

weft_status config_file_set(config_file *config, int key, const char *value) {
  int64_t number;
  if (key != CONFIG_LATENCY_KEY) {
    WEFT_TRY(lines_number(config_key_name(key), value, INT64_MIN, INT64_MAX, &number));
    return weft_config_set(&config->hardware, key, number);
  }
  WEFT_TRY(lines_number(config_key_name(key), value, 1, CONFIG_LATENCY_LIMIT, &number));
  config->latency = (int)number;
  return WEFT_OK;
}

static weft_status read_setting(reader *r, char *setting, int number) {
  char *cells[2];
  int count, key;
  WEFT_TRY(lines_split(setting, "=:,;\t", cells, 2, &count));
  if (count == 0) return WEFT_OK;
  if (count == 1) return WEFT_FAIL(WEFT_BAD_INPUT, "expected `key = value`, got \"%.80s\"", cells[0]);
  if (lines_same_name(cells[0], "key") && lines_same_name(cells[1], "value")) return WEFT_OK;
  if (lines_same_name(cells[0], "version")) return lines_version(cells[1], FORMAT_VERSION);
  WEFT_TRY(config_key_find(cells[0], &key));
  if (r->set_on_line[key]) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s is already set on line %d", config_key_name(key), r->set_on_line[key]);
  }
  r->set_on_line[key] = number;
  return config_file_set(r->config, key, cells[1]);
}

// A semicolon ends a setting that has its own '=' or ':'. In a spreadsheet's rows it separates key and value instead.
static weft_status read_line(void *context, char *line, int number) {
  line[strcspn(line, "#")] = 0;
  lines_plain_spaces(line);
  char *space = strrchr(line = lines_trim(line), ' ');
  if (space && !strpbrk(line, "=:,;\t")) *space = '=';
  if (!strpbrk(line, "=:")) return read_setting(context, line, number);
  for (char *setting; (setting = strsep(&line, ";,"));) WEFT_TRY(read_setting(context, setting, number));
  return WEFT_OK;
}

weft_status config_file_parse(const char *name, const uint8_t *bytes, size_t size, config_file *config) {
  *config = (config_file){weft_config_reference(), CONFIG_REFERENCE_LATENCY};
  reader r = {.config = config};
  WEFT_TRY(lines_parse(name, bytes, size, read_line, &r));
  return weft_error_at(weft_config_check(&config->hardware), "%s", name);
}

weft_status config_file_read(const char *path, config_file *config) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_TEXT_LIMIT, &bytes, &size));
  // An empty file is what a failed export leaves, and would silently give the reference configuration.
  weft_status status =
      size ? config_file_parse(path, bytes, size, config) : WEFT_FAIL(WEFT_BAD_INPUT, "%s is empty", path);
  free(bytes);
  return status;
}

uint32_t config_sram_bytes(const weft_config *config) {
  uint32_t bytes = (weft_table_copies(config) - 1) * WEFT_TABLE_BYTES;
  if (config->vector_lanes) bytes += WEFT_VECTOR_ROWS * WEFT_VECTOR_REGISTERS * WEFT_VECTOR_WIDTH * 4;
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) bytes += weft_sram_bytes(config, sram);
  return bytes;
}

void config_describe(const weft_config *config, text_buffer *text) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    text_printf(text, "%s%s=%u", i ? " " : "", weft_parameters[i].name, weft_config_get(config, i));
  }
}

void config_c_define(const weft_config *config, text_buffer *text) {
  text_printf(text, "#define CORE_CONFIG {");
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) text_printf(text, "%s%u", i ? ", " : "", weft_config_get(config, i));
  text_printf(text, "}\n");
}

void config_verilator_flags(const weft_config *config, text_buffer *text) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    text_printf(text, "-G");
    for (const char *letter = weft_parameters[i].name; *letter; letter++)
      text_append_byte(text, (uint8_t)toupper(*letter));
    text_printf(text, "=%u\n", weft_config_get(config, i));
  }
}
