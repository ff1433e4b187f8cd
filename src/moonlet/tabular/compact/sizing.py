"""The search for a student's size, by how far each strays from its teacher on new rows."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.layers import FeatureScale
from moonlet.tabular.compact.flash import SMALLEST, Flash
from moonlet.tabular.compact.student import Size
from moonlet.tabular.ensemble import Ensemble

LADDER = Size((32, 32), 24), Size((64, 64), 24), Size((96,) * 3, 24), Size((192,) * 3, 24)
_CLOSE_ENOUGH = 0.01  # A larger student is slower, so it must gain about this much of the error.
_CLOSE_ENOUGH_IN_FLASH = 0.003  # Room that is left in a budget is worth little.
_WORTH_GROWING = 0.5  # Of that, the least gain from one size to the next.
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
    if solved is None:
        return _climb(trial, flash)
    trial = cache(trial)
    # Where members were solved, Adam's own noise is often far above their error, at any size.
    rival = LADDER[0] if not flash or flash.fits(LADDER[0]) else None
    if trial(solved) <= _CLOSE_ENOUGH or (rival and 4 * trial(solved) < trial(rival)):
        return solved
    return min(solved, _climb(trial, flash), key=trial)


def _solved_size(teacher: Ensemble, flash: Flash | None) -> Size | None:
    """The largest that fits, if the teacher leans on solved members, which have no scales."""
    are_solved = [FeatureScale not in map(type, network.layers) for network in teacher.networks]
    if np.dot(are_solved, teacher.weights) < _LEAST_SOLVED_WEIGHT:
        return None
    sizes = (Size((units, units), 0, is_solved=True) for units in _SOLVED_UNITS)
    return next((size for size in sizes if not flash or flash.fits(size)), None)


def _climb(trial: Callable[[Size], float], flash: Flash | None) -> Size:
    errors: dict[Size, float] = {}
    enough = _CLOSE_ENOUGH_IN_FLASH if flash else _CLOSE_ENOUGH
    for size in LADDER:
        if flash and not flash.fits(size := size._replace(bits=16)):
            return _best_filling(flash, trial, errors)
        smaller, errors[size] = next(reversed(errors), None), trial(size)
        if smaller and errors[smaller] - errors[size] < _WORTH_GROWING * enough:
            return smaller
        if errors[size] <= enough:
            break
    return size


def _best_filling(flash: Flash, trial: Callable[[Size], float], errors: dict[Size, float]) -> Size:
    """Try ways to spend the whole budget: on units, on ramps, on bits or on layers."""

    def best_with(size: Size | None) -> Size | None:
        if size and min(errors.values(), default=math.inf) > _CLOSE_ENOUGH_IN_FLASH:
            errors[size] = errors.get(size) or trial(size)
        return min(errors, key=errors.__getitem__, default=None)

    for ramps in _RAMPS:
        best = best_with(size := flash.widest(2, ramps, 8))
        if best and (best != size or best.hidden[0] >= _WIDE):
            break
    ramps = best.ramps if best else 0
    best = best_with(flash.widest(2, ramps, 16))
    best = best_with(flash.widest(3 if best and best.hidden[0] >= NARROW else 1, ramps, 8))
    return best or best_with(SMALLEST) or SMALLEST
