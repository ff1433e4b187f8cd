"""Which networks to train, and for how long. It follows from a table's size and types alone.

No one recipe suits every table, so a few unlike ones are trained on the same folds, and held-out
rows weigh them. The starting point was RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024);
docs/accuracy.md has the measurements behind each departure from it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

PRESETS = ("fast", "default", "best")
FOLDS = 5
_LARGE = 4000  # Rows, from which deeper networks and less dropout pay.
_MOST_STEPS = 8000  # So the cost levels off, at about 40,000 rows.


@dataclass(frozen=True)
class Recipe:
    """One member's layers and training."""

    hidden: tuple[int, ...]
    rate: float
    dropout: float
    batch: int
    steps: int
    activation: str = "silu"
    decay: float = 0.02
    basis: str = "ramp"
    basis_size: int = 32
    frequency: float = 0.15
    """The spread of the waves' starting frequencies."""
    input_dropout: float = 0.0
    scale_rate: float = 6.0
    """The feature scale's factor on the rate. The higher, the harder it mutes weak columns."""


class Shape(NamedTuple):
    """All that the choice of recipes may depend on."""

    rows: int
    inputs: int
    is_classifier: bool


class Lineup(NamedTuple):
    """Each member is a recipe, and the number of the fold that it holds out.

    Any first few members differ in both, so a fit that is cut short still learns from every row.
    """

    members: list[tuple[Recipe, int]]
    folds: int


def lineup(preset: str, shape: Shape) -> Lineup:
    base = _base(shape)
    sharp = replace(base, scale_rate=1.0)
    smooth = replace(base, basis="wave", basis_size=16)
    wary = replace(base, hidden=(128,), basis_size=16, dropout=0.15, input_dropout=0.25)
    recipes, folds = [sharp, smooth, wary], FOLDS
    if preset == "fast":
        recipes, folds = [replace(r, hidden=(64, 64), steps=r.steps // 2) for r in recipes[:2]], 3
    count = len(recipes) * folds  # The two have no common factor, so every pair occurs once.
    return Lineup([(recipes[at % len(recipes)], at % folds) for at in range(count)], folds)


def _base(shape: Shape) -> Recipe:
    is_large, batch = shape.rows >= _LARGE, 128 if shape.rows < 8000 else 256
    per_epoch = -(-shape.rows * 4 // 5 // batch)
    if is_large:
        hidden, steps = (128, 128, 128), min(64 * per_epoch, _MOST_STEPS)
    else:
        hidden, steps = (128, 128), max(45 * per_epoch, min(180 * per_epoch, 1050))
    dropout = (0.1 if is_large else 0.15) / (1 if shape.is_classifier else 2)
    return Recipe(hidden, 0.08 if shape.is_classifier else 0.12, dropout, batch, steps)
