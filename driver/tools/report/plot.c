#include "driver/tools/report/plot.h"

#include <math.h>

enum { LEFT = 70, RIGHT = PLOT_WIDTH - 20, TOP = 14, BOTTOM = PLOT_HEIGHT - 46, MAX_TICKS = 10 };

void plot_include(plot_axis *axis, double value) {
  if (value <= 0) return;
  axis->least = axis->least ? fmin(axis->least, value) : value;
  axis->most = fmax(axis->most, value);
}

static double fraction(const plot_axis *axis, double value) {
  return log(value / axis->least) / log(axis->most / axis->least);
}

double plot_x(const plot *p, double value) { return LEFT + (RIGHT - LEFT) * fraction(&p->x, value); }
double plot_y(const plot *p, double value) { return BOTTOM - (BOTTOM - TOP) * fraction(&p->y, value); }

// Returns the exponents from one tick to the next. No point then lies on the frame.
static int round_out(plot_axis *axis) {
  if (!axis->least) plot_include(axis, 1);
  axis->least = exp2(floor(log2(axis->least * 0.95)));
  axis->most = exp2(ceil(log2(axis->most * 1.05)));
  return (ilogb(axis->most) - ilogb(axis->least)) / MAX_TICKS + 1;
}

static void print_tick(double value, text_buffer *svg) {
  int thousands = value < 1e4 ? 0 : value < 1e6 ? 1 : value < 1e9 ? 2 : 3;
  text_printf(svg, thousands ? "%.3g%s</text>" : "%.4g%s</text>", value / pow(1000, thousands),
              (const char *[]){"", "k", "M", "G"}[thousands]);
}

void plot_draw_axes(plot *p, text_buffer *svg) {
  int x_step = round_out(&p->x), y_step = round_out(&p->y);
  text_printf(svg, "<g font-family=\"sans-serif\" font-size=\"12\" fill=\"#444\" text-anchor=\"middle\">");
  for (int exponent = ilogb(p->x.least); exponent <= ilogb(p->x.most); exponent += x_step) {
    double x = plot_x(p, exp2(exponent));
    text_printf(svg, "<path d=\"M%.1f %dV%d\" stroke=\"#e4e4e4\"/><text x=\"%.1f\" y=\"%d\">", x, TOP, BOTTOM, x,
                BOTTOM + 16);
    print_tick(exp2(exponent), svg);
  }
  for (int exponent = ilogb(p->y.least); exponent <= ilogb(p->y.most); exponent += y_step) {
    double y = plot_y(p, exp2(exponent));
    text_printf(svg, "<path d=\"M%d %.1fH%d\" stroke=\"#e4e4e4\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">", LEFT,
                y, RIGHT, LEFT - 6, y + 4);
    print_tick(exp2(exponent), svg);
  }
  text_printf(svg, "<path d=\"M%d %dV%dH%d\" stroke=\"#444\" fill=\"none\"/>", LEFT, TOP, BOTTOM, RIGHT);
  text_printf(svg, "<text x=\"%d\" y=\"%d\">%s</text>", (LEFT + RIGHT) / 2, PLOT_HEIGHT - 8, p->x.label);
  text_printf(svg, "<text transform=\"translate(14 %d) rotate(-90)\">%s</text></g>\n", (TOP + BOTTOM) / 2, p->y.label);
}

const char *plot_color(int index) {
  static const char *const okabe_ito[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444"};
  return okabe_ito[(size_t)index % (sizeof okabe_ito / sizeof *okabe_ito)];
}
