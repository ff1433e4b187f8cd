"""How the rows that a model is asked to predict differ from those that it learned from."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from moonlet.data.spelling import UNSEEN
from moonlet.data.table import Table
from moonlet.data.words import tags_in
from moonlet.notes import Column, Note
from moonlet.tabular import notes
from moonlet.tabular.fitted.histograms import LEAST_ROWS
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.monitoring.drift import bin_counts, drift_notes

_LEAST_ROWS = 3  # In fewer, a column with nothing familiar is no surprise.
_CHANCE = 0.001


class UnfamiliarRows:
    """Counts them, a batch at a time."""

    def __init__(self) -> None:
        self.counts = Counter(unseen=0, far_out=0)
        self._columns: dict[str, dict[Column, None]] = defaultdict(dict)

    def add(self, table: Table, masks: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        """`masks` are from `Model.unfamiliar`."""
        for kind, by_column in masks.items():
            self.counts[kind] += int(np.count_nonzero(np.any(list(by_column.values()), axis=0)))
            self._columns[kind] |= dict.fromkeys(map(table.reference, by_column))

    def notes(self) -> list[Note]:
        found = ((kind, count) for kind, count in self.counts.items() if count)
        return [notes.unfamiliar_rows(n, list(self._columns[kind]), kind) for kind, n in found]


def changed_columns(model: Model, table: Table) -> list[Note]:
    """Notes on the columns of a whole table that are lost, or that have drifted."""
    lost = lost_columns(model, table)
    if len(table) < LEAST_ROWS:
        return lost
    named = [column for note in lost for column in note.fields["columns"]]
    return lost + drift_notes(model, bin_counts(model, table), named)


def lost_columns(model: Model, table: Table) -> list[Note]:
    """Notes on the columns that matter, and are wholly missing or wholly new in these rows."""
    if len(table) < _LEAST_ROWS:
        return []
    empty, new = [], []
    if np.isnan(table.numbers[0]).any():  # Most tables need no more than this look.
        empty += [name for name in model.encoder.sources if _has_no_value(model, table, name)]
    for category in model.encoder.categories:
        codes, levels = table.column(category.name), table.levels[category.name]
        if codes[0] >= 0 and category.match([levels[codes[0]]])[0] != UNSEEN:
            continue
        if (codes < 0).all():
            empty.append(category.name)
        elif (category.match(levels)[codes] < 0).all():
            new.append(category.name)
    empty += [text.name for text in model.encoder.texts if (table.column(text.name) < 0).all()]
    empty, new = ([n for n in names if _is_a_loss(model, n, len(table))] for names in (empty, new))
    kinds = (notes.columns_without_values, empty), (notes.columns_of_new_values, new)
    return [kind([*map(table.reference, names)]) for kind, names in kinds if names]


def _is_a_loss(model: Model, name: str, rows: int) -> bool:
    """A column that was mostly gaps or rare levels in training may be so in a few rows too."""
    unknown = model.profile.background.unknown_share(name) if model.profile else 0
    return unknown**rows < _CHANCE and model.matters(name)


def _has_no_value(model: Model, table: Table, name: str) -> bool:
    """Whether a column has no number, and no word that the model learned."""
    values, words = table.column(name), model.encoder.words.get(name)
    return bool(np.isnan(values).all()) and not (
        words and np.isin(tags_in(values), words.tags).any()
    )
