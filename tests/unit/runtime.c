// The freestanding runtime and its image, on a stand-in board, against the graph's interpreter.
#include <stdlib.h>

#include "compiler/compile.h"
#include "compiler/graph/interpret.h"
#include "compiler/graph/text.h"
#include "compiler/program/assembly.h"
#include "compiler/program/container.h"
#include "tests/unit/board.h"
#include "weft_runtime.h"

// Two device steps around a chain of host operators, one of whose tensors outlives the others.
static const char MODEL[] =
    "graph 2\n"
    "tensor %0 \"x\" int8 (1, 5, 5, 2) quant (0.5:1)\n"
    "tensor %1 \"w\" int8 (2, 2, 2, 2) data 01fe03fc05fa07f8090a0b0cf3f2f1f0\n"
    "tensor %2 \"c\" int8 (1, 4, 4, 2)\n"
    "tensor %3 \"t1\" int8 (1, 4, 4, 2)\n"
    "tensor %4 \"t2\" int8 (1, 4, 4, 2)\n"
    "tensor %5 \"t3\" int8 (1, 4, 4, 2)\n"
    "tensor %6 \"t4\" int8 (1, 4, 4, 2)\n"
    "tensor %7 \"k\" int8 (2) data 11ee\n"
    "tensor %8 \"t5\" int8 (1, 4, 4, 2)\n"
    "tensor %9 \"dw\" int8 (2, 2, 2, 1) data 0a141e28f6ece2d8\n"
    "tensor %10 \"y\" int8 (1, 3, 3, 2)\n"
    "layer 0 \"conv\" \"CONV\" %2\nlayer 1 \"mix\" \"MIX\" %8\nlayer 2 \"depthwise\" \"CONV\" %10\n"
    "inputs (%0)\n"
    "node %2 = conv (%0, %1) layer 0 low -128 high 127 kernel (2, 2) quant_a (0.5:1) quant_out (16:-3)\n"
    "node %3 = slice (%2) layer 1 first (0, 3, 0, 0) step (1, -1, 1, 1)\n"
    "node %4 = transpose (%3) layer 1 order (0, 2, 1, 3)\n"
    "node %5 = binary (%4, %7) layer 1 function divide\n"
    "node %6 = transpose (%5) layer 1 order (0, 2, 1, 3)\n"
    "node %8 = binary (%6, %4) layer 1 function remainder\n"
    "node %10 = conv (%8, %9) layer 2 low -128 high 127 kernel (2, 2) groups 2 quant_out (64:0)\n"
    "outputs (%10)\nend\n";

enum { INPUT_BYTES = 50, OUTPUT_BYTES = 18, BETWEEN_BYTES = 32, ARENA_AT = 1 << 20, SPARE_AT = 2 << 20, GUARD = 0x5a };

static board b;
static weft_core core;
static weft_rt_model model;
static weft_rt_options options;
static uint8_t x[INPUT_BYTES], expected[OUTPUT_BYTES];

static void interpret_model(const graph *g) {
  pool memory = {0};
  const void *const *values;
  for (int i = 0; i < INPUT_BYTES; i++) x[i] = (uint8_t)(37 * i * i + 11);
  CHECK_OK(interpret_graph(g, (const void *[]){x}, &memory, &values));
  memcpy(expected, values[g->outputs[0]], sizeof expected);
  pool_free(&memory);
}

// Leaves the image at the start of the board's memory, and `options` ready to load it.
static void set_up(const char *backend) {
  sim_close(&b.sim);
  board_open(&b, backend);
  CHECK_OK(weft_core_open(&core, &b.platform));
  graph *g;
  program *p;
  uint8_t *bytes;
  size_t size;
  CHECK_OK(graph_parse(&(const char *){MODEL}, MODEL + strlen(MODEL), &(int){1}, &g));
  interpret_model(g);
  // Compiled as if for a core with no lanes, so that the host has work.
  compile_options compiling = {.config = core.config};
  compiling.config.vector_lanes = 0;
  CHECK_OK(compile(g, &compiling, &p));
  p->config = core.config;
  CHECK_OK(container_pack(p, &bytes, &size));
  options = (weft_rt_options){.core = &core, .image = {memcpy(b.cached, bytes, size), size, weft_rt_all_kernels()}};
  options.arena = b.cached + ARENA_AT;
  CHECK_OK(weft_rt_arena_bytes(&options.image, &options.arena_bytes, &options.host_arena_bytes));
  free(bytes);
  program_destroy(p);
  graph_destroy(g);
}

static image *stored(void) { return (image *)b.cached; }
static image_tensor *stored_tensors(void) { return (image_tensor *)(b.cached + stored()->tensors.at); }

static void check_run(void) {
  weft_rt_port in, out;
  CHECK_OK(weft_rt_input(&model, 0, &in));
  CHECK_OK(weft_rt_output(&model, 0, &out));
  memcpy(in.tensor.data, x, sizeof x);
  memset(out.tensor.data, 0, sizeof expected);
  CHECK_OK(weft_rt_run(&model));
  CHECK(memcmp(out.tensor.data, expected, sizeof expected) == 0);
  CHECK(memcmp(in.tensor.data, x, sizeof x) == 0);
}

TEST(an_image_runs_in_the_arena_that_it_states) {
  for (const char *const *backend = (const char *[]){"func", "cycle", "rtl", NULL}; *backend; backend++) {
    set_up(*backend);
    CHECK_OK(weft_rt_load(&model, &options));
    check_run();
    check_run();
    CHECK_EQUAL(model.cycles > 0, b.sim.backend->timed);
    for (size_t at = ARENA_AT + options.arena_bytes; at < SPARE_AT; at++) CHECK_EQUAL(b.cached[at], GUARD);
    CHECK_OK(weft_rt_check_sum(&options.image));
  }
  weft_rt_port in;
  CHECK_OK(weft_rt_input(&model, 0, &in));
  CHECK(strcmp(in.name, "x") == 0 && in.scale == 0.5F && in.zero_point == 1 && in.tensor.type.shape[2] == 5);
  CHECK_FAILS(weft_rt_output(&model, 1, &in), WEFT_BAD_INPUT, "no output 1");
}

// Of the six tensors between the steps, at most three are needed at once.
TEST(host_tensors_share_the_arena) {
  set_up("func");
  CHECK_EQUAL(options.host_arena_bytes, 2 * IMAGE_OPERAND_BYTES + 3 * BETWEEN_BYTES);
}

TEST(each_weight_is_stored_once) {
  set_up("func");
  for (int i = 0; i < 2; i++) {
    const image_tensor *weights = &stored_tensors()[i ? 9 : 1];
    CHECK_EQUAL(weights->home, i ? IMAGE_HOME_TRANSPOSED : IMAGE_HOME_IMAGE);
    CHECK(weights->offset - stored()->constants < stored()->region_bytes[IMAGE_CONSTANT_REGION]);
  }
  program *p;
  CHECK_OK(container_unpack(b.cached, options.image.size, &p));
  CHECK(memcmp(p->graph->tensors[9].data, "\x0a\x14\x1e\x28\xf6\xec\xe2\xd8", 8) == 0);
  program_destroy(p);
}

TEST(ports_and_the_hosts_arena_may_lie_elsewhere) {
  static uint64_t beyond_the_core[64];
  set_up("func");
  options.host_arena = beyond_the_core;
  options.arena_bytes -= options.host_arena_bytes;
  CHECK_OK(weft_rt_load(&model, &options));
  weft_rt_port in, out;
  CHECK_OK(weft_rt_input(&model, 0, &in));
  CHECK_OK(weft_rt_output(&model, 0, &out));
  CHECK_FAILS(weft_rt_bind(&model, &in, beyond_the_core), WEFT_BAD_INPUT, "out of reach");
  CHECK_OK(weft_rt_bind(&model, &in, b.cached + SPARE_AT + 1));
  CHECK_OK(weft_rt_bind(&model, &out, b.cached + SPARE_AT + WEFT_ALIGNMENT));
  check_run();
  CHECK(memcmp(b.cached + SPARE_AT + WEFT_ALIGNMENT, expected, sizeof expected) == 0);
  CHECK_OK(weft_rt_bind(&model, &out, NULL));
  check_run();
  CHECK(memcmp(out.tensor.data, expected, sizeof expected) == 0);
  CHECK_EQUAL(b.cached[ARENA_AT + options.arena_bytes], GUARD);
}

static void log_before(void *log, const weft_rt_work *work) {
  text_printf(log, "%s %s", weft_rt_layer_name(&model, work->first_layer), work->kernel ? work->kernel : "core");
}

static void log_after(void *log, const weft_rt_work *work) { text_printf(log, work->cycles ? " timed; " : "; "); }

TEST(hooks_see_each_piece_of_work) {
  text_buffer log = {0};
  set_up("cycle");
  options.context = &log, options.before = log_before, options.after = log_after;
  CHECK_OK(weft_rt_load(&model, &options));
  check_run();
  const char *all =
      "conv core timed; mix slice; mix transpose; mix binary; mix transpose; mix binary; depthwise core timed; ";
  CHECK_THAT(strcmp(log.bytes, all) == 0, "%s", log.bytes);
  CHECK(strcmp(weft_rt_layer_op(&model, 0), "CONV") == 0);
  text_free(&log);
}

TEST(what_cannot_run_is_refused_at_loading) {
  set_up("func");
  weft_core other = core;
  other.config.act_kib++;
  weft_rt_options wrong[] = {options, options, options, options, options, options};
  wrong[0].core = &other;
  wrong[1].image.kernels = (const weft_kernel *[]){&weft_kernel_slice, &weft_kernel_transpose, NULL};
  wrong[2].arena_bytes--;
  wrong[3].arena = b.cached + ARENA_AT + 8;
  wrong[4].arena = b.cached + BOARD_BYTES;
  wrong[5].image.size--;
  const char *messages[] = {"another configuration: its act_kib",
                            "layer 1 'mix' (binary): the kernel \"binary\" is not",
                            "the arena has",
                            "aligned",
                            "out of reach",
                            "truncated"};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    CHECK_THAT(weft_rt_load(&model, &wrong[i]) != WEFT_OK && strstr(weft_last_error(), messages[i]), "%s", messages[i]);
    CHECK_FAILS(weft_rt_run(&model), WEFT_BAD_INPUT, "not loaded");
  }
  b.cached[stored()->constants] ^= 1;
  CHECK_FAILS(weft_rt_check_sum(&options.image), WEFT_BAD_INPUT, "checksum");
}

TEST(a_model_runs_again_after_a_fault_and_a_timeout) {
  set_up("rtl");
  options.cycle_limit = 20;
  CHECK_OK(weft_rt_load(&model, &options));
  CHECK_FAILS(weft_rt_run(&model), WEFT_TIMEOUT, "cycle limit");
  options.cycle_limit = 0;
  CHECK_OK(weft_rt_load(&model, &options));
  b.sim.memory.error_start = BOARD_ADDRESS + ARENA_AT, b.sim.memory.error_end = BOARD_ADDRESS + SPARE_AT;
  CHECK_FAILS(weft_rt_run(&model), WEFT_FAULT, "`read_error`");
  b.sim.memory.error_end = 0;
  check_run();
}

// The verifier sees the graph and not the arena, so the hosted loader must.
TEST(a_file_whose_tensors_collide_is_refused) {
  set_up("func");
  stored_tensors()[6].offset = stored_tensors()[4].offset;
  container_seal(b.cached, options.image.size);
  program *p;
  CHECK_FAILS(container_unpack(b.cached, options.image.size, &p), WEFT_BAD_INPUT,
              "\"t4\" overwrites one that is still");
}

// What a user would see of the file, or nothing if it is refused.
static text_buffer listing(void) {
  text_buffer text = {0};
  program *p;
  if (container_unpack(b.cached, options.image.size, &p) != WEFT_OK) return text;
  FILE *stream = text_stream(&text);
  CHECK_OK(disassemble(p, true, stream));
  fclose(stream);
  program_destroy(p);
  return text;
}

// The sanitisers watch the host's arena. Damage that the tools cannot see must change no result.
static bool try_damaged(const text_buffer *sound) {
  container_seal(b.cached, options.image.size);
  if (weft_rt_load(&model, &options) != WEFT_OK) return false;
  text_buffer seen = listing();
  bool unseen = strcmp(text_string(&seen), text_string(sound)) == 0;
  text_free(&seen);
  if (unseen) check_run();
  CHECK(weft_rt_run(&model) != WEFT_INTERNAL);
  return true;
}

TEST(damage_to_any_word_of_the_tables_is_refused_or_harmless) {
  set_up("func");
  text_buffer sound = listing();
  options.host_arena = calloc(options.host_arena_bytes, 1);
  size_t tables = stored()->constants + stored()->region_bytes[IMAGE_CONSTANT_REGION], refused = 0, tried = 0;
  for (size_t at = 0; at < options.image.size - 4; at = at + 4 == sizeof(image) ? tables / 4 * 4 : at + 4) {
    uint32_t *word = (uint32_t *)(b.cached + at), original = *word;
    const uint32_t values[] = {original + 1, original - 1, original - 2 * BETWEEN_BYTES, original ^ 0x80000000, 0,
                               UINT32_MAX};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++, tried++) {
      *word = values[i];
      refused += !try_damaged(&sound);
    }
    *word = original;
  }
  CHECK(refused > tried / 4 && refused < tried);
  free(options.host_arena);
  text_free(&sound);
}
