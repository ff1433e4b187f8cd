"""Columns that only name their rows, and so teach nothing."""

import re

import numpy as np

from moonlet.data.table import Table
from moonlet.features.target import has_value

_LEAST_ROWS = 5
# Matched against a name's words in lower case. An atomic number or a price index is no ID, and an
# "order" or a "sample" alone may well be a quantity.
_NUMBERED = "row|line|record|serial|sr|sl|s|case|order|invoice|ticket|account|customer|sample|obs"
_ID_NAME = re.compile(
    rf"|unnamed( \d+)?|(.* )?(id|uuid|guid|identifier|key)|id .*|index( level \d)?|idx|pk|instant"
    rf"|({_NUMBERED})? ?(id|no|nr|num|number|index|names?)|(user|item|product|passenger|patient)id"
)
_COUNTER_NAME = re.compile(_NUMBERED)


def id_columns(table: Table) -> list[str]:
    """Those with another text in every row, or another whole number under the name of an ID."""
    return [name for name in table.types if table.named and _is_id(table, name)]


def words_of(name: str) -> str:
    """A column's name as words in lower case: "OrderNo" and "order_no" are both "order no"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _is_id(table: Table, name: str) -> bool:
    kind, words = table.types[name], words_of(name)
    must_count = bool(_COUNTER_NAME.fullmatch(words))
    if not (kind == "category" or (kind == "number" and (must_count or _ID_NAME.fullmatch(words)))):
        return False
    values = table.column(name)[has_value(table, name)]
    if 2 * len(values) < max(2 * _LEAST_ROWS, len(table)):
        return False
    if kind == "category":
        return len(table.levels[name]) >= len(values) == len(np.unique(values))
    steps = np.diff(np.sort(values))
    is_counter = np.median(steps) == 1  # A quantity that never repeats has wider gaps.
    return bool((values == values.round()).all() and steps.all() and (is_counter or not must_count))
