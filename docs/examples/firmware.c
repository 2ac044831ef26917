// Runs a classifier on zeros, and prints its best class on the UART. `weft compile -o model.c` writes model.h.
#include <stdio.h>
#include <string.h>

#include "model.h"
#include "weft_soc.h"

WEFT_SOC_EXTERNAL static uint8_t arena[MODEL_ARENA_BYTES];
static weft_core core;
static weft_rt_model model;

static weft_status classify(void) {
  weft_platform platform = weft_soc_platform();
  weft_rt_options options = {.core = &core, .image = model_image, .arena = arena, .arena_bytes = sizeof arena};
  weft_rt_port x, y;
  WEFT_TRY(weft_core_open(&core, &platform));
  WEFT_TRY(weft_rt_load(&model, &options));
  WEFT_TRY(weft_rt_input(&model, 0, &x));
  WEFT_TRY(weft_rt_output(&model, 0, &y));

  memset(x.tensor.data, x.zero_point, weft_type_bytes(&x.tensor.type));
  WEFT_TRY(weft_rt_run(&model));

  const int8_t *scores = y.tensor.data;
  int best = 0;
  for (int i = 1; i < weft_type_elements(&y.tensor.type); i++) best = scores[i] > scores[best] ? i : best;
  printf("class %d scores %d, in %lu cycles of the core\n", best, scores[best], (unsigned long)model.cycles);
  return WEFT_OK;
}

int main(void) {
  weft_status status = classify();
  if (status != WEFT_OK) puts(weft_last_error());
  return status;
}
