#include "sim/rtl/write_set.h"

#include "driver/base/arithmetic.h"
#include "sim/func/body.h"

static const grid_axis ONCE = {1, 0};

// An axis that runs backwards is turned round, which moves the start.
static grid_axis forwards(grid_axis axis, int64_t *start) {
  int64_t step = axis.count > 1 ? (int32_t)axis.step : 0;
  if (step < 0) *start += (axis.count - 1) * step;
  return (grid_axis){axis.count, step < 0 ? -step : step};
}

static void add_grid(write_set *set, int64_t start, int64_t size, grid_axis a, grid_axis b) {
  a = forwards(a, &start);
  b = forwards(b, &start);
  write_grid *g = &set->grids[set->count++];
  *g = (write_grid){(uint32_t)start, size, .outer = a.step > b.step ? a : b, .inner = a.step > b.step ? b : a};
  g->inner_extent = (g->inner.count - 1) * g->inner.step + size;
  g->extent = (g->outer.count - 1) * g->outer.step + g->inner_extent;
}

static void add_load(write_set *set, const weft_load_fields *load) {
  set->space = (int)load->sram;
  add_grid(set, load->address, load->bytes, (grid_axis){load->planes, load->plane_pitch},
           (grid_axis){load->rows, load->row_pitch});
}

static void add_sums(write_set *set, const weft_config *config, const weft_compute_fields *c) {
  int64_t row_bytes = 4 * config->array_size, rows = c->height * c->width * func_blocks(config, c->channels);
  add_grid(set, c->acc * row_bytes, rows * row_bytes, ONCE, ONCE);
}

static void add_drain(write_set *set, const func_regions *regions, const weft_drain_fields *drain) {
  set->space = drain->target == WEFT_TARGET_MEMORY ? SPACE_MEMORY : WEFT_SRAM_ACT;
  add_grid(set, drain->offset, drain->channels * func_result_bytes(drain), (grid_axis){drain->height, drain->y_stride},
           (grid_axis){drain->width, drain->x_stride});
  if (set->space != SPACE_MEMORY) return;
  set->base = regions->base[drain->region];
  set->limit = regions->writable >> drain->region & 1 ? regions->size[drain->region] : 0;
}

// So many iterations of a step, from that of `at` on.
static void add_stores(write_set *set, const weft_config *config, const func_body *body, func_cursor at,
                       int64_t count) {
  const weft_step_fields *step = &body->steps[at.step].fields;
  if (!step->stores || count == 0) return;
  add_grid(set, 4 * func_step_address(config, body, at, 0), 4 * func_active_lanes(body, at),
           (grid_axis){body->vector.rows, 4 * step->row_step}, (grid_axis){count, 4 * step->loop_step});
}

static void add_vector(write_set *set, const func_machine *machine, const weft_vector_fields *vector) {
  func_body body;
  func_read_body(machine, vector, &body);
  for (int step = 0; step < body.count; step++) {
    int64_t last = body.steps[step].in_loop ? vector->iterations - 1 : 0;
    add_stores(set, &machine->config, &body, (func_cursor){step, 0}, last);
    add_stores(set, &machine->config, &body, (func_cursor){step, last}, 1);
  }
}

static bool overruns(const write_set *set) {
  for (const write_grid *g = set->grids; g < set->grids + set->count; g++) {
    if (g->start + g->extent > (int64_t)set->limit) return true;
  }
  return false;
}

void write_set_of(const func_machine *machine, const weft_instr *instr, write_set *set) {
  set->space = WEFT_SRAM_ACC;
  set->count = set->latest = 0;
  switch (func_unit(instr)) {
    case WEFT_UNIT_LOAD: add_load(set, &instr->load); break;
    case WEFT_UNIT_MATRIX:
    case WEFT_UNIT_DEPTHWISE: add_sums(set, &machine->config, &instr->compute); break;
    case WEFT_UNIT_DRAIN: add_drain(set, &machine->regions, &instr->drain); break;
    case WEFT_UNIT_VECTOR: add_vector(set, machine, &instr->vector); break;
  }
  if (set->space == SPACE_MEMORY) return;
  set->base = 0;
  set->limit = weft_sram_bytes(&machine->config, set->space);
  if (!overruns(set)) return;
  // It will fault, and after that the SRAMs mean nothing. The core's address may wrap before it stops.
  set->count = 0;
  add_grid(set, 0, (int64_t)set->limit, ONCE, ONCE);
}

// The last item of an axis that starts at or before `distance`.
static int64_t item_at(grid_axis axis, int64_t distance) {
  return axis.step ? least(distance / axis.step, axis.count - 1) : 0;
}

static int64_t grid_covers(const write_grid *g, uint32_t offset) {
  for (int64_t distance = (uint32_t)(offset - g->start); distance < g->extent; distance += INT64_C(1) << 32) {
    for (int64_t i = item_at(g->outer, distance), rest; i >= 0; i--) {
      if ((rest = distance - i * g->outer.step) >= g->inner_extent) break;
      int64_t left = g->size - (rest - item_at(g->inner, rest) * g->inner.step);
      if (left > 0) return left;
    }
  }
  return 0;
}

int64_t write_set_covers(write_set *set, uint64_t address) {
  uint64_t offset = address - set->base;
  for (int tried = 0; offset < set->limit && tried < set->count; tried++) {
    int64_t left = grid_covers(&set->grids[set->latest], (uint32_t)offset);
    if (left) return least(left, (int64_t)(set->limit - offset));
    if (++set->latest == set->count) set->latest = 0;
  }
  return 0;
}
