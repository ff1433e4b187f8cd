"""A model's Shapley values against its background, from walks that each use a single network.

Shapley values are linear in the model. So the ensemble's members share out the walks by their
weights, and a walk costs no more for a large ensemble than for a small one.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.data.table import Table
from moonlet.engine.threads import allowed_threads
from moonlet.evaluation.sampling import evenly_spread
from moonlet.evaluation.shapley import walked
from moonlet.features.target import Classes, Target
from moonlet.tabular.explaining.cells import cells_of
from moonlet.tabular.explaining.explanation import Explanation
from moonlet.tabular.fitted.background import ROWS
from moonlet.tabular.fitted.model import Model

_WANTED_ERROR = 0.08  # Summed over the columns, as a share of the values' own sizes.
_MOST_REPEATS, _FEW_COLUMNS = 4, 10  # More columns leave time for fewer walks.
_MOST_CORRECTED = 32  # Columns. With more, explaining the background itself would take long.
_SLAB_ROWS, _SLAB_VALUES = 512, 2_000_000


class _Walks:
    """Some `repeats` from each row of the background, each with its order and its member."""

    def __init__(
        self, members: list[Model], weights: list[float], columns: int, repeats: int, seed: int
    ) -> None:
        random, count = np.random.default_rng(seed), ROWS * repeats
        self._starts = np.arange(count) // repeats
        self._orders = random.random((count, columns)).argsort(axis=1)
        # Neighbouring rows of the background are alike. Each member gets a fair spread of them.
        turns = ((evenly_spread(count) + random.random()) % 1).argsort().argsort()
        owners = np.searchsorted(np.cumsum(weights), (turns + 0.5) / count)
        self._shares = [(members[at], np.flatnonzero(owners == at)) for at in np.unique(owners)]

    def estimate(self, rows: Table, background: Table, threads: int) -> np.ndarray:
        """Of shape (rows, columns, outputs)."""
        workers = min(threads, len(self._shares))

        def credits(member: Model, walks: np.ndarray) -> np.ndarray:
            return walked(
                lambda table: member.predict(table, threads // workers).outputs,
                member.target.outputs,
                rows,
                background.take(self._starts[walks]),
                self._orders[walks],
            )

        with ThreadPoolExecutor(workers, "moonlet-explain") as pool:
            total = sum(pool.map(credits, *zip(*self._shares, strict=True)), np.zeros(1))
        return total / len(self._starts)


class Explainer:
    """A row's explanation does not depend on the other rows, nor on the number of threads."""

    def __init__(self, model: Model, n_jobs: int | None = None) -> None:
        self._background = background = model.required_profile("explanations").background.table
        self._model = model = model.reading_stand_ins()
        columns, ensemble, threads = len(background.types), model.ensemble, allowed_threads(n_jobs)
        members = [
            replace(model, ensemble=ensemble.member(at)) for at in range(len(ensemble.weights))
        ]
        walks = partial(_Walks, members, ensemble.weights, columns)
        repeats = int(_MOST_REPEATS * min(_FEW_COLUMNS / columns, 1) ** 2) or 1
        if repeats > 1:  # Two trials show how many walks this model needs.
            some = background.take(slice(None, None, 2))
            trials = (walks(1, seed).estimate(some, background, threads) for seed in (1, 2))
            repeats = min(repeats, _repeats_needed(*trials))
        self._walks, self._bias = walks(repeats, 0), np.zeros((columns, model.target.outputs))
        if columns <= _MOST_CORRECTED:
            # Exact values average to zero over the background. What is left is these walks' bias.
            self._bias = self._walks.estimate(background, background, threads).mean(axis=0)
        self._base = model.predict(background, n_jobs).outputs.mean(axis=0)

    def __call__(self, table: Table, n_jobs: int | None = None) -> Explanation:
        return Explanation.joined(list(self.in_slabs(table, n_jobs)))

    def in_slabs(self, table: Table, n_jobs: int | None = None) -> Iterator[Explanation]:
        """A few rows at a time, in bounded memory."""
        size = min(max(_SLAB_VALUES // self._bias.size, 1), _SLAB_ROWS)
        for start in range(0, len(table) or 1, size):
            yield self._explain(table.take(slice(start, start + size)), allowed_threads(n_jobs))

    def _explain(self, table: Table, threads: int) -> Explanation:
        model, target = self._model, self._model.target
        values = np.zeros((len(table), len(model.types), target.outputs))
        if len(table):
            rows, starts = alike(table, self._background)
            found = self._walks.estimate(rows, starts, threads) - self._bias
            # What the estimates leave over is shared among them by their sizes.
            rest = model.predict(rows, threads).outputs - self._base - found.sum(axis=1)
            sizes = np.abs(found) + 1e-300
            found += rest[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))
            place = {name: at for at, name in enumerate(model.types)}
            values[:, [place[name] for name in rows.slots]] = found
        base = np.tile(self._base, (len(table), 1))
        if len(outputs := output_names(target)) == 1:
            values, base = values[:, :, -1], base[:, -1]
        names = [name if model.named else f"x{at}" for at, name in enumerate(model.types)]
        return Explanation(
            values, base, cells_of(model, table), names, outputs, target.is_classifier
        )


def _repeats_needed(first: np.ndarray, second: np.ndarray) -> int:
    """From two independent estimates with one repeat each."""
    difference = first - second - (first - second).mean(axis=0)
    error = np.abs(difference).sum() * math.sqrt(2) / (np.abs(first + second).sum() or 1)
    return max(math.ceil((error / _WANTED_ERROR) ** 2), 1)


def output_names(target: Target) -> list[str]:
    """What is explained: each target or class, but of two classes only the second."""
    if not isinstance(target, Classes):
        return target.names
    return [str(as_text(label)) for label in target.labels[int(target.outputs == 2) :]]


def alike(table: Table, background: Table) -> tuple[Table, Table]:
    """Both with the background's columns, and with its levels and then the table's others."""
    rows, levels = table.select(list(background.types)), {}
    codes = np.empty_like(rows.codes)
    for at, (name, known) in enumerate(background.levels.items()):
        met, places = np.unique(rows.column(name), return_inverse=True)
        code_of = {level: code for code, level in enumerate(known)}
        own = rows.levels[name]
        new = [-1 if code < 0 else code_of.setdefault(own[code], len(code_of)) for code in met]
        codes[:, at], levels[name] = np.array(new)[places], list(code_of)
    background = replace(background, levels=levels)
    return replace(background, numbers=rows.numbers.astype(np.float64), codes=codes), background
