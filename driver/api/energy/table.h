// What each event costs in energy: the built-in tables, less what the file that $WEFT_ENERGY names replaces.
#ifndef DRIVER_API_ENERGY_TABLE_H
#define DRIVER_API_ENERGY_TABLE_H

#include "weft_status.h"

// docs/reference/energy.md says what each counts.
// clang-format off
#define ENERGY_EVENTS(EVENT)                                                                                          \
  EVENT(cycle) EVENT(instruction)                                                                                     \
  EVENT(load_cycle) EVENT(load_byte) EVENT(buffer_byte)                                                               \
  EVENT(matrix_cycle) EVENT(matrix_column_cycle) EVENT(matrix_cell_cycle) EVENT(matrix_step) EVENT(matrix_column_step) \
  EVENT(matrix_activation) EVENT(matrix_sum) EVENT(matrix_mac) EVENT(matrix_weight) EVENT(matrix_weight_line)         \
  EVENT(depthwise_cycle) EVENT(depthwise_column_cycle) EVENT(depthwise_column_step) EVENT(depthwise_tap)              \
  EVENT(depthwise_mac) EVENT(depthwise_sum)                                                                           \
  EVENT(drain_cycle) EVENT(drain_lane_cycle) EVENT(drain_chunk) EVENT(drain_sum) EVENT(drain_rescale)                 \
  EVENT(drain_new_scale) EVENT(store_byte)                                                                            \
  EVENT(vector_cycle) EVENT(vector_lane_cycle) EVENT(vector_step) EVENT(vector_result) EVENT(vector_product)          \
  EVENT(sram_read) EVENT(sram_read_doubling) EVENT(sram_write) EVENT(sram_write_doubling)                             \
  EVENT(memory_read) EVENT(memory_write)
// clang-format on

#define ENERGY_MEMBER(name) double name;
typedef struct {
  ENERGY_EVENTS(ENERGY_MEMBER)
} energy_table;  // in picojoules

WEFT_CHECKED weft_status energy_table_load(energy_table *table);

#endif
