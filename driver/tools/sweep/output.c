#include <inttypes.h>
#include <math.h>

#include "driver/api/energy/figures.h"
#include "driver/api/ledger.h"
#include "driver/tools/report/plot.h"
#include "driver/tools/sweep/area.h"
#include "driver/tools/sweep/sweep.h"

enum { LEGEND_ROW = 18, LABEL_ROOM = 20 };

static double sram_kib(const weft_config *config) { return config_sram_bytes(config) / 1024.0; }

// Those of the array and of the depthwise unit.
static double multipliers(const weft_config *config) {
  return config->array_size * (config->array_size + WEFT_DEPTHWISE_BLOCKS);
}

static void print_row(const config_file *config, const sweep_result *result, text_buffer *csv) {
  const weft_cost *cost = &result->cost;
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) text_printf(csv, ",%u", weft_config_get(&config->hardware, i));
  text_printf(csv, ",%d,%.10g,%g,", config->latency, sram_kib(&config->hardware), multipliers(&config->hardware));
  if (result->problem) {
    text_printf(csv, ",,,,,");
    text_csv(csv, result->problem);
    text_printf(csv, ",,,,");
  } else {
    text_printf(csv, "%" PRId64 ",%" PRId64 ",%.4f,%" PRId64 ",%" PRId64 ",", cost->cycles, cost->macs,
                ledger_utilization(&config->hardware, cost), cost->bytes_loaded, cost->bytes_stored);
    text_printf(csv, ",%" PRId64 ",%" PRId64 ",", cost->host_macs, cost->host_elements);
    text_printf(csv, result->rank ? "common,%d" : "differs,", result->rank);
  }
  text_printf(csv, ",%.2f,%" PRIu64, area_logic_mm2(&config->hardware), area_sram_bits(&config->hardware));
  for (int i = 0; i < ENERGY_FIGURES; i++) text_printf(csv, ",%s", result->problem ? "" : ENERGY_NJ(&cost->energy, i));
  text_printf(csv, "\n");
}

void sweep_print_csv(const sweep *s, bool by_part, text_buffer *csv) {
  text_printf(csv, by_part ? "workload,layer" : "workload");
  for (int key = 0; key < CONFIG_KEY_COUNT; key++) text_printf(csv, ",%s", config_key_name(key));
  text_printf(csv, ",sram_kib,multipliers,cycles,macs,utilization,bytes_loaded,bytes_stored,problem");
  text_printf(csv, ",host_macs,host_elements,placement,rank,area_mm2,sram_bits");
  for (int i = 0; i < ENERGY_FIGURES; i++) text_printf(csv, ",%s", energy_keys[i]);
  text_printf(csv, "\n");
  for (const sweep_workload *w = s->workloads; w < s->workloads + s->workload_count; w++) {
    for (int i = 0; i < (by_part ? w->part_count : 1) * s->config_count; i++) {
      text_csv(csv, w->path);
      if (by_part) {
        text_printf(csv, ",");
        text_csv(csv, w->model ? "all" : w->layers[i / s->config_count].name);
      }
      print_row(&s->configs[i % s->config_count], by_part ? &w->parts[i] : &w->totals[i], csv);
    }
  }
}

typedef double resource(const weft_config *config);

static bool is_plotted(const sweep_result *result) { return !result->problem && result->cost.cycles > 0; }

enum { ANY_SIZE = 0 };

// Joins the fewest cycles that each amount of the resource can buy, at one array size or at any.
static void print_frontier(const sweep *s, const sweep_workload *w, resource *amount, uint32_t size, const plot *axes,
                           text_buffer *svg) {
  double passed = 0, fewest = INFINITY;
  for (;;) {
    double next = INFINITY, cycles = INFINITY;
    for (int c = 0; c < s->config_count; c++) {
      const weft_config *config = &s->configs[c].hardware;
      double x = amount(config);
      if (!is_plotted(&w->totals[c]) || !w->totals[c].rank || x <= passed || x > next) continue;
      if (size != ANY_SIZE && config->array_size != size) continue;
      cycles = fmin(x < next ? INFINITY : cycles, (double)w->totals[c].cost.cycles);
      next = x;
    }
    if (isinf(next)) break;
    if (passed == 0) text_printf(svg, "<polyline fill=\"none\" points=\"");
    passed = next, fewest = fmin(fewest, cycles);
    text_printf(svg, "%.1f,%.1f ", plot_x(axes, passed), plot_y(axes, fewest));
  }
  if (passed == 0) return;
  text_printf(svg, "\"/>\n");
  if (size == ANY_SIZE) return;
  text_printf(svg,
              "<text x=\"%.1f\" y=\"%.1f\" stroke=\"none\" fill-opacity=\"1\" font-size=\"10\">%u&#215;%u</text>\n",
              plot_x(axes, passed) + 6, plot_y(axes, fewest) + 3, size, size);
}

// The array's size matters more than any SRAM's, so against SRAM each size has its own line.
static void print_frontiers(const sweep *s, const sweep_workload *w, resource *amount, const plot *axes,
                            text_buffer *svg) {
  if (amount == multipliers) {
    print_frontier(s, w, amount, ANY_SIZE, axes, svg);
    return;
  }
  uint32_t sizes = 0;  // all are powers of two
  for (int c = 0; c < s->config_count; c++) sizes |= s->configs[c].hardware.array_size;
  for (; sizes; sizes &= sizes - 1) print_frontier(s, w, amount, sizes & -sizes, axes, svg);
}

// A point whose placement differs is a cross, since its cycles leave out more of the work.
static void print_point(const config_file *config, const sweep_result *result, double x, double y, text_buffer *svg) {
  text_printf(svg,
              result->rank ? "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\">"
                           : "<path class=\"differs\" stroke-width=\"1.5\" d=\"M%.1f %.1fm-4 -4l8 8m0 -8l-8 8\">",
              x, y);
  text_printf(svg, "<title>%" PRId64 " cycles, %" PRId64 " host elements, about %" PRId64 " nJ and %.1f mm2 of logic: ",
              result->cost.cycles, result->cost.host_elements, energy_rounded_nj(&result->cost.energy, ENERGY_CORE),
              area_logic_mm2(&config->hardware));
  config_describe(&config->hardware, svg);
  text_printf(svg, " latency=%d</title></%s>\n", config->latency, result->rank ? "circle" : "path");
}

static void print_panel(const sweep *s, int column, const char *label, resource *amount, text_buffer *svg) {
  plot axes = {.x.label = label, .y.label = "cycles"};
  for (int c = 0; c < s->config_count; c++) {
    plot_include(&axes.x, amount(&s->configs[c].hardware));
    for (int i = 0; i < s->workload_count; i++) {
      if (is_plotted(&s->workloads[i].totals[c])) plot_include(&axes.y, (double)s->workloads[i].totals[c].cost.cycles);
    }
  }
  text_printf(svg, "<g transform=\"translate(%d)\">", column * (PLOT_WIDTH + LABEL_ROOM));
  plot_draw_axes(&axes, svg);
  for (int i = 0; i < s->workload_count; i++) {
    const sweep_workload *w = &s->workloads[i];
    text_printf(svg, "<g stroke=\"%s\" fill=\"%s\" fill-opacity=\".5\">", plot_color(i), plot_color(i));
    print_frontiers(s, w, amount, &axes, svg);
    for (int c = 0; c < s->config_count; c++) {
      if (!is_plotted(&w->totals[c])) continue;
      print_point(&s->configs[c], &w->totals[c], plot_x(&axes, amount(&s->configs[c].hardware)),
                  plot_y(&axes, (double)w->totals[c].cost.cycles), svg);
    }
    text_printf(svg, "</g>");
  }
  text_printf(svg, "</g>\n");
}

static void print_host_share(const sweep *s, const sweep_workload *w, text_buffer *svg) {
  const sweep_result *common = NULL;
  bool some_differ = false;
  for (const sweep_result *total = w->totals; total < w->totals + s->config_count; total++) {
    if (total->rank) common = total;
    some_differ |= is_plotted(total) && !total->rank;
  }
  if (common) text_printf(svg, ", %" PRId64 " host elements", common->cost.host_elements);
  if (some_differ) text_printf(svg, "; &#215; leaves more to the host, so its cycles do not compare");
}

void sweep_print_plot(const sweep *s, text_buffer *svg) {
  text_printf(svg,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\">"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
              2 * PLOT_WIDTH + LABEL_ROOM, PLOT_HEIGHT + LEGEND_ROW * (s->workload_count + 1));
  print_panel(s, 0, "SRAM in KiB", sram_kib, svg);
  print_panel(s, 1, "multipliers", multipliers, svg);
  for (int i = 0; i < s->workload_count; i++) {
    text_printf(svg, "<text x=\"70\" y=\"%d\" font-size=\"13\" fill=\"%s\">&#9679; ",
                PLOT_HEIGHT + LEGEND_ROW * (i + 1), plot_color(i));
    text_markup(svg, s->workloads[i].path);
    print_host_share(s, &s->workloads[i], svg);
    text_printf(svg, "</text>\n");
  }
  text_printf(svg, "</svg>\n");
}
