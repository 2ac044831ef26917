// A core that wraps the one in $WEFT_WATCHED_CORE, and notes from its trace which bits rise and which fall. Verilator's
// own toggle coverage counts one edge as a toggle, leaves out wide signals and generate blocks, and compiles slowly.
//
// At exit, $WEFT_TOGGLES gets a line for each net: its names, joined by commas, and a digit for each bit from the
// lowest. The digit is 1 if the bit rose, plus 2 if it fell.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/rtl/core.h"

enum { MOST_NETS = 1 << 22, LINE_BYTES = 1 << 16, ROSE = 1, FELL = 2 };

typedef struct {
  char *names, *value, *edges;  // the last two from the highest bit, as in a VCD file
  int bits;
} net;

// One core is traced at a time.
static struct {
  core *instance;
  uint64_t time;
  char line[LINE_BYTES], scope[LINE_BYTES];
  size_t line_bytes;
} traced;

static net nets[MOST_NETS];  // by their codes in the trace
static bool declared;
static const core_interface *inner;
__attribute__((visibility("default"))) core_interface wrapper __asm__("verilated_core");

static void require(bool holds, const char *problem) {
  if (holds) return;
  fprintf(stderr, "toggles: %s\n", problem);
  _Exit(2);
}

static net *net_of(const char *code) {
  size_t index = 0;
  for (size_t i = strlen(code); i--;) index = 94 * index + (size_t)(code[i] - ' ');
  require(index < MOST_NETS, "too many nets");
  return &nets[index];
}

static void declare(const char *line) {
  char code[16], name[256], *names;
  int bits;
  if (sscanf(line, " $scope %*s %255s", name) == 1) {
    size_t used = strlen(traced.scope);
    snprintf(traced.scope + used, sizeof traced.scope - used, "/%s", name);
  }
  if (strstr(line, "$upscope")) *strrchr(traced.scope, '/') = '\0';
  if (strstr(line, "$enddefinitions")) declared = true;
  if (sscanf(line, " $var %*s %d %15s %255s", &bits, code, name) != 3) return;
  net *n = net_of(code);
  require(asprintf(&names, "%s,%s/%s", n->names ? n->names : "", traced.scope, name) > 0, "out of memory");
  free(n->names);
  n->names = names;
  if (n->bits) return;
  *n = (net){names, calloc(bits, 1), calloc(bits, 1), bits};
  require(n->value && n->edges, "out of memory");
}

static void change(net *n, const char *value) {
  // The first sample of a core only sets the values.
  if (traced.time > 0) {
    for (int i = 0; i < n->bits; i++) n->edges[i] |= (value[i] > n->value[i]) * ROSE | (value[i] < n->value[i]) * FELL;
  }
  memcpy(n->value, value, n->bits);
}

static void take_line(const char *line) {
  if (!declared) declare(line);
  if (*line == 'b') change(net_of(strchr(line, ' ') + 1), line + 1);
  if (*line == '0' || *line == '1') change(net_of(line + 1), line);
}

static void take_text(void *context, const char *bytes, size_t size) {
  (void)context;
  for (const char *end = bytes + size; bytes < end;) {
    const char *newline = memchr(bytes, '\n', end - bytes);
    size_t taken = (newline ? newline : end) - bytes;
    require(traced.line_bytes + taken < LINE_BYTES, "a line of the trace is too long");
    memcpy(traced.line + traced.line_bytes, bytes, taken);
    traced.line[traced.line_bytes += taken] = '\0';
    if (!newline) return;
    take_line(traced.line);
    traced.line_bytes = 0;
    bytes = newline + 1;
  }
}

// Every core wakes with zeros: random contents would toggle bits that no test has reached.
static core *create(uint64_t power_on_seed, const char *plusargs) {
  (void)power_on_seed;
  require(!traced.instance, "only one device may be open");
  traced.time = 0;
  if ((traced.instance = inner->create(0, plusargs))) inner->start_trace(traced.instance, take_text, NULL);
  return traced.instance;
}

static void destroy(core *self) {
  inner->stop_trace(self);
  inner->destroy(self);
  traced.instance = NULL;
}

static const char *clock_once(core *self, const core_inputs *in, core_outputs *out) {
  inner->sample(self, in, traced.time, 1);
  traced.time += 2;
  return inner->clock(self, in, out);
}

static void write_toggles(void) {
  FILE *file = fopen(getenv("WEFT_TOGGLES"), "w");
  require(file, "cannot write $WEFT_TOGGLES");
  for (const net *n = nets; n < nets + MOST_NETS; n++) {
    if (!n->bits) continue;
    fprintf(file, "%s ", n->names + 1);
    for (int i = n->bits; i--;) fputc('0' + n->edges[i], file);
    fputc('\n', file);
  }
  require(fclose(file) == 0, "cannot write $WEFT_TOGGLES");
}

__attribute__((constructor)) static void wrap(void) {
  const char *path = getenv("WEFT_WATCHED_CORE");
  void *library = path && getenv("WEFT_TOGGLES") ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  inner = library ? dlsym(library, "verilated_core") : NULL;
  require(inner, "set WEFT_WATCHED_CORE to a Verilated core, and WEFT_TOGGLES to a file");
  wrapper = *inner;
  wrapper.create = create;
  wrapper.destroy = destroy;
  wrapper.clock = clock_once;
  atexit(write_toggles);
}
