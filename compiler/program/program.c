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
  if (p->graph) graph_destroy(p->graph);
  pool_free(&p->memory);
  free(p);
}
