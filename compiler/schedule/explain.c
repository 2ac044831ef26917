// The text of `weft compile --explain`.
#include <inttypes.h>

#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/tile.h"

static bool wanted(const scheduler *s) { return s->options->compile->explain != NULL; }

static void finish(const scheduler *s, text_buffer *line) {
  s->options->compile->explain(s->options->compile->context, text_string(line));
  text_free(line);
}

static void name_layer(const scheduler *s, text_buffer *line, int layer) {
  text_printf(line, "layer %d ", layer);
  text_quoted(line, s->graph->layers[layer].name);
}

static void name_node(const scheduler *s, text_buffer *line, const graph_node *node) {
  name_layer(s, line, node->layer);
  text_printf(line, " (%s)", graph_op_name(node->op));
}

void explain_step(const scheduler *s) {
  if (!wanted(s)) return;
  text_buffer line = {0};
  text_printf(&line, "step %d, on the %s", s->program->step_count - 1, s->step->on_device ? "device" : "host");
  finish(s, &line);
}

void explain_nodes_without_tasks(const scheduler *s) {
  if (!wanted(s)) return;
  text_buffer line = {0};
  for (int n = s->step->first_node; n < s->step->first_node + s->step->node_count; n++) {
    const graph_node *node = &s->graph->nodes[n];
    if (s->step->on_device && (node->op != GRAPH_RESHAPE || s->tensors[node->output].root == node->output)) continue;
    text_printf(&line, "  ");
    name_node(s, &line, node);
    if (s->step->on_device) {
      text_printf(&line, ": shares its input's bytes");
    } else {
      text_printf(&line, ": on the host, because %s", s->nodes[n].host_reason);
    }
    finish(s, &line);
  }
}

static void describe_home(const scheduler *s, text_buffer *line, int tensor, bool on_chip, bool in_memory) {
  const tensor_state *root = root_of(s, tensor);
  const graph_tensor *t = &s->graph->tensors[tensor];
  char type[WEFT_TYPE_TEXT_BYTES];
  text_printf(line, "%s", weft_type_text(&t->type, type));
  if (on_chip) {
    text_printf(line, ", on chip at %" PRId64 " to %" PRId64, root->chip_address,
                root->chip_address + (int64_t)weft_type_bytes(&t->type));
  }
  if (t->data) {
    text_printf(line, ", constant");
  } else if (in_memory) {
    text_printf(line, ", in region %" PRId64 " at %" PRId64, root->memory.space, root->memory.offset);
  }
  finish(s, line);
}

void explain_task(const scheduler *s, const task *t) {
  if (!wanted(s)) return;
  text_buffer line = {0};
  text_printf(&line, "  ");
  name_node(s, &line, &s->graph->nodes[t->node]);
  finish(s, &line);
  if (t->tail != GRAPH_NONE && t->tail != t->node) {
    text_printf(&line, "    fused:  ");
    name_node(s, &line, &s->graph->nodes[t->tail]);
    text_printf(&line, ", in the drains");
    finish(s, &line);
  }
  if (t->input != GRAPH_NONE) {
    text_printf(&line, "    input:  ");
    describe_home(s, &line, t->input, t->input_on_chip, !t->input_on_chip);
  }
  text_printf(&line, "    output: ");
  describe_home(s, &line, t->output, s->tensors[t->output].on_chip, s->tensors[t->output].in_memory);
}

static void explain_sram(const scheduler *s, const job *j, const tiling *t, const tile *part) {
  const weft_config *config = &s->machine.config;
  const emitter *e = &s->emitter;
  text_buffer line = {0};
  text_printf(&line, "    sram:   %" PRId64 " accumulator rows a tile", tile_acc_rows(config, part));
  tile_input input = tile_unpadded_input(j, t, part);
  if (j->input.at.space != SPACE_ACT && box_bytes(&input.bytes)) {
    text_printf(&line, "; act %" PRId64 " bytes%s in the ring %" PRId64 " to %" PRId64, box_bytes(&input.bytes),
                t->whole_pixels ? " of whole pixels" : "", e->act.begin, e->act.end);
  }
  if (job_has_weights(j)) {
    box weights = tile_weights(config, j, t, part);
    text_printf(&line, "; weight %" PRId64 " of %" PRId64, box_bytes(&weights), e->weight.end);
  }
  if (j->drain.output == WEFT_OUTPUT_ADD) {
    box side = tile_side(j, part);
    text_printf(&line, "; side %" PRId64 " of %" PRId64, box_bytes(&side), e->side.end);
  }
  finish(s, &line);
}

void explain_job(const scheduler *s, const job *j, const tiling *t, int algorithm) {
  static const char *const axes[AXIS_COUNT] = {"y", "x", "channels", "ky", "kx", "depth"};
  if (!wanted(s)) return;
  text_buffer line = {0};
  text_printf(&line, "    tiling: %s, algorithm %d (%s)", weft_opcode_find(j->opcode)->name, algorithm,
              compile_algorithms[algorithm - 1].name);
  tile part = tile_largest(j, t);
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    if (j->shape.extent[axis] == 1) continue;
    text_printf(&line, ", %s %" PRId64, axes[axis], j->shape.extent[axis]);
    if (t->cuts[axis].pieces > 1)
      text_printf(&line, " (%" PRId64 " pieces of up to %" PRId64 ")", t->cuts[axis].pieces, part.count[axis]);
  }
  if (t->interleaved) text_printf(&line, ", interleaved");
  if (t->taper) text_printf(&line, ", last tile in %d parts", t->taper + 1);
  if (j->corrected) text_printf(&line, ", a second pass for the weights' zero points");
  finish(s, &line);
  explain_sram(s, j, t, &part);
}

void explain_cost(const scheduler *s, int64_t jobs, int64_t instructions, int64_t cycles) {
  if (!wanted(s)) return;
  text_buffer line = {0};
  text_printf(&line, "    cost:   %" PRId64 " instructions", instructions);
  if (jobs > 1) text_printf(&line, " in %" PRId64 " jobs", jobs);
  text_printf(&line, ", an estimated %" PRId64 " cycles", cycles);
  finish(s, &line);
}

void explain_vanished_layers(scheduler *s) {
  bool *has_node = wanted(s) ? pool_alloc(&s->memory, s->graph->layer_count, sizeof *has_node) : NULL;
  if (!has_node) return;
  for (int n = 0; n < s->graph->node_count; n++) has_node[s->graph->nodes[n].layer] = true;
  for (int layer = 0; layer < s->graph->layer_count; layer++) {
    if (has_node[layer]) continue;
    text_buffer line = {0};
    name_layer(s, &line, layer);
    text_printf(&line, ": folded into a neighbour or a constant, so it has no work of its own");
    finish(s, &line);
  }
}
