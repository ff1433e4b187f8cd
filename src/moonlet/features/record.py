"""One record to the values that the encoder's steps read, with no `Table` in between.

It takes only cells that can be read in just one way, and with no remark. Any other record goes
through `as_table`, which gives the same values for these.
"""

import math
import re
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from moonlet.data.convert import category_keys, missing_codes, zone_of
from moonlet.data.table import Conventions
from moonlet.features.categorical import Category
from moonlet.features.encoder import Encoder

_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32}
_SCALARS = {*_NUMBERS, str, bool, type(None)}
_WHOLE = re.compile("-?[0-9]{1,15}")
_DECIMAL = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")
_ISO_DATE = re.compile("(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?")
_EPOCH = datetime(1970, 1, 1)

Reader = Callable[[Any], float]
"""From a cell to its value. It raises ValueError for one that it leaves to `as_table`."""


class RecordReader:
    """For an encoder without text columns."""

    def __init__(self, encoder: Encoder, conventions: Conventions) -> None:
        names = [*encoder.sources, *(category.name for category in encoder.categories)]
        places = {name: at for at, name in enumerate(encoder.types)}
        self._width, self._count = len(places), len(encoder.sources)
        # The first key is repeated, since `itemgetter` gives a tuple only for two or more.
        self._by_name = itemgetter(*names, names[0])
        self._by_position = itemgetter(*(places[name] for name in [*names, names[0]]))
        self._sources = [_reader(n, encoder.types[n], conventions) for n in encoder.sources]
        self._categories = [_category_reader(each, conventions) for each in encoder.categories]
        kinds = {encoder.types[name] for name in encoder.sources}
        self._takes_any_number = kinds <= {"number"} and not conventions.get("missing")

    def values(self, data: Any) -> list[float] | None:
        """The sources and then the codes, if `data` is one such record.

        That is a dict of cells, a list of one such dict or of one row, or an array of one row.
        """
        try:
            cells = self._cells(data)
            numbers, others = cells[: self._count], cells[self._count :]
            if self._takes_any_number and _NUMBERS.issuperset(map(type, numbers)):
                values = list(map(float, numbers))
            else:
                values = [read(cell) for read, cell in zip(self._sources, numbers, strict=True)]
            if self._categories:
                values += [read(cell) for read, cell in zip(self._categories, others, strict=False)]
        except (KeyError, ValueError, OverflowError):
            return None
        return values

    def _cells(self, data: Any) -> tuple[Any, ...]:
        if type(data) is np.ndarray and data.shape == (1, self._width) and data.dtype.kind in "fi":
            # A float32 among the categories would be spelled otherwise as a Python float.
            return self._by_position(data[0] if self._categories else data[0].tolist())
        if type(data) is list and len(data) == 1:
            (data,) = data
            if type(data) in (list, tuple) and len(data) == self._width:
                return self._by_position(data)
        if type(data) is not dict:
            raise ValueError
        return self._by_name(data)


def _reader(name: str, kind: str, conventions: Conventions) -> Reader:
    if kind != "number":
        has_no_offset = kind == "date" and zone_of(name, conventions) in ("", "UTC")
        return partial(_date, has_no_offset, {*conventions.get("missing", ())})
    has_point = conventions.get("decimal") != "comma" and name not in conventions.get(
        "thousands", ()
    )
    pattern = None if name in conventions.get("units", ()) else _DECIMAL if has_point else _WHOLE
    return partial(_number, pattern, {*missing_codes(conventions).tolist()})


def _number(pattern: re.Pattern[str] | None, missing: set[float], cell: Any) -> float:
    if type(cell) in _NUMBERS or (type(cell) is str and pattern and pattern.fullmatch(cell)):
        value = float(cell)
        return math.nan if value in missing else value
    return _blank(cell)


def _date(has_no_offset: bool, missing: set[str], cell: Any) -> float:
    is_iso = type(cell) is str and _ISO_DATE.fullmatch(cell) and cell not in missing
    if is_iso or type(cell) is date:
        cell = datetime.fromisoformat(str(cell))
    if has_no_offset and type(cell) is datetime and cell.tzinfo is None:
        return (cell - _EPOCH).total_seconds()
    return _blank(cell)


def _blank(cell: Any) -> float:
    if cell is None or (type(cell) is str and not cell):
        return math.nan
    raise ValueError


def _category_reader(category: Category, conventions: Conventions) -> Reader:
    slots = dict(zip(category.levels, category.slots, strict=True))

    def read(cell: Any) -> float:
        if type(cell) is str and cell in slots:
            return slots[cell]
        if type(cell) not in _SCALARS:
            raise ValueError
        (key,) = category_keys(category.name, [cell], conventions)
        if key is None or key in slots:
            return category.missing if key is None else slots[key]
        return int(category.slots_of([key])[0])

    return read
