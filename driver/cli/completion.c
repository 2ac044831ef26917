// Writes Bash's completion from the tables of commands and options, so that it cannot fall behind them.
#include <stdio.h>

#include "compiler/compile.h"
#include "driver/cli/cli.h"
#include "weft_sim.h"

static void print_options(const cli_command *command) {
  printf("    %s) words='--help", command->name);
  for (int g = 0; g < CLI_MAX_GROUPS && command->groups[g]; g++) {
    for (const cli_option *option = command->groups[g]; option->name; option++) printf(" --%s", option->name);
  }
  printf("' ;;\n");
}

static void print_values(void) {
  printf("  case $before in\n    weft | */weft | help) words='--help --version");
  for (const cli_command *command = cli_commands; command; command = command->next) printf(" %s", command->name);
  printf("' ;;\n    --backend) words='");
  for (int i = 0; weft_backend_name(i); i++) printf(" %s", weft_backend_name(i));
  printf("' ;;\n    --disable-pass | --dump-after) words='");
  for (const compile_pass_info *pass = compile_passes(); pass->name; pass++) printf(" %s", pass->name);
  printf("' ;;\n  esac\n");
}

static weft_status run(int count, char **operands) {
  (void)count, (void)operands;
  printf("_weft() {\n  local word=$2 before=$3 words=\n  [[ $word != -* ]] || case ${COMP_WORDS[1]} in\n");
  for (const cli_command *command = cli_commands; command; command = command->next) print_options(command);
  printf("  esac\n");
  print_values();
  printf("  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\ncomplete -o default -F _weft weft\n");
  return WEFT_OK;
}

CLI_COMMAND(.name = "completion", .summary = "Print a script that makes Bash complete commands and options",
            .details =
                "`make install` puts it where Bash looks. Otherwise add `source <(weft completion)` to ~/.bashrc.",
            .run = run)
