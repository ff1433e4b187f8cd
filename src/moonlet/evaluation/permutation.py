"""Permutation importance: the rise in loss when a column is shuffled.

scikit-learn's needs an estimator and a NumPy or pandas table, and predicts every row once per
column. This takes any function of a `Table`, at a cost that levels off in both rows and columns.
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.evaluation.columns import with_values
from moonlet.evaluation.sampling import rows_within, stratified_rows

Losses = Callable[[Table, np.ndarray], np.ndarray]
"""Each row's loss, given altered rows and the numbers of the rows that they were made from."""
MOST_GROUPS = 64
"""Columns, or groups of columns, that are shuffled in one round."""
_PARTS_OF_A_GROUP = 4
_BUDGET = 8_000_000
"""Cells to predict in a round of shuffling."""


class Importance(NamedTuple):
    column: str
    rise: float
    """Of the mean loss, when the column is shuffled."""
    margin: float
    """What chance could add to `rise`. It grows with the number of columns that were tried."""

    @property
    def is_significant(self) -> bool:
        return self.rise > self.margin


def permutation_importance(
    losses: Losses,
    table: Table,
    classes: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> list[Importance]:
    """Largest first. Given each row's class, a sample of the rows keeps those of rare classes.

    A wide table's columns are shuffled in groups, and only the groups that matter most are split
    and tried again. The result then lists just the columns that reached the last round.
    """
    names = [name for name, kind in table.types.items() if kind != "empty"]
    size = rows_within(_BUDGET // max(1, min(len(names), MOST_GROUPS)), table, 100, 4000)
    rows, shares = stratified_rows(np.zeros(len(table)) if classes is None else classes, size)
    shares = shares if weights is None else shares * weights[rows]
    shares /= shares.sum()
    repeats = min(max(size // len(rows), 1), 20)
    random = np.random.default_rng(1)
    donors = np.concatenate([random.choice(len(table), len(rows), False) for _ in range(repeats)])
    origins = np.tile(rows, repeats)
    repeated = table.take(origins)
    before = losses(repeated, origins)

    def rises(group: Sequence[str]) -> np.ndarray:
        shuffled = with_values(repeated, {name: table.column(name)[donors] for name in group})
        return (losses(shuffled, origins) - before).reshape(repeats, -1).mean(axis=0)

    def importance(name: str) -> Importance:
        mean = shares @ (each := rises([name]))
        standard_error = np.linalg.norm(shares * (each - mean))
        # Bonferroni's correction: of all the useless columns together, 1 time in 40 one passes.
        return Importance(name, mean, -NormalDist().inv_cdf(0.025 / len(names)) * standard_error)

    groups = _split(names, MOST_GROUPS)
    while any(len(group) > 1 for group in groups):
        groups.sort(key=lambda group: -shares @ rises(group))
        best = groups[: MOST_GROUPS // _PARTS_OF_A_GROUP]
        groups = [part for group in best for part in _split(group, _PARTS_OF_A_GROUP)]
    return sorted((importance(name) for (name,) in groups), key=lambda found: -found.rise)


def _split(names: Sequence[str], parts: int) -> list[Sequence[str]]:
    """Neighbours go to different groups, as columns that matter often stand together."""
    return [names[start::parts] for start in range(min(parts, len(names)))]
