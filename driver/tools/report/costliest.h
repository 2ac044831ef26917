// Names the few layers that cost most, and says why.
#ifndef DRIVER_TOOLS_REPORT_COSTLIEST_H
#define DRIVER_TOOLS_REPORT_COSTLIEST_H

#include "driver/api/ledger.h"

enum { COSTLIEST_ON_DEVICE = 3, COSTLIEST_ON_HOST = 2, COSTLIEST_TEXT_BYTES = 160 };

typedef struct {
  int layer;
  char why[COSTLIEST_TEXT_BYTES];  // such as "29% of the cycles: the array is busy for 99% of them, ..."
} costly_layer;

typedef struct {
  int count;
  costly_layer items[COSTLIEST_ON_DEVICE + COSTLIEST_ON_HOST];
} costly_layers;

// Those with the most cycles, and then those with the most host elements.
costly_layers costliest_layers(const ledger *l);

#endif
