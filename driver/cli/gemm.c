#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "compiler/tune/workload.h"
#include "driver/base/hosted/lines.h"
#include "driver/base/random.h"
#include "driver/cli/expect.h"
#include "driver/cli/groups.h"
#include "driver/cli/probe_group.h"
#include "driver/cli/results.h"
#include "driver/tools/npy.h"

enum { A, B, BIAS, OPERAND_COUNT };
enum { DEFAULT_SEED = 1 };

static const char *paths[OPERAND_COUNT], *size_text;
static cli_list output_files;
static int64_t seed = CLI_NO_SEED;

static const cli_option options[] = {
    {"a", 0, "A.npy", "int8 of shape (M, K)", .text = &paths[A]},
    {"b", 0, "B.npy", "int8 of shape (N, K)", .text = &paths[B]},
    {"bias", 0, "C.npy", "int32 of shape (N)", .text = &paths[BIAS]},
    {"output", 'o', "Y.npy", "Write the result, int32 of shape (M, N)", .list = &output_files},
    {"size", 0, "MxNxK", "Use random operands of this size instead", .text = &size_text},
    {"seed", 0, "S", "Seed of the random operands (default 1)", .number = &seed},
    {0}};

static weft_status size_operands(stack *operands) {
  int64_t extents[3];
  char *rest = pool_format(&cli_memory, "%s", size_text);
  if (!rest) return WEFT_NO_MEMORY;
  for (int i = 0; i < 3; i++) {
    const char *extent = strsep(&rest, "xX");
    if (lines_number("--size", extent, 1, INT32_MAX, &extents[i]) != WEFT_OK || !rest != (i == 2)) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "--size: expected MxNxK, each 1 or more, such as 64x64x256, got \"%s\"",
                       size_text);
    }
  }
  WEFT_TRY(weft_error_at(weft_type_check(&(weft_type){WEFT_INT32, 2, {extents[0], extents[1]}}), "--size"));
  for (int i = A; i <= B; i++) {
    operands[i].type = (weft_type){WEFT_INT8, 2, {extents[i], extents[2]}};
    WEFT_TRY(weft_error_at(weft_type_check(&operands[i].type), "--size"));
  }
  return WEFT_OK;
}

static weft_status draw_operands(stack *operands) {
  uint64_t state = seed == CLI_NO_SEED ? DEFAULT_SEED : (uint64_t)seed;
  for (int i = A; i <= B; i++) {
    weft_type type = operands[i].type;
    WEFT_TRY(stack_allocate(&type, 1, &operands[i]));
    random_fill(&state, operands[i].data, weft_type_bytes(&type));
  }
  return WEFT_OK;
}

// An extent of 0 in `wanted` stands for any that is not 0, and is shown as its letter.
static weft_status read_operand(const char *flag, const char *path, weft_type wanted, const char *letters, stack *s) {
  weft_tensor array;
  WEFT_TRY(weft_error_at(npy_read(path, &cli_memory, &array), "%s", flag));
  *s = (stack){array.type, 1, array.data};
  bool fits = array.type.dtype == wanted.dtype && array.type.rank == wanted.rank;
  char shape[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES], *at = shape;
  for (int i = 0; i < wanted.rank; i++) {
    fits = fits && array.type.shape[i] && (!wanted.shape[i] || wanted.shape[i] == array.type.shape[i]);
    at += sprintf(at, "%s", i ? ", " : "");
    at += wanted.shape[i] ? sprintf(at, "%" PRId64, wanted.shape[i]) : sprintf(at, "%c", letters[i]);
  }
  if (fits) return WEFT_OK;
  bool transposed = wanted.rank == 2 && array.type.rank == 2 && wanted.shape[1] &&
                    array.type.shape[0] == wanted.shape[1] && array.type.shape[1] != wanted.shape[1];
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected %s of shape (%s), got %s%s", flag, weft_dtype_name(wanted.dtype),
                   shape, weft_type_text(&array.type, got), transposed ? "; B is (N, K), so save its transpose" : "");
}

static weft_status take_operands(stack *operands) {
  if (size_text ? paths[A] || paths[B] : !paths[A] || !paths[B]) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "give either --a and --b, or --size (see `weft gemm --help`)");
  }
  if (seed != CLI_NO_SEED && !size_text) return WEFT_FAIL(WEFT_BAD_INPUT, "--seed needs --size");
  if (size_text) {
    WEFT_TRY(size_operands(operands));
  } else {
    WEFT_TRY(read_operand("--a", paths[A], (weft_type){WEFT_INT8, 2}, "MK", &operands[A]));
    WEFT_TRY(
        read_operand("--b", paths[B], (weft_type){WEFT_INT8, 2, {0, operands[A].type.shape[1]}}, "NK", &operands[B]));
  }
  weft_type bias = {WEFT_INT32, 1, {operands[B].type.shape[0]}};
  return paths[BIAS] ? read_operand("--bias", paths[BIAS], bias, "N", &operands[BIAS]) : WEFT_OK;
}

// Whole blocks have a fixed trip count, which the compiler vectorises at -O2.
static uint32_t dot(const int8_t *a, const int8_t *b, int64_t depth) {
  enum { BLOCK = 64 };
  uint32_t sum = 0;
  int64_t k = 0;
  for (; k + BLOCK <= depth; k += BLOCK) {
    int32_t part = 0;
    for (int i = 0; i < BLOCK; i++) part += a[k + i] * b[k + i];
    sum += (uint32_t)part;
  }
  for (; k < depth; k++) sum += (uint32_t)(a[k] * b[k]);
  return sum;
}

static weft_status check_on_host(const stack *operands, const stack *result) {
  stack expected;
  WEFT_TRY(stack_allocate(&result->type, 1, &expected));
  const int8_t *a = (const int8_t *)operands[A].data, *b = (const int8_t *)operands[B].data;
  const uint32_t *bias = (const uint32_t *)operands[BIAS].data;
  int64_t rows = result->type.shape[0], columns = result->type.shape[1], depth = operands[A].type.shape[1];
  for (int64_t m = 0; m < rows; m++) {
    for (int64_t n = 0; n < columns; n++) {
      ((uint32_t *)expected.data)[m * columns + n] = dot(a + m * depth, b + n * depth, depth) + (bias ? bias[n] : 0);
    }
  }
  WEFT_TRY(weft_error_at(expect_close(result, &expected, 0, &(double){0}), "mismatch with the host's result"));
  printf("the result matches the host's\n");
  return WEFT_OK;
}

static weft_status run_program(const program *p, const stack *operands) {
  weft_device_options device;
  WEFT_TRY(cli_device_settings(&device));
  if (device.timing_only && output_files.count) return WEFT_FAIL(WEFT_BAD_INPUT, "--timing-only computes no --output");
  batch b = {.title = p->graph->layers->name, .program = p, .samples = 1, .inputs = operands};
  WEFT_TRY(results_check_outputs(p->graph, &output_files));
  WEFT_TRY(batch_run(&b));
  WEFT_TRY(results_write_outputs(&b, &output_files));
  return device.timing_only ? WEFT_OK : check_on_host(operands, b.outputs);
}

static weft_status run(int count, char **unused) {
  (void)count;
  (void)unused;
  stack operands[OPERAND_COUNT] = {0};
  WEFT_TRY(take_operands(operands));
  const int64_t *a = operands[A].type.shape, *b = operands[B].type.shape;
  graph *g;
  program *p = NULL;
  workload product = workload_gemm(a[0], b[0], a[1], paths[BIAS] != NULL);
  const char *name = pool_format(&cli_memory, "gemm %" PRId64 "x%" PRId64 "x%" PRId64, a[0], b[0], a[1]);
  if (!name) return WEFT_NO_MEMORY;
  WEFT_TRY(workload_build(&product, name, &g));
  weft_status status = cli_compile(g, NULL, &p);
  graph_destroy(g);
  if (status == WEFT_OK && size_text) status = draw_operands(operands);
  if (status == WEFT_OK) status = run_program(p, operands);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "gemm", .summary = "Multiply two int8 matrices on the simulated core",
            .details = "Computes int8 A(M, K) x int8 B(N, K)^T + int32 C(N) -> int32, and checks it against the host.",
            .groups = {options, batch_options, cli_device_options, cli_wave_options, cli_probe_options,
                       cli_compile_options},
            .run = run)
