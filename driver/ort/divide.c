#include "driver/ort/divide.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct place {
  bool taken;
  bool is_constant;  // it depends on no input of the graph
  bool is_wanted;    // a node that is taken reads it
  int stage;         // how often a path to it has left Weft
  int deadline;      // the latest stage that its readers allow
  struct place *leader;
  view_part *part;
} place;

typedef struct {
  view *v;
  const weft_session *session;
  place *places;  // one for each node
  view_node **members;
  view_part *parts;
  size_t part_count;
  view_value **ports;  // room for one part's inputs and outputs
  weft_type *types;
  bool *verdicts;
} division;

static size_t read_count(const view_node *node) { return node->inputs.count + node->captured.count; }

static view_value *read_value(const view_node *node, size_t i) {
  return i < node->inputs.count ? node->inputs.items[i] : node->captured.items[i - node->inputs.count];
}

static place *place_of(const division *d, const view_node *node) { return &d->places[node - d->v->nodes]; }

// The place of the node that makes the node's operand, or NULL.
static place *source(const division *d, const view_node *node, size_t i) {
  const view_value *value = i < read_count(node) ? read_value(node, i) : NULL;
  return value && value->producer ? place_of(d, value->producer) : NULL;
}

static bool is(const view_node *node, const char *op) { return strcmp(node->proto.op_type, op) == 0; }

static void leave(const division *d, const view_node *node, const char *reason) {
  const char *name = *node->proto.name || !node->proto.n_output ? node->proto.name : node->proto.output[0];
  if (place_of(d, node)->taken) weft_leave_node(name, node->proto.op_type, reason);
  place_of(d, node)->taken = false;
}

static void start(division *d, const view_node *node) {
  place *p = place_of(d, node);
  *p = (place){.taken = !node->is_assigned, .is_constant = true};
  for (size_t i = 0; i < read_count(node); i++) {
    const view_value *value = read_value(node, i);
    p->is_constant &= !value || value->constant || (value->producer && source(d, node, i)->is_constant);
  }
  if (node->obstacle) leave(d, node, node->obstacle);
}

// ---- Quantised groups stay whole, on whichever side their middle is, since that decides how they round

static bool goes_with_readers(const division *d, const view_node *node) {
  return is(node, "DequantizeLinear") || place_of(d, node)->is_constant;
}

static bool follows_left(const division *d, const view_node *node) {
  return source(d, node, 0) && !source(d, node, 0)->taken;
}

static bool is_stranded(const division *d, const view_node *node) {
  if (is(node, "QuantizeLinear") && follows_left(d, node)) return true;
  if (!goes_with_readers(d, node) || place_of(d, node)->is_wanted) return false;
  const view_value *result = node->outputs.count ? node->outputs.items[0] : NULL;
  return !result || !result->is_output || follows_left(d, node) || place_of(d, node)->is_constant;
}

static bool leave_stranded(division *d) {
  bool any = false;
  for (size_t n = 0; n < d->v->node_count; n++) d->places[n].is_wanted = false;
  for (const view_node *node = d->v->nodes + d->v->node_count; node-- > d->v->nodes;) {
    if (place_of(d, node)->taken && is_stranded(d, node)) leave(d, node, "it serves a node that was left"), any = true;
    for (size_t i = 0; place_of(d, node)->taken && i < read_count(node); i++)
      if (source(d, node, i)) source(d, node, i)->is_wanted = true;
  }
  return any;
}

// ---- Parts

static void place_early(division *d, const view_node *node) {
  place *p = place_of(d, node);
  p->stage = 0, p->deadline = INT_MAX, p->leader = p, p->part = NULL;
  for (size_t i = 0; i < read_count(node); i++) {
    const place *from = source(d, node, i);
    int stage = from ? from->stage + (from->taken && !p->taken) : 0;
    if (stage > p->stage) p->stage = stage;
  }
}

static void sink(division *d, const view_node *node) {
  place *p = place_of(d, node);
  if (p->taken && goes_with_readers(d, node) && p->deadline != INT_MAX) p->stage = p->deadline;
  for (size_t i = 0; i < read_count(node); i++) {
    place *from = source(d, node, i);
    if (from && p->stage - !p->taken < from->deadline) from->deadline = p->stage - !p->taken;
  }
}

static place *leader(place *p) {
  while (p->leader != p) p = p->leader = p->leader->leader;
  return p;
}

static void join(division *d, const view_node *node) {
  place *p = place_of(d, node);
  for (size_t i = 0; p->taken && i < read_count(node); i++) {
    place *from = source(d, node, i);
    if (from && from->taken && from->stage == p->stage) leader(p)->leader = leader(from);
  }
}

// Counts each part's nodes, shares out the room, and then lists them.
static void list_parts(division *d) {
  place *end = d->places + d->v->node_count;
  d->part_count = 0;
  for (place *p = d->places; p < end; p++) {
    if (!p->taken) continue;
    if (!leader(p)->part) *(leader(p)->part = &d->parts[d->part_count++]) = (view_part){0};
    (p->part = leader(p)->part)->node_count++;
  }
  view_node **room = d->members;
  for (view_part *part = d->parts; part < d->parts + d->part_count; part++)
    part->nodes = room, room += part->node_count, part->node_count = 0;
  for (place *p = d->places; p < end; p++)
    if (p->taken) p->part->nodes[p->part->node_count++] = &d->v->nodes[p - d->places];
}

static void form_parts(division *d) {
  const view_node *first = d->v->nodes, *end = first + d->v->node_count;
  while (leave_stranded(d)) continue;
  for (const view_node *node = first; node < end; node++) place_early(d, node);
  for (const view_node *node = end; node-- > first;) sink(d, node);
  for (const view_node *node = first; node < end; node++) join(d, node);
  list_parts(d);
}

// ---- Asking

static bool comes_from(const division *d, const view_value *value, const view_part *part) {
  return value->producer && place_of(d, value->producer)->part == part;
}

static void list_once(view_values *list, view_value *value, int walk) {
  if (value->mark != walk) list->items[list->count++] = value;
  value->mark = walk;
}

static void find_ports(division *d, view_part *part) {
  int walk = ++d->v->walks;
  part->inputs = (view_values){0, d->ports}, part->outputs = (view_values){0, d->ports + d->v->value_count};
  for (const view_node *node = d->v->nodes; node < d->v->nodes + d->v->node_count; node++) {
    bool inside = place_of(d, node)->part == part;
    for (size_t i = 0; i < read_count(node); i++) {
      view_value *value = read_value(node, i);
      if (value && !value->constant && comes_from(d, value, part) != inside)
        list_once(inside ? &part->inputs : &part->outputs, value, walk);
    }
    for (size_t i = 0; inside && i < node->outputs.count; i++)
      if (node->outputs.items[i] && node->outputs.items[i]->is_output)
        list_once(&part->outputs, node->outputs.items[i], walk);
  }
}

static weft_status ask(division *d, view_part *part, bool *settled) {
  find_ports(d, part);
  weft_candidate candidate = {sizeof candidate, .inputs = d->types, (int)part->inputs.count, (int)part->node_count};
  for (size_t i = 0; i < part->inputs.count; i++) {
    ort_convert_type(&part->inputs.items[i]->type, &d->types[i]);
    candidate.guessed |= part->inputs.items[i]->is_open;
  }
  uint8_t *bytes;
  WEFT_TRY(view_write(d->v, part, &bytes, &candidate.byte_count));
  candidate.bytes = bytes;
  memset(d->verdicts, true, part->node_count);
  weft_status status = weft_session_ask(d->session, &candidate, d->verdicts);
  free(bytes);
  for (size_t n = 0; n < part->node_count; n++) *settled &= place_of(d, part->nodes[n])->taken = d->verdicts[n];
  return status;
}

static weft_status make_room(division *d) {
  view *v = d->v;
  VIEW_NEW(v, d->places, v->node_count);
  VIEW_NEW(v, d->members, v->node_count);
  VIEW_NEW(v, d->parts, v->node_count);
  VIEW_NEW(v, d->verdicts, v->node_count);
  VIEW_NEW(v, d->ports, 2 * v->value_count);
  VIEW_NEW(v, d->types, v->value_count);
  return WEFT_OK;
}

weft_status divide(view *v, const weft_session *session, view_part **parts, size_t *count) {
  division d = {v, session, .part_count = 0};
  WEFT_TRY(make_room(&d));
  for (size_t n = 0; n < v->node_count; n++) start(&d, &v->nodes[n]);
  for (bool settled = false; !settled;) {
    settled = true;
    form_parts(&d);
    for (size_t i = 0; i < d.part_count; i++) WEFT_TRY(ask(&d, &d.parts[i], &settled));
  }
  *parts = d.parts, *count = d.part_count;
  return WEFT_OK;
}
