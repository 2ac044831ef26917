#include "driver/cli/soc/summary.h"

#include "driver/api/report.h"
#include "driver/cli/table.h"

static report_processor processor_of(const session *s) {
  report_processor processor = {"VexRiscv RV32IMAC", s->load_cycles, 0, s->host_cycles};
  for (int i = 0; i < s->ledger.report.layer_count || i == 0; i++) processor.cycles += s->host_cycles[i];
  return processor;
}

static void add_costs(columns *table, const void *context, int layer) {
  const session *s = context;
  const weft_cost *cost = layer == TABLE_TOTAL ? &s->ledger.report.cost : &s->ledger.layers[layer].cost;
  columns_add(table, "%s", TABLE_NUMBER(cost->cycles));
  columns_add_count(table, layer == TABLE_TOTAL ? processor_of(s).cycles : s->host_cycles[layer]);
  columns_add_count(table, cost->host_elements);
}

weft_status summary_print(const session *s) {
  const weft_report *report = &s->ledger.report;
  report_processor processor = processor_of(s);
  WEFT_TRY(table_print_layers(&s->ledger, &(table_figures){{"cycles", "host cycles", "host elements"}, add_costs, s}));
  printf("%s sample%s on soc: %s cycles and %s host cycles%s, after %s to load; %.2f s of simulation\n",
         TABLE_NUMBER(report->samples), report->samples == 1 ? "" : "s",
         TABLE_NUMBER(report->cost.cycles / report->samples), TABLE_NUMBER(processor.cycles / report->samples),
         report->samples == 1 ? "" : " a sample", TABLE_NUMBER(s->load_cycles), report->sim_seconds);
  return WEFT_OK;
}

weft_status summary_save(const session *s, const char *path) {
  report_processor processor = processor_of(s);
  text_buffer json = {0};
  report_json(&s->ledger, &(report_source){"soc", soc_rtl_hash, &processor}, &json);
  return text_save(&json, path);
}
