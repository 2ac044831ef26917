"""Trains the small models of the manual and the tests. Usage: train.py FOLDER

Each gets a folder with the model, inputs that it was not trained on, and the oracle's outputs for them.
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import shapes
import to_onnx
import to_tflite
from keras import layers

CALIBRATION_SAMPLES = 100


def classifier(batch: int | None) -> Any:
    """A residual block and a depthwise one, as in the large networks for pictures."""
    picture = keras.Input((shapes.SIDE, shapes.SIDE, 3), batch, name="picture")
    stem = layers.Conv2D(16, 3, 2, "same", activation="relu", name="stem")(picture)
    x = layers.Conv2D(16, 3, 1, "same", activation="relu", name="branch1")(stem)
    x = layers.Conv2D(16, 3, 1, "same", name="branch2")(x)
    x = layers.ReLU(name="join")(stem + x)
    x = layers.DepthwiseConv2D(3, 2, "same", activation="relu", name="depthwise")(x)
    x = layers.Conv2D(32, 1, activation="relu", name="pointwise")(x)
    x = layers.Conv2D(48, 3, 2, "same", activation="relu", name="shrink")(x)
    x = layers.Flatten(name="flatten")(layers.MaxPool2D(4, name="pool")(x))
    return keras.Model(picture, layers.Dense(len(shapes.SHAPES), "softmax", name="dense")(x), name="shapes")


def sine(batch: int | None) -> Any:
    """Small enough for the slowest simulators."""
    hidden = [layers.Dense(16, "relu", name=f"hidden{i}") for i in (1, 2)]
    return keras.Sequential(
        [keras.Input((1,), batch, name="angle"), *hidden, layers.Dense(1, name="last")], name="sine"
    )


def trained(build: Any, loss: str, inputs: shapes.Array, targets: shapes.Array) -> Any:
    """The result has a batch of one, which makes every shape in the converted file a constant."""
    learner, single = build(None), build(1)
    learner.compile(keras.optimizers.Adam(0.006), loss)
    learner.fit(inputs, targets, batch_size=16, verbose=2)
    single.set_weights(learner.get_weights())
    return single


def write_classifiers(folder: Path) -> None:
    pictures, labels = shapes.labelled_pictures(4000, seed=1)
    network = trained(classifier, "sparse_categorical_crossentropy", pictures, labels)
    unseen, unseen_labels = shapes.labelled_pictures(200, seed=2)
    for name, form in ("shapes", to_tflite), ("shapes_onnx", to_onnx):
        form.write(folder / name, network, pictures[:CALIBRATION_SAMPLES], unseen)
        np.save(folder / name / "labels.npy", unseen_labels)


def write_sine(folder: Path) -> None:
    angles = np.random.default_rng(1).uniform(-np.pi, np.pi, (4000, 1)).astype(np.float32)
    network = trained(sine, "mse", angles, np.sin(angles))
    to_tflite.write(folder / "sine", network, angles[:CALIBRATION_SAMPLES], np.linspace([-np.pi], [np.pi], 256))


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    write_classifiers(Path(sys.argv[1]))
    write_sine(Path(sys.argv[1]))
