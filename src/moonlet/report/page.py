"""Gathers a report's parts and fills in the page."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from moonlet.data.table import Types
from moonlet.evaluation.inspection import Importance, permutation_importance
from moonlet.files import PathLike, write_atomically
from moonlet.notes import COMMAND_LINE, Interface, Note, counted, percent
from moonlet.plot.style import one_line
from moonlet.report import pictures
from moonlet.report.evaluation import Evaluation, Origin
from moonlet.report.verdict import by_class, judge
from moonlet.report.wording import cell, like, without_folder
from moonlet.tabular.fit import Fit
from moonlet.tabular.held_out import HeldOut

MOST_BARS = 12
MOST_MISTAKES = 10
MOST_SHOWN_CELLS = 4
MOST_LISTED = 200


def write_report(
    path: PathLike,
    result: Fit | HeldOut,
    origins: Sequence[Origin],
    *,
    command: str,
    notes: Sequence[Note] = (),
    interface: Interface = COMMAND_LINE,
) -> None:
    """Write a page that needs no other file and no network, and holds no script.

    Parameters
    ----------
    origins
        The file that was learned from or evaluated, and then any test file.
    command
        A command line that gives this result again.
    notes
        All that there is to point out, which is worded for the `interface`.
    """
    evaluation = Evaluation(result)
    ranked = permutation_importance(
        evaluation.losses, evaluation.table, evaluation.actual if evaluation.classes else None
    )
    matter = [found.column for found in ranked if found.is_significant]
    environment = Environment(
        loader=PackageLoader("moonlet.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "one_line": one_line,
        "counted": counted,
        "without_folder": without_folder,
    }
    page = environment.get_template("page.html").render(
        evaluation=evaluation,
        verdict=judge(evaluation),
        pictures=pictures.of_predictions(evaluation),
        training=pictures.of_training(evaluation),
        classes=by_class(evaluation) if evaluation.classes else [],
        importance=_bars(ranked[:MOST_BARS]),
        effects=pictures.of_effects(evaluation, matter),
        mistakes=_mistakes(evaluation, [found.column for found in ranked[:MOST_SHOWN_CELLS]]),
        columns=_columns(evaluation, origins[0].file.types),
        origins=origins,
        notes=list(dict.fromkeys(note.text(interface) for note in notes)),
        command=command,
        version=version("moonlet"),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))  # A file name may not be UTF-8.


def _bars(ranked: Sequence[Importance]) -> list[dict[str, Any]]:
    largest = max((found.rise for found in ranked), default=0)
    return [
        {
            "name": found.column,
            "figure": like(found.rise, largest),
            "length": max(found.rise, 0) / largest if largest > 0 else 0,
            "is_clear": found.is_significant,
        }
        for found in ranked
    ]


def _mistakes(evaluation: Evaluation, names: Sequence[str]) -> dict[str, Any]:
    """The rows that were missed by most, with their cells in the columns that matter most."""
    table, actual, predicted, classes = (
        evaluation.table,
        evaluation.actual,
        evaluation.predicted,
        evaluation.classes,
    )
    if classes is None:
        misses = abs(actual - predicted)
        candidates, order = np.flatnonzero(misses), -misses
    else:
        candidates = np.flatnonzero(predicted.argmax(axis=1) != actual)
        order = -predicted.max(axis=1)
    worst = candidates[np.argsort(order[candidates], kind="stable")[:MOST_MISTAKES]]

    def outcome(row: int) -> list[str]:
        if classes is None:
            figures = actual[row], predicted[row], misses[row]
            return [like(figure, misses.mean()) for figure in figures]
        named = [one_line(classes[index], 28) for index in (actual[row], predicted[row].argmax())]
        return [*named, percent(min(float(predicted[row].max()), 0.9999))]

    rows = [
        {
            "line": evaluation.lines[row],
            "outcome": outcome(row),
            "cells": [cell(table, name, row) for name in names],
        }
        for row in worst
    ]
    return {"names": names, "rows": rows}


def _columns(evaluation: Evaluation, types: Types) -> list[tuple[str, str, str]]:
    """The name, type and use of the file's first columns."""

    def use(name: str) -> str:
        if name in evaluation.model.target.names:
            return "target"
        return "input" if name in evaluation.table.types else "left out"

    def kind(name: str) -> str:
        return "not read" if evaluation.fit is None and use(name) == "left out" else types[name]

    return [(name, kind(name), use(name)) for name in list(types)[:MOST_LISTED]]
