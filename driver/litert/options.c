// LiteRT parses an operator's options into a struct, whose members are in the order of the file's fields. A letter says
// how each goes back:
//   w  a word, as it is          b  a bool            e  an enum that starts at 1 there, and at 0 in the file
//   t  a tensor type             l  eight words and their count            _  a field that has no member
#include "driver/litert/options.h"

#include <string.h>

enum { WORD = sizeof(int32_t), LIST_ROOM = 8 };

// By builtin code.
static const char *const layouts[] = {
    [0] = "wb",       // ADD
    [1] = "ewwwww",   // AVERAGE_POOL_2D
    [2] = "ww",       // CONCATENATION
    [3] = "ewwwwwt",  // CONV_2D
    [4] = "ewwwwww",  // DEPTHWISE_CONV_2D
    [5] = "w",        // DEPTH_TO_SPACE
    [9] = "wwbbt",    // FULLY_CONNECTED
    [11] = "w",       // L2_NORMALIZATION
    [12] = "ewwwww",  // L2_POOL_2D
    [13] = "wwww",    // LOCAL_RESPONSE_NORMALIZATION
    [16] = "wwwwb",   // LSTM
    [17] = "ewwwww",  // MAX_POOL_2D
    [18] = "w",       // MUL
    [22] = "l",       // RESHAPE
    [23] = "__bb",    // RESIZE_BILINEAR
    [24] = "wb",      // RNN
    [25] = "w",       // SOFTMAX
    [26] = "w",       // SPACE_TO_DEPTH
    [27] = "wwb",     // SVDF
    [35] = "bwb",     // UNIDIRECTIONAL_SEQUENCE_RNN
    [36] = "ww",      // GATHER
    [40] = "b",       // MEAN
    [41] = "wb",      // SUB
    [42] = "w",       // DIV
    [43] = "l",       // SQUEEZE
    [44] = "wwwbbb",  // UNIDIRECTIONAL_SEQUENCE_LSTM
    [45] = "wwwwwb",  // STRIDED_SLICE
    [46] = "bwbb",    // BIDIRECTIONAL_SEQUENCE_RNN
    [49] = "w",       // SPLIT
    [52] = "wwwbbb",  // BIDIRECTIONAL_SEQUENCE_LSTM
    [53] = "tt",      // CAST
    [56] = "t",       // ARG_MAX
    [67] = "ewwwt",   // TRANSPOSE_CONV
    [68] = "b",       // SPARSE_TO_DENSE
    [74] = "b",       // SUM
    [77] = "t",       // SHAPE
    [79] = "t",       // ARG_MIN
    [80] = "wwwb",    // FAKE_QUANT
    [81] = "b",       // REDUCE_PROD
    [82] = "b",       // REDUCE_MAX
    [83] = "ww",      // PACK
    [85] = "w",       // ONE_HOT
    [88] = "ww",      // UNPACK
    [89] = "b",       // REDUCE_MIN
    [91] = "b",       // REDUCE_ANY
    [97] = "bb",      // RESIZE_NEAREST_NEIGHBOR
    [98] = "w",       // LEAKY_RELU
    [100] = "e",      // MIRROR_PAD
    [102] = "w",      // SPLIT_V
    [103] = "t",      // UNIQUE
    [112] = "ww",     // REVERSE_SEQUENCE
    [126] = "bbb",    // BATCH_MATMUL
    [128] = "bb",     // CUMSUM
    [140] = "b",      // REDUCE_ALL
    [150] = "b",      // GELU
};

static const char *layout_of(int code) {
  return code >= 0 && code < (int)(sizeof layouts / sizeof *layouts) ? layouts[code] : NULL;
}

bool options_are_known(int code, const TfLiteNode *node) {
  return layout_of(code) || !node->builtin_data || code == kTfLiteBuiltinCustom;
}

int32_t options_file_type(TfLiteType type) {
  if (type == kTfLiteFloat16) return 1;
  return type <= kTfLiteFloat32 ? 0 : (int32_t)type - (type > kTfLiteFloat16);
}

// Returns the offset that follows the member.
static size_t write_member(flat_writer *w, size_t table, int field, char kind, const uint8_t *members, size_t at) {
  if (kind == '_') return at;
  if (kind == 'b') return flat_set(w, table, field, members[at]), at + 1;
  at = (at + WORD - 1) / WORD * WORD;
  const int32_t *word = (const int32_t *)(members + at);
  if (kind == 'l') {
    flat_set_vector(w, table, field, word, (size_t)word[LIST_ROOM], WORD);
  } else {
    flat_set(w, table, field, kind == 't' ? options_file_type((TfLiteType)*word) : *word - (kind == 'e'));
  }
  return at + WORD;
}

void options_write(flat_writer *w, size_t parent, int field, int code, const TfLiteNode *node) {
  const char *layout = layout_of(code);
  if (!layout || !node->builtin_data) return;
  size_t table = flat_set_table(w, parent, field, (int)strlen(layout)), at = 0;
  for (int i = 0; layout[i]; i++) at = write_member(w, table, i, layout[i], node->builtin_data, at);
}
