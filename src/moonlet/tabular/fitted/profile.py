"""`Profile`: what a model keeps about its training table, in place of the rows."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from moonlet.data.table import Table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Labelled
from moonlet.errors import MoonletError
from moonlet.evaluation.sensitivity import importances
from moonlet.features.encoder import Encoder
from moonlet.features.target import Target
from moonlet.tabular.fitted.background import ROWS, Background
from moonlet.tabular.fitted.histograms import Histograms
from moonlet.tabular.fitted.prediction import Prediction
from moonlet.tabular.fitted.provenance import Provenance

_WIDE = 100  # Columns. The cost of importances grows with their square.
_LEAST_ALTERED, _MOST_ALTERED = 3000, 40_000  # Rows, for all columns together.
_LEAST_FOR_A_COLUMN = 100


@dataclass(frozen=True)
class Profile:
    provenance: Provenance
    background: Background
    importances: dict[str, float]
    """From held-out rows. A wide table has none: see `wide_importances`."""
    usual_drift: dict[str, float]
    """Where rows come by time or in groups, how far a run of them lies from the whole table."""

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        rows: Labelled,
        encoder: Encoder,
        held: Labelled,
        predict_held: Callable[[Table, np.ndarray], np.ndarray],
    ) -> Self:
        """`rows` are the training rows, and `predict_held` is `HeldOut.predict`."""
        used, shares = encoder.used, {}
        if len(used) <= _WIDE:
            altered = min(max(dataset.size, _LEAST_ALTERED), _MOST_ALTERED)
            size = max(altered // len(used), _LEAST_FOR_A_COLUMN)
            shares = importances(predict_held, held.table, used, dataset.target, size, held.truth)
        background = Background.fit(encoder, rows, shares)
        runs = rows.groups if rows.times is None else rows.times
        usual = {} if runs is None else Histograms(background, used).usual_drift(rows.table, runs)
        return cls(Provenance.of(dataset), background, shares, usual)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        by_column = {"importances": self.importances, "usual_drift": self.usual_drift}
        return {"provenance": asdict(self.provenance), **by_column}, self.background.describe()

    @classmethod
    def rebuild(
        cls, encoder: Encoder, description: Any, arrays: Mapping[str, np.ndarray]
    ) -> Self | None:
        """The inverse of `describe`, which checks everything it is given."""
        if description is None:
            return None
        shares, usual = (
            {name: float(value) for name, value in description[part].items()}
            for part in ("importances", "usual_drift")
        )
        if shares and shares.keys() != encoder.used.keys():
            raise MoonletError("its importances do not match its columns")
        provenance = Provenance.rebuild(**description["provenance"])
        return cls(provenance, Background.rebuild(encoder, arrays), shares, usual)


def wide_importances(
    predict: Callable[[Table], Prediction], background: Background, target: Target
) -> dict[str, float]:
    """They would slow the fit, so they are measured on the background when first needed."""
    table = background.table
    size = max(ROWS, _MOST_ALTERED // len(table.types))
    return importances(lambda rows, _: predict(rows).outputs, table, table.types, target, size)
