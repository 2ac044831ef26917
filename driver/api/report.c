// A model's report, as structs and as JSON.
#include <inttypes.h>

#include "driver/api/arguments.h"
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

static void print_cost(const weft_cost *cost, double utilization, const char *gap, text_buffer *json) {
  if (cost->cycles < 0) {
    text_printf(json, "\"cycles\": null,%s\"utilization\": null", gap);
  } else {
    text_printf(json, "\"cycles\": %" PRId64 ",%s\"utilization\": ", cost->cycles, gap);
    text_real(json, utilization);
  }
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

static void print_layer(const weft_layer_report *layer, text_buffer *json) {
  text_printf(json, "{\"name\": ");
  text_quoted(json, layer->name);
  text_printf(json, ", \"op\": ");
  text_quoted(json, layer->op);
  text_printf(json, ", \"where\": \"%s\", \"host_helps\": %s, \"folded\": %s, ", layer->on_host ? "host" : "device",
              layer->host_helps ? "true" : "false", layer->folded ? "true" : "false");
  print_optional("merged_into", layer->merged_into >= 0, layer->merged_into, json);
  print_optional("algorithm", layer->algorithm != 0, layer->algorithm, json);
  print_optional("overlap_cycles", layer->overlap_cycles >= 0, layer->overlap_cycles, json);
  print_cost(&layer->cost, layer->utilization, " ", json);
  text_printf(json, "}");
}

void model_report_json(const weft_model *model, text_buffer *json) {
  const weft_config *config = &model->program->config;
  const weft_report *report = &model->ledger.report;
  text_printf(json, "{\n  \"version\": %d,\n  \"weft_version\": \"%s\",\n  \"backend\": \"%s\",\n", REPORT_VERSION,
              WEFT_VERSION, weft_device_backend(model->device));
  text_printf(json, "  \"rtl_hash\": \"%s\",\n  \"config\": ", weft_device_rtl_hash(model->device));
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    text_printf(json, "%s\"%s\": %u", i ? ", " : "{", weft_parameters[i].name, weft_config_get(config, i));
  }
  text_printf(json, "},\n  \"samples\": %" PRId64 ",\n  \"sim_seconds\": ", report->samples);
  text_real(json, report->sim_seconds);
  text_printf(json, ",\n  \"counted_macs\": %" PRId64 ",\n  ", report->counted_macs);
  print_cost(&report->cost, report->utilization, "\n  ", json);
  text_printf(json, ",\n  \"layers\": [");
  for (int i = 0; i < report->layer_count; i++) {
    text_printf(json, "%s\n    ", i ? "," : "");
    print_layer(&model->ledger.layers[i], json);
  }
  text_printf(json, "\n  ]\n}\n");
}

weft_status weft_model_report_json(const weft_model *model, char **json) {
  REQUIRE(model);
  REQUIRE(json);
  text_buffer text = {0};
  model_report_json(model, &text);
  weft_status status = text_status(&text);
  if (status != WEFT_OK) text_free(&text);
  *json = text.bytes;
  return status;
}
