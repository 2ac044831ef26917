#include "driver/cli/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "driver/api/model.h"
#include "driver/cli/cli.h"

const char *table_name(const char *name) {
  size_t length = strlen(name);
  if (length <= TABLE_NAME_WIDTH) return cli_printable(name);
  const char *tail = name + length - (TABLE_NAME_WIDTH - strlen("..."));
  while ((*tail & 0xc0) == 0x80) tail++;  // not inside a UTF-8 character
  const char *shortened = pool_format(&cli_memory, "...%s", tail);
  return cli_printable(shortened ? shortened : tail);
}

static void print_cost(const weft_cost *cost, int64_t overlap_cycles, double utilization) {
  char cycles[TABLE_NUMBER_BYTES], overlap[TABLE_NUMBER_BYTES], macs[TABLE_NUMBER_BYTES], bytes[TABLE_NUMBER_BYTES];
  char share[TABLE_NUMBER_BYTES] = "-", host[TABLE_NUMBER_BYTES];
  if (utilization > 0) snprintf(share, sizeof share, "%.1f%%", 100 * utilization);
  printf("%13s %9s %15s %7s %13s %13s", cost->cycles < 0 ? "-" : table_number(cost->cycles, cycles),
         overlap_cycles > 0 ? table_number(overlap_cycles, overlap) : "-",
         table_number(cost->macs + cost->host_macs, macs), share,
         table_number(cost->bytes_loaded + cost->bytes_stored, bytes),
         cost->host_elements ? table_number(cost->host_elements, host) : "-");
}

static void print_summary(const weft_model *model) {
  const weft_report *report = weft_model_report(model);
  const char *each = report->samples == 1 ? "" : " a sample";
  char number[TABLE_NUMBER_BYTES];
  printf("%s sample%s on %s: ", table_number(report->samples, number), report->samples == 1 ? "" : "s",
         weft_device_backend(model->device));
  if (report->cost.cycles >= 0) {
    printf("%s cycles%s, %.1f%% utilisation, ", table_number(report->cost.cycles / report->samples, number), each,
           100 * report->utilization);
  }
  printf("%s elements and ", table_number(report->cost.host_elements / report->samples, number));
  printf("%s MACs on the host%s, %.2f s of simulation\n",
         table_number(report->cost.host_macs / report->samples, number), each, report->sim_seconds);
}

int table_op_width(const ledger *l) {
  int op_width = (int)strlen("total");
  for (int i = 0; i < l->report.layer_count; i++) {
    int width = (int)strlen(table_name(l->layers[i].op));
    if (width > op_width) op_width = width;
  }
  return op_width;
}

void table_print(const weft_model *model) {
  const weft_report *report = weft_model_report(model);
  int op_width = table_op_width(&model->ledger);
  printf("%5s  %-*s  %-6s %13s %9s %15s %7s %13s %13s  %s\n", "layer", op_width, "op", "where", "cycles", "overlap",
         "MACs", "util", "bytes moved", "host elements", "name");
  for (int i = 0; i < report->layer_count; i++) {
    const weft_layer_report *layer = weft_model_layer_report(model, i);
    printf("%5d  %-*s  %-6s ", i, op_width, table_name(layer->op), table_where(layer, (char[TABLE_NUMBER_BYTES]){0}));
    print_cost(&layer->cost, layer->overlap_cycles, layer->utilization);
    printf("  %s\n", table_name(layer->name));
  }
  printf("%5s  %-*s  %-6s ", "", op_width, "total", "");
  print_cost(&report->cost, 0, report->utilization);
  printf("\n");
  print_summary(model);
}
