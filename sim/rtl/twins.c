#include "sim/rtl/twins.h"

#include <stdlib.h>

#include "sim/rtl/loader.h"
#include "sim/waves/signals.h"
#include "sim/waves/vcd.h"

enum { OWN, OTHER, SIDES, RESET_EDGES = 4, MOST_LISTED = 16 };

typedef struct {
  const core_interface *interface;
  core *instance;
  core_outputs out;
  text_buffer text;
  waves_signals signals;
} twin;

typedef struct {
  const waves_signal *of[SIDES];
} signal_pair;

struct twins {
  twin side[SIDES];
  text_buffer pairs;
  uint64_t time;
};

static void take_text(void *context, const char *bytes, size_t size) { text_append(context, bytes, size); }

static weft_status read_text(twin *t) {
  WEFT_TRY(text_status(&t->text));
  char *at = t->text.bytes, *end = at + t->text.size;
  size_t length;
  t->text.size = 0;
  for (char *line; (line = vcd_next_line(&at, end, &length));) WEFT_TRY(signals_take_vcd(&t->signals, line, length));
  return WEFT_OK;
}

static weft_status start(twin *t, uint64_t power_on_seed, const char *plusargs) {
  if (!(t->instance = t->interface->create(power_on_seed, plusargs))) return WEFT_OUT_OF_MEMORY();
  if (t->interface->save) t->interface->save(t->instance, 0);
  for (int i = 0; i < RESET_EDGES; i++) t->interface->clock(t->instance, &(core_inputs){.reset = true}, &t->out);
  t->interface->start_trace(t->instance, take_text, &t->text);
  return read_text(t);
}

// ---- Which signals

// Once a port differs the other core gets answers to what it did not ask, so the ports always count.
static bool is_wanted(const probe_options *options, const waves_signal *signal) {
  const char *name = signal->name;
  if (name == signal->path || strstr(name, "unnamedblk")) return false;  // outside the core, or a loop's counter
  bool wanted = !options->compared_count || vcd_starts_with(name, "m_axi_") || vcd_starts_with(name, "s_axil_") ||
                strcmp(name, "irq_o") == 0;
  for (int i = 0; i < options->compared_count; i++) wanted |= signals_match(options->compared[i], name);
  return wanted;
}

// Of a net's names, the deepest that is no input is most likely its driver's.
static int rank(const char *name) {
  int depth = 0;
  for (const char *at = name; *at; at++) depth += *at == '.';
  return signals_match_whole("*_i", name) ? -depth - 1 : depth;
}

static int by_net(const void *left, const void *right) {
  const signal_pair *a = left, *b = right;
  for (int side = 0; side < SIDES; side++) {
    if (a->of[side]->net != b->of[side]->net) return a->of[side]->net < b->of[side]->net ? -1 : 1;
  }
  int order = rank(b->of[OWN]->name) - rank(a->of[OWN]->name);
  return order ? order : strcmp(a->of[OWN]->name, b->of[OWN]->name);
}

static int by_name(const void *a, const void *b) {
  return strverscmp(((const signal_pair *)a)->of[OWN]->name, ((const signal_pair *)b)->of[OWN]->name);
}

static void drop_aliases(text_buffer *buffer) {
  signal_pair *pairs = (signal_pair *)buffer->bytes;
  size_t count = buffer->size / sizeof *pairs, kept = 0;
  qsort(pairs, count, sizeof *pairs, by_net);
  for (const signal_pair *p = pairs, *last = NULL; p < pairs + count; p++) {
    if (last && last->of[OWN]->net == p->of[OWN]->net && last->of[OTHER]->net == p->of[OTHER]->net) continue;
    pairs[kept] = *p;
    last = &pairs[kept++];
  }
  qsort(pairs, kept, sizeof *pairs, by_name);
  buffer->size = kept * sizeof *pairs;
}

static weft_status check_patterns(const waves_signals *own, const probe_options *options) {
  for (int i = 0, s; i < options->compared_count; i++) {
    for (s = 0; s < own->count && !signals_match(options->compared[i], own->items[s].name);) s++;
    if (s == own->count) return WEFT_FAIL(WEFT_BAD_INPUT, "no signal matches \"%s\"", options->compared[i]);
  }
  return WEFT_OK;
}

// Both lists are in order of name. A signal that one core lacks, or has in another width, is left out.
static weft_status pair_signals(twins *self, const probe_options *options) {
  const waves_signals *own = &self->side[OWN].signals, *other = &self->side[OTHER].signals;
  WEFT_TRY(check_patterns(own, options));
  for (int a = 0, b = 0; a < own->count && b < other->count;) {
    signal_pair pair = {{&own->items[a], &other->items[b]}};
    int order = strverscmp(pair.of[OWN]->name, pair.of[OTHER]->name);
    a += order <= 0, b += order >= 0;
    if (order || pair.of[OWN]->width != pair.of[OTHER]->width || !is_wanted(options, pair.of[OWN])) continue;
    text_append(&self->pairs, &pair, sizeof pair);
  }
  if (self->pairs.size) drop_aliases(&self->pairs);
  return text_status(&self->pairs);
}

weft_status twins_create(const core_interface *own, uint64_t power_on_seed, const char *plusargs,
                         const probe_options *options, twins **created) {
  twins *self = *created = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  self->side[OWN].interface = own;
  weft_device_options other = {.core = options->against, .config = &own->config};
  WEFT_TRY(core_choose(&other, &self->side[OTHER].interface));
  WEFT_TRY(start(&self->side[OWN], power_on_seed, plusargs));
  WEFT_TRY(start(&self->side[OTHER], power_on_seed, ""));
  return pair_signals(self, options);
}

void twins_destroy(twins *self) {
  if (!self) return;
  for (twin *t = self->side; t < self->side + SIDES; t++) {
    if (t->instance) t->interface->stop_trace(t->instance);
    if (t->instance) t->interface->destroy(t->instance);
    text_free(&t->text);
    signals_free(&t->signals);
  }
  text_free(&self->pairs);
  free(self);
}

void twins_power_on(twins *self) {
  for (twin *t = self->side; t < self->side + SIDES; t++) {
    if (t->interface->restore) t->interface->restore(t->instance, 0);
  }
}

// ---- Comparing

static void list_pair(const twins *self, const signal_pair *pair, text_buffer *list) {
  text_printf(list, "\n  %s: ", pair->of[OWN]->name);
  signals_print_hex(&self->side[OWN].signals, pair->of[OWN], list);
  text_printf(list, " against ");
  signals_print_hex(&self->side[OTHER].signals, pair->of[OTHER], list);
}

static weft_status compare(const twins *self) {
  const waves_signals *own = &self->side[OWN].signals, *other = &self->side[OTHER].signals;
  const signal_pair *pairs = (const signal_pair *)self->pairs.bytes;
  text_buffer list = {0};
  int count = 0;
  for (const signal_pair *p = pairs; p < pairs + self->pairs.size / sizeof *p; p++) {
    if (memcmp(signals_value(own, p->of[OWN]), signals_value(other, p->of[OTHER]), p->of[OWN]->width) == 0) continue;
    if (count++ < MOST_LISTED) list_pair(self, p, &list);
  }
  if (count > MOST_LISTED) text_printf(&list, "\n  and %d more", count - MOST_LISTED);
  if (count)
    weft_set_error("the cores first differ in %d signal%s:%s", count, count > 1 ? "s" : "", text_string(&list));
  text_free(&list);
  return count ? WEFT_MISMATCH : WEFT_OK;
}

// A failed assertion is not reported here: the device's core reports its own, and the other's follows a difference.
weft_status twins_clock(twins *self, const core_inputs *in) {
  self->time += 2;
  for (twin *t = self->side; t < self->side + SIDES; t++) {
    t->interface->sample(t->instance, in, self->time, 1);
    t->interface->clock(t->instance, in, &t->out);
    WEFT_TRY(read_text(t));
  }
  return compare(self);
}
