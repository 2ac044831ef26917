"""Whole models, end to end. With WEFT_ALL_SAMPLES set, `func` runs every sample of each."""

import os

import numpy as np
import pytest

# MACs a sample, from the models' own description.
MACS = {
    "sine": 288,
    "shapes": 1_553_888,
    "shapes_onnx": 1_553_888,
    "hello_world": 288,
    "ad01": 264_192,
    "kws": 2_656_768,
    "resnet8": 12_501_632,
    "micro_speech": 336_000,
    "mnist_onnx": 786_560,
    "resnet8_onnx_qdq": 12_501_632,
    "conv_onnx_u8u8": 584_064,
    "mobilenet_v2": 300_774_272,
    "resnet18": 1_814_073_344,
    "resnet50": 4_089_184_256,
}
SMALL = [name for name, macs in MACS.items() if macs < 20_000_000]
QUICK_MACS = 300_000_000


def run(weft, on_inputs, name, backend, samples):
    """Compares here too, so that a fault in --expect cannot hide one in the model."""
    arguments = on_inputs(name)
    expected = np.load(arguments[0].with_name("expected.npy"))[:samples]
    report = weft.report("run", *arguments, "--backend", backend, "--samples", samples, "--output", "y.npy")
    got = np.load(weft.folder / "y.npy")
    assert got.dtype == expected.dtype
    np.testing.assert_array_equal(got, expected)
    assert (report["macs"], report["host_macs"]) == (MACS[name] * len(expected), 0)
    assert sum(layer["macs"] for layer in report["layers"]) == report["macs"] <= report["counted_macs"]
    for key in "bytes_loaded", "bytes_stored":
        assert sum(layer[key] for layer in report["layers"]) == report[key]
    return report


@pytest.mark.parametrize("name", MACS)
def test_on_func(weft, on_inputs, name):
    samples = 10**6 if os.environ.get("WEFT_ALL_SAMPLES") else max(QUICK_MACS // MACS[name], 1)
    report = run(weft, on_inputs, name, "func", samples)
    assert report["cycles"] is None and report["utilization"] is None
    assert all(layer["cycles"] is None for layer in report["layers"])


@pytest.mark.parametrize("name", SMALL)
def test_on_rtl(weft, on_inputs, name):
    report = run(weft, on_inputs, name, "rtl", 256 if name in ("sine", "ad01") else 2)
    layers = report["layers"]
    assert sum(layer["cycles"] for layer in layers) == report["cycles"]
    assert report["utilization"] == report["macs"] / (256 * report["cycles"]) < 1
    assert report["sim_seconds"] > 0
    assert all(layer["cycles"] == 0 for layer in layers if layer["where"] == "host")
    assert all(layer["where"] == "device" for layer in layers if layer["macs"])
    for queue, states in report["states"].items():
        assert sum(states.values()) == report["cycles"]
        assert {state: sum(layer["states"][queue][state] for layer in layers) for state in states} == states


@pytest.mark.parametrize("name", ["shapes", "hello_world", "ad01", "kws", "resnet8", "micro_speech"])
def test_every_layer_matches_the_oracle(weft, on_inputs, name):
    arguments = on_inputs(name)
    oracle = np.load(arguments[0].with_name("layers_sample0.npz"))
    report = weft.report("run", *arguments, "--samples", 1, "--dump-layers", "new/dump")
    assert [f"op{i:02}_{layer['op']}" for i, layer in enumerate(report["layers"])] == list(oracle)
    for key, expected in oracle.items():
        np.testing.assert_array_equal(np.load(weft.folder / f"new/dump/{key}.npy"), expected, strict=True)
