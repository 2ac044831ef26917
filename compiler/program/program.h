// A compiled model: what the scheduler and the assembler make, and what a .weft file holds.
#ifndef COMPILER_PROGRAM_PROGRAM_H
#define COMPILER_PROGRAM_PROGRAM_H

#include "compiler/graph/graph.h"
#include "weft_isa.h"

// Regions from PROGRAM_FIRST_TENSOR_REGION on each hold one input or output of the graph, so that a caller can bind
// a buffer that is already on the device. Tensors that get no region of their own lie in the scratch region.
enum { PROGRAM_CONSTANT_REGION, PROGRAM_SCRATCH_REGION, PROGRAM_FIRST_TENSOR_REGION };

// Where a tensor lies in device memory: dense and row-major.
typedef struct {
  int tensor, region;
  uint32_t offset;
} program_placement;

// Steps run in order, and between them cover every node of the graph once, in order.
// A host step interprets its nodes. A device step is one start of the core: it expects `inputs` in place, leaves
// `outputs` in place, and relies on nothing in the SRAMs or the scratch region but its inputs.
typedef struct {
  bool on_device;
  int first_node, node_count;
  uint32_t first_instr, instr_count;
  int input_count, output_count;
  program_placement *inputs, *outputs;
} program_step;

// One convolution or matrix product as it was scheduled, for the tuner and the operator log.
typedef struct {
  int node, algorithm;
} program_choice;

typedef struct weft_program {
  pool memory;  // owns everything but the graph and the file
  void *file;   // or NULL: the image that it was read from, which its code, its constants and its graph point into
  weft_config config;
  graph *graph;  // after the passes; an instruction's layer tag indexes its layers
  uint32_t instr_count;
  uint8_t *code;
  uint8_t *constants;  // the constant region
  uint32_t region_bytes[WEFT_REGIONS];
  uint32_t writable_regions;  // a bit for each
  int step_count, choice_count;
  program_step *steps;
  program_choice *choices;
} program;

// The program starts empty, with no graph. Destroying it destroys its graph.
WEFT_CHECKED weft_status program_create(const weft_config *config, program **created);
void program_destroy(program *p);

// Checks all that the runner relies on: regions, steps, placements and choices. Instructions are left to the verifier
// and the core. A graph with no nodes is that of a hand-written program: it only names inputs, outputs and layers.
WEFT_CHECKED weft_status program_check(const program *p);

// What an instruction adds to the core's counters.
typedef struct {
  uint64_t macs, bytes_loaded, bytes_stored;
} program_work;
program_work program_instr_work(const weft_instr *instr);

#endif
