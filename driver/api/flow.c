// Compiles, stores and loads flows.
//
// A stored flow is MAGIC and then int32 words: the three counts and each argument's donation; and for each block its
// number of targets, the size and the bytes of its .weft file, and its reads, writes and targets.
#include <stdlib.h>
#include <string.h>

#include "compiler/import/stablehlo/stablehlo.h"
#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "driver/base/hosted/text.h"
#include "weft_flow.h"

static const char MAGIC[] = "weft flow 1";
enum { MOST_VARIABLES = 1 << 20 };

typedef struct {
  weft_flow shown;
  weft_block *blocks;
  pool memory;
} flow;

void weft_flow_destroy(weft_flow *shown) {
  flow *f = (flow *)shown;
  if (!f) return;
  for (int i = 0; f->blocks && i < shown->block_count; i++) weft_program_destroy(f->blocks[i].program);
  pool_free(&f->memory);
  free(f);
}

static weft_status hand_over(flow *f, weft_status status, weft_flow **made) {
  if (status != WEFT_OK) weft_flow_destroy(&f->shown);
  *made = status == WEFT_OK ? &f->shown : NULL;
  return status;
}

static weft_status allocate_words(flow *f, int count, int32_t **words) {
  return (*words = pool_alloc(&f->memory, count + 1, sizeof **words)) ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status allocate_blocks(flow *f, int count) {
  f->shown.block_count = count;
  return (f->shown.blocks = f->blocks = pool_alloc(&f->memory, count, sizeof *f->blocks)) ? WEFT_OK : WEFT_NO_MEMORY;
}

// ---- Compiling

static weft_status compile_blocks(flow *f, const block_list *list, const weft_compile_options *options) {
  int32_t *donated;
  WEFT_TRY(allocate_words(f, list->argument_count, &donated));
  for (int i = 0; i < list->argument_count; i++) donated[i] = list->donated[i];
  f->shown = (weft_flow){list->argument_count, list->variable_count, .donated = donated};
  WEFT_TRY(allocate_blocks(f, list->count));
  for (int i = 0; i < list->count; i++) {
    const block *from = &list->blocks[i];
    f->blocks[i] = (weft_block){NULL, from->reads, from->writes, from->targets, from->target_count};
    WEFT_TRY(build_program(from->g, options, NULL, &f->blocks[i].program));
  }
  return WEFT_OK;
}

weft_status weft_flow_compile(const void *stablehlo, size_t size, const weft_compile_options *options,
                              weft_flow **compiled) {
  REQUIRE(stablehlo);
  REQUIRE(compiled);
  flow *f = calloc(1, sizeof *f);
  if (!f) return WEFT_OUT_OF_MEMORY();
  block_list list = {.memory = &f->memory};
  weft_status status = import_stablehlo_blocks(stablehlo, size, &list);
  if (status == WEFT_OK) status = compile_blocks(f, &list, options);
  blocks_free(&list);
  return hand_over(f, status, compiled);
}

// ---- Storing

static void append_words(text_buffer *file, const int32_t *words, int count) {
  if (count) text_append(file, words, count * sizeof *words);
}

static weft_status append_block(text_buffer *file, const weft_block *block) {
  void *bytes;
  size_t size;
  WEFT_TRY(weft_program_to_bytes(block->program, &bytes, &size));
  append_words(file, (int32_t[]){block->target_count, (int32_t)size}, 2);
  text_append(file, bytes, size);
  free(bytes);
  append_words(file, block->reads, weft_program_input_count(block->program));
  append_words(file, block->writes, weft_program_output_count(block->program));
  append_words(file, block->targets, block->target_count);
  return size <= INT32_MAX ? text_status(file) : WEFT_FAIL(WEFT_UNSUPPORTED, "a block is past the limit of 2 GiB");
}

weft_status weft_flow_to_bytes(const weft_flow *f, void **bytes, size_t *size) {
  REQUIRE(f);
  REQUIRE(bytes);
  REQUIRE(size);
  bool is_plain = f->block_count == 1;
  for (int i = 0; i < f->argument_count; i++) is_plain &= !f->donated[i];
  if (is_plain) return weft_program_to_bytes(f->blocks->program, bytes, size);
  text_buffer file = {0};
  text_append(&file, MAGIC, sizeof MAGIC);
  append_words(&file, (int32_t[]){f->argument_count, f->variable_count, f->block_count}, 3);
  append_words(&file, f->donated, f->argument_count);
  weft_status status = WEFT_OK;
  for (int i = 0; i < f->block_count && status == WEFT_OK; i++) status = append_block(&file, &f->blocks[i]);
  if (status != WEFT_OK) text_free(&file);
  *bytes = file.bytes, *size = file.size;
  return status;
}

weft_status weft_flow_save(const weft_flow *f, const char *path) {
  REQUIRE(f);
  if (f->block_count == 1) return weft_program_save(f->blocks->program, path);
  return WEFT_FAIL(WEFT_UNSUPPORTED,
                   "its control flow depends on data, so it is %d programs; jit and save a branch or a loop's body",
                   f->block_count);
}

// ---- Loading

typedef struct {
  flow *f;
  const char *at;
  size_t left;
} reader;

static weft_status damaged(void) { return WEFT_FAIL(WEFT_BAD_INPUT, "the stored control flow is damaged"); }

static weft_status read_words(reader *r, int count, int32_t least, int32_t most, const int32_t **read) {
  int32_t *words;
  if (count * sizeof *words > r->left) return damaged();
  WEFT_TRY(allocate_words(r->f, count, &words));
  memcpy(words, r->at, count * sizeof *words);
  r->at += count * sizeof *words, r->left -= count * sizeof *words, *read = words;
  for (int i = 0; i < count; i++)
    if (words[i] < least || words[i] > most) return damaged();
  return WEFT_OK;
}

static weft_status read_block(reader *r, weft_block *block, bool is_last) {
  const weft_flow *f = &r->f->shown;
  const int32_t *head;
  WEFT_TRY(read_words(r, 2, 0, INT32_MAX, &head));
  if ((size_t)head[1] > r->left || (head[0] == 0) != is_last) return damaged();
  WEFT_TRY(weft_program_from_bytes(r->at, head[1], &block->program));
  r->at += head[1], r->left -= head[1], block->target_count = head[0];
  int outputs = weft_program_output_count(block->program);
  weft_port choice;
  if (block->target_count > 1 && (weft_program_output(block->program, outputs - 1, &choice) != WEFT_OK ||
                                  !weft_type_equal(&choice.type, &(weft_type){.dtype = WEFT_INT32})))
    return damaged();
  WEFT_TRY(read_words(r, weft_program_input_count(block->program), 0, f->variable_count - 1, &block->reads));
  WEFT_TRY(read_words(r, outputs, f->argument_count, f->variable_count - 1, &block->writes));
  return read_words(r, block->target_count, 0, f->block_count - 1, &block->targets);
}

static weft_status read_flow(reader *r) {
  const int32_t *counts;
  WEFT_TRY(read_words(r, 3, 0, MOST_VARIABLES, &counts));
  if (counts[0] > counts[1] || counts[2] < 1 || counts[2] > BLOCKS_LIMIT) return damaged();
  r->f->shown = (weft_flow){.argument_count = counts[0], .variable_count = counts[1]};
  WEFT_TRY(read_words(r, counts[0], 0, 1, &r->f->shown.donated));
  WEFT_TRY(allocate_blocks(r->f, counts[2]));
  for (int i = 0; i < counts[2]; i++) WEFT_TRY(read_block(r, &r->f->blocks[i], i == counts[2] - 1));
  return r->left ? damaged() : WEFT_OK;
}

static weft_status read_plain(flow *f, const void *bytes, size_t size) {
  int32_t *variables, *donated;
  WEFT_TRY(allocate_blocks(f, 1));
  WEFT_TRY(weft_program_from_bytes(bytes, size, &f->blocks->program));
  f->shown.argument_count = weft_program_input_count(f->blocks->program);
  f->shown.variable_count = f->shown.argument_count + weft_program_output_count(f->blocks->program);
  WEFT_TRY(allocate_words(f, f->shown.variable_count, &variables));
  WEFT_TRY(allocate_words(f, f->shown.argument_count, &donated));
  for (int i = 0; i < f->shown.variable_count; i++) variables[i] = i;
  f->shown.donated = donated, f->blocks->reads = variables, f->blocks->writes = variables + f->shown.argument_count;
  return WEFT_OK;
}

weft_status weft_flow_from_bytes(const void *bytes, size_t size, weft_flow **loaded) {
  REQUIRE(bytes);
  REQUIRE(loaded);
  flow *f = calloc(1, sizeof *f);
  if (!f) return WEFT_OUT_OF_MEMORY();
  if (size < sizeof MAGIC || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
    return hand_over(f, read_plain(f, bytes, size), loaded);
  return hand_over(f, read_flow(&(reader){f, (const char *)bytes + sizeof MAGIC, size - sizeof MAGIC}), loaded);
}
