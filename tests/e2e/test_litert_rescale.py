"""The `single` rule against the dense layers of LiteRT's own reference kernels, which rescale in float64."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_network import Operator, Tensor, options, write

ROWS, DEPTH, CHANNELS, INPUT_ZERO, OUTPUT_ZERO = 256, 64, 48, -7, 5


def litert(x, w, bias, scales):
    input_scale, weight_scales, output_scale = scales
    inputs = [
        Tensor("x", x, (input_scale, INPUT_ZERO)),
        Tensor("w", w, (weight_scales, 0), constant=True),
        Tensor("b", bias, (input_scale * weight_scales, 0), constant=True),
    ]
    y = Tensor("y", np.zeros((ROWS, CHANNELS), np.int8), (output_scale, OUTPUT_ZERO))
    model = write(inputs[:1], [Operator("FULLY_CONNECTED", inputs, [y], options("FullyConnected"))], [y])
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def dense_program(bias, scales, rule):
    input_scale, weight_scales, output_scale = scales
    fractions, shifts = np.frexp(np.float64(input_scale) * np.resize(weight_scales, CHANNELS) / output_scale)
    return f"""weft 2
        input x int8 {ROWS}x{DEPTH}
        input w int8 {CHANNELS}x{DEPTH}
        output y int8 {ROWS}x{CHANNELS}
        data int32 {" ".join(map(str, bias))}
        data int32 {" ".join(map(str, np.rint(fractions * 2**31).astype(np.int64)))}
        data int8 {" ".join(map(str, shifts))}
        load sram=bias bytes={4 * CHANNELS}
        load sram=multiplier offset={4 * CHANNELS} bytes={4 * CHANNELS}
        load sram=shift offset={8 * CHANNELS} bytes={CHANNELS}
        load sram=act region=x bytes={ROWS * DEPTH}
        load sram=weight region=w bytes={CHANNELS * DEPTH} give=compute
        gemm take=load give=drain width={ROWS} channels={CHANNELS} depth={DEPTH} x_step={DEPTH} \
            x_limit={ROWS * DEPTH} y_limit=1 weight_pitch={DEPTH} act_zero={INPUT_ZERO}
        drain take=compute width={ROWS} channels={CHANNELS} region=y x_stride={CHANNELS} output=byte biased=1 \
            per_channel=1 rule={rule} zero={OUTPUT_ZERO} low=-128 high=127
    """


# A power of two makes ties. The others put the second of TFLite's two roundings near a half.
@pytest.mark.parametrize("weight_scales", [[2**-5], [0.0371], np.linspace(0.004, 0.05, CHANNELS)])
def test_only_the_single_rule_gives_litert_s_bits(weft, weight_scales):
    random = np.random.default_rng(1)
    x, w = random.integers(-60, 60, (ROWS, DEPTH), np.int8), random.integers(-3, 4, (CHANNELS, DEPTH), np.int8)
    bias = random.integers(-500, 500, CHANNELS, np.int32)
    scales = np.float32(0.25), np.float32(weight_scales), np.float32(0.125)
    np.savez(weft.folder / "x.npz", x=x, w=w)
    expected = litert(x, w, bias, scales)

    def run(rule, backend):
        (weft.folder / "p.s").write_text(dense_program(bias, scales, rule))
        weft("run", "p.s", "--backend", backend, "--input", "x.npz", "--output", "y.npy")
        return np.load(weft.folder / "y.npy")

    np.testing.assert_array_equal(run("single", "rtl"), expected)
    np.testing.assert_array_equal(run("single", "func"), expected)
    assert (run("fixed", "func") != expected).any()
