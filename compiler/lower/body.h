// Turns a recipe into the steps of a vector body. Its operands lie in arrays, which the scheduler places for each tile.
#ifndef COMPILER_LOWER_BODY_H
#define COMPILER_LOWER_BODY_H

#include "driver/base/kernels/recipe.h"
#include "weft_isa.h"

enum { BODY_MAX_INPUTS = 12, BODY_MAX_RESULTS = 4, BODY_MAX_ARRAYS = 32, BODY_NO_ARRAY = -1 };

// What an array has one word for. The first four are as the bits say: 1 for each column, and 2 for each row.
typedef enum {
  SPREAD_ONE,
  SPREAD_COLUMNS,
  SPREAD_ROWS,
  SPREAD_ELEMENTS,
  SPREAD_LANES,  // of each row: a value that the body works out once a row, and has in every lane
} body_spread;

typedef struct {
  weft_step_fields fields;  // all but the address
  int array;
} body_step;

typedef struct {
  int step_count, array_count;
  body_step steps[WEFT_BODY_STEPS];
  body_spread arrays[BODY_MAX_ARRAYS];  // the inputs come first; the body may overwrite those of SPREAD_ELEMENTS
  int outputs[BODY_MAX_RESULTS];        // the array of each result
} body;

typedef struct {
  int count;
  int values[BODY_MAX_RESULTS];
  bool varies[BODY_MAX_RESULTS];  // it is wanted for each element, and not just for each row
} body_results;

// The recipe has only inputs, constants, functions and reductions. The caller has set `arrays` and `array_count` for
// the inputs. Returns false if the body would not fit the unit.
bool body_compile(const recipe *r, const body_results *results, body *b);

#endif
