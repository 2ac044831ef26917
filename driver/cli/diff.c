#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/api/model.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"
#include "driver/cli/cli.h"
#include "driver/cli/table.h"

enum { BEFORE, AFTER, SIDES };
enum { REPORT_LIMIT = 256 << 20 };

static int64_t top = 20;
static const char *rank_by = "cycles";

static const cli_option options[] = {
    {"top", 0, "N", "Show the N layers that changed most (default 20; 0 for all)", .number = &top},
    {"by", 0, "KEY", "Rank by cycles (default), bytes, stalls or host", .text = &rank_by},
    {0}};

static const char *const ranking_keys[] = {"cycles", "bytes", "stalls", "host"};
enum { CYCLES, BYTES, STALLS, HOST, KEY_COUNT };

// Per sample, so that runs of different lengths compare.
typedef struct {
  bool present;
  double cycles, bytes, states[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
  double host_elements;  // NAN if the report does not have them
  bool on_host;
} figures;

typedef struct {
  int index;
  const char *name, *op;
  figures sides[SIDES];
  int stall_queue, stall_state;  // the stall that changed most
  double changes[KEY_COUNT];     // 0 where a count is missing
} row;

static const char *string_of(const json_t *object, const char *key) {
  const char *value = json_string_value(json_object_get(object, key));
  return value ? value : "";
}

static double number_of(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static weft_status read_report(const char *path, json_t **report) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, REPORT_LIMIT, &bytes, &size));
  size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  json_error_t error;
  weft_status status = lines_check_text(path, bytes, size);
  *report = status != WEFT_OK ? NULL : json_loadb((const char *)bytes + mark, size - mark, 0, &error);
  free(bytes);
  WEFT_TRY(status);
  if (!*report) return WEFT_FAIL(WEFT_BAD_INPUT, "%s:%d: not JSON: %s", path, error.line, error.text);
  const json_t *cycles = json_object_get(*report, "cycles");
  if (!json_is_array(json_object_get(*report, "layers")) || !(json_is_number(cycles) || json_is_null(cycles))) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s has no cycles and layers: it is not from `weft run --report`", path);
  }
  if (number_of(*report, "version") > REPORT_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "%s has version %g, and this Weft reads up to version %d", path,
                     number_of(*report, "version"), REPORT_VERSION);
  }
  if (json_is_number(cycles)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s has no cycle counts: its back end, %s, has no timing", path,
                   string_of(*report, "backend"));
}

static figures read_figures(const json_t *report, const json_t *cost) {
  double samples = fmax(number_of(report, "samples"), 1);
  figures f = {.present = true, .cycles = number_of(cost, "cycles") / samples};
  f.bytes = (number_of(cost, "bytes_loaded") + number_of(cost, "bytes_stored")) / samples;
  const json_t *host = json_object_get(cost, "host_elements");
  f.host_elements = json_is_number(host) ? json_number_value(host) / samples : NAN;
  f.on_host = strcmp(string_of(cost, "where"), "host") == 0;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    const json_t *states = json_object_get(json_object_get(cost, "states"), weft_queue_values[q].name);
    for (int s = 0; s < WEFT_STATE_COUNT; s++) f.states[q][s] = number_of(states, weft_state_values[s].name) / samples;
  }
  return f;
}

// When one queue is slow the others wait for it, so a wait counts only for the compute queue, whose time matters.
static bool is_stall(int queue, int state) {
  if (state == WEFT_STATE_RUN) return false;
  return queue == WEFT_QUEUE_COMPUTE || state == WEFT_STATE_MEMORY || state == WEFT_STATE_CONFLICT;
}

static double host_change(const row *r) { return r->sides[AFTER].host_elements - r->sides[BEFORE].host_elements; }

static bool has_moved(const row *r) {
  return r->sides[BEFORE].present && r->sides[AFTER].present && r->sides[BEFORE].on_host != r->sides[AFTER].on_host;
}

static bool has_changed(const row *r) {
  bool changed = !r->sides[BEFORE].present || !r->sides[AFTER].present || has_moved(r);
  for (int key = 0; key < KEY_COUNT; key++) changed |= r->changes[key] != 0;
  return changed;
}

static void find_changes(row *r) {
  const figures *before = &r->sides[BEFORE], *after = &r->sides[AFTER];
  r->changes[CYCLES] = after->cycles - before->cycles;
  r->changes[BYTES] = after->bytes - before->bytes;
  r->changes[HOST] = isnan(host_change(r)) ? 0 : host_change(r);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    for (int s = 0; s < WEFT_STATE_COUNT; s++) {
      double change = after->states[q][s] - before->states[q][s];
      if (!is_stall(q, s) || fabs(change) <= fabs(r->changes[STALLS])) continue;
      r->changes[STALLS] = change;
      r->stall_queue = q;
      r->stall_state = s;
    }
  }
}

// Pairs layers by name and operator, in order. The search starts after the last match, so like models take one step.
static int pair_layers(json_t *const *reports, row *rows) {
  int count = 0, earlier = 0, next = 0;
  for (int side = BEFORE; side < SIDES; side++) {
    size_t index;
    const json_t *layer;
    json_array_foreach(json_object_get(reports[side], "layers"), index, layer) {
      row fresh = {.index = (int)index, .name = string_of(layer, "name"), .op = string_of(layer, "op")}, *r = NULL;
      for (int tried = 0; tried < earlier && !r; tried++, next = (next + 1) % earlier) {
        row *old = &rows[next];
        if (!old->sides[side].present && strcmp(old->name, fresh.name) == 0 && strcmp(old->op, fresh.op) == 0) r = old;
      }
      if (!r) *(r = &rows[count++]) = fresh;
      r->sides[side] = read_figures(reports[side], layer);
    }
    earlier = count;
  }
  return count;
}

static int by_change(const void *a, const void *b, void *key) {
  const row *first = a, *second = b;
  for (int i = 0; i < KEY_COUNT; i++) {
    int k = (*(const int *)key + i) % KEY_COUNT;
    if (fabs(first->changes[k]) != fabs(second->changes[k]))
      return fabs(first->changes[k]) > fabs(second->changes[k]) ? -1 : 1;
  }
  return first->index - second->index;
}

static void print_amount(int width, double value, bool with_sign) {
  char text[TABLE_NUMBER_BYTES + 1];
  int64_t whole = llround(fmax(fmin(value, 1e18), -1e18));
  snprintf(text, sizeof text, "%s%s", with_sign && whole > 0 ? "+" : "", TABLE_NUMBER(whole));
  printf(" %*s", width, isnan(value) ? "unknown" : text);
}

static void print_row(const row *r) {
  printf(r->index < 0 ? "total" : "%5d", r->index);
  for (int side = BEFORE; side < SIDES; side++) {
    if (r->sides[side].present) {
      print_amount(12, r->sides[side].cycles, false);
    } else {
      printf(" %12s", "absent");
    }
  }
  print_amount(12, r->changes[CYCLES], true);
  printf(r->sides[BEFORE].cycles ? " %+7.1f%%" : "         ",
         100 * r->changes[CYCLES] / fmax(r->sides[BEFORE].cycles, 1e-9));
  print_amount(12, r->changes[BYTES], true);
  print_amount(12, r->changes[STALLS], true);
  bool stalls = r->changes[STALLS] != 0;
  printf(" %-7s %-12s", stalls ? weft_queue_values[r->stall_queue].name : "",
         stalls ? weft_state_values[r->stall_state].name : "");
  print_amount(13, host_change(r), true);
  const char *move = r->sides[AFTER].on_host ? " (moved to the host)" : " (moved to the device)";
  printf("  %s %s%s\n", table_name(r->op), table_name(r->name), has_moved(r) ? move : "");
}

static weft_status print_differences(json_t *const *reports, int key) {
  size_t most = json_array_size(json_object_get(reports[BEFORE], "layers")) +
                json_array_size(json_object_get(reports[AFTER], "layers"));
  row *rows = pool_alloc(&cli_memory, most, sizeof *rows), total = {.index = -1, .name = "", .op = ""};
  if (!rows) return WEFT_NO_MEMORY;
  int count = pair_layers(reports, rows), changed = 0;
  for (int i = 0; i < count; i++) find_changes(&rows[i]);
  qsort_r(rows, (size_t)count, sizeof *rows, by_change, &key);
  printf("%5s %12s %12s %12s %8s %12s %12s %-20s %13s  %s\n", "layer", "cycles in A", "cycles in B", "change", "",
         "bytes moved", "stall", "reason", "host elements", "op and name");
  for (const row *r = rows; r < rows + count; r++) {
    if (has_changed(r) && (++changed <= top || !top)) print_row(r);
  }
  for (int side = BEFORE; side < SIDES; side++) total.sides[side] = read_figures(reports[side], reports[side]);
  find_changes(&total);
  print_row(&total);
  printf("%d of %d layers changed; figures are for one sample; host elements are", changed, count);
  for (int side = BEFORE; side < SIDES; side++) {
    print_amount(0, total.sides[side].host_elements, false);
    printf(side == BEFORE ? " in A and" : " in B\n");
  }
  return WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count;
  int key = CYCLES;
  while (key < KEY_COUNT && strcmp(rank_by, ranking_keys[key]) != 0) key++;
  if (key == KEY_COUNT)
    return WEFT_FAIL(WEFT_BAD_INPUT, "--by: expected cycles, bytes, stalls or host, got \"%s\"", rank_by);
  json_t *reports[SIDES] = {0};
  weft_status status = read_report(operands[BEFORE], &reports[BEFORE]);
  if (status == WEFT_OK) status = read_report(operands[AFTER], &reports[AFTER]);
  if (status == WEFT_OK) status = print_differences(reports, key);
  json_decref(reports[BEFORE]);
  json_decref(reports[AFTER]);
  return status;
}

CLI_COMMAND(.name = "diff", .operands = "A.json B.json", .least = 2, .most = 2,
            .summary = "Rank layers by how they changed between two reports", .groups = {options}, .run = run)
