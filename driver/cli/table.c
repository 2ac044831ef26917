#include "driver/cli/table.h"

#include <stdio.h>
#include <string.h>

#include "driver/api/model.h"
#include "driver/tools/report/costliest.h"

static bool all_layers;

const cli_option table_options[] = {
    {"all-layers", 0, NULL, "Also list the layers that are fused, merged or folded away", .flag = &all_layers}, {0}};

const char *table_name(const char *name) {
  size_t length = strlen(name);
  if (length <= TABLE_NAME_WIDTH) return cli_printable(name);
  const char *tail = name + length - (TABLE_NAME_WIDTH - strlen("..."));
  while ((*tail & 0xc0) == 0x80) tail++;  // not inside a UTF-8 character
  const char *shortened = pool_format(&cli_memory, "...%s", tail);
  return cli_printable(shortened ? shortened : tail);
}

static void add_titles(columns *table, const table_figures *figures) {
  columns_add(table, "layer"), columns_add(table, "op"), columns_add(table, "where");
  for (int i = 0; i < TABLE_MAX_FIGURES && figures->titles[i]; i++) columns_add(table, "%s", figures->titles[i]);
  columns_add(table, "name");
  table->count = table->cells.count;
  table->on_left = 1U << 1 | 1U << 2 | 1U << (table->count - 1);
}

static void add_layer(columns *table, const ledger *l, const table_figures *figures, int index) {
  const weft_layer_report *layer = &l->layers[index];
  columns_add(table, "%d", index);
  columns_add(table, "%s", table_name(layer->op));
  columns_add(table, "%s", table_where(layer, (char[TABLE_NUMBER_BYTES]){0}));
  figures->add(table, figures->context, index);
  columns_add(table, "%s", table_name(layer->name));
}

static void add_total(columns *table, const table_figures *figures) {
  columns_add(table, "%s", ""), columns_add(table, "total"), columns_add(table, "%s", "");
  figures->add(table, figures->context, TABLE_TOTAL);
  columns_add(table, "%s", "");
}

weft_status table_print_layers(const ledger *l, const table_figures *figures) {
  columns table = {0};
  int hidden = 0;
  add_titles(&table, figures);
  for (int i = 0; i < l->report.layer_count; i++) {
    if (all_layers || ledger_layer_works(l, i)) {
      add_layer(&table, l, figures, i);
    } else {
      hidden++;
    }
  }
  add_total(&table, figures);
  WEFT_TRY(columns_print(&table));
  if (hidden) printf("--all-layers lists %d more, fused, merged or folded away\n", hidden);
  return WEFT_OK;
}

static void add_costs(columns *table, const void *context, int index) {
  const ledger *l = context;
  const weft_layer_report total = {.cost = l->report.cost, .utilization = l->report.utilization};
  const weft_layer_report *layer = index == TABLE_TOTAL ? &total : &l->layers[index];
  columns_add(table, "%s", layer->cost.cycles < 0 ? "-" : TABLE_NUMBER(layer->cost.cycles));
  columns_add_count(table, layer->overlap_cycles);
  columns_add_count(table, layer->cost.macs + layer->cost.host_macs);
  columns_add(table, layer->utilization > 0 ? "%.1f%%" : "-", 100 * layer->utilization);
  columns_add_count(table, layer->cost.bytes_loaded + layer->cost.bytes_stored);
  columns_add_count(table, layer->cost.host_elements);
}

static void print_summary(const weft_model *model) {
  const weft_report *report = weft_model_report(model);
  const char *each = report->samples == 1 ? "" : " a sample";
  printf("%s sample%s on %s: ", TABLE_NUMBER(report->samples), report->samples == 1 ? "" : "s",
         weft_device_backend(model->device));
  if (report->cost.cycles >= 0) {
    printf("%s cycles%s, %.1f%% utilisation, ", TABLE_NUMBER(report->cost.cycles / report->samples), each,
           100 * report->utilization);
  }
  printf("%s elements and ", TABLE_NUMBER(report->cost.host_elements / report->samples));
  printf("%s MACs on the host%s, %.2f s of simulation\n", TABLE_NUMBER(report->cost.host_macs / report->samples), each,
         report->sim_seconds);
}

static weft_status print_costliest(const ledger *l) {
  costly_layers list = costliest_layers(l);
  if (!list.count) return WEFT_OK;
  columns table = {.count = 3, .on_left = 1U << 1 | 1U << 2};
  for (const costly_layer *item = list.items; item < list.items + list.count; item++) {
    columns_add(&table, "%5d", item->layer);
    columns_add(&table, "%s", table_name(l->layers[item->layer].op));
    columns_add(&table, "%s", item->why);
  }
  printf("\nWhat costs most:\n");
  return columns_print(&table);
}

weft_status table_print(const weft_model *model) {
  const ledger *l = &model->ledger;
  table_figures figures = {{"cycles", "overlap", "MACs", "util", "bytes moved", "host elements"}, add_costs, l};
  WEFT_TRY(table_print_layers(l, &figures));
  print_summary(model);
  return print_costliest(l);
}
