#include "driver/cli/columns.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "driver/tools/report/table_cells.h"

enum { CELL_BYTES = 256 };

void columns_add(columns *table, const char *format, ...) {
  char text[CELL_BYTES];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  cli_list *cells = &table->cells;
  const char *cell = pool_format(&cli_memory, "%s", text);
  const char **items = pool_grow(&cli_memory, cells->items, (size_t)cells->count, sizeof *items);
  table->failed |= !cell || !items;
  if (!table->failed) (cells->items = items)[cells->count++] = cell;
}

void columns_add_count(columns *table, int64_t count) {
  columns_add(table, "%s", count > 0 ? TABLE_NUMBER(count) : "-");
}

weft_status columns_print(const columns *table) {
  int count = table->count, *widths = pool_alloc(&cli_memory, (size_t)count, sizeof *widths);
  if (!widths || table->failed) return WEFT_NO_MEMORY;
  for (int i = 0; i < table->cells.count; i++) {
    int width = (int)strlen(table->cells.items[i]);
    if (width > widths[i % count]) widths[i % count] = width;
  }
  for (int i = 0; i < table->cells.count; i++) {
    int column = i % count, width = table->on_left >> column & 1 ? -widths[column] : widths[column];
    const char *cell = table->cells.items[i];
    bool ends_row = column == count - 1;
    printf("%s%*s%s", column && (*cell || !ends_row) ? "  " : "", ends_row && width < 0 ? 0 : width, cell,
           ends_row ? "\n" : "");
  }
  return WEFT_OK;
}
