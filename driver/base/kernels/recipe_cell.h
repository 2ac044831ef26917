// The arithmetic of cell.h as steps of a recipe, with the same bits. What the vector unit cannot repeat fails the
// recipe. An integer result may lie outside its dtype until cell_result wraps it.
#ifndef DRIVER_BASE_KERNELS_RECIPE_CELL_H
#define DRIVER_BASE_KERNELS_RECIPE_CELL_H

#include "driver/base/kernels/recipe.h"

int cell_input(recipe *r, const weft_tensor *x, int i);
int cell_result(recipe *r, weft_dtype dtype, int x);

int cell_convert(recipe *r, weft_dtype from, weft_dtype to, int x);
int cell_apply(recipe *r, array_unary function, weft_dtype dtype, int x);
int cell_combine(recipe *r, array_binary function, weft_dtype dtype, int x, int y);
int cell_compare(recipe *r, array_comparison comparison, weft_dtype dtype, int x, int y);

// The unit's own function for one that can reduce.
weft_function_code cell_simple_function(array_binary function, weft_dtype dtype);

#endif
