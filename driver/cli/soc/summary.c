#include "driver/cli/soc/summary.h"

#include "driver/api/report.h"
#include "driver/cli/table.h"

#define NUMBER(value) table_number(value, (char[TABLE_NUMBER_BYTES]){0})

static report_processor processor_of(const session *s) {
  report_processor processor = {"VexRiscv RV32IMAC", s->load_cycles, 0, s->host_cycles};
  for (int i = 0; i < s->ledger.report.layer_count || i == 0; i++) processor.cycles += s->host_cycles[i];
  return processor;
}

static void print_cost(const weft_cost *cost, int64_t host_cycles) {
  printf("%13s %13s %13s", NUMBER(cost->cycles), host_cycles ? NUMBER(host_cycles) : "-",
         cost->host_elements ? NUMBER(cost->host_elements) : "-");
}

static void print_layers(const session *s, int op_width) {
  printf("%5s  %-*s  %-6s %13s %13s %13s  %s\n", "layer", op_width, "op", "where", "cycles", "host cycles",
         "host elements", "name");
  for (int i = 0; i < s->ledger.report.layer_count; i++) {
    const weft_layer_report *layer = &s->ledger.layers[i];
    printf("%5d  %-*s  %-6s ", i, op_width, table_name(layer->op), table_where(layer, (char[TABLE_NUMBER_BYTES]){0}));
    print_cost(&layer->cost, s->host_cycles[i]);
    printf("  %s\n", table_name(layer->name));
  }
}

void summary_print(const session *s) {
  const weft_report *report = &s->ledger.report;
  report_processor processor = processor_of(s);
  int op_width = table_op_width(&s->ledger);
  print_layers(s, op_width);
  printf("%5s  %-*s  %-6s ", "", op_width, "total", "");
  print_cost(&report->cost, processor.cycles);
  printf("\n%s sample%s on soc: %s cycles and %s host cycles%s, after %s to load; %.2f s of simulation\n",
         NUMBER(report->samples), report->samples == 1 ? "" : "s", NUMBER(report->cost.cycles / report->samples),
         NUMBER(processor.cycles / report->samples), report->samples == 1 ? "" : " a sample", NUMBER(s->load_cycles),
         report->sim_seconds);
}

weft_status summary_save(const session *s, const char *path) {
  report_processor processor = processor_of(s);
  text_buffer json = {0};
  report_json(&s->ledger, &(report_source){"soc", soc_rtl_hash, &processor}, &json);
  return text_save(&json, path);
}
