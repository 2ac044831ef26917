// A FuseSoC core file, in CAPI 2, for the Verilog files that the standard input lists.
#include <stdio.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

static void print_filesets(void) {
  puts("\nfilesets:\n  rtl:\n    file_type: systemVerilogSource\n    files:");
  for (char name[256]; scanf("%255s", name) == 1;) printf("      - %s\n", name);
  puts("  constraints:\n    file_type: SDC\n    files: [weft_core.sdc]");
}

// None has a default here, so the configuration that was exported holds.
static void print_parameters(void) {
  puts("\nparameters:");
  EACH(item, IS_PARAMETER) {
    printf("  %s: {datatype: int, paramtype: vlogparam, description: \"%s\"}\n", upper(item->name), item->meaning);
  }
  puts("  WEFT_ASSERTIONS: {datatype: bool, paramtype: vlogdefine, description: \"Simulate with the assertions\"}");
}

static void print_target(const char *name, const char *filesets, const char *settings) {
  printf("  %s:\n    filesets: [%s]\n    toplevel: weft_core\n%s    parameters: [", name, filesets, settings);
  EACH(item, IS_PARAMETER) printf("%s, ", upper(item->name));
  puts("WEFT_ASSERTIONS]");
}

void print_fusesoc(void) {
  puts("CAPI=2:\n# Generated from rtl/spec/weft.def.\nname: weft:ip:core:" WEFT_VERSION);
  puts("description: An int8 systolic GEMM accelerator with AXI4 ports");
  print_filesets();
  print_parameters();
  // A core that depends on this one gets the default target, and sets the parameters where it instantiates it.
  puts("\ntargets:\n  default:\n    filesets: [rtl]");
  print_target(
      "lint", "rtl",
      "    flow: lint\n    flow_options: {tool: verilator, verilator_options: [-Wall, --unroll-count, \"4\"]}\n");
  print_target("synth", "rtl, constraints", "");
}
