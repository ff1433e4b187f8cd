"""`moonlet train`: from a file to a saved model and an honest score."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from moonlet.cli.inspect import short_form
from moonlet.cli.option_values import bounds_of, bytes_of, class_weights_of, threshold_of
from moonlet.cli.options import JsonOption, ReportOption, TableArgument, reads_tables
from moonlet.cli.output import command_line, progress, say, show_json, show_notes, worded
from moonlet.cli.paths import check_not_tables, check_outputs, is_same_file, unused_path
from moonlet.cli.scores import score_json, show_score
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.notes import listing

if TYPE_CHECKING:
    from moonlet.tabular.fitted.model import Model


@reads_tables
def train(
    file: TableArgument,
    reading: ReadOptions,
    target: Annotated[
        list[str],
        Option(
            metavar="COLUMN", help="A column to predict, by name or position from 1. Repeatable."
        ),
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
    loss: Annotated[
        Literal[
            "auto", "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
        ],
        Option(
            metavar="NAME",
            help="For regression: squared_error, poisson, gamma or tweedie for the mean, "
            "absolute_error for the median, or quantile. By default, held-out rows choose.",
        ),
    ] = "auto",
    quantile: Annotated[
        float, Option(metavar="SHARE", help="The one that --loss quantile predicts.")
    ] = 0.5,
    bounds: Annotated[
        list[str] | None,
        Option(
            metavar="LOW,HIGH",
            help="Hold predictions between these. Either may be blank. Once, or for each target.",
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        Option(
            metavar="SHARE",
            help="For two classes: predict the second from this probability up. With f1 or "
            "balanced, held-out rows choose it.",
        ),
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS=WEIGHT",
            help="Make a class's rows count for more. Repeatable; or balanced, for all classes.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Do not learn from these columns.")
    ] = None,
    use: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Keep these although they look like IDs.")
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Learn from the words and pieces of words in these."),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Score on these rows, and do not learn from them.")
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Hold out rows with the same value here together."),
    ] = None,
    time_column: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Score on the latest fifth of the rows. By default, a date that they are in "
            "order of.",
        ),
    ] = None,
    no_time_column: Annotated[
        bool, Option("--no-time-column", help="Hold out random rows even if they are in order.")
    ] = False,
    compact: Annotated[
        bool, Option("--compact", help="Distil the model into one small, fast network.")
    ] = False,
    max_size: Annotated[
        str | None,
        Option(metavar="SIZE", help="Compact, with a C export within this flash, such as 64kB."),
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
    """Learn to predict a column from the others, and save the model."""
    if out == "-":
        raise MoonletError("A model is saved to a file, so --out needs a path.")
    if time_column and no_time_column:
        raise MoonletError("--time-column and --no-time-column cannot go together.")
    if test and is_same_file(test, file):
        raise MoonletError("--test needs rows that the model does not learn from: another file.")
    check_outputs([out or _default_out(file), report, checkpoint], [file, test])
    check_not_tables(out, report, checkpoint)

    from moonlet.cli.training_data import TestFile, open_dataset
    from moonlet.data.names import find_columns
    from moonlet.dataset.roles import Roles
    from moonlet.export.c_header import flash_bytes
    from moonlet.io.reading import TableFile
    from moonlet.tabular.fit import fit
    from moonlet.tabular.members.checkpoint import Checkpoint
    from moonlet.tabular.settings import Settings

    with ExitStack() as cluster:
        with progress(f"Reading {file}"):
            needed = [name for name in (*target, group, time_column, *(use or ())) if name]
            strings = replace(reading, categorical=[*reading.categorical, *(text or ())])
            source = TableFile(file, strings, use=needed, ignore=ignore or ())
            targets, ignored, used, categorical, groups, times = (
                find_columns(filter(None, names or ()), source.names)
                for names in (target, ignore, use, reading.categorical, [group], [time_column])
            )
            texts = find_columns(text or (), source.names)
            categorical = [name for name in categorical if name not in targets]
            ignored += [name for name in groups if name not in (*used, *ignored)]
            group = next(iter(groups), None)
            when: str | Literal[False] | None = False if no_time_column else next(iter(times), None)
            roles = Roles.resolve(
                source.types,
                targets,
                group=group,
                time=when,
                ignore=ignored,
                use=used,
                text=texts,
                categorical=categorical,
            )
            settings = Settings(
                preset,
                time_limit,
                seed,
                categorical=categorical or None,
                text=texts or None,
                ignore=ignored or None,
                use=used or None,
                time_column=when,
                bounds=bounds_of(bounds, len(targets)) if bounds else None,
                loss=loss,
                quantile=quantile,
                threshold=threshold_of(threshold),
                class_weight=class_weights_of(class_weight),
                compact=compact if max_size is None else bytes_of(max_size),
            )
            state = Checkpoint(checkpoint, settings)
            dataset, executor = open_dataset(source, roles, task, stream, scheduler, jobs, cluster)
            tests = TestFile.read(test, source, dataset) if test else None

        notes = worded([*dataset.reading_notes, *(tests.notes if tests else ())])
        notes += [f"Resuming from {checkpoint}."] * state.is_resuming
        rows = dataset.size + dataset.unlabelled
        chosen = "classification" if dataset.target.is_classifier else "regression"
        if not as_json:
            say(short_form(source, rows, dataset.texts))
            show_notes(notes)
            override = "" if task else " --task overrides this."
            say(f"Predicting {listing(targets)} by {chosen}: {dataset.task_reason}.{override}")

        began = time.perf_counter()
        with progress("Training") as advance:
            fitted = fit(
                dataset,
                settings,
                executor,
                checkpoint=state,
                on_progress=advance,
                flash_of=flash_bytes,
            )
            fitted = fitted.scored_on(tests.rows) if tests else fitted
    seconds, model = time.perf_counter() - began, fitted.model
    out = out or _default_out(file)  # again, since another run may have taken the name by now
    model.save(out)

    if as_json:
        result = {"model": out, "target": targets if len(targets) > 1 else targets[0]}
        details = {"task": chosen, "rows": rows, "columns": list(model.encoder.used)}
        outcome = {"score": score_json(model.score), "notes": notes + worded(model.notes)}
        show_json(result | details | outcome | {"seconds": seconds, "report": report})
    else:
        _show_result(model, seconds, out)
    if report:
        with progress("Writing the report"):
            from moonlet.report import Origin, write_report

            write_report(
                report,
                fitted,
                [*model.notes, *dataset.reading_notes, *(tests.notes if tests else ())],
                training=Origin(source, rows),
                test=Origin(tests.file, tests.count) if tests else None,
                command=command_line(),
            )
        if not as_json:
            say(f"Wrote the report to {report}.")


def _default_out(file: str) -> str:
    """In the current folder, and never the name of a file that is there."""
    path = Path("model" if file == "-" else file).absolute()
    if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip"):
        path = path.with_suffix("")
    return str(unused_path(f"{path.stem.lstrip('.') or 'model'}.moonlet"))


def _show_result(model: "Model", seconds: float, out: str) -> None:
    show_notes(model.notes)
    say(f"Trained in {seconds:.1f} s.")
    say()
    show_score(model.score, model.target)
    say()
    say(f"Saved the model to {out}.")
