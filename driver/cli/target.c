// The hardware that the command compiles for and runs on.
#include <string.h>

#include "driver/cli/groups.h"
#include "sim/rtl/loader.h"

cli_hardware_options cli_hardware;

static weft_status core_config(weft_config *config) {
  *config = weft_config_built();
  weft_device_options options = {.size = sizeof options, .core = cli_hardware.core_path};
  const char *paths = core_list(&options);
  if (!*paths || strchr(paths, ':')) return WEFT_OK;
  const core_interface *named;
  WEFT_TRY(core_choose(&options, &named));
  *config = named->config;
  return WEFT_OK;
}

weft_status cli_target(config_file *target) {
  static config_file file;  // read once, since it may be a pipe
  if (!file.latency && cli_hardware.config_path) WEFT_TRY(config_file_read(cli_hardware.config_path, &file));
  if (!file.latency) {
    WEFT_TRY(core_config(&file.hardware));
    file.latency = WEFT_REFERENCE_LATENCY;
  }
  *target = file;
  if (cli_hardware.latency) target->latency = (int)cli_hardware.latency;
  return WEFT_OK;
}

weft_status cli_check_config(const weft_config *config) {
  config_file target;
  WEFT_TRY(cli_target(&target));
  return cli_hardware.config_path ? weft_config_match(config, &target.hardware) : WEFT_OK;
}
