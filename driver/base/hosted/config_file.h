// The configuration file: lines of `key = value`, where a key is a hardware parameter, `latency` or `version`.
#ifndef DRIVER_BASE_HOSTED_CONFIG_FILE_H
#define DRIVER_BASE_HOSTED_CONFIG_FILE_H

#include "driver/base/hosted/text.h"
#include "weft_isa.h"

enum { CONFIG_LATENCY_KEY = WEFT_PARAMETER_COUNT, CONFIG_KEY_COUNT };
enum { CONFIG_REFERENCE_LATENCY = 64, CONFIG_LATENCY_LIMIT = 100000 };

typedef struct {
  weft_config hardware;
  int latency;  // of external memory, in cycles
} config_file;

// Keys that the file leaves out have their reference values.
WEFT_CHECKED weft_status config_file_parse(const char *name, const uint8_t *bytes, size_t size, config_file *config);
WEFT_CHECKED weft_status config_file_read(const char *path, config_file *config);

// Keys are numbered as weft_parameters, followed by CONFIG_LATENCY_KEY. An unknown name is refused with the list.
WEFT_CHECKED weft_status config_key_find(const char *name, int *key);
const char *config_key_name(int key);
WEFT_CHECKED weft_status config_file_set(config_file *config, int key, const char *value);

// All the SRAMs together, with each output lane's copy of the tables and without the FIFOs.
uint32_t config_sram_bytes(const weft_config *config);

// Appends "array_size=16 bus_bytes=16 ...".
void config_describe(const weft_config *config, text_buffer *text);

// Append what the build of a Verilated core needs: a definition of CORE_CONFIG, and a line of -G for each parameter.
void config_c_define(const weft_config *config, text_buffer *text);
void config_verilator_flags(const weft_config *config, text_buffer *text);

#endif
