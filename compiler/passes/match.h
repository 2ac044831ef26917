// Questions about the float32 expression that makes a tensor of a draft. Every function takes GRAPH_NONE for a tensor
// and answers "no", so that they nest. A row is the last axis.
#ifndef COMPILER_PASSES_MATCH_H
#define COMPILER_PASSES_MATCH_H

#include "compiler/graph/builder.h"

// What t is a reshape of, or t.
int match_source(const builder *b, int t);

// x, if t is function(x).
int match_unary(const builder *b, int t, array_unary function);

// Operand 0 or 1, if t is function(x, y).
int match_operand(const builder *b, int t, array_binary function, int side);

// y, if t is function(x, y) or function(y, x).
int match_beside(const builder *b, int t, array_binary function, int x);

// x, if t is function(x, c) or function(c, x) for a scalar constant c.
int match_with_scalar(const builder *b, int t, array_binary function, double *c);

// Whether t is a scalar constant that is `value` but for rounding.
bool match_number(const builder *b, int t, double value);

// This one needs a tensor. A scalar is a row of one.
int64_t match_row_length(const builder *b, int t);

// x, if t is the reduction of each row of x, or the mean of each.
int match_row_reduction(const builder *b, int t, array_binary function);
int match_row_mean(const builder *b, int t);
// x, if t is the mean of each row of x plus a scalar constant c.
int match_row_mean_plus(const builder *b, int t, double *c);
// x, if t is 1 / x.
int match_reciprocal(const builder *b, int t);

// Whether t gives each row of x one value when they are broadcast; or each column.
bool match_by_row(const builder *b, int t, int x);
bool match_by_column(const builder *b, int t, int x);

// coefficient x x^x_power x y^y_power
typedef struct {
  double coefficient;
  int x_power, y_power;
} match_monomial;

// Whether t is this product of x and y, in any order and grouping.
bool match_product(const builder *b, int t, int x, int y, match_monomial wanted);

#endif
