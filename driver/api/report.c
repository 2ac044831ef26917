// A model's report, as structs and as JSON.
#include "driver/api/report.h"

#include <inttypes.h>

#include "driver/api/arguments.h"
#include "driver/api/energy/figures.h"
#include "driver/api/model.h"

const weft_report *weft_model_report(const weft_model *model) { return &model->ledger.report; }

const weft_layer_report *weft_model_layer_report(const weft_model *model, int layer) {
  return layer >= 0 && layer < model->ledger.report.layer_count ? &model->ledger.layers[layer] : NULL;
}

void weft_model_clear_report(weft_model *model) { ledger_clear(&model->ledger); }

static void print_states(const weft_cost *cost, text_buffer *json) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    text_printf(json, "%s\"%s\": ", q ? ", " : "{", weft_queue_values[q].name);
    for (int s = 0; s < WEFT_STATE_COUNT; s++) {
      text_printf(json, "%s\"%s\": %" PRId64, s ? ", " : "{", weft_state_values[s].name, cost->state_cycles[q][s]);
    }
    text_printf(json, "}");
  }
  text_printf(json, "}");
}

static void print_energy(const weft_cost *cost, const char *gap, text_buffer *json) {
  for (int i = 0; i < ENERGY_FIGURES; i++) {
    text_printf(json, ",%s\"%s\": %s", gap, energy_keys[i], cost->cycles < 0 ? "null" : ENERGY_NJ(&cost->energy, i));
  }
}

static void print_cost(const weft_cost *cost, double utilization, const char *gap, text_buffer *json) {
  if (cost->cycles < 0) {
    text_printf(json, "\"cycles\": null,%s\"utilization\": null", gap);
  } else {
    text_printf(json, "\"cycles\": %" PRId64 ",%s\"utilization\": ", cost->cycles, gap);
    text_real(json, utilization);
  }
  print_energy(cost, gap, json);
  text_printf(json, ",%s\"macs\": %" PRId64 ",%s\"host_macs\": %" PRId64, gap, cost->macs, gap, cost->host_macs);
  text_printf(json, ",%s\"host_elements\": %" PRId64, gap, cost->host_elements);
  text_printf(json, ",%s\"bytes_loaded\": %" PRId64 ",%s\"bytes_stored\": %" PRId64 ",%s\"states\": ", gap,
              cost->bytes_loaded, gap, cost->bytes_stored, gap);
  if (cost->cycles < 0) {
    text_printf(json, "null");
  } else {
    print_states(cost, json);
  }
}

static void print_optional(const char *key, bool present, int64_t value, text_buffer *json) {
  text_printf(json, present ? "\"%s\": %" PRId64 ", " : "\"%s\": null, ", key, value);
}

static void print_layer(const ledger *l, int index, const report_processor *processor, text_buffer *json) {
  const weft_layer_report *layer = &l->layers[index];
  text_printf(json, "{\"name\": ");
  text_quoted(json, layer->name);
  text_printf(json, ", \"op\": ");
  text_quoted(json, layer->op);
  text_printf(json, ", \"where\": \"%s\", \"host_helps\": %s, \"folded\": %s, ", layer->on_host ? "host" : "device",
              layer->host_helps ? "true" : "false", layer->folded ? "true" : "false");
  print_optional("merged_into", layer->merged_into >= 0, layer->merged_into, json);
  print_optional("algorithm", layer->algorithm != 0, layer->algorithm, json);
  print_optional("overlap_cycles", layer->overlap_cycles >= 0, layer->overlap_cycles, json);
  if (processor) print_optional("host_cycles", true, processor->layer_cycles[index], json);
  print_cost(&layer->cost, layer->utilization, " ", json);
  text_printf(json, "}");
}

static void print_processor(const report_processor *processor, text_buffer *json) {
  text_printf(json, "\"processor\": \"%s\",\n  \"load_cycles\": %" PRId64 ",\n  \"host_cycles\": %" PRId64 ",\n  ",
              processor->name, processor->load_cycles, processor->cycles);
}

void report_json(const ledger *l, const report_source *source, text_buffer *json) {
  const weft_config *config = &l->program->config;
  const weft_report *report = &l->report;
  text_printf(json, "{\n  \"version\": %d,\n  \"weft_version\": \"%s\",\n  \"backend\": \"%s\",\n", REPORT_VERSION,
              WEFT_VERSION, source->backend);
  text_printf(json, "  \"rtl_hash\": \"%s\",\n  \"config\": ", source->rtl_hash);
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    text_printf(json, "%s\"%s\": %u", i ? ", " : "{", weft_parameters[i].name, weft_config_get(config, i));
  }
  text_printf(json, "},\n  \"samples\": %" PRId64 ",\n  \"sim_seconds\": ", report->samples);
  text_real(json, report->sim_seconds);
  text_printf(json, ",\n  \"counted_macs\": %" PRId64 ",\n  ", report->counted_macs);
  if (source->processor) print_processor(source->processor, json);
  print_cost(&report->cost, report->utilization, "\n  ", json);
  text_printf(json, ",\n  \"layers\": [");
  for (int i = 0; i < report->layer_count; i++) {
    text_printf(json, "%s\n    ", i ? "," : "");
    print_layer(l, i, source->processor, json);
  }
  text_printf(json, "\n  ]\n}\n");
}

void model_report_json(const weft_model *model, text_buffer *json) {
  report_source source = {weft_device_backend(model->device), weft_device_rtl_hash(model->device), NULL};
  report_json(&model->ledger, &source, json);
}

weft_status weft_model_report_json(const weft_model *model, char **json) {
  REQUIRE(model);
  REQUIRE(json);
  text_buffer text = {0};
  model_report_json(model, &text);
  return text_hand_over(&text, json);
}
