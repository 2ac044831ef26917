#include "driver/api/energy/meter.h"

#include <math.h>
#include <string.h>

#include "driver/base/arithmetic.h"

// The depth up to which a macro has the table's base price, and the bytes of a queue's entry and a chunk's destination.
enum { SHALLOW_WORDS = 64, QUEUED_BYTES = 48, DESTINATION_BYTES = 5 };

// One instruction's picojoules.
typedef struct {
  const energy_table *price;
  const weft_config *config;
  double logic, sram, memory;
} bill;

// ---- SRAMs

static double doublings(double words) { return log2(fmax(words / SHALLOW_WORDS, 1)); }

// The words of each macro of a WEFT_SRAM_*, whose banks are as in weft_core.sv and weft_drain.sv.
static double depth_of(const weft_config *c, int sram) {
  double word = weft_word_bytes(c), bytes = weft_sram_bytes(c, sram);
  double wide_banks = fmax(2, 2.0 * WEFT_DEPTHWISE_BLOCKS * c->array_size / word);
  switch (sram) {
    case WEFT_SRAM_ACT: return bytes / word / wide_banks / WEFT_ACT_HALVES;
    case WEFT_SRAM_WEIGHT: return bytes / word / wide_banks;
    case WEFT_SRAM_BIAS:
    case WEFT_SRAM_MULTIPLIER: return bytes / word / fmax(2, 4.0 * weft_drain_lanes(c) / word);
    case WEFT_SRAM_TABLE: return bytes / c->bus_bytes;
    case WEFT_SRAM_ACC: return (double)weft_acc_rows(c) / WEFT_ACC_BANKS;
    case WEFT_SRAM_BODY: return WEFT_BODY_STEPS;
    default: return bytes / word / 2;
  }
}

static void read_sram(bill *b, int sram, double bytes) {
  b->sram += bytes * (b->price->sram_read + b->price->sram_read_doubling * doublings(depth_of(b->config, sram)));
}

static void write_sram(bill *b, int sram, double bytes) {
  b->sram += bytes * (b->price->sram_write + b->price->sram_write_doubling * doublings(depth_of(b->config, sram)));
}

// FIFOs and the vector unit's registers.
static void use_shallow_sram(bill *b, double read, double written) {
  b->sram += read * b->price->sram_read + written * b->price->sram_write;
}

// The bytes of the words under a line, on average over the places that it can start at. `strides` is the OR of all
// that its address is made of.
static double spanned(int64_t bytes, int64_t strides, int64_t word) {
  int64_t grain = (strides | word) & -(strides | word);
  return bytes ? (double)(round_up(bytes, grain) - grain + word) : 0;
}

// The same for a line that is read `piece` bytes at a time.
static double spanned_in_pieces(const bill *b, int64_t bytes, int64_t piece, int64_t strides) {
  int64_t whole = bytes / piece, word = weft_word_bytes(b->config);
  if (bytes > piece) strides |= piece;
  return (double)whole * spanned(piece, strides, word) + spanned(bytes % piece, strides, word);
}

static int64_t stride_if(int64_t count, int64_t stride) { return count > 1 ? stride : 0; }

// ---- The units

static void bill_load(bill *b, const weft_load_fields *l) {
  int64_t strides = l->offset | stride_if(l->rows, l->row_stride) | stride_if(l->planes, l->plane_stride);
  double rows = (double)(l->planes * l->rows), moved = rows * spanned(l->bytes, strides, b->config->bus_bytes);
  bool to_buffer = l->sram == WEFT_SRAM_ACT || l->sram == WEFT_SRAM_WEIGHT;
  b->memory += moved * b->price->memory_read;
  b->logic += moved * (b->price->load_byte + to_buffer * b->price->buffer_byte);
  write_sram(b, (int)l->sram,
             rows * (double)l->bytes * (l->sram == WEFT_SRAM_TABLE ? weft_table_copies(b->config) : 1));
}

static int64_t act_strides(const weft_compute_fields *w) {
  return w->act | w->y_start | w->x_start | stride_if(w->height, w->y_step) | stride_if(w->width, w->x_step) |
         stride_if(w->kernel_height, w->ky_step) | stride_if(w->kernel_width, w->kx_step);
}

static int64_t weight_strides(const weft_compute_fields *w) {
  return w->weight | stride_if(w->kernel_height * w->kernel_width, w->tap_pitch);
}

// Each pixel's rows are written `passes` times, and read for each pass but one that overwrites.
static void bill_accumulation(bill *b, const weft_compute_fields *w, double passes) {
  double bytes = 4.0 * (double)(w->height * w->width * round_up(w->channels, b->config->array_size));
  read_sram(b, WEFT_SRAM_ACC, bytes * (passes - !w->accumulate));
  write_sram(b, WEFT_SRAM_ACC, bytes * passes);
}

static void bill_gemm(bill *b, const weft_compute_fields *w) {
  const energy_table *price = b->price;
  int64_t n = b->config->array_size, lines = w->by_row ? w->depth : w->channels;
  double pixels = (double)(w->height * w->width), taps = (double)(w->kernel_height * w->kernel_width);
  double depth = (double)w->depth, channels = (double)w->channels, size = (double)n;
  double blocks = ceil(channels / size), passes = taps * ceil(depth / size), weights = taps * depth * channels;
  double weight_bytes = taps * (double)lines *
                        spanned_in_pieces(b, w->by_row ? w->channels : w->depth, n,
                                          weight_strides(w) | stride_if(lines, w->weight_pitch));
  b->logic += pixels * passes * blocks * (price->matrix_step + size * price->matrix_column_step);
  b->logic +=
      pixels * size * (taps * depth * blocks * price->matrix_activation + passes * channels * price->matrix_sum);
  b->logic += weights * (pixels * price->matrix_mac + price->matrix_weight);
  b->logic += passes * blocks * size * size * price->matrix_weight_line;
  read_sram(b, WEFT_SRAM_ACT, pixels * taps * blocks * spanned_in_pieces(b, w->depth, n, act_strides(w)));
  read_sram(b, WEFT_SRAM_WEIGHT, weight_bytes);
  bill_accumulation(b, w, passes);
}

static void bill_depthwise(bill *b, const weft_compute_fields *w, bool weighted) {
  const energy_table *price = b->price;
  int64_t n = b->config->array_size, lanes = WEFT_DEPTHWISE_BLOCKS * n;
  double pixels = (double)(w->height * w->width), taps = pixels * (double)(w->kernel_height * w->kernel_width);
  b->logic += taps * (double)(divide_up(w->channels, lanes) * n) * price->depthwise_column_step;
  b->logic += (double)w->channels *
              (taps * (price->depthwise_tap + weighted * price->depthwise_mac) + pixels * price->depthwise_sum);
  read_sram(b, WEFT_SRAM_ACT, taps * spanned_in_pieces(b, w->channels, lanes, act_strides(w)));
  read_sram(b, WEFT_SRAM_WEIGHT, weighted * taps * spanned_in_pieces(b, w->channels, lanes, weight_strides(w)));
  bill_accumulation(b, w, 1);
}

static void read_drain_parameters(bill *b, const weft_drain_fields *d, int64_t chunk) {
  double pixels = (double)(d->height * d->width), scaled = d->per_channel && d->output != WEFT_OUTPUT_INT32;
  double words = pixels * spanned_in_pieces(b, 4 * d->channels, 4 * chunk, 4 * d->param);
  double sides = pixels * spanned_in_pieces(b, d->channels, chunk, d->side | d->side_pitch);
  read_sram(b, WEFT_SRAM_BIAS, (double)d->biased * words);
  read_sram(b, WEFT_SRAM_MULTIPLIER, scaled * words);
  read_sram(b, WEFT_SRAM_SHIFT, scaled * pixels * spanned_in_pieces(b, d->channels, chunk, d->param));
  read_sram(b, WEFT_SRAM_SIDE, d->output == WEFT_OUTPUT_ADD ? sides : 0);
}

static void bill_drain(bill *b, const weft_drain_fields *d) {
  const energy_table *price = b->price;
  int64_t chunk = weft_drain_chunk(b->config, d);
  double pixels = (double)(d->height * d->width), chunks = pixels * (double)divide_up(d->channels, chunk);
  double sums = pixels * (double)d->channels, bytes = sums * weft_output_bits(d->output) / 8;
  double stored = d->target == WEFT_TARGET_MEMORY ? bytes : 0, bus = b->config->bus_bytes;
  int adds = d->output == WEFT_OUTPUT_ADD, rescales = (d->output != WEFT_OUTPUT_INT32) + adds;
  int look_ups = (d->output == WEFT_OUTPUT_TABLE) + 2 * adds;
  double queued = chunks * (bus + DESTINATION_BYTES) + stored * 9 / 8;  // with a strobe for each stored byte
  b->logic += chunks * price->drain_chunk + sums * (price->drain_sum + rescales * price->drain_rescale);
  b->logic += sums * (adds ? 2 : rescales && d->per_channel && d->channels > chunk) * price->drain_new_scale;
  b->logic += stored * price->store_byte + (bytes - stored) * price->buffer_byte;
  b->memory += stored * price->memory_write;
  read_sram(b, WEFT_SRAM_ACC, chunks * 4 * b->config->array_size);
  read_sram(b, WEFT_SRAM_TABLE, chunks * look_ups * weft_drain_lanes(b->config) * bus);
  read_drain_parameters(b, d, chunk);
  use_shallow_sram(b, queued, queued);
  write_sram(b, WEFT_SRAM_ACT, bytes - stored);
}

static int registers_read(const weft_step_fields *step) {
  int uses = weft_function_uses(step->function);
  int operands =
      !!(uses & WEFT_USES_A) << step->a | !!(uses & WEFT_USES_B) << step->b | !!(uses & WEFT_USES_C) << step->c;
  return __builtin_popcount((unsigned)operands & ((1U << WEFT_VECTOR_REGISTERS) - 1));
}

// The step runs `times` times on each row, with `active` lanes.
static void bill_step(bill *b, const weft_step_fields *step, double times, int64_t active) {
  int64_t lanes = weft_vector_lanes(b->config), f = step->function;
  double passes = times * (double)divide_up(active, lanes), results = times * (double)active;
  bool multiplies = f == WEFT_FUNCTION_FMA || f == WEFT_FUNCTION_MULTIPLY || f == WEFT_FUNCTION_INT_MULTIPLY ||
                    f == WEFT_FUNCTION_FIXED_PRODUCT;
  b->logic +=
      passes * b->price->vector_step + results * (b->price->vector_result + multiplies * b->price->vector_product);
  use_shallow_sram(b, passes * 4 * (double)lanes * registers_read(step), results * 4 * (double)step->writes);
  read_sram(b, WEFT_SRAM_ACC, passes * 4 * b->config->array_size * weft_step_reads(step));
  read_sram(b, WEFT_SRAM_TABLE, f == WEFT_FUNCTION_LOOKUP ? passes * (double)lanes * b->config->bus_bytes : 0);
  write_sram(b, WEFT_SRAM_ACC, results * 4 * (double)step->stores);
}

static void bill_vector(bill *b, const weft_vector_fields *v, const uint8_t *body) {
  bool in_loop = false;
  for (int64_t i = v->body; i < least(v->body + v->steps, WEFT_BODY_STEPS); i++) {
    weft_step_fields step;
    if (weft_step_decode(body + i * WEFT_STEP_BYTES, &step) != WEFT_OK) return;  // it will fault
    in_loop |= step.opens;
    int64_t runs = in_loop ? v->iterations : 1;
    bill_step(b, &step, (double)(v->rows * (runs - 1)), v->lanes);
    bill_step(b, &step, (double)v->rows, in_loop ? v->last_lanes : v->lanes);
    read_sram(b, WEFT_SRAM_BODY, (double)(divide_up(v->rows, WEFT_VECTOR_ROWS) * runs * WEFT_STEP_BYTES));
    in_loop &= !step.closes;
  }
}

// Only a body that is one row of constants is known before the run. Any other counts as fused multiply-adds.
static void follow_body(energy_meter *m, const weft_load_fields *l) {
  if (l->sram != WEFT_SRAM_BODY) return;
  bool known = l->rows * l->planes == 1 && l->region == PROGRAM_CONSTANT_REGION &&
               l->offset + l->bytes <= m->program->region_bytes[PROGRAM_CONSTANT_REGION];
  if (known && l->address + l->bytes <= (int64_t)sizeof m->body) {
    memcpy(m->body + l->address, m->program->constants + l->offset, (size_t)l->bytes);
  } else {
    memset(m->body, 0, sizeof m->body);
  }
}

// ---- The meter

// Whole picojoules add up to the same total in any order.
static int64_t whole(double pj) { return llround(fmin(pj, 0x1p62)); }

weft_status energy_meter_init(energy_meter *m, const program *p) {
  *m = (energy_meter){.program = p};
  WEFT_TRY(energy_table_load(&m->price));
  const energy_table *price = &m->price;
  double n = p->config.array_size;
  double awake[WEFT_QUEUE_COUNT] = {
      [WEFT_QUEUE_LOAD] = price->load_cycle,
      [WEFT_QUEUE_COMPUTE] = price->matrix_cycle + n * price->matrix_column_cycle + n * n * price->matrix_cell_cycle,
      [WEFT_QUEUE_DEPTHWISE] = price->depthwise_cycle + n * price->depthwise_column_cycle,
      [WEFT_QUEUE_DRAIN] = price->drain_cycle + weft_drain_lanes(&p->config) * price->drain_lane_cycle,
      [WEFT_QUEUE_VECTOR] = price->vector_cycle + weft_vector_lanes(&p->config) * price->vector_lane_cycle};
  m->cycle_pj = whole(price->cycle);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) m->queue_cycle_pj[q] = whole(awake[q]);
  return WEFT_OK;
}

weft_energy energy_of_instruction(energy_meter *m, const weft_instr *instr) {
  bill b = {&m->price, &m->program->config, m->price.instruction, 0, WEFT_INSTR_BYTES * m->price.memory_read};
  use_shallow_sram(&b, WEFT_INSTR_BYTES + QUEUED_BYTES, WEFT_INSTR_BYTES + QUEUED_BYTES);
  switch (weft_opcode_find(instr->header.opcode)->unit) {
    case WEFT_UNIT_LOAD: bill_load(&b, &instr->load), follow_body(m, &instr->load); break;
    case WEFT_UNIT_MATRIX: bill_gemm(&b, &instr->compute); break;
    case WEFT_UNIT_DEPTHWISE: bill_depthwise(&b, &instr->compute, instr->header.opcode == WEFT_OP_DEPTHWISE); break;
    case WEFT_UNIT_DRAIN: bill_drain(&b, &instr->drain); break;
    case WEFT_UNIT_VECTOR:
      if (b.config->vector_lanes) bill_vector(&b, &instr->vector, m->body);
      break;
  }
  return (weft_energy){whole(b.logic), whole(b.sram), whole(b.memory)};
}

static int64_t wrapped_sum(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

void energy_add(weft_energy *sum, weft_energy part) {
  *sum = (weft_energy){wrapped_sum(sum->logic_pj, part.logic_pj), wrapped_sum(sum->sram_pj, part.sram_pj),
                       wrapped_sum(sum->memory_pj, part.memory_pj)};
}
