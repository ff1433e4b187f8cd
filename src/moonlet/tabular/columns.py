"""Columns that deserve a word: row IDs, those that give the target away, and wild targets."""

import re
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from moonlet.data.table import Table
from moonlet.features.target import has_value
from moonlet.notes import quoted
from moonlet.tabular.examples import Examples

_LEAST_ID_ROWS = 5
_NUMBERED = "row|line|record|serial|sr|sl|s|case|order|invoice|ticket|account|customer|sample|obs"
# Matched against a name's words in lower case. An atomic number or a price index is no ID.
_ID_NAME = re.compile(
    rf"|unnamed( \d+)?|(.* )?(id|uuid|guid|identifier|key)|id .*|index( level \d)?|idx|pk|instant"
    rf"|({_NUMBERED})? ?(id|no|nr|num|number|index|names?)?|(user|item|product|passenger|patient)id"
)
_SAMPLE_ROWS, _SAMPLE_CELLS = 4000, 1_000_000
_LEAST_ROWS = 30
_GIVEN_AWAY = 0.02
_DWARFED = 20


def id_columns(table: Table, use: Collection[str] = ()) -> dict[str, str]:
    """The columns that only name their rows, each with the reason. An array has none."""
    found = {}
    for name, kind in table.types.items() if table.named else ():
        if name in use or not (kind == "category" or (kind == "number" and _is_id_name(name))):
            continue
        values = table.column(name)[has_value(table, name)]
        if 2 * len(values) < max(2 * _LEAST_ID_ROWS, len(table)):
            continue
        if kind == "category" and len(table.levels[name]) < len(values):
            continue
        if (values == values.round()).all() and len(np.unique(values)) == len(values):
            what = "text" if kind == "category" else "whole number"
            found[name] = f"it looks like an ID, with a different {what} in every row"
    return found


def _is_id_name(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(_ID_NAME.fullmatch(" ".join(re.findall(r"[^\W_]+", spaced.lower()))))


def giveaway_notes(rows: Examples, units: np.ndarray, origins: Sequence[str]) -> list[str]:
    """Warn of a column whose order puts nearly every row beside one with the same target."""
    random = np.random.RandomState(0)
    most = min(_SAMPLE_ROWS, max(10 * _LEAST_ROWS, _SAMPLE_CELLS // len(origins)))
    X, y, _ = rows.take(random.permutation(np.unique(units, return_index=True)[1])[:most])
    is_classes = y.ndim == 1
    if not is_classes:  # By rank, so that a few extreme values do not decide it.
        y = np.searchsorted(np.sort(y[:, 0]), y[:, 0]) / len(y)
    by_chance = 1 - np.square(np.bincount(y) / len(y)).sum() if is_classes else 2 * y.var()
    if len(y) < _LEAST_ROWS or (by_chance * len(y) < 10 if is_classes else by_chance == 0):
        return []
    if is_classes and 2 * len(np.unique(y)) > len(y):
        return []
    steps = np.diff(y[X.T.argsort(axis=1, kind="stable")], axis=1)
    if is_classes:  # Even a perfect order changes class between one class and the next.
        misses = (np.count_nonzero(steps, axis=1) - (len(np.unique(y)) - 1)) / len(y)
    else:
        misses = 2 * np.square(steps).mean(axis=1)
    names = dict.fromkeys(compress(origins, misses < _GIVEN_AWAY * by_chance))
    return [
        f"Column {quoted(name)} alone all but gives the target away. If it will not be known when "
        "you predict, leave it out."
        for name in list(names)[:5]
    ]


def outlier_notes(truth: np.ndarray, names: Sequence[str]) -> list[str]:
    """Warn of a target value, such as 999999 for "unknown", that dwarfs all the others."""
    notes = []
    for name, values in zip(names, truth.T, strict=True):
        distances = np.abs(values - np.median(values))
        wild = values[distances.argmax()]
        others = distances[values != wild]
        is_rare = len(values) >= _LEAST_ROWS and len(others) >= 0.95 * len(values)
        if is_rare and 0 < others.max() < distances.max() / _DWARFED:
            notes.append(
                f"The target {quoted(name)} holds {wild:g}, which lies far beyond its other values "
                "and will dominate the fit. If it is a mistake or stands for a gap, remove it."
            )
    return notes
