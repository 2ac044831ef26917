// Compares a run's results with the arrays of --expect.
#ifndef DRIVER_CLI_EXPECT_H
#define DRIVER_CLI_EXPECT_H

#include "driver/cli/batch.h"

// The expected values of each output and each layer; `data` is NULL where there are none.
typedef struct {
  stack *outputs, *layers;
  double tolerance;  // the absolute difference allowed
} expectation;

// Whether any of the arrays is for a layer and not for an output.
bool expect_names_layers(const graph *g, const array_set *set);

// `limited` says that --samples may leave expected samples over.
WEFT_CHECKED weft_status expect_match(const graph *g, const array_set *set, int64_t samples, bool limited,
                                      expectation *expected);

// WEFT_MISMATCH names the first layer, or else output, that differs, its first wrong element, and the oracle.
WEFT_CHECKED weft_status expect_compare(const batch *b, const expectation *expected);

// The same for the samples that two stacks of one type both have. It raises `*largest` to their largest difference.
WEFT_CHECKED weft_status expect_close(const stack *got, const stack *expected, double tolerance, double *largest);

#endif
