// The public face of programs.
#include <stdlib.h>

#include "compiler/import/stablehlo/stablehlo.h"
#include "compiler/program/container.h"
#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "driver/api/ledger.h"
#include "driver/base/hosted/file.h"

// With no graph, the program is there already.
static weft_status compile_and_destroy(graph *g, const weft_compile_options *options, weft_program **compiled) {
  weft_status status = g ? build_program(g, options, NULL, compiled) : WEFT_OK;
  graph_destroy(g);
  return status;
}

weft_status weft_compile(const char *path, const weft_compile_options *options, weft_program **compiled) {
  REQUIRE(path);
  REQUIRE(compiled);
  graph *g;
  WEFT_TRY(build_read(path, options, &g, compiled));
  return compile_and_destroy(g, options, compiled);
}

weft_status weft_compile_bytes(const void *bytes, size_t size, const weft_compile_options *options,
                               weft_program **compiled) {
  REQUIRE(bytes);
  REQUIRE(compiled);
  graph *g;
  WEFT_TRY(build_parse(NULL, bytes, size, options, &g, compiled));
  return compile_and_destroy(g, options, compiled);
}

weft_status weft_stablehlo_name(const void *bytes, size_t size, char *name, size_t capacity) {
  REQUIRE(bytes);
  REQUIRE(name);
  return stablehlo_name(bytes, size, name, capacity);
}

weft_status weft_algorithm_parse(const char *text, int *algorithm) {
  REQUIRE(text);
  REQUIRE(algorithm);
  return tune_algorithm_parse(text, algorithm);
}

weft_status weft_program_to_bytes(const weft_program *p, void **bytes, size_t *size) {
  REQUIRE(p);
  REQUIRE(bytes);
  REQUIRE(size);
  uint8_t *packed = NULL;
  weft_status status = container_pack(p, &packed, size);
  *bytes = packed;
  return status;
}

weft_status weft_program_from_bytes(const void *bytes, size_t size, weft_program **loaded) {
  REQUIRE(bytes);
  REQUIRE(loaded);
  WEFT_TRY(container_unpack(bytes, size, loaded));
  return build_admit(NULL, loaded);
}

weft_status weft_program_save(const weft_program *p, const char *path) {
  REQUIRE(path);
  void *bytes;
  size_t size;
  WEFT_TRY(weft_program_to_bytes(p, &bytes, &size));
  weft_status status = file_write(path, bytes, size);
  free(bytes);
  return status;
}

weft_status weft_program_load(const char *path, weft_program **loaded) {
  REQUIRE(path);
  REQUIRE(loaded);
  *loaded = NULL;
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_LIMIT, &bytes, &size));
  weft_status status = container_adopt(bytes, size, loaded);
  if (status == WEFT_OK) status = build_admit(NULL, loaded);
  return weft_error_at(status, "%s", path);
}

void weft_program_destroy(weft_program *p) { program_destroy(p); }

weft_status weft_config_read(const char *path, weft_config *config, int *latency) {
  REQUIRE(path);
  REQUIRE(config);
  config_file read;
  WEFT_TRY(config_file_read(path, &read));
  *config = read.hardware;
  if (latency) *latency = read.latency;
  return WEFT_OK;
}

weft_status weft_program_work(const weft_program *p, weft_work *given) {
  REQUIRE(p);
  weft_work work = {sizeof work, p->instr_count, .host_elements = ledger_host_elements(p)};
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int n = step->first_node; n < step->first_node + step->node_count; n++)
      *(step->on_device ? &work.macs : &work.host_macs) += graph_node_macs(p->graph, &p->graph->nodes[n]);
  }
  return arguments_give_struct(given, &work, sizeof work, "weft_work");
}

const weft_config *weft_program_config(const weft_program *p) { return &p->config; }
int weft_program_input_count(const weft_program *p) { return graph_inputs(p->graph).count; }
int weft_program_output_count(const weft_program *p) { return graph_outputs(p->graph).count; }

static weft_status describe(const graph *g, const char *kind, graph_ports ports, int index, weft_port *port) {
  REQUIRE(port);
  if (index < 0 || index >= ports.count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "no %s %d: the program has %d", kind, index, ports.count);
  const graph_tensor *tensor = &g->tensors[ports.tensors[index]];
  *port = (weft_port){.name = tensor->name, .type = tensor->type};
  if (tensor->quant.count == 1) {
    port->scale = tensor->quant.scales[0];
    port->zero_point = tensor->quant.zeros[0];
  }
  return WEFT_OK;
}

weft_status weft_program_input(const weft_program *p, int index, weft_port *port) {
  REQUIRE(p);
  return describe(p->graph, "input", graph_inputs(p->graph), index, port);
}

weft_status weft_program_output(const weft_program *p, int index, weft_port *port) {
  REQUIRE(p);
  return describe(p->graph, "output", graph_outputs(p->graph), index, port);
}

static const char *alias_of(graph_ports ports, int index) {
  return index >= 0 && index < ports.count ? ports.aliases[index] : NULL;
}

const char *weft_program_input_alias(const weft_program *p, int index) {
  return alias_of(graph_inputs(p->graph), index);
}

const char *weft_program_output_alias(const weft_program *p, int index) {
  return alias_of(graph_outputs(p->graph), index);
}
