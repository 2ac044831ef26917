// Draws a stroke in each direction on a speckled ground, and prints what strokes.graph makes of it.
#include <stdio.h>

#include "model.h"
#include "weft_soc.h"

enum { SIDE = 8, DIRECTIONS = 4, INK = 24 };
static const char SIGNS[DIRECTIONS] = {'-', '|', '\\', '/'};

WEFT_SOC_EXTERNAL static uint8_t arena[MODEL_ARENA_BYTES];
static weft_core core;
static weft_rt_model model;

static void draw(int direction, int8_t *picture) {
  for (int y = 0; y < SIDE; y++) {
    for (int x = 0; x < SIDE; x++) {
      const bool inked[DIRECTIONS] = {y == 3, x == 4, x == y, x + y == SIDE - 1};
      picture[SIDE * y + x] = (int8_t)(INK * inked[direction] + 4 * ((x * x + 3 * y) % 5 - 2));
    }
  }
}

static void print_scores(int direction, const int8_t *scores) {
  int best = 0;
  for (int i = 1; i < DIRECTIONS; i++) best = scores[i] > scores[best] ? i : best;
  printf("drew %c saw %c %d %d %d %d\r\n", SIGNS[direction], SIGNS[best], scores[0], scores[1], scores[2], scores[3]);
}

static weft_status classify_strokes(void) {
  weft_platform platform = weft_soc_platform();
  weft_rt_port picture, scores;
  WEFT_TRY(weft_core_open(&core, &platform));
  WEFT_TRY(weft_rt_load(
      &model, &(weft_rt_options){.core = &core, .image = model_image, .arena = arena, .arena_bytes = sizeof arena}));
  WEFT_TRY(weft_rt_input(&model, 0, &picture));
  WEFT_TRY(weft_rt_output(&model, 0, &scores));
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    draw(direction, picture.tensor.data);
    WEFT_TRY(weft_rt_run(&model));
    print_scores(direction, scores.tensor.data);
  }
  return WEFT_OK;
}

int main(void) {
  if (classify_strokes() == WEFT_OK) return 0;
  puts(weft_last_error());
  return 1;
}
