"""Which networks to train, and for how long. It follows from a table's size and types alone.

The starting point was RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024). docs/accuracy.md has
the measurements behind each departure from it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

PRESETS = ("fast", "default", "best")


@dataclass(frozen=True)
class Recipe:
    """One member's layers and training."""

    hidden: tuple[int, ...] = (128, 128, 128)
    activation: str = "selu"
    basis: str = "wave"
    basis_size: int = 16
    frequency: float = 0.1
    """The spread of the waves' starting frequencies."""
    rate: float = 0.04
    decay: float = 0.02
    dropout: float = 0.15
    batch: int = 128
    steps: int = 1500


class Shape(NamedTuple):
    """All that the choice of recipes may depend on."""

    rows: int
    inputs: int
    is_classifier: bool


class Lineup(NamedTuple):
    """Each member is a recipe, and the number of the fold that it holds out."""

    members: list[tuple[Recipe, int]]
    folds: int


def lineup(preset: str, shape: Shape) -> Lineup:
    batch = 128 if shape.rows < 8000 else 256
    per_epoch = -(-shape.rows * 4 // 5 // batch)
    steps = min(max(64 * per_epoch, min(256 * per_epoch, 1500)), 12_000)
    base = Recipe(batch=batch, steps=steps)
    if not shape.is_classifier:
        base = replace(base, activation="silu", rate=0.2)
    frequencies = {"fast": [0.1, 0.5], "default": [0.05, 0.2, 1, 0.1, 0.5]}
    frequencies["best"] = 4 * frequencies["default"]
    if preset == "fast":
        base = replace(base, hidden=(64, 64), steps=steps // 2)
    recipes = [replace(base, frequency=frequency) for frequency in frequencies[preset]]
    return Lineup([(recipe, at % 5) for at, recipe in enumerate(recipes)], 5)
