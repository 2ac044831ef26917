#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/container.h"
#include "driver/cli/groups.h"

static void print_config(const config_file *target) {
  printf("\nConfiguration\n");
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    printf("  %-15s = %u\n", weft_parameters[i].name, weft_config_get(&target->hardware, i));
  }
  printf("  %-15s = %d\n", config_key_name(CONFIG_LATENCY_KEY), target->latency);
  printf("  # a %u x %u array and %.1f KiB of SRAM, without FIFOs\n", target->hardware.array_size,
         target->hardware.array_size, config_sram_bytes(&target->hardware) / 1024.0);
}

static void print_build(const config_file *target) {
  printf("weft %s\n  instruction set %d, compiler %d, program file %d\n  RTL %s\n", WEFT_VERSION, WEFT_ISA_VERSION,
         COMPILE_VERSION, CONTAINER_VERSION, weft_rtl_hash());
  print_config(target);
  printf("\nBack ends\n");
  for (int i = 0; weft_backend_name(i); i++) printf("  %-19s %s\n", weft_backend_name(i), weft_backend_summary(i));
  printf("\nPasses\n");
  for (const compile_pass_info *pass = compile_passes(); pass->name; pass++) {
    printf("  %-19s %s\n", pass->name, pass->meaning);
  }
  printf("\nAlgorithms\n");
  for (const compile_algorithm *known = compile_algorithms; known->id; known++) {
    printf("  %2d %-16s %s\n", known->id, known->name, known->meaning);
  }
}

static void print_ports(const graph *g, const char *kind, graph_ports ports) {
  for (int i = 0; i < ports.count; i++) {
    char type[WEFT_TYPE_TEXT_BYTES];
    const graph_tensor *tensor = &g->tensors[ports.tensors[i]];
    printf("  %-6s \"%s\"", kind, cli_printable(tensor->name));
    if (ports.aliases[i]) printf(" or \"%s\"", cli_printable(ports.aliases[i]));
    printf(": %s", weft_type_text(&tensor->type, type));
    if (tensor->quant.count == 1)
      printf(", scale %.9g, zero point %d", tensor->quant.scales[0], tensor->quant.zeros[0]);
    printf("\n");
  }
}

static void print_outline(const char *path, import_outline *outline) {
  printf("%s\n  %d nodes\n", path, outline->node_count);
  for (const struct import_port *port = outline->ports; port < outline->ports + outline->port_count; port++) {
    printf("  %-6s \"%s\": ", port->kind, cli_printable(port->name));
    puts(cli_printable(port->type));
  }
  if (!outline->node_count) return;
  printf("\nOperators\n");
  qsort(outline->ops, outline->node_count, sizeof *outline->ops, import_compare_names);
  for (int first = 0, end = 0; first < outline->node_count; first = end) {
    while (end < outline->node_count && strcmp(outline->ops[first], outline->ops[end]) == 0) end++;
    printf("  %5d %s\n", end - first, cli_printable(outline->ops[first]));
  }
}

static void print_lines(const char *title, char *text) {
  printf("\n%s\n", title);
  for (char *line; (line = strsep(&text, "\n"));) printf("  %s\n", cli_printable(line));
}

// A model that Weft does not support is an answer. Any other failure stays one.
static weft_status print_refused(const char *path, weft_status refusal) {
  char *reason = pool_format(&cli_memory, "%s", weft_last_error());
  if (!reason) return WEFT_NO_MEMORY;
  import_outline outline = {0};
  bool is_read = cli_read_outline(path, &outline) == WEFT_OK;
  if (is_read) print_outline(path, &outline);
  pool_free(&outline.memory);
  if (!is_read || refusal != WEFT_UNSUPPORTED) return WEFT_FAIL(refusal, "%s", reason);
  print_lines("Weft cannot run it", reason);
  return WEFT_OK;
}

static weft_status print_model(const char *path, config_file target) {
  program *p;
  weft_status status = cli_load_program(path, NULL, 0, &p);
  if (status == WEFT_UNSUPPORTED || status == WEFT_BAD_INPUT) return print_refused(path, status);
  WEFT_TRY(status);
  const graph *g = p->graph;
  printf("%s\n  %d layers, %d steps, %u instructions, %u bytes of constants\n", path, g->layer_count, p->step_count,
         p->instr_count, p->region_bytes[PROGRAM_CONSTANT_REGION]);
  int given = graph_inputs(g).count;
  print_ports(g, "input", graph_inputs(g));
  print_ports(g, "output", graph_outputs(g));
  if (g->state_count)
    print_ports(g, "state", (graph_ports){g->state_count, g->inputs + given, g->input_aliases + given});
  target.hardware = p->config;
  print_config(&target);
  if (p->choice_count) printf("\n%5s %9s  %-10s  %s\n", "layer", "algorithm", "candidates", "fingerprint");
  for (const program_choice *choice = p->choices; choice < p->choices + p->choice_count; choice++) {
    char fingerprint[COMPILE_FINGERPRINT_BYTES];
    int ids[COMPILE_MAX_ALGORITHMS], count = compile_candidates(g, choice->node, &p->config, ids), width = 0;
    printf("%5d %9d  ", g->nodes[choice->node].layer, choice->algorithm);
    for (int i = 0; i < count; i++) width += printf("%s%d", i ? "," : "", ids[i]);
    printf("%*s  %s\n", width < 10 ? 10 - width : 0, "", compile_fingerprint(g, choice->node, fingerprint));
  }
  program_destroy(p);
  return WEFT_OK;
}

static weft_status run(int count, char **operands) {
  config_file target;
  WEFT_TRY(cli_target(&target));
  if (count) return print_model(operands[0], target);
  print_build(&target);
  return WEFT_OK;
}

CLI_COMMAND(.name = "info", .operands = "[MODEL]", .most = 1,
            .summary = "Show the configuration, back ends and versions",
            .details =
                "With a model or program, show its inputs, outputs and operator fingerprints instead.\n"
                "For a model that Weft cannot run, show its inputs, outputs and operators, and why not.",
            .groups = {cli_compile_options}, .run = run)
