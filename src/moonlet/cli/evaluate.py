"""`moonlet evaluate`: how well a saved model predicts a file whose answers are known."""

from typing import Annotated

from typer import Option

from moonlet.cli.options import JsonOption, ModelArgument, ReportOption, TableArgument, reads_tables
from moonlet.cli.output import command_line, progress, say, show_json, show_notes
from moonlet.cli.paths import check_not_tables, check_outputs
from moonlet.cli.scores import score_json, show_score
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions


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

    from moonlet.adapter import MatrixModel
    from moonlet.cli.applying import FilePredictor, open_model
    from moonlet.cli.scored_file import ScoredFile, sampled_rows
    from moonlet.notes import counted

    opened = open_model(model)
    names = opened.target.names
    if isinstance(opened, MatrixModel) and report:
        raise MoonletError(f"--report needs a table model, and this is a {opened.kind}.")
    if (target or isinstance(opened, MatrixModel)) and len(target or ()) != len(names):
        raise MoonletError(f"Name {counted(len(names), 'column')} of true answers with --target.")

    with progress(f"Scoring {file}"):
        applied = FilePredictor(opened, file, reading, targets=target or names)
        scored = ScoredFile(applied, keeps_sample=bool(report))
    if as_json:
        show_json({"score": score_json(scored.score), "notes": scored.notes, "report": report})
    else:
        show_notes(scored.notes)
        show_score(scored.score, opened.target)
    if report and scored.sample and not isinstance(opened, MatrixModel):
        with progress("Writing the report"):
            from moonlet.dataset.dataset import labelled_rows
            from moonlet.report import Origin, write_report
            from moonlet.tabular.held_out import predict_test_rows

            table, _, lines = scored.sample
            held_out = predict_test_rows(opened, labelled_rows(table, opened.target, lines))
            origin = Origin(applied.file, applied.count)
            notes = list(scored.notes)
            if len(table) < scored.score.rows:
                notes.append(sampled_rows(len(table)))
            write_report(report, held_out, notes, test=origin, command=command_line())
        if not as_json:
            say(f"Wrote the report to {report}.")
