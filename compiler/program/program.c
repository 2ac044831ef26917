#include "compiler/program/program.h"

#include <stdlib.h>

weft_status program_create(const weft_config *config, program **created) {
  WEFT_TRY(weft_config_check(config));
  *created = calloc(1, sizeof **created);
  if (!*created) return WEFT_OUT_OF_MEMORY();
  (*created)->config = *config;
  return WEFT_OK;
}

void program_destroy(program *p) {
  if (!p) return;
  graph_destroy(p->graph);
  pool_free(&p->memory);
  free(p->file);
  free(p);
}

program_work program_instr_work(const weft_instr *instr) {
  const weft_load_fields *load = &instr->load;
  const weft_compute_fields *window = &instr->compute;
  const weft_drain_fields *drain = &instr->drain;
  program_work work = {0};
  if (instr->header.opcode == WEFT_OP_LOAD) {
    work.bytes_loaded = (uint64_t)load->planes * load->rows * load->bytes;
  } else if (instr->header.opcode == WEFT_OP_GEMM || instr->header.opcode == WEFT_OP_DEPTHWISE) {
    work.macs = (uint64_t)window->height * window->width * window->channels * window->kernel_height *
                window->kernel_width * (instr->header.opcode == WEFT_OP_GEMM ? window->depth : 1);
  } else if (instr->header.opcode == WEFT_OP_DRAIN && drain->target == WEFT_TARGET_MEMORY) {
    work.bytes_stored =
        (uint64_t)drain->height * drain->width * drain->channels * (drain->output == WEFT_OUTPUT_INT32 ? 4 : 1);
  }
  return work;
}
