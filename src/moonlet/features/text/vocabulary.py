"""Texts as the rows of a sparse tf-idf matrix, with a column for each term of a vocabulary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from moonlet.engine import Matrix, Work, allocate, item, kernel, set_item
from moonlet.features.categorical import LEAST_ROWS
from moonlet.features.text.terms import MASK, Alphabet, Terms, count_rows
from moonlet.layers import sparse

MOST_TERMS = 32_768
_BUCKET_SHIFT = 14  # Leaves four buckets for each of the most terms.


class TermMatrix(NamedTuple):
    """In CSR form. A cell is the idf of a term that the text has, over the `norms` of those."""

    starts: np.ndarray
    columns: np.ndarray
    cells: np.ndarray
    norms: np.ndarray

    @classmethod
    def stacked(cls, matrices: Sequence[Self]) -> Self:
        sizes = np.concatenate([[0], *(np.diff(matrix.starts) for matrix in matrices)])
        _, *arrays = zip(*matrices, strict=True)
        return cls(sizes.cumsum(), *map(np.concatenate, arrays))

    def times(self, table: np.ndarray) -> np.ndarray:
        """`self @ table`, for a table from `padded`."""
        sums = allocate(len(self.norms), table.shape[1], table.dtype)
        sparse.forward(table, self._rows, sums).run(len(sums))
        return sums

    def transposed_times(self, values: np.ndarray, terms: int) -> np.ndarray:
        """`self.T @ values`, as from `padded`."""
        sums = allocate(terms, values.shape[1], self.cells.dtype)
        sparse.gradient(self._rows, padded(values), sums).run(len(values))
        return sums

    @property
    def _rows(self) -> sparse.SparseRows:
        arrays = self.starts, self.columns, self.cells, np.arange(len(self.norms))
        return sparse.SparseRows._make(array[None] for array in arrays)


def padded(values: np.ndarray) -> np.ndarray:
    """A float32 copy that kernels may read in whole lanes."""
    copy = allocate(len(values), values.shape[1], np.dtype(np.float32))
    copy[:] = values
    return copy


@dataclass(frozen=True)
class Vocabulary:
    """The sorted hashes of the commonest terms. It has none that only one or two rows have."""

    hashes: np.ndarray
    idf: np.ndarray

    def __len__(self) -> int:
        return len(self.hashes)

    @classmethod
    def fit(cls, alphabet: Alphabet, texts: Sequence[str], rows: np.ndarray) -> Self:
        """`rows` counts those of each text."""
        terms = alphabet.split(texts)
        owners = np.arange(len(texts), dtype=np.int32).repeat(np.diff(terms.starts))
        hashes, counts = count_rows(terms.hashes, owners, rows)
        common = np.flatnonzero(counts >= LEAST_ROWS)
        kept = np.sort(common[np.argsort(-counts[common], kind="stable")[:MOST_TERMS]])
        idf = 1 + np.log(rows.sum() / counts[kept])
        return cls(hashes[kept].astype(np.int32), idf.astype(np.float32))

    def matrix(self, terms: Terms) -> TermMatrix:
        texts, room = len(terms.wholes), len(terms.hashes) + 1
        starts, norms = np.zeros(texts + 1, np.int64), np.empty(texts, np.float32)
        found = starts, np.empty(room, np.uint16), np.empty(room, np.float32), norms
        arrays = (
            terms.hashes,
            terms.starts,
            *self._index,
            self.idf,
            np.zeros(len(self) + 1, np.uint8),
        )
        _look_up(*(array[None] for array in (*arrays, *found))).run(texts)
        return TermMatrix(starts, found[1][: starts[-1]], found[2][: starts[-1]], norms)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the hashes with each run of leading bits begin, and the hashes with an end mark."""
        buckets = np.searchsorted(self.hashes, np.arange(0, MASK, 1 << _BUCKET_SHIFT))
        return buckets.astype(np.uint16), np.append(self.hashes, MASK + 1).astype(np.uint32)


@kernel
def _look_up(
    work: Work,
    hashes: Matrix,
    bounds: Matrix,
    buckets: Matrix,
    known: Matrix,
    idf: Matrix,
    is_taken: Matrix,
    starts: Matrix,
    columns: Matrix,
    cells: Matrix,
    norms: Matrix,
) -> None:
    """Whether a term is known cannot be foreseen, so arithmetic takes the place of branches."""
    count = 0
    for text in range(work.rows):
        first = count
        for at in range(item(bounds, 0, text), item(bounds, 0, text + 1)):
            wanted = item(hashes, 0, at)
            term = item(buckets, 0, wanted >> _BUCKET_SHIFT)
            term += item(known, 0, term) < wanted
            while item(known, 0, term) < wanted:
                term += 1
            is_known, was_taken = int(item(known, 0, term) == wanted), item(is_taken, 0, term)
            set_item(columns, 0, count, term)
            set_item(is_taken, 0, term, was_taken | is_known)
            count += is_known & ~was_taken
        squares = 0.0
        for cell in range(first, count):
            term = item(columns, 0, cell)
            set_item(is_taken, 0, term, 0)
            set_item(cells, 0, cell, item(idf, 0, term))
            squares += item(idf, 0, term) ** 2
        norm = math.sqrt(max(squares, 1.0))
        for cell in range(first, count):
            set_item(cells, 0, cell, item(cells, 0, cell) * np.float32(1 / norm))
        set_item(starts, 0, text + 1, count)
        set_item(norms, 0, text, norm)
