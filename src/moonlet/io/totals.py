"""Rows that sum up other rows. Learning from one would spoil a model, as it is so far out."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.spelling import MANY_LEVELS, MISSING_VALUE
from moonlet.data.table import Types
from moonlet.io.layout import is_value

_TOTAL = r"(?:sub|zwischen|gesamt)?(?:totaa?l[es]?|summ?[ae]?|ergebnis)|gesamt|итого|合計|合计"
_SUMMARY = re.compile(
    rf"(?i)(?:grand )?(?:({_TOTAL})|average|mean|median|min|max|mittelwert|moyenne)"
    r"(?: g[eé]n[eé]ral| geral)?(?: \(.*\))?:?"
)
_PROSE = re.compile(r"[*(©†]|.*: |(?:\S+ ){5}")
_FOOTER_ROWS = 12
_SUMMED_COLUMNS = 12
_LEAST_TERMS = 8  # fewer numbers can add up to the next by chance
_PATIENCE = 20  # rows called Total that are not one, after which it is just a name


def label_footer(cells: pl.DataFrame, labels: pl.Series) -> pl.Series:
    """Label the footnotes, and the rows called Total or Average, below the last row of data."""
    footer: dict[int, str] = {}
    has_total = False
    for at in labels.is_null().arg_true()[2:].tail(_FOOTER_ROWS).reverse():
        row = zip(cells.columns, cells.row(at)[:-2], strict=False)
        filled = [(name, str(cell).strip()) for name, cell in row if cell is not None]
        words = [(n, c) for n, c in filled if not is_value(c) and c.lower() not in MISSING_VALUE]
        if len(words) != 1:
            break
        name, word = words[0]
        if len(filled) == 1 and name == cells.columns[0] and _PROSE.match(word):
            if all(2 * gaps > len(cells) for gaps in cells.null_count().row(0)[1:-2]):
                break  # most rows are like it
            footer[at] = "note"
        elif (match := _SUMMARY.fullmatch(word)) and (cells[name] == cells[name][at]).sum() == 1:
            footer[at], has_total = "total", has_total or bool(match[1])
        else:
            break
    if not has_total:  # an Average or a Max alone may well be data
        footer = dict(takewhile(lambda item: item[1] == "note", footer.items()))
    return labels.scatter(list(footer), list(footer.values())) if footer else labels


class Totals:
    """Finds, batch after batch, the typed rows whose numbers are the sums of other rows."""

    def __init__(self) -> None:
        # Each column's sum, and its number of terms that are not zero, over the data so far.
        self.so_far = self.at_last_total = np.zeros((2, 1))
        self.misses = 0

    @np.errstate(over="ignore", invalid="ignore")
    def find(self, frame: pl.DataFrame, types: Types, levels: dict[str, list[str]]) -> list[int]:
        """Rows that add up, and are called something like "Oslo total" or end the batch."""
        names = [name for name, kind in types.items() if kind == "number"]
        columns = [frame[name] for name in names[-_SUMMED_COLUMNS:]]
        if not columns:
            return []
        called = _called_total(frame, levels)
        found, start = [], 0
        for at in sorted({*called, *range(len(frame))[-3:]}):
            if self.misses > _PATIENCE and at < len(frame) - 3:
                continue
            self.so_far, start = self.so_far + _tally(columns, start, at), at
            row = _finite([cells[at] for cells in columns])
            if at in called:
                label = frame[called[at]]
                least = 1 if label[at].startswith(f"{label[at - 1]} ") else 2  # Oslo, Oslo total
                group = self.so_far - self.at_last_total
                if not (at or self.so_far.any()):  # a total above its rows
                    group = _tally(columns, 1, len(frame))
                is_total = _adds_up(row, self.so_far, least) or _adds_up(row, group, least)
                self.misses = 0 if is_total else self.misses + 1
            elif is_total := _adds_up(row, self.so_far, _LEAST_TERMS):
                # So can a balance, or the next power of two.
                peaks = np.array([cells[:at].abs().max() or 0 for cells in columns])
                stands_out = (abs(row) > peaks) & (abs(row) != 2 * peaks)
                is_total = _adds_up(row, self.so_far * stands_out, _LEAST_TERMS)
            if is_total:
                found.append(at)
                self.at_last_total, start = self.so_far, at + 1
        self.so_far = self.so_far + _tally(columns, start, len(frame))
        return found


def _called_total(frame: pl.DataFrame, levels: dict[str, list[str]]) -> dict[int, str]:
    """Rows, each with the column that calls it a total."""
    rows: dict[int, str] = {}
    for name, known in list(levels.items())[:3]:
        if names := list(filter(_mentions_total, known)):
            rows |= dict.fromkeys(frame[name].is_in(names).arg_true(), name)
    return rows


@lru_cache(maxsize=3 * MANY_LEVELS)
def _mentions_total(level: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_TOTAL})\b", level))


def _tally(columns: list[pl.Series], start: int, stop: int) -> np.ndarray:
    parts = [cells.slice(start, stop - start) for cells in columns]
    terms = [sum(map(bool, part.head(10 * _LEAST_TERMS).to_list())) for part in parts]  # enough
    return _finite([[part.sum() for part in parts], terms])


def _finite(values: list[Any]) -> np.ndarray:
    return np.nan_to_num(np.array(values, float), posinf=0, neginf=0)


def _adds_up(row: np.ndarray, tally: np.ndarray, least_terms: int) -> bool:
    """Whether half of a row's numbers are these sums. The others may be averages or rates."""
    sums, terms = tally
    equal = (row != 0) & (abs(row - sums) <= abs(row) / 1000)  # exports round each term
    is_most = 2 * equal.sum() >= np.count_nonzero(row)
    return bool(is_most and terms[equal & (terms >= min(least_terms, 2))].sum() >= least_terms)
