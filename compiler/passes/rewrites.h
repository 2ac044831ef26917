// Passes over a builder's draft. Each adds better nodes, and makes them the replacements of others.
#ifndef COMPILER_PASSES_REWRITES_H
#define COMPILER_PASSES_REWRITES_H

#include "compiler/graph/builder.h"

// Moves the work that follows an int32 product into the core's output pipeline, wherever every result stays the same.
void fuse_epilogues(builder *b);

// Finds softmax, layer and RMS normalisation, GELU and dynamic quantisation where they are spelled out in float32.
void recognize_operators(builder *b);

// Tidies the chains of wide element-wise work between products, so that each can be fused into the product before it:
// it moves them in front of reshapes, joins a scalar to the scale that precedes it, and shares equal nodes.
void shorten_chains(builder *b);

// Where no multiplier of the core rounds as LiteRT does, leaves the sums to the array and their rescale to the host.
void split_rescales(builder *b);

// Holds 16-bit activations in int32 between their quantisation or rescale and their readers.
void widen_halves(builder *b);

#endif
