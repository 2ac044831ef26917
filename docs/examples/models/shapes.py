"""Draws labelled pictures of ten shapes, so that a classifier can be trained with nothing to download."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
SIDE = 32

# Whether a point is inked, where the shape spans -1 to 1 on both axes.
SHAPES: dict[str, Callable[[Array, Array], Array]] = {
    "disc": lambda x, y: np.hypot(x, y) < 1,
    "ring": lambda x, y: abs(np.hypot(x, y) - 0.8) < 0.2,
    "square": lambda x, y: np.maximum(abs(x), abs(y)) < 1,
    "frame": lambda x, y: abs(np.maximum(abs(x), abs(y)) - 0.8) < 0.2,
    "diamond": lambda x, y: abs(x) + abs(y) < 1,
    "triangle": lambda x, y: (2 * abs(x) < y + 1) & (y < 1),
    "plus": lambda x, y: (np.minimum(abs(x), abs(y)) < 0.2) & (np.hypot(x, y) < 1),
    "cross": lambda x, y: (abs(abs(x) - abs(y)) < 0.3) & (abs(x) < 1),
    "dash": lambda x, y: (abs(x) < 1) & (abs(y) < 0.3),
    "post": lambda x, y: (abs(x) < 0.3) & (abs(y) < 1),
}


def draw(label: int, random: np.random.Generator) -> Array:
    """A shape of any place, size and colour on a noisy ground, with values from 0 to 1."""
    centre, radius = random.uniform(13, 19, (2, 1, 1)), random.uniform(8, 12)
    y, x = (np.mgrid[:SIDE, :SIDE] - centre) / radius
    inked = list(SHAPES.values())[label](x, y)
    picture: Array = inked[..., None] * random.uniform(0.4, 0.8, 3) + random.uniform(0, 0.2, (SIDE, SIDE, 3))
    return picture


def labelled_pictures(count: int, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    labels = random.integers(len(SHAPES), size=count)
    return np.array([draw(label, random) for label in labels], np.float32), labels
