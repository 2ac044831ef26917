// A .weft file, read in place. docs/reference/formats.md describes it.
//
// Every member is a little-endian word. A name, and the start of a table or of data, is an offset from the header.
#ifndef DRIVER_BASE_IMAGE_H
#define DRIVER_BASE_IMAGE_H

#include "driver/base/kernels/operator.h"
#include "weft_isa.h"
#include "weft_platform.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an image is read in place");

// The version is the eighth byte of every .weft file.
#define IMAGE_MAGIC "\x0a\x04weft\x10"
enum { IMAGE_MAGIC_BYTES = sizeof IMAGE_MAGIC - 1, IMAGE_VERSION = 2 };

// A file ends with a word of zeros, which ends any name, and the CRC-32 of all before the CRC.
enum { IMAGE_TRAILER_BYTES = 8, IMAGE_CHECKSUM_BYTES = 4 };

enum { IMAGE_PARAMETERS = 16, IMAGE_MOST_ATTRIBUTES = 32 };
_Static_assert((int)WEFT_PARAMETER_COUNT <= IMAGE_PARAMETERS && WEFT_REGIONS == 16, "the header has no room");

// The host's arena starts with this much for each input of the host operator that has the most.
enum { IMAGE_OPERAND_BYTES = 80 };
_Static_assert(sizeof(weft_tensor) <= IMAGE_OPERAND_BYTES, "an operand must fit");

enum { IMAGE_CONSTANT_REGION, IMAGE_SCRATCH_REGION, IMAGE_FIRST_TENSOR_REGION };

// Where a tensor lies between steps. A home below WEFT_REGIONS is a region that it has to itself.
enum {
  IMAGE_HOME_HOST = WEFT_REGIONS,  // in the host's arena
  IMAGE_HOME_IMAGE,                // a constant
  IMAGE_HOME_TRANSPOSED,           // a constant that only the core reads, with its first axis last
  IMAGE_HOME_NONE,                 // the host never holds it
};

typedef struct {
  uint32_t at, count;
} image_table;

typedef struct {
  uint32_t count, scales, zeros;
} image_quant;

typedef struct {
  uint32_t name, dtype;
  image_table shape;  // of words
  uint32_t home, offset;
  uint32_t quant;  // an image_quant
} image_tensor;

// Its values are 64-bit integers, a double, the name of a choice, or an image_quant, as its operator says.
typedef struct {
  uint32_t name, values;
} image_attribute;

typedef struct {
  uint32_t op, kernel;  // names; a device node's kernel is empty
  uint32_t layer, output;
  image_table inputs;  // of tensor indices, with -1 for one that is absent
  image_table attributes;
} image_node;

typedef struct {
  uint32_t tensor, region, offset;
} image_placement;

typedef struct {
  uint32_t on_device, first_node, node_count, first_instr, instr_count;
  image_table inputs, outputs;  // of placements
} image_step;

typedef struct {
  uint32_t name, op;
  int32_t output, merged_into;
  uint32_t channels_first;
} image_layer;

typedef struct {
  uint32_t tensor, alias;
} image_port;

typedef struct {
  uint32_t node, algorithm;
} image_choice;

typedef struct {
  char magic[IMAGE_MAGIC_BYTES];
  uint8_t version;
  uint32_t bytes, isa_version, producer;
  uint32_t arena_bytes, host_bytes, operand_count;
  uint32_t config[IMAGE_PARAMETERS];
  uint32_t region_bytes[WEFT_REGIONS], writable;
  uint32_t constants;
  image_table code, tensors, nodes, steps, layers, inputs, outputs, choices;
  uint32_t state_count;  // as in a graph
} image;

static inline const void *image_at(const image *im, uint32_t offset) { return (const uint8_t *)im + offset; }

// The items of a table, and a loop over them.
#define IMAGE_ITEMS(type, im, table) ((const type *)image_at(im, (table).at))
#define IMAGE_FOR(type, item, im, table) \
  for (const type *item = IMAGE_ITEMS(type, im, table), *item##_end = item + (table).count; item < item##_end; item++)

static inline uint64_t image_aligned(uint64_t bytes) {
  return (bytes + WEFT_ALIGNMENT - 1) & -(uint64_t)WEFT_ALIGNMENT;
}

// Regions from the scratch region on lie in the arena in order, each aligned. Region WEFT_REGIONS is their end.
uint64_t image_region_offset(const uint32_t region_bytes[WEFT_REGIONS], int region);

// Checks the header alone: its versions, and that the file is all there. `bytes` is aligned to 8.
WEFT_CHECKED weft_status image_check_header(const void *bytes, size_t size);

// Checks too that every table, index, name and tensor lies within its bounds. The functions below rely on that.
WEFT_CHECKED weft_status image_check(const void *bytes, size_t size);

// Yields WEFT_BAD_INPUT, for the first thing that is wrong with item `index`.
weft_status image_damaged(const char *item, uint32_t index);

void image_config(const image *im, weft_config *config);
void image_type(const image *im, const image_tensor *tensor, weft_type *type);
size_t image_tensor_bytes(const image *im, const image_tensor *tensor);
graph_quant image_tensor_quant(const image *im, const image_tensor *tensor);

// Fills in a node, which points into the image. This checks the attributes' names and bounds, and op_check the rest.
WEFT_CHECKED weft_status image_read_node(const image *im, const image_node *stored, const op_descriptor *descriptor,
                                         graph_node *node);

#endif
