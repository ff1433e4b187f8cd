"""Gathers a report's parts and fills in the page."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from moonlet.data.names import find_column
from moonlet.files import PathLike, write_atomically
from moonlet.notes import COMMAND_LINE, counted, percent
from moonlet.plot.probing import Importance, errors, measure_importance
from moonlet.plot.style import one_line
from moonlet.report import pictures
from moonlet.report.trial import Source, Trial
from moonlet.report.verdict import by_class, judge
from moonlet.report.wording import cell, like, without_folder
from moonlet.tabular.fitting import Fit, HeldOut

MOST_BARS = 12
MOST_MISTAKES = 10
MOST_SHOWN_CELLS = 4
MOST_LISTED = 200


def write_report(
    path: PathLike,
    result: Fit | HeldOut,
    source: Source,
    *,
    command: str,
    test: Source | None = None,
    group: str | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write a page that needs no other file and no network, and holds no script.

    Parameters
    ----------
    result, source
        What `tabular.training.train` or `evaluate` returned, and the rows that it was given.
    command
        A command line that gives this result again.
    test, group
        As given to `train`.
    notes
        Anything to point out, beyond the model's and the files' own notes.
    """
    trial = Trial(result, source, test, group and find_column(group, source.table.types))
    sources = [source] if test is None else [source, test]
    notes = [*(trial.fit.model.notes if trial.fit else ()), *notes]
    notes += [note.text(COMMAND_LINE) for each in sources for note in each.file.notes]
    ranked = measure_importance(trial.predict_unseen, trial.table, trial.actual)
    matter = [found.column for found in ranked if found.harm > found.margin]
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
        trial=trial,
        verdict=judge(trial),
        pictures=pictures.of_predictions(trial),
        training=pictures.of_training(trial),
        classes=by_class(trial) if trial.classes else [],
        importance=_bars(trial, ranked[:MOST_BARS]),
        effects=pictures.of_effects(trial, matter),
        mistakes=_mistakes(trial, [found.column for found in ranked[:MOST_SHOWN_CELLS]]),
        columns=_columns(trial),
        sources=sources,
        notes=list(dict.fromkeys(notes)),
        command=command,
        version=version("moonlet"),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))  # A file name may not be UTF-8.


def _bars(trial: Trial, ranked: Sequence[Importance]) -> list[dict[str, Any]]:
    largest = max((found.harm for found in ranked), default=0)
    scale = 1 if trial.classes is None else 100
    return [
        {
            "name": found.column,
            "figure": like(scale * found.harm, scale * largest),
            "length": max(found.harm, 0) / largest if largest > 0 else 0,
            "is_clear": found.harm > found.margin,
        }
        for found in ranked
    ]


def _mistakes(trial: Trial, names: Sequence[str]) -> dict[str, Any]:
    """The rows that were missed by most, with their cells in the columns that matter most."""
    table, actual, predicted, classes = trial.table, trial.actual, trial.predicted, trial.classes
    if classes is None:
        misses = errors(actual, predicted)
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
            "line": None if trial.lines is None else trial.lines[row],
            "outcome": outcome(row),
            "cells": [cell(table, name, row) for name in names],
        }
        for row in worst
    ]
    return {"names": names, "rows": rows}


def _columns(trial: Trial) -> list[tuple[str, str, str]]:
    """The name, type and use of the file's first columns."""
    types = trial.source.file.types

    def use(name: str) -> str:
        if name == trial.target:
            return "target"
        return "input" if name in trial.table.types else "left out"

    def kind(name: str) -> str:
        return "not read" if trial.fit is None and use(name) == "left out" else types[name]

    return [(name, kind(name), use(name)) for name in list(types)[:MOST_LISTED]]
