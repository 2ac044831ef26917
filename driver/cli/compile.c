#include <stdio.h>
#include <string.h>

#include "compiler/graph/text.h"
#include "driver/cli/groups.h"
#include "driver/cli/inputs.h"
#include "driver/tools/c_source.h"

static const char imported[] = "import", every_pass[] = "all";
static const char *output;
static cli_list dumped_passes, input_files;
static bool explain;

static const cli_option options[] = {
    {"output", 'o', "P.weft", "Where to write the program; NAME.c gives C source and NAME.h", .text = &output},
    {"input", 'i', "NAME=X.npy", "A value for an input that must be a constant, or a shape for one that is open",
     .list = &input_files},
    {"explain", 0, NULL, "Print each layer's tiling, SRAM map and fusion, or why it is on the host", .flag = &explain},
    {"dump-after", 0, "PASS", "Print the graph after a pass, after `import`, or after `all`", .list = &dumped_passes},
    {0}};

static weft_status check_pass_name(const char *name) {
  if (strcmp(name, imported) == 0 || strcmp(name, every_pass) == 0) return WEFT_OK;
  weft_set_error("--dump-after: unknown pass \"%s\"; expected %s, %s", name, every_pass, imported);
  for (const compile_pass_info *pass = compile_passes(); pass->name; pass++) {
    if (strcmp(name, pass->name) == 0) return WEFT_OK;
    weft_set_error("%s, %s", weft_last_error(), pass->name);
  }
  return WEFT_BAD_INPUT;
}

static weft_status dump_graph(void *context, const char *pass, const graph *g) {
  (void)context;
  bool wanted = false;
  for (int i = 0; i < dumped_passes.count; i++) {
    wanted |= strcmp(dumped_passes.items[i], pass) == 0 || strcmp(dumped_passes.items[i], every_pass) == 0;
  }
  if (!wanted) return WEFT_OK;
  printf("# after %s\n", pass);
  graph_print(g, false, stdout);
  return WEFT_OK;
}

static void print_line(void *context, const char *line) {
  (void)context;
  puts(cli_printable(line));
}

static weft_status compile_graph(const graph *g) {
  program *p;
  WEFT_TRY(dump_graph(NULL, imported, g));
  WEFT_TRY(cli_compile(g, &(compile_options){.after_pass = dump_graph, .explain = explain ? print_line : NULL}, &p));
  weft_status status = output ? c_source_save_output(p, output) : WEFT_OK;
  program_destroy(p);
  return status;
}

static weft_status run(int count, char **operands) {
  (void)count;
  if (!output && !explain && !dumped_passes.count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "give -o P.weft, --explain or --dump-after (see `weft compile --help`)");
  }
  for (int i = 0; i < dumped_passes.count; i++) WEFT_TRY(check_pass_name(dumped_passes.items[i]));
  if (output) WEFT_TRY(c_source_check_output(output));
  array_set inputs;
  graph *g;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(cli_read_graph(operands[0], inputs.arrays, inputs.count, &g));
  weft_status status = compile_graph(g);
  graph_destroy(g);
  return status;
}

CLI_COMMAND(.name = "compile", .operands = "MODEL -o P.weft", .least = 1, .most = 1,
            .summary = "Compile a .tflite or .onnx model to a program file", .groups = {options, cli_compile_options},
            .run = run)
