"""Rows that sum up other rows. Learning from one would spoil a model, as it is so far out.

A name proves nothing: there is a firm called Total. Only the numbers do.
"""

import re
from collections.abc import Collection, Mapping
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.spelling import MANY_LEVELS
from moonlet.data.table import Types
from moonlet.io.non_data_rows import FOOTER_ROWS, PROSE, SUMMARY, TOTAL

KnownLevels = Mapping[str, Collection[str]]
"""A model's levels of each category column."""

_SUMMED_COLUMNS = 12
_LABEL_COLUMNS = 3
_LEAST_ROWS, _LEAST_TERMS = 4, 8  # fewer numbers can add up to the next by chance
_PATIENCE = 20  # rows called Total that do not add up, after which it is just a name


class Totals:
    """Finds, batch after batch, the typed rows whose numbers are the sums of other rows."""

    def __init__(self, known: KnownLevels) -> None:
        self.known, self.sums = known, _RunningSums()
        self.unproven: list[int] = []  # the latest batch's last rows that are only called Total

    @np.errstate(over="ignore", invalid="ignore")
    def find(self, frame: pl.DataFrame, types: Types, levels: dict[str, list[str]]) -> list[int]:
        """Rows that add up, and are called something like "Oslo total" or end the batch."""
        names = [name for name, kind in types.items() if kind == "number"]
        if not names:
            return []
        batch = _Batch(frame, names[-_SUMMED_COLUMNS:], levels, self.known)
        # A subtotal of two or three rows is no proof alone, but several that all add up are.
        sums = copy(self.sums)
        found = sums.add(batch, takes_small_groups=True)
        if found and not sums.are_proven():
            sums = copy(self.sums)
            found = sums.add(batch, takes_small_groups=False)
        self.sums = sums
        self.unproven = sorted({*batch.footer}.intersection(batch.called_total).difference(found))
        return found


class _Batch:
    """A batch's number columns, and the rows that their labels or place make suspect."""

    def __init__(
        self,
        frame: pl.DataFrame,
        numbers: list[str],
        levels: dict[str, list[str]],
        known: KnownLevels,
    ) -> None:
        self.length, self.columns = len(frame), [frame[name] for name in numbers]
        self.labels, self.known = [frame[name] for name in list(levels)[:_LABEL_COLUMNS]], known
        self.called_total: dict[int, pl.Series] = {}  # each row with the column that says so
        for labels in self.labels:
            names = filter(_mentions_total, levels[labels.name])
            if new := [name for name in names if name not in known.get(labels.name, ())]:
                self.called_total |= dict.fromkeys(labels.is_in(new).arg_true(), labels)
        self.footer: list[int] = []  # the last rows, if called Total, Average and so on, or notes
        for at in reversed(range(self.length)[-FOOTER_ROWS:]):
            pattern = SUMMARY if self.row(at).any() else PROSE
            if not any(map(pattern.match, self._new_labels(at))):
                break
            self.footer.append(at)

    def row(self, at: int) -> np.ndarray:
        return _finite([cells[at] for cells in self.columns])

    def tally(self, start: int, stop: int) -> np.ndarray:
        """Each column's sum, and how many of its terms are not zero (counted only up to plenty)."""
        parts = [cells.slice(start, stop - start) for cells in self.columns]
        terms = [sum(map(bool, part.head(10 * _LEAST_TERMS).to_list())) for part in parts]
        return _finite([[part.sum() for part in parts], terms])

    def is_unlabelled_total(self, at: int, tally: np.ndarray) -> bool:
        """For a last row with no label, or one in a language that is not known here."""
        row = self.row(at)
        if not _is_proof(_matched_terms(row, tally)):
            return False
        if self.labels and all(labels[at] for labels in self.labels) and not self._new_labels(at):
            return False
        # A running balance adds up too, and so does the next power of two.
        peaks = np.array([cells[:at].abs().max() or 0 for cells in self.columns])
        stands_out = (abs(row) > peaks) & (abs(row) != 2 * peaks)
        return _is_proof(_matched_terms(row, tally * stands_out))

    def _new_labels(self, at: int) -> list[str]:
        """Those of a row's labels that no other row has, and that the model does not know."""
        return [
            label
            for labels in self.labels
            if (label := labels[at]) and label not in self.known.get(labels.name, ())
            if (labels == label).sum() == 1
        ]


class _RunningSums:
    """Tallies of the data so far. The arrays are replaced, never changed, so a copy is cheap."""

    def __init__(self) -> None:
        self.so_far = self.at_last_total = np.zeros((2, 1))
        self.matched_terms = np.zeros(1)  # in all the totals that were found
        self.hits = self.misses = 0  # rows called Total that added up, and that did not

    def are_proven(self) -> bool:
        return self.hits > max(1, self.misses) and _is_proof(self.matched_terms)

    def add(self, batch: _Batch, takes_small_groups: bool) -> list[int]:
        """Add a batch's rows of data to the tallies, and return its other rows."""
        found, start = set(), 0
        last_rows = {*range(batch.length)[-3:], *batch.footer}
        for at in sorted({*batch.called_total, *last_rows}):
            if self.misses > self.hits + _PATIENCE and at not in last_rows:
                continue
            self.so_far, start = self.so_far + batch.tally(start, at), at
            if at in batch.footer and self._sums_up_all_but_footer(batch, at):
                found.update(batch.footer)
                start = batch.length
                self.so_far = self.at_last_total = np.zeros((2, 1))
                break
            if at in batch.called_total:
                is_total = self._is_called_total_rightly(batch, at, takes_small_groups)
            else:
                is_total = batch.is_unlabelled_total(at, self.so_far)
            if is_total:
                found.add(at)
                self.at_last_total, start = self.so_far, at + 1
        self.so_far = self.so_far + batch.tally(start, batch.length)
        return sorted(found)

    def _sums_up_all_but_footer(self, batch: _Batch, at: int) -> bool:
        """If so, the Average or Max beside this total is not data either."""
        data = self.so_far - batch.tally(min(batch.footer), at)
        return self._count_hit(_matched_terms(batch.row(at), data), is_enough=False)

    def _is_called_total_rightly(self, batch: _Batch, at: int, takes_small_groups: bool) -> bool:
        labels, row = batch.called_total[at], batch.row(at)
        group = self.so_far - self.at_last_total
        if not (at or self.so_far.any()):  # a total above its rows
            group = batch.tally(1, batch.length)
        least_rows = 1 if labels[at].startswith(f"{labels[at - 1]} ") else 2  # Oslo, Oslo total
        for tally in self.so_far, group:
            terms = _matched_terms(row, tally)
            if self._count_hit(terms, is_enough=takes_small_groups and terms.max() >= least_rows):
                return True
        self.misses += 1
        return False

    def _count_hit(self, terms: np.ndarray, is_enough: bool) -> bool:
        if is_hit := bool(is_enough or _is_proof(terms)):
            self.hits, self.matched_terms = self.hits + 1, self.matched_terms + terms
        return is_hit


@lru_cache(maxsize=_LABEL_COLUMNS * MANY_LEVELS)
def _mentions_total(level: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{TOTAL})\b", level))


def _finite(values: list[Any]) -> np.ndarray:
    return np.nan_to_num(np.array(values, float), posinf=0, neginf=0)


def _matched_terms(row: np.ndarray, tally: np.ndarray) -> np.ndarray:
    """The number of terms in each column whose sum the row holds.

    All zero unless that is half of the row's numbers. The others may be averages or rates.
    """
    sums, terms = tally
    equal = (row != 0) & (abs(row - sums) <= abs(row) / 1000)  # exports round each term
    return terms * equal * (2 * equal.sum() >= np.count_nonzero(row))


def _is_proof(terms: np.ndarray) -> bool:
    return bool(terms[terms >= _LEAST_ROWS].sum() >= _LEAST_TERMS)
