#include "driver/tools/report/html.h"

#include <inttypes.h>
#include <math.h>

#include "driver/api/energy/figures.h"
#include "driver/api/model.h"
#include "driver/base/hosted/config_file.h"
#include "driver/tools/report/costliest.h"
#include "driver/tools/report/plot.h"
#include "driver/tools/report/table_cells.h"

enum { TIMELINE_BUCKETS = 16000 };

static const char *const state_colors[WEFT_STATE_COUNT] = {
    [WEFT_STATE_IDLE] = "#ececec",       [WEFT_STATE_WAIT_LOAD] = "#56b4e9", [WEFT_STATE_WAIT_COMPUTE] = "#b9c4d6",
    [WEFT_STATE_WAIT_DRAIN] = "#cc79a7", [WEFT_STATE_RUN] = "#009e73",       [WEFT_STATE_MEMORY] = "#d55e00",
    [WEFT_STATE_PIPELINE] = "#f0c442",   [WEFT_STATE_CONFLICT] = "#333333",  [WEFT_STATE_WAIT_DEPTHWISE] = "#0072b2",
    [WEFT_STATE_WAIT_VECTOR] = "#8064c8"};

static const char style[] =
    "body{font:14px/1.4 system-ui,sans-serif;color:#222;background:#fff;max-width:1200px;margin:24px auto;"
    "padding:0 16px}h1{font-size:22px;margin:0;overflow-wrap:anywhere}h2{font-size:17px;margin:28px 0 6px}"
    "p{margin:4px 0;color:#555}.totals{display:flex;flex-wrap:wrap;gap:12px 40px;margin:16px 0}"
    ".totals strong{display:block;font-size:22px}table{border-collapse:collapse;width:100%}"
    "th,td{text-align:right;padding:3px 8px;border-bottom:1px solid #eee;white-space:nowrap;"
    "font-variant-numeric:tabular-nums}.text{text-align:left}.wide{overflow-x:auto}"
    ".name{max-width:220px;overflow:hidden;text-overflow:ellipsis}.host{color:#888}"
    ".bar{display:flex;height:14px;min-width:110px}.key{font-size:12px;padding:3px 5px}"
    ".key i{display:block;height:8px}"
    ".timeline{display:flex;gap:8px}.timeline .wide{flex:1}.row{display:block;position:relative;width:100%;"
    "height:26px;line-height:26px;margin-bottom:3px}.row span{position:absolute;box-sizing:border-box;"
    "overflow:hidden;white-space:nowrap;font-size:12px;text-indent:3px;border-left:1px solid #777}"
    ".layers span{background:#e8eef7}#roofline{max-width:720px}#all:not(:checked)~div .spare{display:none}";

typedef struct {
  const weft_model *model;
  const timeline *timeline;
  text_buffer html;
} page;

static void print_number(page *p, const char *before, int64_t value, const char *after) {
  text_printf(&p->html, "%s%s%s", before, TABLE_NUMBER(value), after);
}

static void print_layer_name(page *p, int index) {
  const weft_layer_report *layer = weft_model_layer_report(p->model, index);
  text_printf(&p->html, "%d ", index);
  text_markup(&p->html, layer->op);
  text_printf(&p->html, " ");
  text_markup(&p->html, layer->name);
}

static void print_head(page *p, const char *title) {
  const weft_report *report = weft_model_report(p->model);
  text_printf(&p->html,
              "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
              "<meta name=\"viewport\" content=\"width=device-width\"><title>");
  text_markup(&p->html, title);
  text_printf(&p->html, "</title><style>%s</style></head><body>\n<h1>", style);
  text_markup(&p->html, title);
  text_printf(&p->html, "</h1><p>Weft %s on %s, RTL %.12s, ", WEFT_VERSION, weft_device_backend(p->model->device),
              weft_device_rtl_hash(p->model->device));
  config_describe(&p->model->program->config, &p->html);
  print_number(p, "</p>\n<div class=\"totals\"><div><strong id=\"cycles\">", report->cost.cycles,
               "</strong>cycles</div>");
  text_printf(&p->html, "<div><strong>%.1f%%</strong>utilisation</div>", 100 * report->utilization);
  print_number(p, "<div><strong>", report->cost.macs, "</strong>MACs on the device</div>");
  print_number(p, "<div><strong>", report->cost.host_macs, "</strong>MACs on the host</div>");
  print_number(p, "<div><strong>", report->cost.host_elements, "</strong>elements on the host</div>");
  print_number(p, "<div><strong>", report->cost.bytes_loaded + report->cost.bytes_stored, "</strong>bytes moved</div>");
  print_number(p, "<div><strong id=\"energy\">", energy_rounded_nj(&report->cost.energy, ENERGY_CORE),
               "</strong>nJ in the core, estimated</div>");
  print_number(p, "<div><strong>", report->samples,
               report->samples == 1 ? "</strong>sample" : "</strong>samples, summed");
  text_printf(&p->html, "</div></div>\n");
}

static void print_costliest(page *p) {
  costly_layers list = costliest_layers(&p->model->ledger);
  text_printf(&p->html, "<h2>What costs most</h2><div class=\"wide\"><table id=\"costliest\">");
  for (const costly_layer *item = list.items; item < list.items + list.count; item++) {
    text_printf(&p->html, "\n<tr><td class=\"text name\">");
    print_layer_name(p, item->layer);
    text_printf(&p->html, "<td class=\"text\">");
    text_markup(&p->html, item->why);
  }
  text_printf(&p->html, "</table></div>\n");
}

// The bar is full at `full` cycles.
static void print_state_bar(page *p, const int64_t *states, int64_t full) {
  text_printf(&p->html, "<div class=\"bar\">");
  for (int i = 0; i < WEFT_STATE_COUNT; i++) {
    int s = (WEFT_STATE_RUN + i) % WEFT_STATE_COUNT;  // useful work comes first
    if (!states[s] || !full) continue;
    text_printf(&p->html,
                "<span style=\"width:%.2f%%;background:%s\" title=\"%s: ", 100.0 * (double)states[s] / (double)full,
                state_colors[s], weft_state_values[s].name);
    print_number(p, "", states[s], " cycles\"></span>");
  }
  text_printf(&p->html, "</div>");
}

static void print_stalls(page *p) {
  const weft_cost *cost = &weft_model_report(p->model)->cost;
  text_printf(&p->html,
              "<h2>Stall breakdown</h2><div class=\"wide\"><table id=\"stalls\"><tr><th class=\"text\">queue<th>");
  for (int s = 0; s < WEFT_STATE_COUNT; s++) {
    text_printf(&p->html, "<th class=\"key\" title=\"%s\"><i style=\"background:%s\"></i>%s",
                weft_state_values[s].meaning, state_colors[s], weft_state_values[s].name);
  }
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    text_printf(&p->html, "\n<tr><td class=\"text\">%s<td style=\"width:30%%\">", weft_queue_values[q].name);
    print_state_bar(p, cost->state_cycles[q], cost->cycles);
    for (int s = 0; s < WEFT_STATE_COUNT; s++) {
      text_printf(&p->html, "<td>%.1f%%",
                  cost->cycles ? 100.0 * (double)cost->state_cycles[q][s] / (double)cost->cycles : 0);
    }
  }
  text_printf(&p->html, "</table></div>\n");
}

static void print_energy(page *p) {
  const weft_energy *energy = &weft_model_report(p->model)->cost.energy;
  print_number(p, "<h2>Energy</h2><p id=\"energy-parts\">The core's logic takes about ",
               energy_rounded_nj(energy, ENERGY_LOGIC), " nJ");
  print_number(p, " and its SRAMs ", energy_rounded_nj(energy, ENERGY_SRAM), " nJ.");
  print_number(p, " External memory takes ", energy_rounded_nj(energy, ENERGY_MEMORY), " nJ besides.");
  text_printf(&p->html,
              " This is for typical data and, unless $WEFT_ENERGY names a table, for a 180 nm process. It "
              "leaves out wires, the clock tree, leakage and the host.</p>\n");
}

static void print_layer_row(page *p, int index, int64_t longest) {
  const weft_layer_report *layer = weft_model_layer_report(p->model, index);
  text_printf(&p->html, "\n<tr class=\"%s%s\"><td>%d<td class=\"text name\" title=\"", layer->on_host ? "host" : "",
              ledger_layer_works(&p->model->ledger, index) ? "" : " spare", index);
  text_markup(&p->html, layer->name);
  text_printf(&p->html, "\">");
  text_markup(&p->html, layer->name);
  text_printf(&p->html, "<td class=\"text\">");
  text_markup(&p->html, layer->op);
  text_printf(&p->html, "<td class=\"text\">%s", table_where(layer, (char[TABLE_NUMBER_BYTES]){0}));
  print_number(p, "<td>", layer->cost.cycles, "");
  print_number(p, "<td>", layer->overlap_cycles, "<td>");
  if (layer->utilization > 0) text_printf(&p->html, "%.1f%%", 100 * layer->utilization);
  print_number(p, "<td>", layer->cost.macs + layer->cost.host_macs, "");
  print_number(p, "<td>", layer->cost.host_elements, "");
  print_number(p, "<td>", layer->cost.bytes_loaded + layer->cost.bytes_stored, "");
  print_number(p, "<td>", energy_rounded_nj(&layer->cost.energy, ENERGY_CORE), "<td style=\"width:30%\">");
  print_state_bar(p, layer->cost.state_cycles[WEFT_QUEUE_COMPUTE], longest);
}

static void print_layers(page *p) {
  int count = weft_model_report(p->model)->layer_count;
  int64_t longest = 0;
  for (int i = 0; i < count; i++) {
    int64_t cycles = weft_model_layer_report(p->model, i)->cost.cycles;
    longest = cycles > longest ? cycles : longest;
  }
  text_printf(
      &p->html,
      "<h2>Layers</h2><p>A cycle belongs to the layer that the array works on, or else to the oldest "
      "unfinished instruction's. A merged layer has none. A layer's overlap is its depthwise or vector work in other "
      "layers' "
      "cycles, and its utilisation is over both. What the host "
      "writes takes no cycles.</p><input id=\"all\" type=\"checkbox\"><label for=\"all\"> Also list the layers that "
      "are fused, merged or folded away</label>"
      "<div class=\"wide\"><table id=\"layers\"><tr><th><th class=\"text\">name<th class=\"text\">op<th "
      "class=\"text\">where"
      "<th>cycles<th>overlap<th>utilisation<th>MACs<th>host elements<th>bytes moved<th>nJ<th class=\"text\">compute "
      "queue");
  for (int i = 0; i < count; i++) print_layer_row(p, i, longest);
  text_printf(&p->html, "</table></div>\n");
}

// Reads and writes have a port each, so the busier direction sets the limit. False if the layer has no point.
static bool roofline_point(const weft_layer_report *layer, double *intensity, double *rate) {
  const weft_cost *cost = &layer->cost;
  int64_t bytes = cost->bytes_loaded > cost->bytes_stored ? cost->bytes_loaded : cost->bytes_stored;
  if (!cost->macs || !(cost->cycles + layer->overlap_cycles) || !bytes) return false;
  *intensity = (double)cost->macs / (double)bytes;
  *rate = (double)cost->macs / (double)(cost->cycles + layer->overlap_cycles);
  return true;
}

static void print_roofline(page *p) {
  const weft_config *config = &p->model->program->config;
  int count = weft_model_report(p->model)->layer_count;
  double peak = config->array_size * config->array_size, bus = config->bus_bytes, intensity, rate;
  plot axes = {{"MACs a byte, in the memory port's busier direction", peak / bus / 2, peak / bus * 2},
               {"MACs a cycle", peak, peak}};
  for (int i = 0; i < count; i++) {
    if (!roofline_point(weft_model_layer_report(p->model, i), &intensity, &rate)) continue;
    plot_include(&axes.x, intensity);
    plot_include(&axes.y, rate);
  }
  text_printf(&p->html,
              "<h2>Roofline</h2><p>A layer whose loads run during earlier layers can lie above the slope.</p><svg "
              "id=\"roofline\" viewBox=\"0 0 %d %d\">",
              PLOT_WIDTH, PLOT_HEIGHT);
  plot_draw_axes(&axes, &p->html);
  double start = fmax(axes.x.least, axes.y.least / bus);
  text_printf(&p->html, "<path d=\"M%.1f %.1fL%.1f %.1fH%.1f\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>",
              plot_x(&axes, start), plot_y(&axes, start * bus), plot_x(&axes, peak / bus), plot_y(&axes, peak),
              plot_x(&axes, axes.x.most), plot_color(1));
  for (int i = 0; i < count; i++) {
    if (!roofline_point(weft_model_layer_report(p->model, i), &intensity, &rate)) continue;
    text_printf(&p->html, "\n<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\" fill=\"%s\" opacity=\".7\"><title>",
                plot_x(&axes, intensity), plot_y(&axes, rate), plot_color(0));
    print_layer_name(p, i);
    text_printf(&p->html, ": %.1f MACs a byte, %.1f a cycle</title></circle>", intensity, rate);
  }
  text_printf(&p->html, "</svg>\n");
}

static void print_layer_span(void *context, const timeline_span *span) {
  page *p = context;
  double percent = 100.0 / (double)p->timeline->cycles;
  text_printf(&p->html, "\n<span style=\"left:%.4f%%;width:%.4f%%\" title=\"", (double)span->first * percent,
              (double)(span->end - span->first) * percent);
  print_layer_name(p, span->what);
  text_printf(&p->html, ", cycles %" PRIu64 " to %" PRIu64 "\">", span->first, span->end);
  print_layer_name(p, span->what);
  text_printf(&p->html, "</span>");
}

static void add_to_outline(void *context, const timeline_span *span) {
  text_printf((text_buffer *)context + span->what, "M%" PRIu64 " 0v1H%" PRIu64 "V0", span->first, span->end);
}

static void print_queue_row(page *p, int queue) {
  uint64_t cycles = p->timeline->cycles;
  text_buffer outlines[WEFT_STATE_COUNT] = {0};
  timeline_visit_states(p->timeline, queue, cycles / TIMELINE_BUCKETS + 1, add_to_outline, outlines);
  text_printf(&p->html, "\n<svg class=\"row\" viewBox=\"0 0 %" PRIu64 " 1\" preserveAspectRatio=\"none\">", cycles);
  for (int s = 0; s < WEFT_STATE_COUNT; s++) {
    text_printf(&p->html, "<path fill=\"%s\" d=\"%s\"><title>%s</title></path>", state_colors[s],
                text_string(&outlines[s]), weft_state_values[s].name);
    p->html.failed |= outlines[s].failed;
    text_free(&outlines[s]);
  }
  text_printf(&p->html, "</svg>");
}

static void print_timeline(page *p) {
  uint64_t cycles = p->timeline->cycles, tick = 1;
  text_printf(
      &p->html,
      "<h2>Timeline</h2><p>The first sample, in the colours above. <label>Zoom <input id=\"zoom\" type=\"range\" "
      "min=\"0\" max=\"5\" step=\"0.25\" value=\"0\" oninput=\"document.getElementById('timeline').style.width="
      "100*2**this.value+'%%'\"></label></p><div class=\"timeline\"><div><div class=\"row\">layer</div>");
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++)
    text_printf(&p->html, "<div class=\"row\">%s</div>", weft_queue_values[q].name);
  text_printf(&p->html,
              "<div class=\"row\">cycle</div></div><div class=\"wide\"><div id=\"timeline\" "
              "style=\"overflow:hidden\"><div class=\"row layers\">");
  timeline_visit_layers(p->timeline, print_layer_span, p);
  text_printf(&p->html, "</div>");
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) print_queue_row(p, q);
  for (int step = 0; cycles / tick > 12; step++) tick = step % 3 == 1 ? tick * 5 / 2 : tick * 2;  // 1, 2, 5, 10, ...
  text_printf(&p->html, "<div class=\"row\">");
  for (uint64_t at = 0; at < cycles; at += tick) {
    text_printf(&p->html, "<span style=\"left:%.3f%%\">", 100.0 * (double)at / (double)cycles);
    print_number(p, "", (int64_t)at, "</span>");
  }
  text_printf(&p->html, "</div></div></div></div>\n");
}

weft_status html_write(const weft_model *model, const timeline *t, const char *title, const char *path) {
  page p = {.model = model, .timeline = t};
  print_head(&p, title);
  print_costliest(&p);
  print_stalls(&p);
  if (t->cycles) print_timeline(&p);
  print_layers(&p);
  print_energy(&p);
  print_roofline(&p);
  text_printf(&p.html, "</body></html>\n");
  return text_save(&p.html, path);
}
