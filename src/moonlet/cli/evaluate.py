"""`moonlet evaluate`: how well a saved model predicts a file whose answers are known."""

from typing import Annotated

from typer import Option

from moonlet.cli.options import JsonOption, ModelArgument, ReportOption, TableArgument, reads_tables
from moonlet.cli.output import progress, say, show_json, show_notes
from moonlet.cli.paths import check_outputs
from moonlet.cli.scores import score_json, show_score
from moonlet.errors import MoonletError
from moonlet.tables.options import ReadOptions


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

    from moonlet.cli.applying import Application
    from moonlet.cli.models import MatrixModel, open_model
    from moonlet.cli.scoring import Scoring
    from moonlet.tables.spelling import counted

    opened = open_model(model)
    names = opened.target.names
    if isinstance(opened, MatrixModel) and report:
        raise MoonletError(f"--report needs a table model, and this is a {opened.kind}.")
    if (target or isinstance(opened, MatrixModel)) and len(target or ()) != len(names):
        raise MoonletError(f"Name {counted(len(names), 'column')} of true answers with --target.")

    with progress(f"Scoring {file}"):
        applied = Application(opened, file, reading, targets=target or names)
        scoring = Scoring(applied, keeps_sample=bool(report))
    if as_json:
        show_json({"score": score_json(scoring.score), "notes": scoring.notes, "report": report})
    else:
        show_notes(scoring.notes)
        show_score(scoring.score)
    if report:
        from moonlet.cli.reports import report_evaluation

        with progress("Writing the report"):
            report_evaluation(report, scoring)
        if not as_json:
            say(f"Wrote the report to {report}.")
