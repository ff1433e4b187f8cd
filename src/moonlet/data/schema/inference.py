"""Deciding each column's type, and the table's conventions, from a sample of its text."""

from collections import defaultdict
from typing import Any

import polars as pl

from moonlet.data import notes
from moonlet.data.schema.cells import describe_cells
from moonlet.data.schema.dates import (
    DAY_AND_MONTH,
    FIRST_SHORT_YEAR,
    first_short_year,
)
from moonlet.data.schema.numbers import CURRENCY, FACTOR
from moonlet.data.table import ColumnType, Conventions, Types
from moonlet.errors import MoonletError
from moonlet.notes import Note

SAMPLE_CELLS = 60_000
SAMPLE_ROWS = 100  # at least, however wide the table
_KINDS: tuple[ColumnType, ...] = ("number", "date", "time")
_UP_TO_ONE, _HUNDREDTHS = r"^-?(1|0([.,][0-9]+)?|.*e-[0-9]+)$", "0.12 as 12%"
_CODE = "^(?:0[0-9]{2,}|9[0-9]{15}|[0-9]{17,})$"  # a number would lose its zeros or its last digits
_LIKE_A_VALUE = "^[-+<>~]? ?[0-9][^A-Za-z]|[0-9][.,:][0-9]"
_NAME, _TEXT, _COUNT, _KIND = map(pl.col, ["name", "text", "count", "kind"])


class AmbiguityError(MoonletError):
    """A cell with two readings. To its note, `ambiguous_cell`, a file adds the line."""


class SchemaInference:
    """Evidence about text columns: a row for each distinct cell seen, with what it could be.

    Parameters
    ----------
    text : frame of String columns
    types : those that are already settled, by a model or by the user
    given : conventions that the user set, which nothing overrules
    trained : the training table's conventions, which settle what this table leaves open
    separator : the file's, as a hint: commas go with decimal points, and semicolons do not
    """

    def __init__(
        self,
        text: pl.DataFrame,
        types: Types,
        given: Conventions,
        trained: Conventions | None,
        separator: str | None = None,
    ) -> None:
        self.names, self.fixed, self.given = text.columns, types, given
        self.trained, self.separator = trained, separator
        self.missing = [*given.get("missing", []), *(trained or {}).get("missing", [])]
        self.notes: list[Note] = []
        rows = max(SAMPLE_ROWS, SAMPLE_CELLS // max(text.width, 1))
        sample = text.sample(rows, seed=0) if len(text) > rows else text
        self.cells = describe_cells(sample, self.missing)
        self._decide_types()

    def open_columns(self) -> list[str]:
        """The columns of which more cells might change a decision."""
        names = list(self.unseen)
        if not self._shown("date_order"):
            names.extend(self._cells_of("date").filter("two_dates")["name"].unique())
        if not self._shown("decimal"):
            numbers = self._cells_of("number")
            doubtful = numbers if self.separator == ";" else numbers.filter("two_numbers")
            names.extend(doubtful["name"].unique())
        return [name for name in dict.fromkeys(names) if self.fixed.get(name) != "empty"]

    def add(self, text: pl.DataFrame) -> None:
        """Take in more rows of the open columns, keeping only cells that tell something new."""
        known = pl.selectors.by_name(set(text.columns).difference(self.unseen)).as_expr()
        marked = pl.when(known.str.contains("[.,/]|[0-9]-")).then(known)  # 12 shows no convention
        cells = describe_cells(text.with_columns(marked), self.missing)
        unseen = _NAME.is_in(self.unseen)
        doubtful = pl.when(pl.col("two_numbers") | pl.col("two_dates")).then(pl.lit("doubt"))
        shows = pl.coalesce("decimal", "date_order", doubtful)
        early = pl.int_range(pl.len()).over("name", shows) < 1000
        news = cells.filter(early & (shows.is_not_null() | (unseen & (_KIND != "missing"))))
        self.cells = pl.concat([self.cells, news])
        self._decide_types()

    def conventions(self) -> Conventions:
        """Settle the conventions, adding a note for each assumption."""
        for names, reason in (
            (self.mixed, "mixed"),
            (self.codes, "codes"),
            (self._unknown_forms(), "unknown form"),
        ):
            if names:
                self.notes.append(
                    notes.read_as_categories([*names], reason, reason != "unknown form")
                )
        found = Conventions(missing=sorted(set(self.missing)), units=self._units())
        if decimal := self._shown("decimal") or self._assume_decimal():
            found["decimal"] = decimal
        if order := self._shown("date_order") or self._assume_date_order():
            found["date_order"] = order
        if centuries := self._centuries(order or "day"):
            found["centuries"] = centuries
        if self.trained and (hundredths := self._match_percentages(self.trained)):
            found["hundredths"] = hundredths
        found["na_is_code"] = self._among_codes()
        return found

    def _decide_types(self) -> None:
        # "12 kg" is a number only if the column has no other unit, as "3 days" and "2 weeks" do.
        unit = pl.col("unit")
        is_bare = (_KIND == "number") & unit.is_null() & _TEXT.str.contains("[1-9]")
        has_factor = unit.str.contains(FACTOR).any() & is_bare.any()
        mixed = (unit.drop_nulls().n_unique() > 1) | has_factor
        is_word = mixed.over("name") & unit.is_not_null()
        self.judged = self.cells.with_columns(
            kind=pl.when(is_word).then(pl.lit("word")).otherwise(_KIND)
        )
        tally = self.judged.group_by("name", "kind").agg(_COUNT.sum(), pl.len())
        counts: dict[str, dict[str, tuple[int, int]]] = {name: {} for name in self.names}
        for name, kind_name, cells, distinct in tally.filter(_KIND != "missing").iter_rows():
            counts[name][kind_name] = cells, distinct
        # Columns with nothing but gaps so far, or dashes, which may be gaps.
        self.unseen = [name for name in self.names if counts[name].keys() <= {"dash"}]
        self.types: dict[str, ColumnType] = {}
        self.mixed: list[str] = []  # categories in which most cells are numbers or dates
        for name in self.names:
            self.types[name] = self.fixed.get(name) or _column_type(counts[name])
            words = counts[name].get("word", (0, 0))[0]
            values = sum(counts[name].get(kind, (0, 0))[0] for kind in _KINDS)
            is_guess = name not in self.fixed
            if is_guess and self.types[name] == "category" and values >= max(words, 1):
                self.mixed.append(name)
        numbers = self._cells_of("number").filter(_KIND == "number").group_by("name")
        is_code = _TEXT.str.contains(_CODE).any() & _TEXT.str.contains("^[0-9]+$").all()
        codes = set(numbers.agg(is_code).filter(_TEXT)["name"])
        self.codes = [name for name in self.names if name in codes and name not in self.fixed]
        self.types |= dict.fromkeys(self.codes, "category")

    def _unknown_forms(self) -> list[str]:
        """Categories with many levels that nearly all look like numbers or dates."""
        words = self._cells_of("category").filter(_KIND == "word").group_by("name")
        alike = words.agg((_TEXT.str.contains(_LIKE_A_VALUE).mean() > 0.9) & (pl.len() > 20))
        return sorted(set(alike.filter(_TEXT)["name"]).difference(self.fixed, self.mixed))

    def _centuries(self, order: str) -> dict[str, str]:
        if self.trained is not None:
            return self.trained.get("centuries", {})
        dates = self._cells_of("date").filter(_KIND == "date").group_by("name", maintain_order=True)
        years = {name: first_short_year(cells["text"], order) for (name,), cells in dates}
        return {name: str(year) for name, year in years.items() if year != FIRST_SHORT_YEAR}

    def _may_start_with_year(self) -> bool:
        """Whether 24-01-31 may be in 2024: it was in training, or its last part varies most."""
        dates = self._cells_of("date").drop_nulls("first")
        last = dates["text"].str.extract(DAY_AND_MONTH + " ?([0-9]{1,4})", 3).cast(pl.Int32)
        if not len(dates) or not last.is_between(1, 31).all() or (dates["second"] > 12).any():
            return False
        if trained := (self.trained or {}).get("date_order"):
            return trained == "year"
        return last.n_unique() > dates["first"].n_unique()

    def _cells_of(self, kind: ColumnType) -> pl.DataFrame:
        return self.judged.filter(_NAME.is_in([n for n in self.names if self.types[n] == kind]))

    def _shown(self, convention: str) -> Any:
        """The value that the user gave, or else that most cells prove, or else None."""
        cells = self._cells_of("number" if convention == "decimal" else "date")
        votes = cells.drop_nulls(convention).group_by(convention, maintain_order=True).len()
        winner = votes.sort("len", descending=True, maintain_order=True)[convention].first()
        if winner == "day" and self._may_start_with_year():
            winner = None
        return self.given.get(convention) or winner

    def _assume_decimal(self) -> str | None:
        trained = (self.trained or {}).get("decimal")
        doubtful = self._cells_of("number").filter("two_numbers")
        if doubtful.is_empty():
            return trained
        whole = doubtful.filter(_NAME.is_in((self.trained or {}).get("thousands", [])))
        name, cell = doubtful.sort(~_TEXT.str.contains(","), maintain_order=True).row(0)[:2]
        if len(whole) == len(doubtful) and ("," in cell or self.separator != ","):
            self.notes.append(notes.assumed_whole_number(name, [cell]))
            return "point" if "," in cell else "comma"
        usual = self.separator in (",", None) if "," in cell else self.separator != ";"
        if not trained and not usual:
            raise AmbiguityError(notes.ambiguous_cell("", name, cell, "decimal", False))
        if "," in cell or self.separator not in (",", None) or trained == "comma":
            self.notes.append(
                notes.assumed_decimal(name, [cell], trained or "point", bool(trained))
            )
        return trained or "point"

    def _assume_date_order(self) -> str | None:
        trained = (self.trained or {}).get("date_order")
        doubtful = self._cells_of("date").filter("two_dates")
        if doubtful.is_empty():
            return trained
        name, cell = doubtful.row(0)[:2]
        or_year = self._may_start_with_year()
        has_dots = doubtful["text"].str.contains(r"^[0-9]+\.").all()
        if not trained and (or_year or not has_dots):
            raise AmbiguityError(notes.ambiguous_cell("", name, cell, "date_order", or_year))
        self.notes.append(notes.assumed_date_order(name, [cell], trained or "day", bool(trained)))
        return trained or "day"

    def _units(self) -> dict[str, str]:
        """Each number column's unit. A model accepts no unit but the one it was trained with."""
        numbers = self._cells_of("number")
        sign = _TEXT.str.extract(f"{CURRENCY}|%$", 0)
        found = numbers.filter(_KIND == "number").select("name", unit=pl.coalesce("unit", sign))
        found = found.drop_nulls().unique(maintain_order=True)
        units, trained = dict(found.iter_rows()), (self.trained or {}).get("units", {})
        signs = found.filter(pl.col("unit").str.contains(f"^{CURRENCY}$"))
        others = (
            name for name, sign in signs.iter_rows() if trained.get(name, units[name]) != sign
        )
        if several := sorted(set(others)):
            self.notes.append(notes.several_currencies(several, bool(self.trained)))
        return units if self.trained is None else trained

    def _match_percentages(self, trained: Conventions) -> list[str]:
        """Say how columns are read that have % here or in training alone. Gives `hundredths`."""
        numbers = self._cells_of("number").filter(_KIND == "number")
        has_sign, is_small = _TEXT.str.contains("%").any(), _TEXT.str.contains(_UP_TO_ONE).all()
        columns = numbers.group_by("name", maintain_order=True).agg(sign=has_sign, small=is_small)
        readings = defaultdict(list)
        for name, sign, small in columns.iter_rows():
            if sign != (trained.get("units", {}).get(name) == "%"):
                if sign:
                    reading = "12% as 0.12" if name in trained.get("fractions", ()) else "12% as 12"
                else:  # a workbook holds 12% as 0.12
                    reading = _HUNDREDTHS if small and self.separator is None else "12 as 12%"
                readings[reading].append(name)
        for reading, names in readings.items():
            self.notes.append(notes.matched_percentages(names, reading))
        return readings[_HUNDREDTHS]

    def _among_codes(self) -> list[str]:
        """Columns in which NA stands among other short codes in capitals."""
        if self.trained and "na_is_code" in self.trained:
            return self.trained["na_is_code"]
        code = _TEXT.str.contains("^[A-Z]{2,5}$") & ~_TEXT.is_in(["YES", "TRUE", "FALSE"])
        words = self._cells_of("category").filter(_KIND == "word")
        share = words.group_by("name").agg(code.mean())
        return sorted(share.filter(_TEXT > 0.5)["name"])


def _column_type(counts: dict[str, tuple[int, int]]) -> ColumnType:
    """The type of a column, from the number of cells and of distinct cells of each kind."""
    if not counts:
        return "empty"
    kind = max(_KINDS, key=lambda kind: counts.get(kind, (0, 0)))
    values, distinct_values = counts.get(kind, (0, 0))
    others = [count for other, count in counts.items() if other not in (kind, "dash")]
    words, distinct_words = sum(n for n, _ in others), sum(n for _, n in others)
    if not words:
        return kind if values else "category"
    if distinct_values <= 10 and words > max(2 * distinct_words, values / 100):
        return "category"  # a few codes that all recur, such as 1, 2 and 3+
    # The words are strays, which conversion will report, if they are rare or few.
    rare = words <= values / 10
    few = distinct_values >= 2 and distinct_words <= max(1, distinct_values / 4)
    return kind if rare or few else "category"
