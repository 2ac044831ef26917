// A tensor with work that has been put off, since its reader may make that work needless.
//
// Transposes are put off, so that an image stays NHWC from one layer to the next however the model has it. So is
// anything computed element by element from one 8-bit tensor, so that a quantised operator can take the bytes, or the
// whole chain becomes one table.
//
// As with the builder, a failure sticks: from then on every function returns a valid scalar.
#ifndef COMPILER_OPS_LAZY_LAZY_H
#define COMPILER_OPS_LAZY_LAZY_H

#include "compiler/graph/builder.h"

typedef struct {
  graph_quant values;  // with a count of 0 for none
  weft_dtype dtype;    // of the stored values
  int axis;            // along which they vary, if there are several
} lazy_quant;

typedef struct {
  weft_type type;  // as the model sees it
  int tensor;
  int axes[WEFT_MAX_RANK];  // for each axis of the tensor, the model's axis that it is
  bool reshaped;            // the axes are those of the value before a reshape to `type`
  lazy_quant dequantize;    // if it has a count, the value is the tensor dequantised
  bool as_float;            // a reader must not take that for a quantised operand, though it may use the bytes
  int table;                // unless GRAPH_NONE, the value is this constant [256] indexed by the tensor's bytes
} lazy;

// These return from a function that gives a lazy, also if the builder has failed before.
#define LAZY_CHECK(b, code, condition, ...)                                                            \
  do {                                                                                                 \
    if ((b)->status != WEFT_OK || !(condition)) return lazy_of(b, BUILDER_FAIL(b, code, __VA_ARGS__)); \
  } while (0)
#define LAZY_REQUIRE(b, ...) LAZY_CHECK(b, WEFT_BAD_INPUT, __VA_ARGS__)
#define LAZY_SUPPORTS(b, ...) LAZY_CHECK(b, WEFT_UNSUPPORTED, __VA_ARGS__)
#define LAZY_TRY(b, call)                                                                   \
  do {                                                                                      \
    if ((b)->status != WEFT_OK || !builder_try(b, call)) return lazy_of(b, BUILDER_FAILED); \
  } while (0)

#define LAZY_STOP_IF_FAILED(b) LAZY_TRY(b, WEFT_OK)

// Exactly this tensor.
lazy lazy_of(const builder *b, int tensor);
lazy lazy_constant(builder *b, weft_type type, const void *data);
lazy lazy_scalar(builder *b, weft_dtype dtype, double number);

// A constant of zeros for the caller to fill, or NULL. It counts as folding, so a small file cannot ask for long work.
void *lazy_blank(builder *b, weft_type type, lazy *constant);

// The tensor's own elements, without the dequantisation or table that was put off.
lazy lazy_stored(const builder *b, lazy x);

// x with another tensor, whose axes mean the same. What was put off stays so.
lazy lazy_with(const builder *b, lazy x, int tensor);

// As builder_infer, with the clamp of an 8-bit result set to its type's range.
int lazy_node(builder *b, graph_node node, weft_dtype dtype);

// Which axis of the tensor is this axis of the model.
int lazy_stored_axis(const lazy *x, int axis);

static inline bool lazy_is_constant(const builder *b, const lazy *x) { return builder_data(b, x->tensor) != NULL; }

// Whether x is 8-bit data of the same type as `like`, dequantised by one scale. False if `like` has no count,
// or x must be read as float.
bool lazy_is_dequantized(const lazy *x, const lazy_quant *like);

// Whether each element of x is one function of the tensor's byte.
bool lazy_is_of_bytes(const builder *b, const lazy *x);

// That function as a constant [256], or GRAPH_NONE.
int lazy_table(builder *b, const lazy *x);

// Whether that function is float32 and never falls, so that a maximum may be taken of the bytes.
bool lazy_rises_with_bytes(builder *b, const lazy *x);

static inline lazy lazy_as_float(lazy x) {
  x.as_float = true;
  return x;
}

// Carries out the dequantisation or table that was put off.
lazy lazy_evaluate(builder *b, lazy x);

#endif
