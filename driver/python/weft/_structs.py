"""The structs of libweft's public headers. A test holds each field's offset to the C compiler's."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)

MAX_RANK = 8
# In the order of weft_dtype.
DTYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64", "bool")
PARAMETERS = (
    "array_size",
    "bus_bytes",
    "act_kib",
    "weight_kib",
    "acc_kib",
    "side_kib",
    "param_channels",
    "rescale_lanes",
    "address_bits",
    "vector_lanes",
)
QUEUE_COUNT, STATE_COUNT = 5, 10

Axes = c_int * MAX_RANK
Pair = c_int32 * 2


class _Options(Structure):
    def __init__(self, **fields: object) -> None:
        super().__init__(size=sizeof(self), **fields)


class weft_config(Structure):
    _fields_ = [(name, c_uint32) for name in PARAMETERS]


class weft_type(Structure):
    _fields_ = [("dtype", c_int), ("rank", c_int), ("shape", c_int64 * MAX_RANK)]


class weft_tensor(Structure):
    _fields_ = [("type", weft_type), ("data", c_void_p)]


class weft_named_tensor(Structure):
    _fields_ = [("name", c_char_p), ("tensor", weft_tensor)]


class weft_argument(Structure):
    _fields_ = [("tensor", weft_tensor), ("address", c_uint32)]


class weft_waves_options(_Options):
    _fields_ = [
        ("size", c_size_t),
        ("path", c_char_p),
        ("window", c_int),
        ("first", c_uint64),
        ("last", c_uint64),
        ("scope", c_char_p),
        ("byte_limit", c_uint64),
        ("on_error_cycles", c_uint32),
    ]


class weft_device_options(_Options):
    _fields_ = [
        ("size", c_size_t),
        ("backend", c_char_p),
        ("config", POINTER(weft_config)),
        ("core", c_char_p),
        ("memory_bytes", c_uint64),
        ("memory_latency", c_uint32),
        ("stall_seed", c_uint64),
        ("power_on_seed", c_uint64),
        ("timing_only", c_bool),
        ("lockstep", c_bool),
        ("waves", c_void_p),
        ("netlist", c_char_p),
        ("platform", c_void_p),
        ("memory", c_void_p),
    ]


class weft_state(Structure):
    _fields_ = [("input", c_char_p), ("output", c_char_p)]


class weft_compile_options(_Options):
    _fields_ = [
        ("size", c_size_t),
        ("config", POINTER(weft_config)),
        ("tuning_file", c_char_p),
        ("denylist_file", c_char_p),
        ("pins", c_void_p),
        ("inputs", POINTER(weft_named_tensor)),
        ("pin_count", c_int),
        ("input_count", c_int),
        ("memory_latency", c_int),
        ("signature", c_char_p),
        ("oracle", c_char_p),
        ("states", POINTER(weft_state)),
        ("state_count", c_int),
        ("stream", c_int),
    ]


class weft_port(Structure):
    _fields_ = [("name", c_char_p), ("type", weft_type), ("scale", c_float), ("zero_point", c_int32)]


class weft_energy(Structure):
    _fields_ = [("logic_pj", c_int64), ("sram_pj", c_int64), ("memory_pj", c_int64)]


class weft_cost(Structure):
    _fields_ = [
        ("cycles", c_int64),
        ("macs", c_int64),
        ("host_macs", c_int64),
        ("host_elements", c_int64),
        ("bytes_loaded", c_int64),
        ("bytes_stored", c_int64),
        ("state_cycles", c_int64 * STATE_COUNT * QUEUE_COUNT),
        ("energy", weft_energy),
    ]


class weft_report(Structure):
    _fields_ = [
        ("samples", c_int64),
        ("cost", weft_cost),
        ("counted_macs", c_int64),
        ("utilization", c_double),
        ("sim_seconds", c_double),
        ("layer_count", c_int),
    ]


class weft_dot_dimensions(Structure):
    _fields_ = [
        ("contracting_count", c_int),
        ("batch_count", c_int),
        ("a_contracting", Axes),
        ("b_contracting", Axes),
        ("a_batch", Axes),
        ("b_batch", Axes),
    ]


class weft_gemm_options(_Options):
    _fields_ = [
        ("size", c_size_t),
        ("alpha", c_double),
        ("alpha_imag", c_double),
        ("beta", c_double),
        ("dimensions", weft_dot_dimensions),
        ("activation", c_int),
        ("precision", c_int),
        ("algorithm", c_int),
    ]


class weft_conv_options(_Options):
    _fields_ = [
        ("size", c_size_t),
        ("input_layout", c_char * 8),
        ("kernel_layout", c_char * 8),
        ("result_layout", c_char * 8),
        ("stride", Pair),
        ("dilation", Pair),
        ("pad_before", Pair),
        ("pad_after", Pair),
        ("groups", c_int32),
        ("result_scale", c_double),
        ("side_input_scale", c_double),
        ("activation", c_int),
        ("algorithm", c_int),
    ]


class weft_layout(Structure):
    _fields_ = [("minor_to_major", Axes)]
