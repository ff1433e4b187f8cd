"""The columns that `predict --explain` adds."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from moonlet.data.table import Table
from moonlet.features.target import Classes
from moonlet.tabular.explaining.cells import spelled
from moonlet.tabular.explaining.explainer import Explainer
from moonlet.tabular.explaining.explanation import Explanation
from moonlet.tabular.fitted.model import Model


class Reasons:
    """The cells that moved a prediction most, and by how much. `suffixes` name the targets."""

    def __init__(self, model: Model, count: int, suffixes: Sequence[str]) -> None:
        self._explainer, self._target, self._suffixes = Explainer(model), model.target, suffixes
        self._used = np.flatnonzero([name in model.encoder.used for name in model.types])
        self._count = min(count, len(self._used))
        self._names = list(model.types)

    def columns(self, table: Table, outputs: np.ndarray) -> dict[str, pl.Series]:
        frames, start = [], 0
        for explanation in self._explainer.in_slabs(table):
            frames.append(self._frame(explanation, outputs[start:][: len(explanation)]))
            start += len(explanation)
        return pl.concat(frames).to_dict()

    def _frame(self, explanation: Explanation, outputs: np.ndarray) -> pl.DataFrame:
        effects, rows, columns = np.atleast_3d(explanation.values), np.arange(len(outputs)), {}
        if isinstance(self._target, Classes):  # They are effects on the predicted class.
            effects = np.dstack([-effects, effects]) if effects.shape[2] == 1 else effects
            effects = effects[rows, :, self._target.decide(outputs), None]
        for suffix, own in zip(self._suffixes, effects.transpose(2, 0, 1), strict=True):
            order = np.argsort(-np.abs(own[:, self._used]), axis=1, kind="stable")
            for rank, places in enumerate(self._used[order[:, : self._count]].T, 1):
                cells = zip(places, explanation.data[rows, places], strict=True)
                reasons = [spelled(self._names[at], cell) for at, cell in cells]
                columns[f"reason_{rank}{suffix}"] = pl.Series(reasons)
                rounded = [float(f"{effect:.3g}") for effect in own[rows, places]]
                columns[f"effect_{rank}{suffix}"] = pl.Series(rounded)
        return pl.DataFrame(columns)
