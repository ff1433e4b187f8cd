"""The report's tables, as text for the page to lay out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moonlet.data.table import Types
from moonlet.evaluation.columns import commonest
from moonlet.evaluation.permutation import Importance
from moonlet.notes import percent
from moonlet.plot.wording import distinct_lines, like, with_unit
from moonlet.report.evaluation import Evaluation
from moonlet.report.origins import Origin, cell, place

MOST_CLASSES = 30
MOST_MISTAKES = 10
MOST_COLUMNS = 200
_RECALLS = 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99


class Bar(NamedTuple):
    name: str
    figure: str
    length: float
    is_significant: bool


class Threshold(NamedTuple):
    cells: list[str]
    is_in_use: bool


class Mistakes(NamedTuple):
    names: list[str]
    """Of the columns whose cells are shown."""
    rows: list[tuple[str, list[str], list[str]]]
    """Each row's place; its truth, prediction and error; and its cells."""


def by_class(evaluation: Evaluation) -> list[tuple[str, ...]]:
    """For the commonest classes: name, rows, recall and precision."""
    actual, chosen = evaluation.actual, evaluation.chosen
    names = distinct_lines(evaluation.classes or (), 80)
    rows, calls, hits = (
        np.bincount(codes, minlength=len(names)).tolist()
        for codes in (actual, chosen, actual[actual == chosen])
    )
    return [
        (names[at], f"{rows[at]:,}", percent(hits[at] / rows[at]), _precision(hits[at], calls[at]))
        for at in np.sort(commonest(actual, MOST_CLASSES))
    ]


def thresholds(evaluation: Evaluation) -> list[Threshold]:
    """The model's own threshold, and those that find given shares of the positive class."""
    positive = evaluation.positive
    if positive is None or not (is_positive := evaluation.actual == positive).any():
        return []
    chances, own = evaluation.predicted[:, positive], evaluation.threshold
    own = 0.5 if own is None else round(own, 9)
    levels = np.quantile(chances[is_positive], 1 - np.array(_RECALLS), method="lower")
    called = {level: chances >= level for level in map(_rounded_down, levels)}
    # One that makes no false alarm is of no use if a lower one makes none either.
    flawless = sorted(level for level, mask in called.items() if is_positive[mask].all())
    called = {level: mask for level, mask in called.items() if level not in flawless[1:]}
    called[own] = evaluation.chosen == positive

    def row(level: float) -> Threshold:
        calls, found = int(called[level].sum()), int(is_positive[called[level]].sum())
        recall = f"{found:,} ({percent(found / is_positive.sum())})"
        cells = [f"{level:.4g}", f"{calls:,}", recall, _precision(found, calls)]
        return Threshold(cells, level == own)

    return [row(level) for level in sorted(called, reverse=True)]


def importance(evaluation: Evaluation, ranked: Sequence[Importance]) -> list[Bar]:
    """Each rise as a share of the model's own loss."""
    rows = np.flatnonzero(evaluation.is_known)
    losses = evaluation.losses(evaluation.predicted[rows], rows)
    own = np.average(losses, weights=evaluation.weights[rows]) if losses.any() else np.inf
    largest = max(ranked[0].rise, 0) or np.inf
    names = evaluation.titles([found.column for found in ranked], 120)
    figures = (100 * found.rise / own for found in ranked)
    return [
        Bar(
            name,
            f"{rise:+z,.{int(abs(rise) < 10)}f}%",
            max(found.rise, 0) / largest,
            found.is_significant,
        )
        for name, rise, found in zip(names, figures, ranked, strict=True)
    ]


def mistakes(evaluation: Evaluation, names: Sequence[str], origin: Origin | None) -> Mistakes:
    """The rows that were missed by most, with their cells in the given columns."""
    actual, predicted = evaluation.actual, evaluation.predicted
    if evaluation.classes is None:
        misses = abs(actual - predicted)
    else:
        sureness = np.take_along_axis(predicted, evaluation.chosen[:, None], 1)[:, 0]
        misses = sureness * (evaluation.chosen != actual)
    worst = np.argsort(-misses, kind="stable")[: min(MOST_MISTAKES, np.count_nonzero(misses))]

    def outcome(row: int) -> list[str]:
        if evaluation.classes is None:
            figures = actual[row], predicted[row], misses[row]
            return [with_unit(like(figure, misses.mean()), evaluation.unit) for figure in figures]
        named = [evaluation.class_names[at] for at in (actual[row], evaluation.chosen[row])]
        return [*named, percent(min(float(misses[row]), 0.9999))]

    def cells(name: str) -> list[str]:
        texts = [cell(evaluation.table, name, row) for row in worst]
        distinct = list(dict.fromkeys(texts))
        short = distinct_lines(distinct, 120 if name in evaluation.texts else 48)
        return [short[distinct.index(text)] for text in texts]

    places = (place(origin, line) for line in evaluation.held.rows.lines[worst])
    shown = map(list, zip(*map(cells, names), strict=True))
    return Mistakes(
        evaluation.titles(names, 32), [*zip(places, map(outcome, worst), shown, strict=True)]
    )


def columns(evaluation: Evaluation, types: Types) -> list[tuple[str, str, str]]:
    """The name, type and use of the table's first columns."""

    def use(name: str) -> str:
        if name in evaluation.model.target.names:
            return "target"
        return "input" if name in evaluation.table.types else "left out"

    def kind(name: str) -> str:
        if name in evaluation.texts:
            return "text"
        return "not read" if evaluation.fit is None and use(name) == "left out" else types[name]

    names = list(types)[:MOST_COLUMNS]
    shown = zip(names, evaluation.titles(names, 120), strict=True)
    return [(short, kind(name), use(name)) for name, short in shown]


def _precision(hits: int, calls: int) -> str:
    return percent(hits / calls) if calls else "never predicted"


def _rounded_down(chance: float) -> float:
    """To two significant digits, so that the figure shown is the very threshold that was tried."""
    step = 10 ** (np.floor(np.log10(max(min(chance, 1 - chance), 1e-3))) - 1)
    return round(float(np.floor(chance / step) * step), 4)
