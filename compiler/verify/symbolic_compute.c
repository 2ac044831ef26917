// gemm, depthwise, sum and max on terms.
#include <stdlib.h>
#include <string.h>

#include "compiler/verify/footprint.h"
#include "compiler/verify/symbolic.h"

typedef struct {
  symbolic_core *core;
  const weft_compute_fields *c;
  uint32_t pixels, taps, lanes;  // `lanes` for each pixel, spare ones included
  reading act, weight;
} window_run;

static sum *pixel_sums(const window_run *r, uint32_t pixel) {
  return &r->core->accumulators[r->c->acc * r->core->v->program->config.array_size + (size_t)pixel * r->lanes];
}

// Clears the accumulators unless the instruction adds to them.
static window_run begin(symbolic_core *core, const weft_compute_fields *c) {
  const weft_config *config = &core->v->program->config;
  window_run r = {.core = core,
                  .c = c,
                  .pixels = c->height * c->width,
                  .taps = c->kernel_height * c->kernel_width,
                  .lanes = acc_blocks(config, c->channels) * config->array_size,
                  .act = {c->act_unsigned, (int)c->act_zero},
                  .weight = {c->weight_unsigned, (int)c->weight_zero}};
  sum *sums = pixel_sums(&r, 0);
  for (size_t lane = 0; !c->accumulate && lane < (size_t)r.pixels * r.lanes; lane++) sums[lane] = sum_constant(0);
  for (uint32_t pixel = 0; pixel < r.pixels; pixel++) {
    memset(&core->origins[pixel_sums(&r, pixel) - core->accumulators], FROM_SUMS,
           c->accumulate ? c->channels : r.lanes);
  }
  return r;
}

static bool is_padding(window_tap tap, uint32_t i) { return i < tap.first || i >= tap.end; }

static term act_byte(const window_run *r, window_tap tap, uint32_t i) {
  return r->core->spaces[WEFT_SRAM_ACT][(uint32_t)(tap.address + i)];
}

static sum act_operand(const window_run *r, window_tap tap, uint32_t i) {
  return is_padding(tap, i) ? sum_constant(r->c->pad) : term_operand(r->core->terms, act_byte(r, tap, i), r->act);
}

static sum weight_operand(const window_run *r, uint32_t tap, int64_t i) {
  uint32_t address = r->c->weight + tap * r->c->tap_pitch + i;
  return term_operand(r->core->terms, r->core->spaces[WEFT_SRAM_WEIGHT][address], r->weight);
}

static weft_status gather_weights(const window_run *r, product *p) {
  const weft_compute_fields *c = r->c;
  for (int64_t channel = 0; channel < c->channels; channel++) {
    for (uint32_t tap = 0; tap < r->taps; tap++) {
      for (int64_t k = 0; k < c->depth; k++) {
        int64_t i = c->by_row ? k * c->weight_pitch + channel : channel * c->weight_pitch + k;
        WEFT_TRY(product_set_weight(p, channel, tap * c->depth + k, weight_operand(r, tap, i)));
      }
    }
  }
  return WEFT_OK;
}

static void multiply_batch(const window_run *r, product *p, uint32_t first, int count) {
  sum *next = p->rows;
  for (int row = 0; row < count; row++) {
    for (uint32_t tap = 0; tap < r->taps; tap++) {
      window_tap at = window_tap_at(r->c, first + row, tap, r->c->depth);
      for (uint32_t k = 0; k < r->c->depth; k++) *next++ = act_operand(r, at, k);
    }
  }
  product_run(p, count);
  for (int row = 0; row < count; row++) {
    sum *sums = pixel_sums(r, first + row);
    for (size_t c = 0; c < p->channels; c++) sums[c] = sum_add(sums[c], p->results[row * p->channels + c]);
  }
}

weft_status symbolic_gemm(symbolic_core *core, const weft_compute_fields *c) {
  window_run r = begin(core, c);
  product p;
  weft_status status = product_create(&p, c->channels, r.taps * c->depth);
  if (status == WEFT_OK) status = gather_weights(&r, &p);
  for (uint32_t first = 0; status == WEFT_OK && first < r.pixels; first += PRODUCT_BATCH) {
    multiply_batch(&r, &p, first, r.pixels - first < PRODUCT_BATCH ? (int)(r.pixels - first) : PRODUCT_BATCH);
  }
  product_destroy(&p);
  return status;
}

void symbolic_channel_sums(symbolic_core *core, const weft_compute_fields *c, bool weighted) {
  window_run r = begin(core, c);
  for (uint32_t pixel = 0; pixel < r.pixels; pixel++) {
    sum *sums = pixel_sums(&r, pixel);
    for (uint32_t tap = 0; tap < r.taps; tap++) {
      window_tap at = window_tap_at(c, pixel, tap, c->channels);
      for (uint32_t i = 0; i < c->channels; i++) {
        sum operand = act_operand(&r, at, i);
        sums[i] = sum_add(sums[i], weighted ? sum_multiply(operand, weight_operand(&r, tap, i)) : operand);
      }
    }
  }
}

// Taking off the zero point keeps the order, so this is the greatest byte, with the padding as one more if a byte can
// stand for it.
static sum window_maximum(const window_run *r, uint32_t pixel, uint32_t channel, term *bytes) {
  terms *t = r->core->terms;
  if (reading_wraps(r->act)) return term_operand(t, term_unknown(t), r->act);
  size_t count = 0;
  for (uint32_t tap = 0; tap < r->taps; tap++) {
    window_tap at = window_tap_at(r->c, pixel, tap, r->c->channels);
    if (!is_padding(at, channel)) bytes[count++] = act_byte(r, at, channel);
  }
  if (count < r->taps) {
    int64_t pad = r->c->pad + r->act.zero, lowest = r->act.is_unsigned ? 0 : INT8_MIN;
    if (count == 0 || pad > lowest + UINT8_MAX) return sum_constant(r->c->pad);
    if (pad > lowest) bytes[count++] = (uint8_t)pad;
  }
  return term_operand(t, term_maximum(t, bytes, count, r->act.is_unsigned), r->act);
}

weft_status symbolic_max(symbolic_core *core, const weft_compute_fields *c) {
  window_run r = begin(core, c);
  term *bytes = malloc(r.taps * sizeof *bytes);
  if (!bytes) return WEFT_OUT_OF_MEMORY();
  for (uint32_t pixel = 0; pixel < r.pixels; pixel++) {
    sum *sums = pixel_sums(&r, pixel);
    for (uint32_t i = 0; i < c->channels; i++) sums[i] = sum_add(sums[i], window_maximum(&r, pixel, i, bytes));
  }
  free(bytes);
  return WEFT_OK;
}
