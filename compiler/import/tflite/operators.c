// Every operator that the importer knows. `make docs` writes the manual's tables from these rows and their comments.
#include "compiler/import/tflite/convert.h"

const tflite_operator tflite_operators[TFLITE_CODE_COUNT] = {
    // ## On the device, with 8-bit tensors

    // Any kernel, stride and dilation on each axis, groups, multipliers and batches; scales by tensor or by channel
    [TFLITE_CONV_2D] = {tflite_conv, 2, .optional_inputs = 1, .int16 = tflite_conv},
    [TFLITE_DEPTHWISE_CONV_2D] = {tflite_conv, 2, .optional_inputs = 1, .int16 = tflite_conv},

    // As a plain convolution with stride x stride times the channels; a transpose interleaves them
    [TFLITE_TRANSPOSE_CONV] = {tflite_transposed_conv, 3, .optional_inputs = 1, .int16 = tflite_transposed_conv},

    // With or without bias, `keep_num_dims`, weight zero points
    [TFLITE_FULLY_CONNECTED] = {tflite_fully_connected, 2, .optional_inputs = 1, .int16 = tflite_fully_connected},

    // Constant or computed operands, broadcast batches, int8 or int32 output; `adj_x` adds a transpose
    [TFLITE_BATCH_MATMUL] = {tflite_batch_matmul, 2, .rule = TFLITE_LACKS_UINT8, .int16 = tflite_batch_matmul},

    // Float and plain integers too
    [TFLITE_ADD] = {tflite_binary, 2, .function = ARRAY_ADD, .int16 = tflite_int16_binary},
    [TFLITE_SUB] = {tflite_binary, 2, .function = ARRAY_SUBTRACT, .int16 = tflite_int16_binary},
    [TFLITE_MUL] = {tflite_binary, 2, .function = ARRAY_MULTIPLY, .int16 = tflite_int16_binary},

    // Any window and padding; float too
    [TFLITE_MAX_POOL_2D] = {tflite_pool, 1, .int16 = tflite_pool},
    [TFLITE_AVERAGE_POOL_2D] = {tflite_pool, 1, .int16 = tflite_pool},

    // Any axes; those that are not neighbours add a transpose. Float too, and plain integers but for `MEAN`
    [TFLITE_MEAN] = {tflite_reduce, 2, .function = ARRAY_ADD, .int16 = tflite_int16_mean},
    [TFLITE_SUM] = {tflite_reduce, 2, .function = ARRAY_ADD, .int16 = tflite_int16_mean},
    [TFLITE_REDUCE_MAX] = {tflite_reduce, 2, .function = ARRAY_MAXIMUM, .rule = TFLITE_KEEPS_SCALE},

    // uint8 parts of a concatenation may have their own scales. Other types than 8-bit run on the device only next to
    // other device work
    [TFLITE_PAD] = {tflite_pad, 2, .optional_inputs = 1},
    [TFLITE_PADV2] = {tflite_pad, 2, .optional_inputs = 1},
    [TFLITE_CONCATENATION] = {tflite_concat, 1, .optional_inputs = TFLITE_MAX_PARTS - 1},
    [TFLITE_PACK] = {tflite_pack, 1, .optional_inputs = TFLITE_MAX_PARTS - 1, .rule = TFLITE_KEEPS_SCALE},

    // By table; float too
    [TFLITE_RELU] = {tflite_relu, 1, .function = FUSED_RELU, .int16 = tflite_int16_relu},
    [TFLITE_RELU6] = {tflite_relu, 1, .function = FUSED_RELU6, .int16 = tflite_int16_relu},
    [TFLITE_RELU_N1_TO_1] = {tflite_relu, 1, .function = FUSED_RELU_N1_TO_1, .int16 = tflite_int16_relu},
    [TFLITE_RELU_0_TO_1] = {tflite_relu, 1, .function = UNFUSED_RELU_0_TO_1, .int16 = tflite_int16_relu},
    [TFLITE_LEAKY_RELU] = {tflite_activation, 1, .int16 = tflite_int16_relu},
    [TFLITE_LOGISTIC] = {tflite_activation, 1, .function = ARRAY_LOGISTIC, .int16 = tflite_int16_sigmoid},
    [TFLITE_TANH] = {tflite_activation, 1, .function = ARRAY_TANH, .int16 = tflite_int16_sigmoid},
    [TFLITE_HARD_SWISH] = {tflite_activation, 1},
    [TFLITE_ELU] = {tflite_activation, 1, .rule = TFLITE_LACKS_UINT8},
    [TFLITE_GELU] = {tflite_activation, 1, .int16 = tflite_int16_curve},
    [TFLITE_EXP] = {tflite_activation, 1, .function = ARRAY_EXP, .rule = TFLITE_LACKS_UINT8,
                    .int16 = tflite_int16_curve},
    [TFLITE_LOG] = {tflite_activation, 1, .function = ARRAY_LOG, .rule = TFLITE_LACKS_UINT8,
                    .int16 = tflite_int16_curve},
    [TFLITE_ABS] = {tflite_activation, 1, .function = ARRAY_ABS, .rule = TFLITE_LACKS_UINT8,
                    .int16 = tflite_int16_relu},
    [TFLITE_SQRT] = {tflite_square_root, 1, .function = ARRAY_SQRT, .rule = TFLITE_LACKS_UINT8,
                     .int16 = tflite_square_root},
    [TFLITE_RSQRT] = {tflite_activation, 1, .function = ARRAY_SQRT, .rule = TFLITE_LACKS_UINT8,
                      .int16 = tflite_int16_curve},

    // Any type, forwards and next to other device work; otherwise on the host
    [TFLITE_TRANSPOSE] = {tflite_transpose, 2},
    [TFLITE_DEPTH_TO_SPACE] = {tflite_depth_blocks, 1},
    [TFLITE_SPACE_TO_DEPTH] = {tflite_depth_blocks, 1},
    [TFLITE_SLICE] = {tflite_slice, 3},
    [TFLITE_STRIDED_SLICE] = {tflite_strided_slice, 4},
    [TFLITE_SPLIT] = {tflite_split, 2},
    [TFLITE_SPLIT_V] = {tflite_split, 3},
    [TFLITE_UNPACK] = {tflite_split, 1, .rule = TFLITE_KEEPS_SCALE},

    // As strided copies; sizes must be constant. Other types than 8-bit run on the device only next to other device
    // work
    [TFLITE_TILE] = {tflite_tile, 2},
    [TFLITE_MIRROR_PAD] = {tflite_mirror_pad, 2, .rule = TFLITE_KEEPS_SCALE},
    [TFLITE_RESIZE_NEAREST_NEIGHBOR] = {tflite_resize_nearest, 2},

    // ## On the vector unit or the host

    // By tensor or by axis; between 8, 16 and 32 bits too. From 8 bits to 8 it is a table on the device
    [TFLITE_QUANTIZE] = {tflite_quantize, 1, .rule = TFLITE_MIXES_TYPES, .int16 = tflite_quantize},
    [TFLITE_DEQUANTIZE] = {tflite_dequantize, 1},

    // 8-bit and float. A `SOFTMAX` of int8 may give int16
    [TFLITE_SOFTMAX] = {tflite_softmax, 1, .int16 = tflite_int16_softmax},
    [TFLITE_LOG_SOFTMAX] = {tflite_log_softmax, 1},
    [TFLITE_SQUARED_DIFFERENCE] = {tflite_binary, 2, .function = ARRAY_SUBTRACT, .rule = TFLITE_LACKS_UINT8,
                                   .int16 = tflite_int16_binary},
    [TFLITE_RESIZE_BILINEAR] = {tflite_resize_bilinear, 2},
    [TFLITE_PRELU] = {tflite_prelu, 2, .int16 = tflite_prelu},
    [TFLITE_L2_NORMALIZATION] = {tflite_l2_normalization, 1},

    // Any type
    [TFLITE_EQUAL] = {tflite_compare, 2, .function = ARRAY_EQUAL, .int16 = tflite_compare},
    [TFLITE_NOT_EQUAL] = {tflite_compare, 2, .function = ARRAY_NOT_EQUAL, .int16 = tflite_compare},
    [TFLITE_GREATER] = {tflite_compare, 2, .function = ARRAY_GREATER, .int16 = tflite_compare},
    [TFLITE_GREATER_EQUAL] = {tflite_compare, 2, .function = ARRAY_GREATER_EQUAL, .int16 = tflite_compare},
    [TFLITE_LESS] = {tflite_compare, 2, .function = ARRAY_LESS, .int16 = tflite_compare},
    [TFLITE_LESS_EQUAL] = {tflite_compare, 2, .function = ARRAY_LESS_EQUAL, .int16 = tflite_compare},
    [TFLITE_SELECT] = {tflite_select, 3},
    [TFLITE_SELECT_V2] = {tflite_select, 3},
    [TFLITE_MAXIMUM] = {tflite_binary, 2, .function = ARRAY_MAXIMUM},
    [TFLITE_MINIMUM] = {tflite_binary, 2, .function = ARRAY_MINIMUM},
    [TFLITE_REDUCE_MIN] = {tflite_reduce, 2, .function = ARRAY_MINIMUM, .rule = TFLITE_KEEPS_SCALE},
    [TFLITE_ARG_MAX] = {tflite_arg_max, 2},
    [TFLITE_ARG_MIN] = {tflite_arg_max, 2},
    [TFLITE_CAST] = {tflite_cast, 1, .rule = TFLITE_MIXES_TYPES},

    // bool
    [TFLITE_LOGICAL_AND] = {tflite_binary, 2, .function = ARRAY_AND},
    [TFLITE_LOGICAL_OR] = {tflite_binary, 2, .function = ARRAY_OR},
    [TFLITE_LOGICAL_NOT] = {tflite_unary, 1, .function = ARRAY_NOT},
    [TFLITE_REDUCE_ALL] = {tflite_reduce, 2, .function = ARRAY_AND},
    [TFLITE_REDUCE_ANY] = {tflite_reduce, 2, .function = ARRAY_OR},

    // Any type, with computed indices and batch axes; an int8 embedding may give floats; k must be constant
    [TFLITE_GATHER] = {tflite_gather, 2},
    [TFLITE_GATHER_ND] = {tflite_gather_nd, 2},
    [TFLITE_EMBEDDING_LOOKUP] = {tflite_embedding_lookup, 2},
    [TFLITE_DYNAMIC_UPDATE_SLICE] = {tflite_update_slice, 3},
    [TFLITE_TOPK_V2] = {tflite_top_k, 2},

    // Float or 8-bit inputs, with fast or regular suppression; unused places hold 0. No other custom operator runs
    [TFLITE_CUSTOM] = {tflite_detection, 3},

    // Any type; axes and sizes must be constant
    [TFLITE_ONE_HOT] = {tflite_one_hot, 4},
    [TFLITE_ZEROS_LIKE] = {tflite_zeros_like, 1},
    [TFLITE_REVERSE_V2] = {tflite_reverse, 2},
    [TFLITE_BROADCAST_TO] = {tflite_broadcast, 2},
    [TFLITE_FILL] = {tflite_broadcast, 2, .rule = TFLITE_KEEPS_SCALE},
    [TFLITE_SPACE_TO_BATCH_ND] = {tflite_batch_blocks, 3, .rule = TFLITE_KEEPS_SCALE},
    [TFLITE_BATCH_TO_SPACE_ND] = {tflite_batch_blocks, 3, .rule = TFLITE_KEEPS_SCALE},

    // 8-bit, float and plain integers
    [TFLITE_DIV] = {tflite_divide, 2, .function = ARRAY_DIVIDE, .int16 = tflite_divide},
    [TFLITE_ADD_N] = {tflite_add_n, 2, .optional_inputs = TFLITE_MAX_PARTS - 2, .rule = TFLITE_LACKS_UINT8},
    [TFLITE_CUMSUM] = {tflite_cumsum, 2, .rule = TFLITE_LACKS_UINT8},

    // Float and plain integers
    [TFLITE_POW] = {tflite_binary, 2, .function = ARRAY_POWER},
    [TFLITE_REDUCE_PROD] = {tflite_reduce, 2, .function = ARRAY_MULTIPLY},
    [TFLITE_SIGN] = {tflite_unary, 1, .function = ARRAY_SIGN},
    [TFLITE_NEG] = {tflite_unary, 1, .function = ARRAY_NEGATE},
    [TFLITE_SQUARE] = {tflite_unary, 1},
    [TFLITE_FLOOR_DIV] = {tflite_floor_div, 2},
    [TFLITE_FLOOR_MOD] = {tflite_floor_mod, 2},

    // Float
    [TFLITE_FLOOR] = {tflite_unary, 1, .function = ARRAY_FLOOR},
    [TFLITE_CEIL] = {tflite_unary, 1, .function = ARRAY_CEIL},
    [TFLITE_ROUND] = {tflite_unary, 1, .function = ARRAY_ROUND_EVEN},
    [TFLITE_SIN] = {tflite_unary, 1, .function = ARRAY_SIN},
    [TFLITE_COS] = {tflite_unary, 1, .function = ARRAY_COS},
    [TFLITE_L2_POOL_2D] = {tflite_pool, 1},

    // ## With state, or other subgraphs

    // int8 with an int16 cell, and float with float or int8 weights: either order of time and batch, coupled gates,
    // peepholes, layer normalisation, a projection and clips. int16 has only the orders and the cell's clip. The time
    // steps are unrolled
    [TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM] = {tflite_lstm, 1, .optional_inputs = 23, .int16 = tflite_lstm},

    // int8, and float with float or int8 weights. With int8 the state and the time weights, whose products are
    // element-wise work, are int16 or, as only tflite-micro has them, int8
    [TFLITE_SVDF] = {tflite_svdf, 3, .optional_inputs = 2},

    // See [State](operators.md#state)
    [TFLITE_VAR_HANDLE] = {tflite_var_handle},
    [TFLITE_READ_VARIABLE] = {tflite_read_variable, 1},
    [TFLITE_ASSIGN_VARIABLE] = {tflite_assign_variable, 2, .rule = TFLITE_MIXES_TYPES, .may_write_nothing = true},
    [TFLITE_CALL_ONCE] = {tflite_call_once, .may_write_nothing = true},

    // Their conditions must come to constants
    [TFLITE_IF] = {tflite_if, 1, TFLITE_MAX_PARTS - 1, .rule = TFLITE_MIXES_TYPES, .may_write_nothing = true},
    [TFLITE_WHILE] = {tflite_while, 1, TFLITE_MAX_PARTS - 1, .rule = TFLITE_MIXES_TYPES},

    // Runs as the subgraph that spells it out
    [TFLITE_STABLEHLO_COMPOSITE] = {tflite_composite, 1, TFLITE_MAX_PARTS - 1, .rule = TFLITE_MIXES_TYPES},

    // ## With no work of their own

    // Only the shape changes
    [TFLITE_RESHAPE] = {tflite_reshape, 1, .optional_inputs = 1},
    [TFLITE_SQUEEZE] = {tflite_squeeze, 1},
    [TFLITE_EXPAND_DIMS] = {tflite_expand_dims, 2, .rule = TFLITE_KEEPS_SCALE},

    // Computed at import, as is the arithmetic that converters build on them
    [TFLITE_SHAPE] = {tflite_shape, 1},
    [TFLITE_RANK] = {tflite_rank, 1},
    [TFLITE_RANGE] = {tflite_range_of, 3},
    [TFLITE_BROADCAST_ARGS] = {tflite_broadcast_args, 2},
};
