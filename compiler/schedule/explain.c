// The text of `weft compile --explain`.
#include <inttypes.h>

#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/tile.h"

static bool wanted(const scheduler *s) { return s->options->compile->explain && !s->trying; }

#define APPEND(s, ...) text_printf(&(s)->line, __VA_ARGS__)
#define FINISH(s, ...) (APPEND(s, __VA_ARGS__), finish(s))

static void finish(scheduler *s) {
  if (s->line.failed) return;  // it stays so, and fails the schedule
  s->options->compile->explain(s->options->compile->context, text_string(&s->line));
  text_free(&s->line);
}

static void name_layer(scheduler *s, const char *before, int layer) {
  APPEND(s, "%slayer %d ", before, layer);
  text_quoted(&s->line, s->graph->layers[layer].name);
}

static void explain_node(scheduler *s, const char *before, int n, const char *after, const char *reason) {
  name_layer(s, before, s->graph->nodes[n].layer);
  FINISH(s, " (%s)%s%s", graph_op_name(s->graph->nodes[n].op), after, reason);
}

void explain_step(scheduler *s) {
  if (wanted(s)) FINISH(s, "step %d, on the %s", s->program->step_count - 1, s->step->on_device ? "device" : "host");
}

void explain_nodes_without_tasks(scheduler *s) {
  for (int n = s->step->first_node; wanted(s) && n < s->step->first_node + s->step->node_count; n++) {
    int output = s->graph->nodes[n].output;
    if (!s->step->on_device) {
      explain_node(s, "  ", n, ": on the host, because ", s->options->host_reasons[output]);
    } else if (s->tensors[output].root != output) {
      explain_node(s, "  ", n, ": shares its input's bytes", "");
    }
  }
}

static void explain_home(scheduler *s, const char *role, int tensor, const char *chained, bool on_chip,
                         bool in_memory) {
  const tensor_state *root = root_of(s, tensor);
  const graph_tensor *t = &s->graph->tensors[tensor];
  char type[WEFT_TYPE_TEXT_BYTES];
  APPEND(s, "    %-8s%s%s", role, weft_type_text(&t->type, type), chained);
  if (on_chip)
    APPEND(s, ", on chip at %" PRId64 " to %" PRId64, root->chip_address, root->chip_address + tensor_bytes(s, tensor));
  if (in_memory && !t->data) APPEND(s, ", in region %" PRId64 " at %" PRId64, root->memory.space, root->memory.offset);
  FINISH(s, "%s", t->data ? ", constant" : "");
}

void explain_task(scheduler *s, const plan *p, int index) {
  if (!wanted(s)) return;
  static const char chained[] = ", on chip in stripes";
  const task *t = &s->tasks[index];
  bool first = index == p->first, last = index + 1 == p->first + p->count;
  explain_node(s, "  ", t->node, "", "");
  const graph_node *node = &s->graph->nodes[t->node];
  for (int i = 0; i <= node->input_count; i++) {
    int tensor = i < node->input_count ? node->inputs[i] : node->output;
    const graph_node *transpose = tensor == GRAPH_NONE ? NULL : s->lowering.transposes[tensor];
    if (transpose) explain_node(s, "    fused:  ", (int)(transpose - s->graph->nodes), ", in the strides", "");
  }
  if (t->side_pad != GRAPH_NONE) explain_node(s, "    fused:  ", t->side_pad, ", in the loads", "");
  if (t->tail != GRAPH_NONE && t->tail != t->node) explain_node(s, "    fused:  ", t->tail, ", in the drains", "");
  for (int n = 1; t->group && n < t->group->product_count; n++)
    explain_node(s, "    fused:  ", (int)(t->group->products[n] - s->graph->nodes), ", in the same tiles", "");
  for (int n = 0; t->group && n < t->group->count; n++) {
    int member = (int)(t->group->nodes[n] - s->graph->nodes);
    if (member != t->node) explain_node(s, "    fused:  ", member, ", in the body", "");
  }
  if (t->vector)
    FINISH(s, "    vector: %d steps, on rows of %" PRId64, t->vector->body.step_count, t->vector->shape[0]);
  if (t->input != GRAPH_NONE)
    explain_home(s, "input:", t->input, first ? "" : chained, first && p->input_on_chip, first && !p->input_on_chip);
  for (int i = 0; i < task_output_count(t); i++) {
    const tensor_state *result = &s->tensors[task_output(t, i)];
    explain_home(s, "output:", task_output(t, i), last ? "" : chained, result->on_chip, result->in_memory);
  }
}

static void explain_sram(scheduler *s, const job *j, const tiling *t, const tile *part) {
  const weft_config *config = &s->machine.config;
  const emitter *e = &s->emitter;
  APPEND(s, "    sram:   %" PRId64 " accumulator rows a tile", tile_acc_rows(config, j, t, part));
  tile_input input = tile_unpadded_input(j, t, part);
  if (j->input.at.space != SPACE_ACT && box_bytes(&input.bytes)) {
    APPEND(s, "; act %" PRId64 " bytes%s in the ring %" PRId64 " to %" PRId64, box_bytes(&input.bytes),
           t->whole_pixels ? " of whole pixels" : "", e->act.begin, e->act.end);
  }
  if (job_has_weights(j)) {
    box weights = tile_weights(j, t, part);
    APPEND(s, "; weight %" PRId64 " of %" PRId64, box_bytes(&weights), ring_capacity(&e->weight));
  }
  if (j->drain.output == WEFT_OUTPUT_ADD) {
    box side = tile_side(j, part);
    APPEND(s, "; side %" PRId64 " of %" PRId64, box_bytes(&side), e->side.end);
  }
  finish(s);
}

void explain_job(scheduler *s, const job *j, const tiling *t, int algorithm) {
  static const char *const axes[AXIS_COUNT] = {"y", "x", "channels", "ky", "kx", "depth"};
  if (!wanted(s)) return;
  APPEND(s, "    tiling: %s, algorithm %d (%s)", weft_opcode_find(j->opcode)->name, algorithm,
         compile_algorithms[algorithm - 1].name);
  tile part = tile_largest(j, t);
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    if (j->shape.extent[axis] == 1) continue;
    APPEND(s, ", %s %" PRId64, axes[axis], j->shape.extent[axis]);
    if (t->cuts[axis].pieces > 1)
      APPEND(s, " (%" PRId64 " pieces of up to %" PRId64 ")", t->cuts[axis].pieces, part.count[axis]);
  }
  if (t->interleaved) APPEND(s, ", interleaved");
  if (t->taper) APPEND(s, ", last tile in %d parts", t->taper + 1);
  if (j->corrected) APPEND(s, ", a second pass for the weights' zero points");
  finish(s);
  explain_sram(s, j, t, &part);
}

static void explain_stage(scheduler *s, const chain *c, int index) {
  const stage *st = &c->stages[index];
  const stage_buffer *b = &st->buffer;
  APPEND(s, "    %s %d of %s", st->whole.unfolds ? "unfold:" : "stripes:", st->stripe_count,
         c->how.axis == AXIS_Y ? "rows" : "channels");
  if (index + 1 < c->count)
    APPEND(s, ", through act %" PRId64 " to %" PRId64, b->address, b->address + b->slots * b->slot_bytes);
  finish(s);
  job j = chain_stripe(c, index, stage_typical_stripe(st));
  tiling t = stage_tiling(&s->machine.config, &st->tiles, &j);
  explain_job(s, &j, &t, st->whole.unfolds ? t.algorithm : s->tasks[st->task].algorithm);
}

void explain_chain(scheduler *s, const plan *p, const chain *c) {
  if (!wanted(s)) return;
  FINISH(s, "  a chain of %d layer%s, to the next cost", p->count, p->count > 1 ? "s" : "");
  for (int i = 0; i < c->count; i++) {
    if (i == 0 || c->stages[i].task != c->stages[i - 1].task) explain_task(s, p, c->stages[i].task);
    explain_stage(s, c, i);
  }
}

void explain_braid(scheduler *s, int count, int64_t cycles) {
  if (wanted(s)) FINISH(s, "  the last %d costs are braided, into an estimated %" PRId64 " cycles", count, cycles);
}

void explain_cost(scheduler *s, const plan *p, int64_t instructions, int64_t cycles) {
  if (!wanted(s)) return;
  int64_t jobs = 0;
  for (int i = 0; i < s->tasks[p->first].series_count; i++) jobs += series_length(&s->tasks[p->first].series[i]);
  APPEND(s, "    cost:   %" PRId64 " instructions", instructions);
  if (jobs > 1) APPEND(s, " in %" PRId64 " jobs", jobs);
  FINISH(s, ", an estimated %" PRId64 " cycles", cycles);
}

void explain_vanished_layers(scheduler *s) {
  bool *has_node = wanted(s) ? pool_alloc(&s->memory, s->graph->layer_count, sizeof *has_node) : NULL;
  s->line.failed |= wanted(s) && !has_node;
  if (!has_node) return;
  for (int n = 0; n < s->graph->node_count; n++) has_node[s->graph->nodes[n].layer] = true;
  for (int layer = 0; layer < s->graph->layer_count; layer++) {
    if (has_node[layer]) continue;
    name_layer(s, "", layer);
    FINISH(s, ": folded into a neighbour or a constant, so it has no work of its own");
  }
}
