// Axes for SVG plots in which both scales are logarithmic.
#ifndef DRIVER_TOOLS_REPORT_PLOT_H
#define DRIVER_TOOLS_REPORT_PLOT_H

#include "driver/base/hosted/text.h"

enum { PLOT_WIDTH = 560, PLOT_HEIGHT = 360 };

typedef struct {
  const char *label;
  double least, most;  // both 0 until a value has been included
} plot_axis;

typedef struct {
  plot_axis x, y;
} plot;

// Widens an axis to hold a value, unless that is not positive.
void plot_include(plot_axis *axis, double value);

// Rounds the ranges out to powers of two, and draws the grid and the labels.
void plot_draw_axes(plot *p, text_buffer *svg);

double plot_x(const plot *p, double value);
double plot_y(const plot *p, double value);

// Colours that stay apart for colour-blind readers. They repeat.
const char *plot_color(int index);

#endif
