"""Which networks to train, and for how long. It follows from a table's size and types alone.

No one recipe suits every table, so a few unlike ones are trained on the same folds, and held-out
rows weigh them. The starting point was RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024);
docs/accuracy.md has the measurements behind each departure from it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from moonlet.losses import Loss

PRESETS = ("fast", "default", "best")
FOLDS = 5
_LARGE = 4000  # Rows, from which deeper networks and less dropout pay.
_HUGE = 50_000  # Rows, from which a few members trained long beat many trained briefly.
_WIDE = 300  # Inputs.
# Rows and cells that a member reads in all its epochs. They make the cost level off.
_MOST_VISITS, _MOST_CELLS = 6_000_000, 150_000_000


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
    basis: str | None = "ramp"
    basis_size: int = 16
    frequency: float = 0.15
    """The spread of the waves' starting frequencies."""
    input_dropout: float = 0.0
    scale_rate: float = 6.0
    """The feature scale's factor on the rate. The higher, the harder it mutes weak columns."""
    mixture_rate: float = 0.1
    screening: float = 0.0
    """A column's scale starts as its `relevance` to this power."""
    link: str = "identity"
    """A regressor's last activation: this, or "exp" for effects that multiply."""
    loss: Loss | None = None
    """None is cross-entropy for a classifier, and otherwise squared error."""


class Shape(NamedTuple):
    """All that the choice of recipes may depend on."""

    rows: int
    inputs: int
    is_classifier: bool
    has_rare_class: bool = False
    """Then every fold is held out by some member, so that each row of that class is scored."""


class Lineup(NamedTuple):
    """Each member is a recipe, and the number of the fold that it holds out.

    The first two folds come first, recipe by recipe. So even a fit that is cut short learns from
    every row, and can compare its recipes on the same rows.
    """

    members: list[tuple[Recipe, int]]
    folds: int


def lineup(preset: str, shape: Shape) -> Lineup:
    sharp, smooth, wary = _wide_recipes(shape) if shape.inputs > _WIDE else _recipes(shape)
    # It costs next to nothing, and on a small table it is often hard to beat.
    linear = Recipe((), 0.15, 0.0, wary.batch, min(wary.steps, 600), basis=None, scale_rate=1.0)
    is_huge, used = shape.rows >= _HUGE, FOLDS
    if preset == "fast":
        recipes = [_resized(recipe, width=0.5, steps=0.4, depth=2) for recipe in (sharp, smooth)]
        recipes, used = [*recipes, linear] if shape.rows < _LARGE else recipes, 3
    elif preset == "default":
        recipes = [sharp, smooth] if is_huge else [sharp, smooth, wary, linear]
        used = 3 if is_huge else 4 if shape.rows >= _LARGE else FOLDS
    else:
        recipes = [
            _resized(sharp, steps=2),
            _resized(smooth, width=1.5, steps=2),
            replace(smooth, activation="selu", frequency=0.7, scale_rate=1.0),
            replace(sharp, activation="silu", input_dropout=0.15, screening=0.25),
            *([] if is_huge else [wary, replace(_resized(smooth, steps=0.4), basis=None), linear]),
        ]
    used = FOLDS if shape.has_rare_class else used
    members = [(recipe, fold) for recipe in recipes for fold in (0, 1)]
    members += [(recipe, fold) for fold in range(2, used) for recipe in recipes]
    return Lineup(members, FOLDS)


def _recipes(shape: Shape) -> tuple[Recipe, Recipe, Recipe]:
    """For thresholds; for smooth effects; and for noise, or many columns that say little."""
    base = _base(shape)
    sharp = replace(base, activation="relu", basis_size=48, scale_rate=1.0, mixture_rate=0.3)
    if shape.rows < _LARGE:
        sharp = replace(sharp, input_dropout=0.05)
    smooth = replace(base, basis="wave", dropout=base.dropout if shape.is_classifier else 0.0)
    wary = replace(base, hidden=(128,), dropout=0.15, input_dropout=0.25)
    if shape.is_classifier and shape.rows < _LARGE:  # These two soon learn all they can.
        return _resized(sharp, steps=0.7), _resized(smooth, steps=0.6), wary
    return sharp, smooth, wary


def _wide_recipes(shape: Shape) -> tuple[Recipe, Recipe, Recipe]:
    """Embeddings would cost four times as much, and mostly fit noise. Screening matters more."""
    base = _base(shape)
    steps = min(base.steps, max(120, shape.rows // 25, _MOST_CELLS // (shape.inputs * base.batch)))
    plain = replace(base, basis=None, steps=steps, scale_rate=1.0)
    screened = replace(plain, screening=0.5, scale_rate=0.01)
    wary = replace(screened, hidden=(64,), screening=0.25, dropout=0.15, input_dropout=0.25)
    return screened, plain, wary


def _resized(recipe: Recipe, width: float = 1, steps: float = 1, depth: int = 3) -> Recipe:
    hidden = tuple(round(width * units) for units in recipe.hidden[:depth])
    return replace(recipe, hidden=hidden, steps=round(steps * recipe.steps))


def _base(shape: Shape) -> Recipe:
    batch = 128 if shape.rows < 8000 else 256 if shape.rows < 200_000 else 512
    per_epoch = -(-shape.rows * 4 // 5 // batch)
    hidden: tuple[int, ...]
    if shape.rows < _LARGE:
        hidden, dropout = (128, 128), 0.15
        steps = max(45 * per_epoch, min(180 * per_epoch, 1050))
    else:
        hidden, dropout = (128, 128, 128), 0.1 if shape.rows < _HUGE else 0.05
        visits = _MOST_VISITS // (4 if shape.rows < _HUGE else 1)
        steps = min(64 * per_epoch, visits // batch)
    if shape.is_classifier:
        return Recipe(hidden, 0.08, dropout, batch, steps)
    return Recipe(hidden, 0.12, dropout / 2, batch, steps)
