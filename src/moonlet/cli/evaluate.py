"""`moonlet evaluate`: how well a saved model predicts a file whose answers are known."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from moonlet.cli.options import JsonOption, ModelArgument, ReportOption, TableArgument, reads_tables
from moonlet.cli.output import command_line, progress, say, show_json, show_notes, worded
from moonlet.cli.paths import check_not_tables, check_outputs
from moonlet.cli.scores import score_json, show_score
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions

if TYPE_CHECKING:
    from moonlet.cli.evaluation import Evaluation


@reads_tables
def evaluate(
    model: ModelArgument,
    file: TableArgument,
    reading: ReadOptions,
    target: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column of true answers, if it has another name here."),
    ] = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a saved model on a file that holds the true answers."""
    check_outputs([report], [model, file])
    check_not_tables(report)

    from moonlet.cli.applying import Application
    from moonlet.cli.evaluation import Evaluation
    from moonlet.cli.models import MatrixModel, open_model
    from moonlet.notes import counted

    opened = open_model(model)
    names = opened.target.names
    if isinstance(opened, MatrixModel) and report:
        raise MoonletError(f"--report needs a table model, and this is a {opened.kind}.")
    if (target or isinstance(opened, MatrixModel)) and len(target or ()) != len(names):
        raise MoonletError(f"Name {counted(len(names), 'column')} of true answers with --target.")

    with progress(f"Scoring {file}"):
        applied = Application(opened, file, reading, targets=target or names)
        evaluation = Evaluation(applied, keeps_sample=bool(report))
    if as_json:
        show_json(
            {"score": score_json(evaluation.score), "notes": evaluation.notes, "report": report}
        )
    else:
        show_notes(evaluation.notes)
        show_score(evaluation.score)
    if report:
        with progress("Writing the report"):
            _write_report(report, evaluation)
        if not as_json:
            say(f"Wrote the report to {report}.")


def _write_report(path: str, evaluation: "Evaluation") -> None:
    from moonlet.report import Source, write_report
    from moonlet.tabular import training
    from moonlet.tabular.model import TableModel

    applied, (table, lines) = evaluation.applied, evaluation.sample()
    assert isinstance(applied.model, TableModel)
    notes = [note for note in evaluation.notes if note not in worded(applied.file.notes)]
    if len(table) < evaluation.score.rows:
        notes.append(f"This page is based on a random sample of {len(table):,} rows.")
    source = Source(applied.file, table, lines, rows=applied.count)
    held_out = training.evaluate(applied.model, table)
    write_report(path, held_out, source, notes=notes, command=command_line())
