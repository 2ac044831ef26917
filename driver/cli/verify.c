// weft verify: a verdict on a program for every input and every timing.
#include <inttypes.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "driver/cli/groups.h"
#include "driver/cli/inputs.h"
#include "driver/cli/validation.h"

static int64_t seed;
static const char *report_path, *model_path;
static cli_list input_files;
static const cli_option options[] = {
    {"model", 0, "MODEL", "Also prove that the program is this model, host steps included", .text = &model_path},
    {"input", 'i', "NAME=X.npy", "As for `weft compile`", .list = &input_files},
    {"seed", 0, "S", "Compare with the graph at another random point", .number = &seed},
    {"report", 0, "R.json", "Write the findings as JSON", .text = &report_path, .report_mark = "\"verified\""},
    {0}};

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

static void print_proof(const program *p, const verify_report *report) {
  printf("verified %" PRIu32 " instruction%s in %d device step%s\n", p->instr_count, plural(p->instr_count),
         report->device_steps, plural(report->device_steps));
  if (report->device_steps) {
    printf("  safe under every timing: no illegal instruction, bad address, unwritten byte, race or deadlock\n");
    printf("  no overflow: sums stay within %" PRIu64 " of zero%s\n", report->greatest_sum,
           report->runtime_bias ? ", before a bias that is only known at run time and can wrap them" : "");
  }
  if (report->proven_steps) {
    printf("  equal to the graph for every input: %" PRIu64 " output byte%s\n", report->proven_bytes,
           plural((int64_t)report->proven_bytes));
  }
  if (report->proven_steps < report->device_steps) printf("  not checked: what it computes, since it has no graph\n");
  if (model_path) {
    printf("  the graph is that of %s, with its constants and %d host step%s\n", cli_printable(model_path),
           report->host_steps, plural(report->host_steps));
  } else if (report->host_steps) {
    printf("  not checked: %d host step%s, which the interpreter runs\n", report->host_steps,
           plural(report->host_steps));
  }
}

static void json_index(text_buffer *json, const char *key, int64_t index) {
  if (index < 0) text_printf(json, "\"%s\": null, ", key);
  if (index >= 0) text_printf(json, "\"%s\": %" PRId64 ", ", key, index);
}

static void json_finding(text_buffer *json, const verify_finding *finding) {
  verify_range range = finding->range;
  text_printf(json, "{\"kind\": \"%s\", ", verify_kind_name(finding->kind));
  json_index(json, "instruction", finding->instr);
  json_index(json, "other_instruction", finding->other);
  json_index(json, "layer", finding->layer);
  if (range.space >= VERIFY_REGION) {
    text_printf(json, "\"space\": \"region %d\", ", range.space - VERIFY_REGION);
  } else if (range.space != VERIFY_NOWHERE) {
    text_printf(json, "\"space\": \"%s\", ", weft_sram_values[range.space].name);
  }
  if (range.space != VERIFY_NOWHERE) {
    text_printf(json, "\"first\": %" PRIu64 ", \"last\": %" PRIu64 ", ", range.first, range.last);
  }
  text_printf(json, "\"text\": ");
  text_quoted(json, finding->text);
  text_printf(json, "}");
}

static weft_status write_report(const verify_report *report, const char *path) {
  text_buffer json = {0};
  text_printf(&json,
              "{\"version\": 1, \"verified\": %s, \"device_steps\": %d, \"host_steps\": %d, \"proven_steps\": %d, "
              "\"greatest_sum\": %" PRIu64 ", \"runtime_bias\": %s, \"model\": ",
              report->finding_count ? "false" : "true", report->device_steps, report->host_steps, report->proven_steps,
              report->greatest_sum, report->runtime_bias ? "true" : "false");
  model_path ? text_quoted(&json, model_path) : text_printf(&json, "null");
  text_printf(&json, ", \"findings\": [");
  for (int i = 0; i < report->finding_count; i++) {
    text_printf(&json, "%s\n  ", i ? "," : "");
    json_finding(&json, &report->findings[i]);
  }
  text_printf(&json, "]}\n");
  return text_save(&json, path);
}

weft_status cli_verify(const program *p, const graph *source, uint64_t point, const char *json_path) {
  verify_report report;
  weft_status status = (model_path ? verify_program_is : verify_program)(p, source, point, &report);
  int count = report.finding_count;
  for (int i = 0; i < count; i++) puts(cli_printable(report.findings[i].text));
  if (status == WEFT_OK) print_proof(p, &report);
  if (status == WEFT_MISMATCH) {
    weft_set_error("not verified: %s%d finding%s", count == VERIFY_FINDING_LIMIT ? "stopped after " : "", count,
                   plural(count));
  }
  if (json_path && (status == WEFT_OK || status == WEFT_MISMATCH)) {
    weft_status written = write_report(&report, json_path);
    if (written != WEFT_OK) status = written;
  }
  verify_report_free(&report);
  return status;
}

// The caller destroys both, after a failure too.
static weft_status read_subject(const char *path, graph **model, program **p) {
  array_set inputs;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(model_path ? cli_read_program(path, model, p) : cli_read_model(path, inputs.arrays, inputs.count, model, p));
  if (*model && model_path)
    return WEFT_FAIL(WEFT_BAD_INPUT, "--model needs a compiled program, and %s is a model", path);
  if (*model) return cli_compile(*model, NULL, p);
  WEFT_TRY(weft_error_at(cli_check_config(&(*p)->config), "%s", path));
  if (model_path) return weft_error_at(cli_read_graph(model_path, inputs.arrays, inputs.count, model), "--model");
  return inputs.count ? WEFT_FAIL(WEFT_BAD_INPUT, "--input needs a model, and %s is already compiled", path) : WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count;
  if (report_path) WEFT_TRY(file_check_writable(report_path));
  program *p = NULL;
  graph *model = NULL;
  weft_status status = read_subject(operands[0], &model, &p);
  if (status == WEFT_OK) status = cli_verify(p, model, seed, report_path);
  graph_destroy(model);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "verify", .operands = "PROGRAM", .least = 1, .most = 1,
            .summary = "Prove a program safe, and equal to its graph, for every input and timing",
            .details = "PROGRAM is a .weft file, assembly text, or a model to compile first.",
            .groups = {options, cli_compile_options}, .run = run)
