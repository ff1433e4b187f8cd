"""Generated points in the plane, each with a class or a value.

"Copy as Python" pastes a function's source, so each uses only NumPy and scikit-learn.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_circles, make_moons


def circles(rows: int, noise: float, seed: int) -> tuple:
    return make_circles(rows, factor=0.3, noise=noise, random_state=seed)


def shifted_circles(rows: int, noise: float, seed: int) -> tuple:
    points, y = make_circles(rows, factor=0.3, noise=noise, random_state=seed)
    return points + 1, y


def moons(rows: int, noise: float, seed: int) -> tuple:
    return make_moons(rows, noise=noise, random_state=seed)


def xor(rows: int, noise: float, seed: int) -> tuple:
    random = np.random.RandomState(seed)
    points = random.uniform(0.1, 1, (rows, 2)) * random.choice([-1, 1], (rows, 2))
    y = (points[:, 0] * points[:, 1] < 0).astype(int)
    return points + random.normal(0, noise, (rows, 2)), y


def blobs(rows: int, noise: float, seed: int, classes: int) -> tuple:
    y = np.arange(rows) % classes
    angle = 2 * np.pi * (y / classes + 1 / 8)
    centres = 0.7 * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.random.RandomState(seed).normal(centres, 0.1 + noise), y


def spiral(rows: int, noise: float, seed: int, classes: int) -> tuple:
    y, radius = np.arange(rows) % classes, np.linspace(0.15, 1.5, rows)
    angle = 2 * np.pi * (y + 2 * radius) / classes
    arms = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return np.random.RandomState(seed).normal(arms, noise), y


def plane(rows: int, noise: float, seed: int) -> tuple:
    random = np.random.RandomState(seed)
    points = random.uniform(-1, 1, (rows, 2))
    return points, random.normal(points.mean(axis=1), noise)


def hills(rows: int, noise: float, seed: int) -> tuple:
    random = np.random.RandomState(seed)
    points = random.uniform(-1, 1, (rows, 2))
    height = np.cos(1.5 * np.pi * points[:, 0]) * np.sin(np.pi * points[:, 1])
    return points, random.normal(height, noise)


class Shape(NamedTuple):
    title: str
    make: Callable[..., tuple]
    classes: int | None
    """0 for a surface to regress on, and None where the user chooses."""

    def arguments(self, rows: int, noise: float, seed: int, classes: int) -> dict[str, float]:
        chosen = {"classes": classes} if self.classes is None else {}
        return {"rows": rows, "noise": noise, "seed": seed, **chosen}


SHAPES = {
    "circles": Shape("Circles", circles, 2),
    "moons": Shape("Moons", moons, 2),
    "xor": Shape("XOR", xor, 2),
    "blobs": Shape("Blobs", blobs, None),
    "spiral": Shape("Spiral", spiral, None),
    "shifted_circles": Shape("Shifted", shifted_circles, 2),
    "plane": Shape("Plane", plane, 0),
    "hills": Shape("Hills", hills, 0),
}
