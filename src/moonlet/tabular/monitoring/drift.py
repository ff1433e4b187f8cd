"""Whether a column that matters is distributed very differently from training."""

import math
from collections.abc import Collection

import numpy as np

from moonlet.data.table import Table
from moonlet.evaluation.sampling import evenly_spread
from moonlet.notes import Column, Note
from moonlet.tabular import notes
from moonlet.tabular.fitted.histograms import BINS, LEAST_ROWS
from moonlet.tabular.fitted.model import Model

_LEAST_DISTANCE = 0.3  # A normal column that moves by 0.8 standard deviations.
_SLACK = 0.05  # The background has the shares only to 1/64.
_CHANCE = 1e-4  # The most often that random rows of the same source raise an alarm.
_MOST_LOOKED_AT, _LOOKED_AT_CELLS = 512, 20_000  # Of each batch.
_SPREAD = evenly_spread(_MOST_LOOKED_AT)


def bin_counts(model: Model, table: Table) -> np.ndarray:
    """What `drift_notes` needs, in one array that can be summed over a table's batches.

    It holds the number of rows, a term for the variance that sampling them adds, and then the rows
    in each bin of each column.
    """
    if (histograms := model.histograms) is None or not (count := len(table)):
        return np.zeros(1)
    most = min(_MOST_LOOKED_AT, LEAST_ROWS + _LOOKED_AT_CELLS // (1 + len(histograms.names)))
    rows = np.arange(count) if count <= most else (_SPREAD[:most] * count).astype(np.intp)
    return count * np.concatenate([[1, count / len(rows)], histograms.of(table, rows).ravel()])


def drift_notes(model: Model, total: np.ndarray, skipped: Collection[Column] = ()) -> list[Note]:
    """None on the `skipped` columns, nor on any with no value at all: other notes name those."""
    rows, profile, histograms = total[0], model.profile, model.histograms
    if rows < LEAST_ROWS or not (profile and histograms and histograms.names):
        return []
    # The inequality of Bretagnolle, Huber and Carol bounds what chance can do.
    variance = total[1] / rows**2 + 1 / profile.background.sampled
    margin = math.sqrt(variance * math.log(2**BINS * len(histograms.names) / _CHANCE) / 2)
    shares = total[2:].reshape(-1, BINS) / rows
    distances, found = histograms.distances(shares), []
    for at in np.flatnonzero(distances > max(_LEAST_DISTANCE, margin + _SLACK)):
        name = histograms.names[at]
        column = name if model.named else list(model.types).index(name)
        is_usual = distances[at] <= profile.usual_drift.get(name, 0) + 2 * _SLACK
        if not (is_usual or shares[at, -1] == 1 or column in skipped) and model.matters(name):
            change = shares[at] - histograms.shares[at]
            found.append(notes.drifted_column(column, _how(change, model.types[name])))
    return found


def _how(change: np.ndarray, kind: str) -> str:
    """From the change in each bin's share, a key to the words of `notes.drifted_column`."""
    if abs(change[-1]) > np.abs(change).sum() / 4:
        return "emptier" if change[-1] > 0 else "fuller"
    if kind == "category":
        return "mixed"
    more_below = change[:-1].cumsum()
    down, up = more_below.max(), -more_below.min()
    return "lower" if down > 3 * up else "higher" if up > 3 * down else "spread"
