// The bundles that pass between modules. Those of the instruction formats are generated, in weft_pkg.sv.

// What every unit tells its queue and the control. Every unit also has these ports, from its queue:
//
//   start_i   a pulse, only after a cycle in which the unit was idle
//   instr_i   the instruction and its index, which hold from that pulse to the next
//   index_i
typedef struct packed {
  logic                            idle;         // ready for an instruction; falls the cycle after start_i
  logic                            retire;       // the oldest instruction's last effect lands in this cycle
  logic [weft_pkg::STATE_BITS-1:0] state;
  logic [weft_pkg::FAULT_BITS-1:0] fault;
  logic [weft_pkg::INDEX_BITS-1:0] fault_index;  // counts only beside a fault
} weft_status_t;

// Yosys 0.23 takes no struct inside a generate block.
`define WEFT_STATUS_BITS (2 + weft_pkg::STATE_BITS + weft_pkg::FAULT_BITS + weft_pkg::INDEX_BITS)

// An access to an SRAM at any byte. It uses lanes first to stop - 1, of which there is at least one.
typedef struct packed {
  logic        valid;
  logic [ 7:0] stop;
  logic [ 7:0] first;
  logic [31:0] address;  // of lane 0, which may lie before the SRAM's start
} weft_span_t;

`define WEFT_SPAN_IF(condition, span) {span.valid && (condition), span.stop, span.first, span.address}

// A beat of a load into the accumulators.
typedef struct packed {
  logic        valid;
  logic [ 7:0] bytes;
  logic [21:0] first_byte;  // where its first used lane goes
  logic [31:0] address;     // where lane 0 would go
} weft_fill_t;

// A part of a load's row that one burst brings.
typedef struct packed {
  logic                           last;          // of its load
  logic [weft_pkg::SRAM_BITS-1:0] sram;
  logic [                   21:0] sram_address;
  logic [                   10:0] bytes;
} weft_burst_t;

// How a line of SRAM bytes becomes operands. Lanes first to stop - 1 are bytes less `zero`, other lanes below `used`
// are `pad`, and the rest are 0.
typedef struct packed {
  logic       is_unsigned;
  logic [8:0] zero;
  logic [8:0] pad;
  logic [7:0] used;
  logic [7:0] stop;
  logic [7:0] first;
} weft_line_t;

// What a step of a window walk means to the multipliers and the accumulators.
typedef struct packed {
  logic opens;       // the first step of a tile or group
  logic closes;      // its sums go to the accumulators: every step with activations, or a group's last tap
  logic last;        // the instruction's last sums
  logic accumulate;
  logic variant;     // the array's weights come by row, or the depthwise lanes take the maximum
} weft_step_t;

// The constants of a rescale: see docs/reference/isa.md.
typedef struct packed {
  logic [weft_pkg::RULE_BITS-1:0] rule;
  logic [                   30:0] multiplier;
  logic [                    5:0] shift;
  logic [                    8:0] zero;
  logic [                    8:0] low;
  logic [                    8:0] high;
} weft_scale_t;

// One pass of the vector unit over one row of a step.
typedef struct packed {
  logic [                        17:0] address;        // of lane 0's word
  logic [                         6:0] turn;           // the row in its group, and the pass below it
  logic [                         4:0] active;         // lanes, of all the passes
  logic [ weft_pkg::FUNCTION_BITS-1:0] function_kind;
  logic [  weft_pkg::OPERAND_BITS-1:0] a;
  logic [  weft_pkg::OPERAND_BITS-1:0] b;
  logic [  weft_pkg::OPERAND_BITS-1:0] c;
  logic                                flips_a;
  logic                                flips_c;
  logic [                        31:0] constant;
  logic [                         3:0] swap;           // 0 for other functions
  logic [weft_pkg::VECTOR_REGISTERS-1:0] registers;      // a bit for each that it reads
  logic                                reads;
  logic                                broadcast;
  logic                                stores;
  logic                                writes;
  logic [                         2:0] result;
} weft_slot_t;
