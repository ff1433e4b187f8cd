"""Deciding each column's type, and the table's conventions, from a sample of its text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from moonlet.data import notes
from moonlet.data.schema.column_type import infer_type
from moonlet.data.schema.dates import FIRST_SHORT_YEAR, first_short_year, parse_dates
from moonlet.data.schema.evidence import Evidence
from moonlet.data.schema.numbers import DURATION, MULTIPLIER, parse_numbers, unit_key
from moonlet.data.table import ColumnType, Conventions, Types
from moonlet.data.zones import name_of_offset
from moonlet.errors import MoonletError
from moonlet.notes import Note

SAMPLE_CELLS = 60_000
SAMPLE_ROWS = 100  # at least, however wide the table
LEAST_PROOF = 3  # distinct cells that overrule training's convention: one or two may be slips
_WRONG_SCALE = 30  # this far from training's size, a percentage fits it better the other way
_SHORT_CODE = re.compile("(?!YES|TRUE|FALSE)[A-Z]{2,5}")
_LONG_YEAR = re.compile("[12][0-9]{3}")
_KIND_OF: dict[str, ColumnType] = {"decimal": "number", "date_order": "date"}


class AmbiguityError(MoonletError):
    """A cell with two readings. To its note, `ambiguous_cell`, a file adds the line."""


def sample_rows(rows: int, width: int) -> np.ndarray:
    """The rows from which a table's types are inferred: the same for a file and its frame."""
    size = max(SAMPLE_ROWS, SAMPLE_CELLS // max(width, 1))
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def takes_na_as_code(levels: Iterable[str]) -> bool:
    """Whether most levels are short codes in capitals, among which NA is one more."""
    distinct = set(levels)
    return 2 * sum(map(bool, map(_SHORT_CODE.fullmatch, distinct))) > len(distinct)


class SchemaInference:
    """Gathers evidence about text columns, and decides their types and conventions.

    Parameters
    ----------
    sample : some cells of each text column
    types : those that are already settled, by a model or by the user
    given : conventions that the user set, which nothing overrules
    trained : the training table's conventions, which settle what this table leaves open
    separator : the file's, as a hint: commas go with decimal points, and semicolons do not

    Attributes
    ----------
    types : of the text columns
    reasons : why some that look like numbers or dates are categories
    """

    def __init__(
        self,
        sample: Mapping[str, Sequence[str]],
        types: Types,
        given: Conventions,
        trained: Conventions | None,
        separator: str | None = None,
    ) -> None:
        self.fixed, self.given, self.has_model = types, given, trained is not None
        self.trained = trained or Conventions()
        self.separator = separator
        self.missing = {*given.get("missing", []), *self.trained.get("missing", [])}
        self.notes: list[Note] = []
        self.types: dict[str, ColumnType] = {}
        self.reasons: dict[str, str] = {}
        self.evidence: dict[str, Evidence] = {}
        for name, cells in sample.items():
            has_unit = not self.has_model or name in self.trained.get("units", {})
            self.evidence[name] = Evidence(self.missing, types.get(name) == "number" and has_unit)
            self._add_to_type(name, cells)

    @property
    def blank_columns(self) -> list[str]:
        return [name for name, evidence in self.evidence.items() if evidence.is_blank]

    def open_columns(self) -> list[str]:
        """The columns of which more cells might change a decision."""
        names = self.blank_columns
        for convention, kind in _KIND_OF.items():
            if not self._proven(convention):
                # Between semicolons even whole numbers leave it open, as neither mark is usual.
                is_open = kind == "number" and self.separator == ";"
                names += [n for n, e in self._columns(kind) if is_open or e.doubtful[convention]]
        return [name for name in dict.fromkeys(names) if self.fixed.get(name) != "empty"]

    def add(self, name: str, cells: Sequence[str]) -> None:
        """Take in more cells of one of the open columns."""
        if (evidence := self.evidence[name]).is_blank:
            evidence.dashes = evidence.dashes[:1]  # A long file may have nothing else.
            self._add_to_type(name, cells)
        else:
            evidence.add_conventions(cells)

    def conventions(self) -> Conventions:
        """Settle the conventions, adding a note for each assumption."""
        for reason in dict.fromkeys(self.reasons.values()):
            names = [name for name in self.reasons if self.reasons[name] == reason]
            has_numbers = all(n not in self.evidence or self.evidence[n].numbers for n in names)
            self.notes.append(notes.read_as_categories([*names], reason, has_numbers))
        found = self.trained | Conventions(missing=sorted(self.missing), units=self._units())
        if decimal := self._proven("decimal") or self._assume_decimal():
            found["decimal"] = decimal
        if order := self._proven("date_order") or self._assume_date_order():
            found["date_order"] = order
        if self.has_model:
            self._note_other_conventions(found)
            self._note_percentages()
            self._check_percentages(found.get("decimal", "point"))
            found["gaps"] = [name for name, e in self._columns("number") if e.is_mostly_numbers]
        else:
            found["centuries"] = self._centuries(order or "day")
            found["time_zones"] = self.time_zones()
        if "na_is_code" not in found:
            categories = self._columns("category")
            found["na_is_code"] = [name for name, e in categories if takes_na_as_code(e.words)]
        return found

    def time_zones(self) -> dict[str, str]:
        """For each column of dates that are written with a zone, the commonest."""
        zoned = ((name, e.offsets) for name, e in self._columns("date") if e.offsets)
        return {name: name_of_offset(max(found, key=found.__getitem__)) for name, found in zoned}

    def _add_to_type(self, name: str, cells: Sequence[str]) -> None:
        evidence = self.evidence[name]
        evidence.add(cells)
        if name in self.fixed:
            self.types[name] = self.fixed[name]
            return
        kinds = evidence.by_kind(evidence.unit(is_number=False))
        self.types[name], reason = infer_type(kinds, bool(evidence.dashes))
        if reason:
            self.reasons[name] = reason

    def _columns(self, kind: ColumnType) -> list[tuple[str, Evidence]]:
        return [(name, each) for name, each in self.evidence.items() if self.types[name] == kind]

    def _proven(self, convention: str) -> str | None:
        """The choice that the user gave, or else that most cells prove, or else None."""
        if given := self.given.get(convention):
            return str(given)
        votes = self._votes(convention)
        winner = max(votes, key=votes.__getitem__, default=None)
        return None if winner == "day" and self._may_start_with_year() else winner

    def _votes(self, convention: str) -> Counter[str]:
        votes: Counter[str] = Counter()
        for _, evidence in self._columns(_KIND_OF[convention]):
            votes.update(evidence.votes[convention])
        return votes

    def _doubtful(self, convention: str) -> list[tuple[str, str]]:
        """Columns and cells that read differently under each choice."""
        columns = self._columns(_KIND_OF[convention])
        return [
            (name, cell) for name, evidence in columns for cell in evidence.doubtful[convention]
        ]

    def _may_start_with_year(self) -> bool:
        """Whether 24-01-31 may be in 2024: it was in training, or its last part varies most."""
        parts = [each for _, evidence in self._columns("date") for each in evidence.date_parts]
        if not parts or not all(second <= 12 and 1 <= last <= 31 for _, second, last in parts):
            return False
        if trained := self.trained.get("date_order"):
            return trained == "year"
        return len({last for *_, last in parts}) > len({first for first, *_ in parts})

    def _assume_decimal(self) -> str | None:
        trained = self.trained.get("decimal")
        if not (doubtful := self._doubtful("decimal")):
            return trained
        name, cell = min(doubtful, key=lambda pair: "," not in pair[1])
        were_whole = {name for name, _ in doubtful} <= set(self.trained.get("thousands", []))
        if were_whole and ("," in cell or self.separator != ","):
            self.notes.append(notes.assumed_whole_number(name, cell))
            return "point" if "," in cell else "comma"
        is_point_usual = self.separator in (",", None) if "," in cell else self.separator != ";"
        if not trained and not is_point_usual:
            raise AmbiguityError(notes.ambiguous_cell("", name, cell, "decimal", False))
        decimal = trained or "point"
        if "," in cell or self.separator not in (",", None) or trained == "comma":
            self.notes.append(notes.assumed_decimal(name, cell, decimal, bool(trained)))
        return decimal

    def _assume_date_order(self) -> str | None:
        trained = self.trained.get("date_order")
        if not (doubtful := self._doubtful("date_order")):
            return trained
        (name, cell), or_year = doubtful[0], self._may_start_with_year()
        have_dots = all(re.match(r"[0-9]+\.", cell) for _, cell in doubtful)
        if not trained and (or_year or not have_dots):
            raise AmbiguityError(notes.ambiguous_cell("", name, cell, "date_order", or_year))
        self.notes.append(notes.assumed_date_order(name, cell, trained or "day", bool(trained)))
        return trained or "day"

    def _centuries(self, order: str) -> dict[str, str]:
        years = {}
        for name, evidence in self._columns("date"):
            if any(map(_LONG_YEAR.search, evidence.dates)):
                years[name] = first_short_year(np.concatenate(evidence.moments))
            else:
                years[name] = first_short_year(parse_dates(evidence.dates, order).clock, True)
        return {name: str(year) for name, year in years.items() if year != FIRST_SHORT_YEAR}

    def _units(self) -> dict[str, str]:
        """Each number column's unit, currency or %. A model that knows a unit takes no other."""
        units = dict(self.trained.get("units", {}))
        new_units, several_currencies = [], []
        for name, evidence in self._columns("number"):
            key = evidence.unit(is_number=name in self.fixed)
            unit = DURATION if key == unit_key(DURATION) else evidence.units.get(key, "")
            currencies = [sign for sign in evidence.signs if sign != "%"]
            if currencies and len({units.get(name, currencies[0]), *currencies}) > 1:
                several_currencies.append(name)
            if not self.has_model:
                if unit or evidence.signs:
                    units[name] = unit or max(evidence.signs, key=evidence.signs.__getitem__)
                if 0 < evidence.signs.get("%", 0) < len(evidence.numbers.get("", ())):
                    self.notes.append(notes.some_percent_signs(name))
            # Where words are levels, a number with a new unit is a word, whatever other rows have.
            elif unit and name not in units and name not in self.trained.get("words", ()):
                if MULTIPLIER.fullmatch(key):
                    continue
                units[name] = unit
                if unit != DURATION:
                    new_units.append(name)
        if several_currencies:
            self.notes.append(notes.several_currencies([*several_currencies], self.has_model))
        self.notes += [notes.unit_not_in_training(name, units[name]) for name in new_units]
        return units

    def _note_other_conventions(self, found: Conventions) -> None:
        """Point out a cell that other cells have given another value than training would.

        If those are too few to be sure of, the user must say which is meant.
        """
        for convention in _KIND_OF:
            choice = str(found.get(convention))
            is_other = choice != self.trained.get(convention, choice)
            if is_other and convention not in self.given and self._proven(convention):
                for name, cell in self._readable_as_trained(convention)[:1]:
                    if self._votes(convention)[choice] < LEAST_PROOF:
                        raise AmbiguityError(
                            notes.ambiguous_cell("", name, cell, convention, False)
                        )
                    self.notes.append(notes.other_convention(name, cell, convention, choice))

    def _readable_as_trained(self, convention: str) -> list[tuple[str, str]]:
        """The doubtful cells, without the likes of 01/25/2024 if training had the day first."""
        doubtful = self._doubtful(convention)
        if convention == "decimal" or not doubtful:
            return doubtful
        dates = parse_dates([cell for _, cell in doubtful], self.trained["date_order"]).clock
        return list(compress(doubtful, ~np.isnat(dates)))

    def _note_percentages(self) -> None:
        """Say how the columns are read that have % signs here or in training, but not in both."""
        readings = defaultdict(list)
        for name, evidence in self._columns("number"):
            had_signs = self.trained.get("units", {}).get(name) == "%"
            if had_signs and evidence.numbers and "%" not in evidence.signs:
                readings["12 as 12%"].append(name)
            elif not had_signs and "%" in evidence.signs:
                is_fraction = name in self.trained.get("fractions", ())
                readings["12% as 0.12" if is_fraction else "12% as 12"].append(name)
        self.notes += [notes.matched_percentages([*n], reading) for reading, n in readings.items()]

    def _check_percentages(self, decimal: str) -> None:
        """A frame does not show whether 12% was 12 or 0.12. Stop where the choice looks wrong."""
        sizes = {} if "columns" in self.trained else self.trained.get("sizes", {})
        for name, evidence in self._columns("number"):
            had_unit = name in self.trained.get("units", ())
            if had_unit or name not in sizes or "%" not in evidence.signs:
                continue
            cells = [cell for cell in evidence.numbers[""] if "%" in cell]
            is_fraction = name in self.trained.get("fractions", ())
            ratios = abs(parse_numbers(cells, decimal, "", is_fraction)) / sizes[name]
            if len(ratios := ratios[ratios > 0]) and (
                ratios.max() < 1 / _WRONG_SCALE if is_fraction else np.median(ratios) > _WRONG_SCALE
            ):
                raise MoonletError(notes.ambiguous_percentage(name, cells[0]))
