"""The search for a student's size, by how far each strays from its teacher on new rows."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.layers import FeatureScale, NumberEmbedding
from moonlet.tabular.compact.flash import SMALLEST, Flash
from moonlet.tabular.compact.student import Size
from moonlet.tabular.fitted.ensemble import Ensemble

# Hidden layers, and the excess error at which the climb ends. It grows with the next size's cost.
_LADDER = {(32, 32): 0.01, (64, 64): 0.02, (96, 96, 96): 0.04, (192, 192, 192): 0.0}
_CLOSE_ENOUGH_IN_FLASH = 0.003  # Room that is left in a budget is worth little.
_WORTH_GROWING = 0.5  # The share of that excess which the next size must remove, to be taken.
_SOLVED_LEAD = 4  # With so many times less excess than the first size, the climb is not tried.
_LEAST_SOLVED_WEIGHT, _SOLVED_UNITS = 0.3, (16, 12, 8, 5)
_RAMPS = 24, 8, 0
NARROW = 24
_WIDE = 80  # Units. A wide student gains little from the flash that its ramps take.


def excess_error(outputs: np.ndarray, teacher: np.ndarray, rows: Examples) -> float:
    """The share by which `outputs` would raise the teacher's error, if the teacher were right.

    The truth only sets the scale. So this is far less noisy than the difference of two errors, and
    choosing by it does not flatter the score on the same rows.
    """
    if rows.y.ndim == 1:
        divergence = (teacher * np.log(teacher / outputs)).sum(axis=1)
        loss = -np.log(teacher[np.arange(len(teacher)), rows.y])
        above, below = np.average([divergence, loss], axis=1, weights=rows.weights)
        return float(above / below)
    squares = np.square([outputs - teacher, teacher - rows.y])
    above, below = np.average(squares, axis=1, weights=rows.weights)
    return float(np.sqrt(1 + above / (below + 1e-12)).mean() - 1)


def choose_size(trial: Callable[[Size], float], flash: Flash | None, teacher: Ensemble) -> Size:
    """`trial` trains a student and gives its `excess_error`, or infinity once time is short."""
    solved = _solved_size(teacher, flash)
    # The members of a very wide table have no ramps, which would there cost more than all else.
    has_ramps = any(NumberEmbedding in map(type, network.layers) for network in teacher.networks)
    choices = _RAMPS if has_ramps or solved else (0,)
    if solved is None:
        return _climb(trial, flash, choices)
    trial = cache(trial)
    # Where members were solved, Adam's own noise is often far above their error, at any size.
    rival = Size(next(iter(_LADDER)), choices[0], 16 if flash else 32)
    if (not flash or flash.fits(rival)) and _SOLVED_LEAD * trial(solved) < trial(rival):
        return solved
    return min(solved, _climb(trial, flash, choices), key=trial)


def _solved_size(teacher: Ensemble, flash: Flash | None) -> Size | None:
    """The largest that fits, if the teacher leans on solved members, which have no scales."""
    are_solved = [FeatureScale not in map(type, network.layers) for network in teacher.networks]
    if np.dot(are_solved, teacher.weights) < _LEAST_SOLVED_WEIGHT:
        return None
    sizes = (Size((units, units), 0, is_solved=True) for units in _SOLVED_UNITS)
    return next((size for size in sizes if not flash or flash.fits(size)), None)


def _climb(trial: Callable[[Size], float], flash: Flash | None, ramps: Sequence[int]) -> Size:
    errors: dict[Size, float] = {}
    least_gain = 0.0
    for hidden, tolerated in _LADDER.items():
        size = Size(hidden, ramps[0], 16 if flash else 32)
        if flash and not flash.fits(size):
            return _best_filling(flash, trial, errors, ramps)
        smaller, errors[size] = next(reversed(errors), None), trial(size)
        if smaller and errors[smaller] - errors[size] < least_gain:
            return smaller
        enough = _CLOSE_ENOUGH_IN_FLASH if flash else tolerated
        if errors[size] <= enough:
            break
        least_gain = _WORTH_GROWING * enough
    return size


def _best_filling(
    flash: Flash, trial: Callable[[Size], float], errors: dict[Size, float], choices: Sequence[int]
) -> Size:
    """Try ways to spend the whole budget: on units, on ramps, on bits or on layers."""

    def best_with(size: Size | None) -> Size | None:
        if size and min(errors.values(), default=math.inf) > _CLOSE_ENOUGH_IN_FLASH:
            errors[size] = errors.get(size) or trial(size)
        return min(errors, key=errors.__getitem__, default=None)

    for ramps in choices:
        best = best_with(size := flash.widest(2, ramps, 8))
        if best and (best != size or best.hidden[0] >= _WIDE):
            break
    ramps = best.ramps if best else 0
    best = best_with(flash.widest(2, ramps, 16))
    best = best_with(flash.widest(3 if best and best.hidden[0] >= NARROW else 1, ramps, 8))
    return best or best_with(SMALLEST) or SMALLEST
