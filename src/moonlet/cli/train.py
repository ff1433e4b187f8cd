"""`moonlet train`: from a file to a saved model and an honest score."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from moonlet.cli.inspect import short_form
from moonlet.cli.options import JsonOption, ReportOption, TableArgument, reads_tables
from moonlet.cli.output import command_line, progress, say, show_json, show_notes, worded
from moonlet.cli.paths import check_not_tables, check_outputs, is_same_file, unused_path
from moonlet.cli.scores import score_json, show_score
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions

if TYPE_CHECKING:
    from moonlet.data.table import Table
    from moonlet.io.reading import TableFile
    from moonlet.tabular.model import TableModel

# What to do about a note, by a phrase in it.
_HINTS = {
    "looks like an ID": " --use keeps it.",
    "gives the target away": " --ignore does that.",
}


@reads_tables
def train(
    file: TableArgument,
    reading: ReadOptions,
    target: Annotated[
        str, Option(metavar="COLUMN", help="The column to predict, by name or position from 1.")
    ],
    out: Annotated[
        str | None, Option(metavar="MODEL", help="Where to save. By default, FILE's name.moonlet.")
    ] = None,
    report: ReportOption = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="By default, text or up to 10 distinct whole numbers is classification."),
    ] = None,
    preset: Annotated[
        Literal["fast", "default", "best"], Option(help="Trades time for accuracy.")
    ] = "default",
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Train for no longer than this.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Do not learn from these columns.")
    ] = None,
    use: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Keep these although they look like IDs.")
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Score on these rows, and do not learn from them.")
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Hold out rows with the same value here together."),
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Score on the latest fifth of the rows.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="The most cores to use. By default, all.")
    ] = None,
    stream: Annotated[
        bool, Option("--stream", help="Keep the rows on disk, as is done unasked if they are many.")
    ] = False,
    checkpoint: Annotated[
        str | None,
        Option(metavar="PATH", help="Save progress here. The same command then resumes from it."),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Train on this Dask cluster, whose workers can read FILE."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Learn to predict one column from the others, and save the model."""
    if out == "-":
        raise MoonletError("A model is saved to a file, so --out needs a path.")
    if test and is_same_file(test, file):
        raise MoonletError("--test needs rows that the model does not learn from: another file.")
    check_outputs([out or _default_out(file), report, checkpoint], [file, test])
    check_not_tables(out, report, checkpoint)

    from moonlet.cli.intake import stream_for, take_in
    from moonlet.data.names import find_column, find_columns
    from moonlet.features.target import has_value
    from moonlet.io.reading import TableFile
    from moonlet.notes import counted
    from moonlet.tabular.fitting import Settings

    settings = Settings(preset, time_limit, seed, jobs, checkpoint=checkpoint)
    with ExitStack() as cluster:
        with progress(f"Reading {file}"):
            needed = [name for name in (target, group, time_column, *(use or ())) if name]
            source = TableFile(file, reading, use=needed, ignore=ignore or ())
            target = find_column(target, source.names)
            group, time_column = (n and find_column(n, source.names) for n in (group, time_column))
            ignore, use = (find_columns(names or (), source.names) for names in (ignore, use))
            settings = replace(settings, ignore=ignore, use=use)
            streamed = cluster.enter_context(stream_for(source, stream, scheduler))
            intake = take_in(
                source, streamed, target, settings, group=group, time_column=time_column
            )
            tests = _open_test(test, source, intake.table, target, group, use) if test else None
            test_rows = tests.read() if tests else None

        notes = worded(intake.notes + (tests.notes if tests else []))
        if test_rows and (gaps := int((~has_value(test_rows.table, target)).sum())):
            notes.append(f"Left out {counted(gaps, 'row')} of {test} with no {target!r}.")
        if streamed and not (stream or scheduler):
            notes.append("The table is too large to train on in memory, so it is streamed.")
        if checkpoint and Path(checkpoint).is_file():
            notes.append(f"Resuming from {checkpoint}.")
        if not as_json:
            say(short_form(source, intake.rows))
            show_notes(map(_with_hint, notes))  # first, as they may explain a refusal
        task_chosen, reason = intake.choose_task(task)
        if not as_json:
            override = "" if task else " --task overrides this."
            say(f"Predicting {target!r} by {task_chosen}: {reason}.{override}")

        began = time.perf_counter()
        with progress("Training") as advance:
            test_table = test_rows.table if test_rows else None
            fit = intake.train(task=task_chosen, test=test_table, on_progress=advance)
    seconds, model = time.perf_counter() - began, fit.model
    out = out or _default_out(file)  # again, since another run may have taken the name by now
    model.save(out)

    if as_json:
        result = {"model": out, "target": target, "task": task_chosen, "rows": intake.rows}
        show_json(result | _as_json(model, notes) | {"seconds": seconds, "report": report})
    else:
        _show_result(model, seconds, out)
    if report:
        with progress("Writing the report"):
            from moonlet.report import Source, write_report

            learned = Source(source, intake.table, intake.lines, intake.rows)
            tried = Source(tests, test_rows.table, test_rows.lines) if tests and test_rows else None
            write_report(report, fit, learned, test=tried, group=group, command=command_line())
        if not as_json:
            say(f"Wrote the report to {report}.")


def _default_out(file: str) -> str:
    """In the current folder, and never the name of a file that is there."""
    path = Path("model" if file == "-" else file).absolute()
    if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip"):
        path = path.with_suffix("")
    return str(unused_path(f"{path.stem.lstrip('.') or 'model'}.moonlet"))


def _open_test(
    path: str, source: "TableFile", table: "Table", target: str, group: str | None, use: list[str]
) -> "TableFile":
    """The test file, which need not have the columns that training leaves out."""
    from moonlet.features.target import has_value
    from moonlet.io.reading import TableFile
    from moonlet.tabular.columns import id_columns

    unneeded = {group, *id_columns(table.take(has_value(table, target)))} - {target, *use}
    types = {name: "empty" if name in unneeded else kind for name, kind in source.types.items()}
    return TableFile(path, source.options, types=types, conventions=source.conventions)


def _as_json(model: "TableModel", notes: list[str]) -> dict[str, Any]:
    return {
        "columns": list(model.encoder.used),
        "score": score_json(model.score),
        "notes": [_with_hint(note) for note in (*notes, *model.notes)],
    }


def _show_result(model: "TableModel", seconds: float, out: str) -> None:
    show_notes(map(_with_hint, model.notes))
    say(f"Trained in {seconds:.1f} s.")
    say()
    show_score(model.score)
    say()
    say(f"Saved the model to {out}.")


def _with_hint(note: str) -> str:
    note = worded([note])[0]
    return note + "".join(hint for phrase, hint in _HINTS.items() if phrase in note)
