#include "driver/api/operator_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/tune/log.h"
#include "driver/api/arguments.h"
#include "driver/api/model.h"
#include "driver/base/hosted/file_claims.h"

// The lowest byte that a layer's instructions touch for one operand or its result.
typedef struct {
  bool found;
  int region;
  uint32_t offset;
} place;

struct operator_log {
  pool memory;
  const char *path;
  int file;
  place (*places)[LOG_ADDRESSES];  // by layer
};

static void note_place(place *lowest, int64_t region, int64_t offset) {
  if (lowest->found && (lowest->region != region || lowest->offset <= offset)) return;
  *lowest = (place){true, (int)region, (uint32_t)offset};
}

// The addresses come from the instructions, so they are those that the core really uses.
static void find_places(const program *p, place (*places)[LOG_ADDRESSES]) {
  for (uint32_t i = 0; i < p->instr_count; i++) {
    weft_instr instr;
    if (weft_decode(p->code + (size_t)i * WEFT_INSTR_BYTES, &instr) != WEFT_OK) continue;
    if (instr.header.layer >= p->graph->layer_count) continue;
    place *layer = places[instr.header.layer];
    if (instr.header.opcode == WEFT_OP_DRAIN && instr.drain.target == WEFT_TARGET_MEMORY) {
      note_place(&layer[LOG_RESULT], instr.drain.region, instr.drain.offset);
    }
    if (instr.header.opcode != WEFT_OP_LOAD) continue;
    if (instr.load.sram == WEFT_SRAM_ACT) note_place(&layer[WORKLOAD_DATA], instr.load.region, instr.load.offset);
    if (instr.load.sram == WEFT_SRAM_WEIGHT) note_place(&layer[WORKLOAD_WEIGHTS], instr.load.region, instr.load.offset);
    if (instr.load.sram == WEFT_SRAM_BIAS) note_place(&layer[WORKLOAD_BIAS], instr.load.region, instr.load.offset);
  }
}

void operator_log_close(weft_model *model) {
  if (!model->log) return;
  if (model->log->file >= 0) close(model->log->file);
  pool_free(&model->log->memory);
  free(model->log);
  model->log = NULL;
}

static weft_status open_log(struct operator_log *log, const program *p, const char *path) {
  log->file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (log->file < 0) return WEFT_FAIL(WEFT_IO, "cannot write the operator log %s: %s", path, strerror(errno));
  log->path = pool_format(&log->memory, "%s", path);
  log->places = pool_alloc(&log->memory, (size_t)p->graph->layer_count, sizeof *log->places);
  if (!log->path || !log->places) return WEFT_NO_MEMORY;
  find_places(p, log->places);
  return WEFT_OK;
}

weft_status weft_model_log_operators(weft_model *model, const char *path) {
  REQUIRE(model);
  operator_log_close(model);
  if (!path || !*path) return WEFT_OK;
  model->log = calloc(1, sizeof *model->log);
  if (!model->log) return WEFT_OUT_OF_MEMORY();
  weft_status status = open_log(model->log, model->program, path);
  if (status != WEFT_OK) operator_log_close(model);
  return status;
}

// One write for each sample, so that models which share the file never mix their lines.
static weft_status write_whole(const struct operator_log *log, const text_buffer *lines) {
  WEFT_TRY(text_status(lines));
  WEFT_TRY(file_check_not_input(log->path));
  ssize_t written = write(log->file, text_string(lines), lines->size);
  if (written == (ssize_t)lines->size) return WEFT_OK;
  const char *cause = written < 0 ? strerror(errno) : "no room is left";
  if (written > 0 && ftruncate(log->file, lseek(log->file, 0, SEEK_CUR) - written) != 0) cause = "its last line is cut";
  return WEFT_FAIL(WEFT_IO, "cannot write the operator log %s: %s", log->path, cause);
}

weft_status operator_log_append(const weft_model *model) {
  if (!model->log) return WEFT_OK;
  const program *p = model->program;
  text_buffer lines = {0};
  for (const program_choice *choice = p->choices; choice < p->choices + p->choice_count; choice++) {
    int layer = p->graph->nodes[choice->node].layer;
    log_run run = {.backend = weft_device_backend(model->device), .cycles = -1};
    if (model->ledger.report.cost.cycles >= 0) run.cycles = model->ledger.entries[layer].sample.cycles;
    for (int i = 0; i < LOG_ADDRESSES; i++) {
      const place *at = &model->log->places[layer][i];
      if (at->found) run.addresses[i] = model->runtime.job.regions[at->region].address + at->offset;
    }
    log_print(p, choice, &run, &lines);
  }
  weft_status status = write_whole(model->log, &lines);
  text_free(&lines);
  return status;
}
