"""What the cells of one text column could be, and which conventions they prove."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress

import numpy as np

from moonlet.data.schema.dates import date_layout, parse_dates, parse_times, unordered_parts
from moonlet.data.schema.numbers import (
    DURATION,
    MAYBE_MULTIPLIER,
    NumberLayout,
    number_layout,
    parse_durations,
    unit_key,
)
from moonlet.data.schema.shapes import group_by_shape, plain
from moonlet.data.spelling import MISSING, MISSING_VALUE

_PART_SIZES = 100, 100, 33
_STARTS_WITH_ZERO = re.compile("[^0-9]*0")
_DOTTED_TIME = re.compile(r"[0-9]{1,2}\.[0-9]{2}\.[0-9]{2}")


class Evidence:
    """Cells sorted by what they could be. Each list has a cell as often as the column has it.

    Parameters
    ----------
    missing : the user's own spellings of a missing value
    takes_any_unit : whether any letters after a number are a unit, and not only the usual ones

    Attributes
    ----------
    numbers : by `unit_key`, which is empty for a bare number
    units : a spelling for each of those keys
    signs : how many numbers have each currency, or %
    moments : the dates as datetime64, each read in some order that fits it
    dashes : cells such as - and none, which are missing among values and a level among words
    votes : for "decimal" and "date_order", how many distinct cells prove each choice
    doubtful : for each of those, a few cells that read differently under each choice
    date_parts : the three numbers of each date whose order is open, such as 03/04/2024
    offsets : how many dates have each zone, in minutes ahead of UTC
    """

    def __init__(self, missing: Collection[str] = (), takes_any_unit: bool = False) -> None:
        self.missing, self.takes_any_unit = missing, takes_any_unit
        self.numbers: dict[str, list[str]] = defaultdict(list)
        self.units: dict[str, str] = {}
        self.signs: dict[str, int] = {}
        self.dates: list[str] = []
        self.moments: list[np.ndarray] = []
        self.times: list[str] = []
        self.durations: list[str] = []
        self.words: list[str] = []
        self.dashes: list[str] = []
        self.votes: dict[str, dict[str, int]] = {"decimal": {}, "date_order": {}}
        self.doubtful: dict[str, list[str]] = {"decimal": [], "date_order": []}
        self.date_parts: set[tuple[int, ...]] = set()
        self.offsets: dict[float, int] = {}

    @property
    def is_blank(self) -> bool:
        """Whether it has nothing but gaps so far, or dashes, which may be gaps."""
        return not (self.numbers or self.dates or self.times or self.durations or self.words)

    @property
    def is_mostly_numbers(self) -> bool:
        return sum(map(len, self.numbers.values())) + len(self.durations) >= len(self.words)

    def add(self, cells: Iterable[str]) -> None:
        cells = list(map(str.strip, cells))
        if self.missing:
            cells = [cell for cell in cells if cell not in self.missing]
        dates, clocks = [], []
        for shape, group in group_by_shape(cells).items():
            layout = number_layout(shape) if "1" in shape or len(shape) < 12 else None
            if layout and (layout.is_usual_unit or self.takes_any_unit):
                self._add_numbers(layout, group)
            elif "1" not in shape:
                self._add_words(group)
            elif date_layout(shape):
                dates += group
            elif ":" in shape or _DOTTED_TIME.fullmatch(shape):
                clocks += group
            else:
                self._add_words(group)
        if self._are_dotted_times(dates + clocks):
            self.times += dates + clocks
        else:
            self._add_dates(dates)
            self._add_clocks(clocks)

    def add_conventions(self, cells: Iterable[str]) -> None:
        """Take what more cells prove about conventions, and leave the column's type as it is."""
        more = Evidence(self.missing, self.takes_any_unit)
        more.add(cells)
        self.date_parts |= more.date_parts
        for convention, votes in more.votes.items():
            self.doubtful[convention] = self.doubtful[convention] or more.doubtful[convention]
            for choice, count in votes.items():
                self._vote(convention, choice, count)

    def unit(self, is_number: bool) -> str:
        """The key of the column's unit. Numbers in any other count as words.

        Unless the column `is_number` for certain, a mix such as 3 days and 2 weeks has no unit.
        """
        counts = {unit: len(cells) for unit, cells in self.numbers.items() if unit}
        if self.durations or (is_number and self.times):
            counts[unit_key(DURATION)] = len(self.durations) + len(self.times)
        if not counts:
            return ""
        unit = max(counts, key=counts.__getitem__)
        has_bare = any(re.search("[1-9]", cell) for cell in self.numbers.get("", ()))
        is_mixed = not is_number and counts[unit] < 0.9 * sum(counts.values())
        return "" if is_mixed or (has_bare and MAYBE_MULTIPLIER.fullmatch(unit)) else unit

    def by_kind(self, unit: str) -> dict[str, list[str]]:
        """The cells that are each of "number", "date", "time" and "word", given the unit."""
        numbers = self.numbers.get("", []) + (self.numbers.get(unit, []) if unit else [])
        others = chain.from_iterable(c for key, c in self.numbers.items() if key not in ("", unit))
        words, times = [*self.words, *others], self.times
        if unit == unit_key(DURATION):
            numbers, times = numbers + self.durations + times, []
        else:
            words += self.durations
        return {"number": numbers, "date": self.dates, "time": times, "word": words}

    def _add_numbers(self, layout: NumberLayout, cells: list[str]) -> None:
        marks = set(layout.templates)
        if layout.grouped and (zeros := list(filter(_STARTS_WITH_ZERO.match, cells))):
            cells = [cell for cell in cells if not _STARTS_WITH_ZERO.match(cell)]
            if others := marks - layout.grouped:  # 0,500 can only have a decimal comma.
                self._count_numbers(layout, zeros, others)
            else:
                self.words += zeros
        if cells:
            self._count_numbers(layout, cells, marks)

    def _count_numbers(self, layout: NumberLayout, cells: list[str], marks: set[str]) -> None:
        self.numbers[key := unit_key(layout.unit)] += cells
        self.units.setdefault(key, plain(cells[0])[-len(layout.unit) :] if key else "")
        if layout.sign:
            self.signs[layout.sign] = self.signs.get(layout.sign, 0) + len(cells)
        if len(marks) == 1:
            self._vote("decimal", marks.pop(), len(set(cells)))
        elif layout.templates["point"] != layout.templates["comma"]:
            self.doubtful["decimal"].append(cells[0])

    def _add_words(self, cells: list[str]) -> None:
        for cell in cells:
            if (lower := cell.lower()) not in MISSING_VALUE:
                self.words.append(cell)
            elif lower not in MISSING:
                self.dashes.append(cell)

    def _add_dates(self, cells: list[str]) -> None:
        if not cells:
            return
        distinct = list(dict.fromkeys(cells))
        parts = unordered_parts(distinct)
        first, second, last = parts.T
        orders = ["month", "day", "year"] if (second > 12).any() else ["day", "month", "year"]
        clock, offsets = parse_dates(distinct, orders[0])
        for order in orders[1:]:
            if (failed := np.isnat(clock)).any():
                clock[failed] = parse_dates(list(compress(distinct, failed)), order).clock
        if impossible := set(compress(distinct, (failed := np.isnat(clock)).tolist())):
            self._add_words([cell for cell in cells if cell in impossible])
            cells = [cell for cell in cells if cell not in impossible]
            parts[failed], offsets[failed] = 0, np.nan
        self.dates += cells
        self.moments.append(clock)
        self.offsets = Counter(self.offsets) + Counter(offsets[offsets == offsets].tolist())
        # No day is above 31, so 32 can stand for every year.
        keys = np.unique(np.ravel_multi_index((first, second, last.clip(max=32)), _PART_SIZES))
        self.date_parts.update(zip(*np.unravel_index(keys[keys > 0], _PART_SIZES), strict=True))
        self._vote("date_order", "day", np.count_nonzero(first > 12))
        self._vote("date_order", "month", np.count_nonzero((first <= 12) & (second > 12)))
        self.doubtful["date_order"] += [
            distinct[at] for at in np.flatnonzero(first != second)[:100]
        ]

    def _add_clocks(self, cells: list[str]) -> None:
        if not cells:
            return
        is_time = ~np.isnat(parse_times(cells)) & [":" in cell for cell in cells]
        self.times += compress(cells, is_time)
        rest = list(compress(cells, ~is_time))
        is_duration = ~np.isnan(parse_durations(rest))
        self.durations += compress(rest, is_duration)
        self._add_words(list(compress(rest, ~is_duration)))

    def _are_dotted_times(self, cells: Sequence[str]) -> bool:
        """Whether these are times such as 18.00.00, and not dates or versions such as 3.10.12."""
        if not cells or self.words or not all(map(_DOTTED_TIME.fullmatch, cells)):
            return False
        full = [cell for cell in cells if len(cell) == len("18.00.00")]
        no_date = [np.isnat(parse_dates(full, order).clock) for order in ("day", "month", "year")]
        return bool(np.all(no_date, axis=0).any() and not np.isnat(parse_times(cells)).any())

    def _vote(self, convention: str, choice: str, count: int | np.integer) -> None:
        if count:
            self.votes[convention][choice] = self.votes[convention].get(choice, 0) + int(count)
