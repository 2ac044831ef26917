#include "driver/tools/report/table_cells.h"

#include <inttypes.h>
#include <stdio.h>

const char *table_number(int64_t value, char text[TABLE_NUMBER_BYTES]) {
  char plain[TABLE_NUMBER_BYTES];
  int length = snprintf(plain, sizeof plain, "%" PRId64, value), at = 0;
  for (int i = 0; i < length; i++) {
    if (i > (value < 0) && (length - i) % 3 == 0) text[at++] = ',';
    text[at++] = plain[i];
  }
  text[at] = 0;
  return text;
}

const char *table_where(const weft_layer_report *layer, char text[TABLE_NUMBER_BYTES]) {
  if (layer->folded) return "folded";
  if (layer->merged_into < 0) return layer->on_host ? "host" : layer->host_helps ? "both" : "device";
  snprintf(text, TABLE_NUMBER_BYTES, "in %d", layer->merged_into);
  return text;
}
