"""How far each column moves a model's predictions. Unlike a rise in loss, it needs no truth."""

from collections.abc import Callable, Collection

import numpy as np

from moonlet.data.table import Table
from moonlet.evaluation.sampling import stratified_rows
from moonlet.features.target import Classes, Target

_SLAB_CELLS = 1 << 19


def importances(
    predict: Callable[[Table, np.ndarray], np.ndarray],
    table: Table,
    used: Collection[str],
    target: Target,
    size: int,
    truth: np.ndarray | None = None,
) -> dict[str, float]:
    """Each used column's share of the squared change in the outputs, when it is shuffled.

    `predict` takes altered rows and the numbers of the rows that they were made from. About `size`
    rows are altered for each column; given the `truth`, those of rare classes are favoured.
    """
    classes = truth if truth is not None and target.is_classifier else np.zeros(len(table))
    rows, weights = stratified_rows(classes, size)
    rows, weights = (np.tile(each, max(1, size // len(rows))) for each in (rows, weights))
    donors = table.take(np.random.default_rng(1).integers(len(table), size=len(rows)))

    def outputs(names: list[str | None]) -> np.ndarray:
        """Of shape (names, rows, outputs). None alters nothing."""
        altered = table.take(origins := np.tile(rows, len(names)))
        for at, name in enumerate(names):
            if name is not None:
                altered.column(name)[at * len(rows) :][: len(rows)] = donors.column(name)
        found = predict(altered, origins).reshape(len(names), len(rows), -1)
        # Between the roots of probabilities, squared distance follows the log loss.
        return np.sqrt(found) if isinstance(target, Classes) else found / target.scale

    names, changes = list(used), []
    step = max(4, _SLAB_CELLS // (len(rows) * (len(table.types) + target.outputs)))
    for start in range(0, len(names), step):
        before, *after = outputs([None, *names[start : start + step]])
        changes += [np.sum(weights * np.square(each - before).sum(axis=1)) for each in after]
    shares = np.divide(changes, sum(changes)) if sum(changes) else np.zeros(len(names))
    return dict(zip(names, shares.tolist(), strict=True))
