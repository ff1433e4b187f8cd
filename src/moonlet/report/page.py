"""Gathers a report's parts and fills in the page."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moonlet.evaluation.class_coverage import absent_classes, new_classes
from moonlet.evaluation.permutation import permutation_importance
from moonlet.files import PathLike, write_atomically
from moonlet.notes import COMMAND_LINE, PYTHON, Note, counted
from moonlet.plot.wording import distinct_lines, one_line
from moonlet.report import pictures, tables
from moonlet.report.comparison import Comparison
from moonlet.report.evaluation import Evaluation
from moonlet.report.origins import Origin, explain_split
from moonlet.report.verdict import judge
from moonlet.tabular.fit import Fit
from moonlet.tabular.held_out import HeldOut
from moonlet.tabular.notes import leaking_column, rows_in_training
from moonlet.tabular.splitting.folds import Method

MOST_TARGETS = 8
MOST_BARS = 12
MOST_SHOWN_CELLS = 4
_WARNINGS = {
    kind.__name__ for kind in (leaking_column, rows_in_training, new_classes, absent_classes)
}
"""The notes that change what the scores mean, and so stand above them."""


def write_report(
    path: PathLike,
    result: Fit | HeldOut,
    notes: Sequence[Note],
    *,
    training: Origin | None = None,
    test: Origin | None = None,
    command: str | None = None,
) -> None:
    """Write a page that needs no other file and no network, and holds no script.

    Parameters
    ----------
    notes
        All that there is to point out.
    training, test
        The files that were learned from and scored, if the rows came from files.
    command
        A command line that gives this result again. Without one, notes are worded for Python.
    """
    names = result.model.target.names
    evaluations = [Evaluation(result, at) for at in range(min(len(names), MOST_TARGETS))]
    first, origins = evaluations[0], [origin for origin in (training, test) if origin]
    scored = training if first.held.method not in (Method.TEST, Method.VALIDATION) else test
    inputs = first.fit.dataset.sample.table.types if first.fit else first.model.types
    types = origins[0].file.types if origins else {**inputs, **first.model.target.types}
    texts = {note.text(COMMAND_LINE if command else PYTHON): note.code for note in notes}
    environment = Environment(
        loader=PackageLoader("moonlet.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"one_line": one_line, "counted": counted}
    page = environment.get_template("page.html").render(
        names=distinct_lines(names, 120),
        targets=[_parts_for(evaluation, scored) for evaluation in evaluations],
        inputs=len(first.table.types),
        split=explain_split(first, scored),
        warnings=[text for text, code in texts.items() if code in _WARNINGS],
        notes=[text for text, code in texts.items() if code not in _WARNINGS],
        training=pictures.of_training(first),
        origins=origins,
        columns=tables.columns(first, types),
        width=len(types),
        command=command,
        version=version("moonlet"),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))  # A file name may not be UTF-8.


def _parts_for(evaluation: Evaluation, origin: Origin | None) -> dict[str, Any]:
    """What target.html shows."""
    comparison = Comparison(evaluation)
    classes = evaluation.actual if evaluation.classes else None
    ranked = permutation_importance(
        evaluation.altered_losses, evaluation.table, classes, evaluation.weights
    )
    if comparison.is_no_better_than_guessing:  # Whatever it relies on is of no use.
        ranked = [found._replace(margin=float("inf")) for found in ranked]
    leading = [found.column for found in ranked[:MOST_SHOWN_CELLS]]
    matter = [found.column for found in ranked if found.is_significant]
    time = evaluation.fit.dataset.roles.time if evaluation.fit else None
    # Shuffling only the latest rows says nothing of a trend.
    if matter and time and time in evaluation.table.types and time not in matter:
        matter.insert(pictures.MOST_EFFECTS - 1, time)
    return {
        "evaluation": evaluation,
        "is_by_time": evaluation.held.method is Method.TIME,
        "comparison": comparison,
        "scores": comparison.scores(),
        "verdict": judge(comparison),
        "pictures": pictures.of_predictions(evaluation),
        "classes": tables.by_class(evaluation) if evaluation.classes else [],
        "thresholds": tables.thresholds(evaluation),
        "importance": tables.importance(evaluation, ranked[:MOST_BARS]),
        "effects": pictures.of_effects(evaluation, matter),
        "mistakes": tables.mistakes(evaluation, leading, origin),
    }
