"""Which networks to train, and for how long. It follows from a table's size and types alone.

No one recipe suits every table, so a few unlike ones are trained on the same folds, and held-out
rows weigh them. The starting point was RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024);
docs/accuracy.md has the measurements behind each departure from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from moonlet.losses import Loss
from moonlet.tabular.members.views import ViewName

FOLDS = 5
_LARGE = 4000  # Rows, from which deeper networks and less dropout pay.
_HUGE = 50_000  # Rows, from which a few members trained long beat many trained briefly.
_TOO_MANY_TO_RACE = 500_000  # Rows. Members need all their time to meet each row.
MOST_MEMBERS = 400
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
    view: ViewName = "plain"


class TableShape(NamedTuple):
    """All that the choice of recipes may depend on."""

    rows: int
    inputs: int
    is_classifier: bool
    has_rare_class: bool = False
    """Then every fold is held out by some member, so that each row of that class is scored."""
    views: Sequence[ViewName] = ("plain",)


Entry = tuple[Recipe, int]
"""A member: its recipe, and the number of the fold that it holds out."""


class Race(NamedTuple):
    """What follows a lineup's first members: see `race.py`."""

    extensions: Sequence[tuple[int, float]]
    """For each further stage, the most recipes that go on, and the factor on their steps."""
    least_gain: float
    """The share of its loss that a recipe must have shed, to go on."""
    kept: int
    least_share: float
    """In the end at most `kept` recipes, each with at least this weight, get all the `folds`."""
    folds: int


class Lineup(NamedTuple):
    members: list[Entry]
    race: Race | None = None


def in_order(recipes: Sequence[Recipe], folds: Sequence[int]) -> list[Entry]:
    """The first two folds come first, recipe by recipe.

    So even a fit that is cut short learns from every row, and compares recipes on the same rows.
    """
    entries = [(recipe, fold) for recipe in recipes for fold in folds[:2]]
    return entries + [(recipe, fold) for fold in folds[2:] for recipe in recipes]


def lineup(preset: str, shape: TableShape) -> Lineup:
    sharp, smooth, wary = _wide_recipes(shape) if shape.inputs > _WIDE else _recipes(shape)
    # It costs next to nothing, and on a small table it is often hard to beat.
    linear = Recipe((), 0.15, 0.0, wary.batch, min(wary.steps, 600), basis=None, scale_rate=1.0)
    is_small, is_huge = shape.rows < _LARGE, shape.rows >= _HUGE
    if preset == "fast":
        recipes = [_resized(recipe, width=0.5, steps=0.4, depth=2) for recipe in (sharp, smooth)]
        folds = FOLDS if shape.has_rare_class else 3
        return Lineup(in_order([*recipes, linear] if is_small else recipes, range(folds)))
    richest = shape.views[-1]
    if shape.rows >= _TOO_MANY_TO_RACE:
        length = 1 if preset == "default" else 3
        recipes = [_resized(replace(r, view=richest), steps=length) for r in (sharp, smooth)]
        return Lineup(in_order(recipes, range(FOLDS if shape.has_rare_class else 3)))
    brief = [_resized(sharp, steps=0.2), _resized(smooth, steps=0.2), _resized(wary, steps=0.3)]
    folds = FOLDS if is_small or shape.has_rare_class else 3 if is_huge else 4
    # A small table's members cost little, so more of them get the benefit of the doubt.
    leaders, least_gain, kept = (3, 0.01, 4) if is_small else (2, 0.04, 3)
    race = Race([(leaders, 5), (1, 2.5)], least_gain, kept, 0.05, folds)
    if preset == "best":
        brief = [
            _resized(sharp, width=1.5, steps=0.3),
            _resized(smooth, width=2, steps=0.3),
            _resized(replace(smooth, activation="selu", frequency=0.7, scale_rate=1.0), steps=0.3),
            _resized(replace(sharp, activation="silu", input_dropout=0.15), steps=0.3),
            _resized(wary, width=2, steps=0.4),
        ]
        race = Race([(4, 4), (2, 3)], 0.02, 8, 0.03, FOLDS if is_huge else 2 * FOLDS)
    recipes = [*(replace(r, view=view) for view in shape.views for r in brief), linear]
    # A small table needs every fold from the start, or too few rows would rank the recipes.
    return Lineup(in_order(recipes, range(FOLDS if is_small else 2)), race)


def _recipes(shape: TableShape) -> tuple[Recipe, Recipe, Recipe]:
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


def _wide_recipes(shape: TableShape) -> tuple[Recipe, Recipe, Recipe]:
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


def _base(shape: TableShape) -> Recipe:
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
