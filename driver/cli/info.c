#include <stdio.h>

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

static weft_status print_model(const char *path, config_file target) {
  program *p;
  WEFT_TRY(cli_load_program(path, NULL, 0, &p));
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
  WEFT_TRY(cli_target(&target, NULL));
  if (count) return print_model(operands[0], target);
  print_build(&target);
  return WEFT_OK;
}

CLI_COMMAND(.name = "info", .operands = "[MODEL]", .most = 1,
            .summary = "Show the configuration, back ends and versions",
            .details = "With a model or program, show its inputs, outputs and operator fingerprints instead.",
            .groups = {cli_compile_options}, .run = run)
