// Runs a flow: each block on the core, and the way from one to the next on the host.
#include <stdlib.h>

#include "driver/pjrt/plugin.h"

typedef struct {
  const weft_flow *flow;
  core_tenant *code;
  PJRT_Buffer **variables;  // it owns all but the arguments
  PJRT_Buffer **made;       // the present block's outputs
  weft_argument *arguments;
} execution;

static weft_argument argument_of(const PJRT_Buffer *buffer) {
  return (weft_argument){.tensor.type = buffer->type, .address = buffer->storage.address};
}

static void destroy_all(PJRT_Buffer **buffers, int count) {
  for (int i = 0; i < count; i++) buffer_destroy(buffers[i]), buffers[i] = NULL;
}

static weft_status run_block(execution *e, int index) {
  const weft_block *block = &e->flow->blocks[index];
  int inputs = weft_program_input_count(block->program), outputs = weft_program_output_count(block->program);
  for (int i = 0; i < inputs; i++) {
    if (!e->variables[block->reads[i]]) return WEFT_FAIL(WEFT_BAD_INPUT, "block %d reads what none has written", index);
    e->arguments[i] = argument_of(e->variables[block->reads[i]]);
  }
  for (int i = 0; i < outputs; i++) {
    weft_port port;
    WEFT_TRY(weft_program_output(block->program, i, &port));
    WEFT_TRY(buffer_create(&port.type, &e->made[i]));
    e->arguments[inputs + i] = argument_of(e->made[i]);
  }
  return weft_model_run(e->code[index].model, e->arguments, inputs, e->arguments + inputs, outputs, NULL);
}

static weft_status choose_target(const execution *e, const weft_block *block, int *next) {
  weft_device *device;
  uint32_t choice = 0, last = block->target_count - 1;
  WEFT_TRY(core_device(&device));
  if (last > 0) {
    const PJRT_Buffer *chosen = e->made[weft_program_output_count(block->program) - 1];
    WEFT_TRY(weft_device_read(device, &choice, chosen->storage.address, sizeof choice));
  }
  *next = block->targets[choice < last ? choice : last];
  return WEFT_OK;
}

// Leaves the results in `made`.
static weft_status follow(execution *e) {
  for (int index = 0;;) {
    const weft_block *block = &e->flow->blocks[index];
    WEFT_TRY(run_block(e, index));
    if (block->target_count == 0) return WEFT_OK;
    WEFT_TRY(choose_target(e, block, &index));
    for (int i = 0; i < weft_program_output_count(block->program); i++) {
      buffer_destroy(e->variables[block->writes[i]]);
      e->variables[block->writes[i]] = e->made[i], e->made[i] = NULL;
    }
  }
}

static weft_status start(execution *e, PJRT_Buffer *const *arguments) {
  for (int i = 0; i < e->flow->argument_count; i++)
    WEFT_TRY(weft_error_at(buffer_check_alive(e->variables[i] = arguments[i]), "argument %d", i));
  WEFT_TRY(flow_load(e->flow, e->code));
  core_begin_execution(e->code, e->flow->block_count);
  return WEFT_OK;
}

weft_status flow_load(const weft_flow *flow, core_tenant *code) {
  for (int i = 0; i < flow->block_count; i++) WEFT_TRY(core_load(&code[i], flow->blocks[i].program));
  return WEFT_OK;
}

static int most_ports(const weft_flow *flow) {
  int most = 1;
  for (const weft_block *block = flow->blocks; block < flow->blocks + flow->block_count; block++) {
    int ports = weft_program_input_count(block->program) + weft_program_output_count(block->program);
    if (ports > most) most = ports;
  }
  return most;
}

weft_status flow_execute(const weft_flow *flow, core_tenant *code, PJRT_Buffer *const *arguments,
                         PJRT_Buffer **results) {
  int ports = most_ports(flow), buffers = flow->variable_count + ports;
  execution e = {flow, code, calloc(buffers, sizeof(PJRT_Buffer *)), NULL, calloc(ports, sizeof *e.arguments)};
  if (!e.variables || !e.arguments) return free(e.variables), free(e.arguments), WEFT_OUT_OF_MEMORY();
  e.made = e.variables + flow->variable_count;
  weft_status status = start(&e, arguments);
  if (status == WEFT_OK) status = follow(&e);
  if (status == WEFT_OK) core_end_execution(code, flow->block_count);
  for (int i = 0; status == WEFT_OK && i < weft_program_output_count(flow_last_program(flow)); i++)
    results[i] = e.made[i], e.made[i] = NULL;
  destroy_all(e.variables + flow->argument_count, buffers - flow->argument_count);
  free(e.variables), free(e.arguments);
  return status;
}
