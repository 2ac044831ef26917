// Attention and rotary embeddings, as the standard and the runtime's transformer optimiser write them. Heads have the
// shape [batch, heads, tokens, width].
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/product.h"
#include "compiler/import/onnx/quant.h"
#include "compiler/ops/lazy/move.h"
#include "compiler/ops/lazy/rows.h"

enum { QUERY, KEY, VALUE, PARTS };

typedef struct {
  lazy heads[PARTS];
  int64_t past;   // tokens among the keys that come before the queries
  lazy masks[2];  // to add to the scores
  int mask_count;
  bool causal;
} attention;

static lazy split_heads(builder *b, lazy x, int64_t heads) {
  if (x.type.rank == 4) return x;
  const int64_t *s = x.type.shape;
  LAZY_REQUIRE(b, x.type.rank == 3 && heads > 0 && s[2] % heads == 0, "an input does not split into %lld heads",
               (long long)heads);
  return lazy_move_axis(b, lazy_reshape(b, x, BUILDER_SHAPE(s[0], s[1], heads, s[2] / heads)), 2, 1);
}

static lazy join_heads(builder *b, lazy x) {
  const int64_t *s = x.type.shape;
  return lazy_reshape(b, lazy_move_axis(b, x, 1, 2), BUILDER_SHAPE(s[0], s[2], s[1] * s[3]));
}

static void prepend_past(builder *b, attention *a, int part, lazy past) {
  a->past = past.type.shape[2];
  a->heads[part] = lazy_concat(b, (lazy[]){past, a->heads[part]}, 2, 2);
}

static double shared_head(const resampling *r, int64_t at) {
  return floor((double)at * (double)r->size / (double)r->new_size);
}

// Gives each query's head its own copy of the keys or values that a group shares.
static lazy for_each_head(builder *b, lazy x, int64_t heads) {
  int64_t shared = x.type.shape[1];
  if (shared == heads) return x;
  LAZY_REQUIRE(b, shared > 0 && heads % shared == 0, "%lld heads cannot share %lld of keys or values", (long long)heads,
               (long long)shared);
  return lazy_resample(b, x, (resampling){1, shared, .new_size = heads}, shared_head);
}

static lazy causal_mask(builder *b, int64_t queries, int64_t keys, int64_t past) {
  lazy mask;
  float *cells = lazy_blank(b, (weft_type){WEFT_FLOAT32, 2, {queries, keys}}, &mask);
  for (int64_t at = 0; cells && at < queries * keys; at++) cells[at] = at % keys > past + at / keys ? -INFINITY : 0;
  return mask;
}

static lazy penalty(builder *b, lazy allowed, double value) {
  return lazy_select(b, lazy_convert(b, allowed, WEFT_BOOL), lazy_scalar(b, WEFT_FLOAT32, 0),
                     lazy_scalar(b, WEFT_FLOAT32, value));
}

// Output 3 is the scores at the stage that the node asks for.
static lazy shown(const onnx_node *node, int stage, lazy scores) {
  if (onnx_int(node, "qk_matmul_output_mode", 0) == stage) onnx_define(node, 3, scores);
  return scores;
}

static lazy attend(builder *b, const onnx_node *node, const attention *a) {
  for (int i = 0; i < PARTS; i++) LAZY_REQUIRE(b, a->heads[i].type.rank == 4, "an input's rank is wrong");
  const int64_t *query = a->heads[QUERY].type.shape;
  float scale = onnx_float(node, "scale", 0), cap = onnx_float(node, "softcap", 0);
  lazy scores =
      onnx_matmul(b, node, a->heads[QUERY], lazy_move_axis(b, for_each_head(b, a->heads[KEY], query[1]), 3, 2), NULL);
  scores = shown(node, 0, lazy_binary_with(b, ARRAY_MULTIPLY, scores, scale != 0 ? scale : 1 / sqrt((double)query[3])));
  if (cap > 0)
    scores = lazy_binary_with(b, ARRAY_MULTIPLY,
                              lazy_unary(b, ARRAY_TANH_ONNX, lazy_binary_with(b, ARRAY_DIVIDE, scores, cap)), cap);
  shown(node, 1, scores);
  for (int i = 0; i < a->mask_count; i++) scores = lazy_binary(b, ARRAY_ADD, scores, a->masks[i]);
  if (a->causal)
    scores = lazy_binary(b, ARRAY_ADD, scores, causal_mask(b, query[2], a->heads[KEY].type.shape[2], a->past));
  LAZY_REQUIRE(b, scores.type.rank == 4, "a mask has too many axes");
  lazy shares = shown(node, 3, lazy_along(b, graph_blank_node(GRAPH_SOFTMAX), shown(node, 2, scores), 3));
  return onnx_matmul(b, node, shares, for_each_head(b, a->heads[VALUE], query[1]), NULL);
}

// The past keys and values are operands `past_at` and the next, and the present ones are outputs 1 and 2.
static void keep_present(builder *b, const onnx_node *node, attention *a, int past_at) {
  for (int part = KEY; part <= VALUE; part++) {
    if (onnx_operand(node, past_at + part - KEY)) prepend_past(b, a, part, node->operands[past_at + part - KEY]);
    onnx_define(node, part, a->heads[part]);
  }
}

lazy onnx_import_attention(builder *b, const onnx_node *node, lazy x) {
  enum { MASK = PARTS, PAST, KEY_COUNTS = PAST + 2 };
  LAZY_SUPPORTS(b,
                !onnx_operand(node, KEY_COUNTS) && onnx_int(node, "left_window_size", -1) < 0 &&
                    onnx_int(node, "right_window_size", -1) < 0,
                "nonpad_kv_seqlen and windows are not supported");
  attention a = {.causal = onnx_int(node, "is_causal", 0)};
  for (int i = 0; i < PARTS; i++)
    a.heads[i] = split_heads(b, node->operands[i], onnx_int(node, i ? "kv_num_heads" : "q_num_heads", 0));
  keep_present(b, node, &a, PAST);
  const lazy *mask = onnx_operand(node, MASK);
  if (mask) a.masks[a.mask_count++] = mask->type.dtype == WEFT_BOOL ? penalty(b, *mask, -INFINITY) : *mask;
  return x.type.rank == 4 ? attend(b, node, &a) : join_heads(b, attend(b, node, &a));
}

// The runtime's mask has the number of tokens in each sequence, or else 1 for each key, or each query and key, that
// counts.
static lazy padding_mask(builder *b, const onnx_node *node, lazy mask, const weft_type *keys) {
  const int64_t *s = mask.type.shape, batch = keys->shape[0];
  LAZY_SUPPORTS(b, mask.type.rank >= 1 && mask.type.rank <= 3 && s[0] == batch, "that form of mask is not supported");
  lazy allowed = lazy_reshape(
      b, mask, BUILDER_SHAPE(batch, 1, mask.type.rank == 3 ? s[1] : 1, mask.type.rank > 1 ? s[mask.type.rank - 1] : 1));
  if (mask.type.rank == 1) {
    int places = builder_node(b, (graph_node){.op = GRAPH_IOTA}, (weft_type){mask.type.dtype, 1, {keys->shape[2]}});
    allowed = lazy_compare(b, ARRAY_LESS, lazy_of(b, places), allowed);
  }
  return penalty(b, allowed, onnx_float(node, "mask_filter_value", -10000));
}

static lazy attend_as_runtime(builder *b, const onnx_node *node, attention *a, const lazy *mask, const lazy *bias) {
  LAZY_SUPPORTS(b, !onnx_int(node, "do_rotary", 0) && !onnx_int(node, "past_present_share_buffer", 0),
                "do_rotary and past_present_share_buffer are not supported");
  a->causal = onnx_int(node, "unidirectional", 0);
  if (mask) a->masks[a->mask_count++] = padding_mask(b, node, *mask, &a->heads[KEY].type);
  if (bias) a->masks[a->mask_count++] = *bias;
  return join_heads(b, attend(b, node, a));
}

lazy onnx_import_multi_head_attention(builder *b, const onnx_node *node, lazy x) {
  enum { BIAS = PARTS, MASK, SCORE_BIAS, PAST, PAST_LENGTH = PAST + 2 };
  LAZY_SUPPORTS(b, onnx_operand(node, VALUE) && onnx_operand(node, KEY) && !onnx_operand(node, PAST_LENGTH),
                "packed inputs and shared buffers are not supported");
  attention a = {0};
  for (int64_t i = 0, first = 0; i < PARTS; i++) {
    x = node->operands[i];
    if (onnx_operand(node, BIAS) && x.type.rank == 3)
      x = lazy_binary(b, ARRAY_ADD, x, lazy_slice_axis(b, node->operands[BIAS], 0, first, x.type.shape[2]));
    first += x.type.shape[2];
    a.heads[i] = split_heads(b, x, onnx_int(node, "num_heads", 0));
  }
  keep_present(b, node, &a, PAST);
  return attend_as_runtime(b, node, &a, onnx_operand(node, MASK), onnx_operand(node, SCORE_BIAS));
}

// One product gives queries, keys and values side by side. The past and the present stack keys and values on a first
// axis.
static lazy attend_to_projection(builder *b, const onnx_node *node, lazy all, const lazy *mask, const lazy *past,
                                 const lazy *bias) {
  onnx_list widths = onnx_ints(b, node, "qkv_hidden_sizes", ONNX_NO_INPUT);
  LAZY_REQUIRE(b, all.type.rank == 3 && (!widths.count || widths.count == PARTS),
               "the input or qkv_hidden_sizes is wrong");
  attention a = {0};
  for (int64_t i = 0, first = 0; i < PARTS && b->status == WEFT_OK; i++) {
    lazy part = lazy_slice_axis(b, all, 2, first, widths.count ? widths.items[i] : all.type.shape[2] / PARTS);
    first += part.type.shape[2];
    a.heads[i] = split_heads(b, part, onnx_int(node, "num_heads", 0));
  }
  LAZY_STOP_IF_FAILED(b);
  lazy present[2];
  for (int i = 0; i < 2; i++) {
    if (past) prepend_past(b, &a, KEY + i, lazy_gather(b, *past, 0, lazy_scalar(b, WEFT_INT32, i)));
    const int64_t *s = a.heads[KEY + i].type.shape;
    present[i] = lazy_reshape(b, a.heads[KEY + i], BUILDER_SHAPE(1, s[0], s[1], s[2], s[3]));
  }
  if (node->proto->n_output > 1 && node->outputs[1]) onnx_define(node, 1, lazy_concat(b, present, 2, 0));
  return attend_as_runtime(b, node, &a, mask, bias);
}

lazy onnx_import_projected_attention(builder *b, const onnx_node *node, lazy x) {
  enum { WEIGHTS = 1, BIAS, MASK, PAST, SCORE_BIAS };
  lazy all = onnx_matmul(b, node, x, node->operands[WEIGHTS], onnx_operand(node, BIAS));
  return attend_to_projection(b, node, all, onnx_operand(node, MASK), onnx_operand(node, PAST),
                              onnx_operand(node, SCORE_BIAS));
}

lazy onnx_import_quantized_attention(builder *b, const onnx_node *node, lazy x) {
  enum { WEIGHTS = 1, BIAS, SCALE, WEIGHT_SCALE, MASK, ZERO, WEIGHT_ZERO, PAST };
  lazy weights = onnx_dequantize_by(b, node, node->operands[WEIGHTS], WEIGHT_SCALE, WEIGHT_ZERO);
  lazy all = onnx_matmul(b, node, onnx_dequantize_by(b, node, x, SCALE, ZERO), weights, onnx_operand(node, BIAS));
  return attend_to_projection(b, node, all, onnx_operand(node, MASK), onnx_operand(node, PAST), NULL);
}

// The cosines or sines for each token, shaped to broadcast over heads and the two members of a pair.
static lazy angles(builder *b, lazy cache, const lazy *positions, int64_t pairs, bool interleaved) {
  if (positions) cache = lazy_gather(b, cache, 0, *positions);
  LAZY_SUPPORTS(b, cache.type.rank == 3, "it needs a position for each token");
  const int64_t *s = cache.type.shape;
  return lazy_reshape(b, lazy_slice_axis(b, cache, 2, 0, pairs),
                      BUILDER_SHAPE(s[0], 1, s[1], interleaved ? pairs : 1, interleaved ? 1 : pairs));
}

lazy onnx_import_rotary_embedding(builder *b, const onnx_node *node, lazy x) {
  bool contributed = onnx_has_trait(node, ONNX_MICROSOFT), interleaved = onnx_int(node, "interleaved", 0);
  const lazy *caches = &node->operands[contributed ? 2 : 1], *positions = onnx_operand(node, contributed ? 1 : 3);
  int64_t heads = onnx_int(node, "num_heads", 0), turned = onnx_int(node, "rotary_embedding_dim", 0);
  if (!heads && caches->type.shape[1] > 0) heads = x.type.shape[2] / (2 * caches->type.shape[1]);
  lazy all = split_heads(b, x, heads), halves[2], parts[2];
  const int64_t *s = all.type.shape, pairs = (turned ? turned : s[3]) / 2;
  int axis = interleaved ? 4 : 3;
  lazy cos = angles(b, caches[0], positions, pairs, interleaved),
       sin = angles(b, caches[1], positions, pairs, interleaved);
  LAZY_STOP_IF_FAILED(b);
  lazy paired = lazy_reshape(b, lazy_slice_axis(b, all, 3, 0, 2 * pairs),
                             BUILDER_SHAPE(s[0], s[1], s[2], interleaved ? pairs : 2, interleaved ? 2 : pairs));
  for (int i = 0; i < 2; i++) halves[i] = lazy_slice_axis(b, paired, axis, i, 1);
  for (int i = 0; i < 2; i++) {
    lazy kept = lazy_binary(b, ARRAY_MULTIPLY, halves[i], cos);
    parts[i] = lazy_binary(b, i ? ARRAY_ADD : ARRAY_SUBTRACT, kept, lazy_binary(b, ARRAY_MULTIPLY, halves[!i], sin));
  }
  parts[0] = lazy_reshape(b, lazy_concat(b, parts, 2, axis), BUILDER_SHAPE(s[0], s[1], s[2], 2 * pairs));
  if (2 * pairs < s[3])
    parts[1] = lazy_slice_axis(b, all, 3, 2 * pairs, s[3] - 2 * pairs), parts[0] = lazy_concat(b, parts, 2, 3);
  return x.type.rank == 4 ? parts[0] : join_heads(b, parts[0]);
}
