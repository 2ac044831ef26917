"""Quantises a Keras network to an int8 TFLite file, and asks Weft's oracle for TFLite what it should give."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from shapes import Array


def convert(network: Any, calibration: Array) -> bytes:
    """Weights, activations, input and output all become int8. The scales come from the values seen in calibration."""
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[None]] for sample in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def open_oracle(model: bytes) -> Any:
    """TFLite's default kernels round differently, so this asks for the reference ones."""
    interpreter = tf.lite.Interpreter(
        model_content=model,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    return interpreter


def run(oracle: Any, sample: Array) -> Array:
    oracle.set_tensor(oracle.get_input_details()[0]["index"], sample[None])
    oracle.invoke()
    output: Array = oracle.get_tensor(oracle.get_output_details()[0]["index"])
    return output


def layer_outputs(oracle: Any, sample: Array) -> dict[str, Any]:
    """Every operator's output, named as `weft run --dump-layers` names it."""
    run(oracle, sample)
    return {
        f"op{op['index']:02}_{op['op_name']}": oracle.get_tensor(op["outputs"][0]) for op in oracle._get_ops_details()
    }


def write(folder: Path, network: Any, calibration: Array, inputs: Array) -> None:
    model = convert(network, calibration)
    oracle = open_oracle(model)
    scale, zero = oracle.get_input_details()[0]["quantization"]
    stored = np.clip(np.rint(inputs / scale) + zero, -128, 127).astype(np.int8)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(model)
    np.save(folder / "input.npy", stored)
    np.save(folder / "expected.npy", np.concatenate([run(oracle, sample) for sample in stored]))
    np.savez(folder / "layers_sample0.npz", **layer_outputs(oracle, stored[0]))
