"""`moonlet predict`: a model's answer for each row of a file."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Option

from moonlet.cli.options import JsonOption, ModelArgument, TableArgument, reads_tables
from moonlet.cli.output import progress, say, show_json, show_notes, worded
from moonlet.cli.paths import check_outputs, open_output
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from moonlet.cli.applying import FilePredictor

    Result = tuple[pl.DataFrame, np.ndarray]  # rows, and their positions in the file

_NOT_CSV = {".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip", ".moonlet"}


@reads_tables
def predict(
    model: ModelArgument,
    file: TableArgument,
    reading: ReadOptions,
    out: Annotated[
        str | None, Option(metavar="CSV", help="Write here, and not to standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Copy these columns of the file into the result."),
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add a range that holds this share of true values, as 0.9."),
    ] = None,
    explain: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Add the N cells that moved each prediction most."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Predict each row of a file, in order, with a saved model."""
    out = None if out == "-" else out
    check_outputs([out], [model, file])
    if out and Path(out).suffix.lower() in _NOT_CSV:
        raise MoonletError(f"Predictions are written as CSV, so {out} should end in .csv.")
    if interval is not None and not 0 < interval < 1:
        raise MoonletError(f"--interval is a share between 0 and 1, such as 0.9, not {interval:g}.")

    from moonlet.cli.applying import FilePredictor, open_model
    from moonlet.io.writing import write_csv
    from moonlet.notes import counted

    applied = FilePredictor(open_model(model), file, reading, keep=keep or ())
    frames = _results(applied, interval, explain)
    # A bar would be drawn over predictions that go to the terminal.
    with progress(f"Predicting {file}") if out else nullcontext(), open_output(out) as stream:
        if as_json and not out:
            _write_json(frames, applied, stream)
            return
        write_csv(frames, stream)
    if as_json:
        show_json({"out": out, "rows": applied.count, "notes": applied.notes})
        return
    show_notes(applied.notes)
    if out:
        say(f"Wrote {counted(applied.count, 'prediction')} to {out}.")


def _results(
    applied: "FilePredictor", coverage: float | None, reasons: int | None
) -> Iterator["Result"]:
    import polars as pl

    from moonlet.adapter import MatrixModel
    from moonlet.cli.reasons import Reasons
    from moonlet.data.spelling import as_text
    from moonlet.features.target import Classes
    from moonlet.tabular.fitted.model import Model

    model, target = applied.model, applied.model.target
    suffixes = [f"_{name}" for name in target.names] if len(target.names) > 1 else [""]
    if (coverage or reasons) and isinstance(model, MatrixModel):
        option = "--interval" if coverage else "--explain"
        raise MoonletError(f"{option} needs a table model, and this is a {model.kind}.")
    explained = Reasons(model, reasons, suffixes) if reasons and isinstance(model, Model) else None
    for rows, table, prediction in applied:
        outputs = prediction.outputs
        if isinstance(target, Classes):
            texts = [as_text(label) for label in target.labels]
            labels = pl.Series(target.labels if target.labels.dtype.kind in "iu" else texts)
            columns = {"prediction": labels.gather(target.decide(outputs))}
            parts = {"probability": (outputs.astype("float32"), [f"_{text}" for text in texts])}
        else:
            columns, parts = {}, {"prediction": (outputs, suffixes)}
        if coverage:
            lower, upper = prediction.interval(coverage)
            parts |= {"lower": (lower, suffixes), "upper": (upper, suffixes)}
        for prefix, (values, endings) in parts.items():
            for ending, column in zip(endings, values.reshape(len(rows), -1).T, strict=True):
                columns[prefix + ending] = pl.Series(column)
        columns |= explained.columns(table, outputs) if explained else {}
        kept = {f"{c.name} (input)" if c.name in columns else c.name: c for c in rows.kept}
        yield pl.DataFrame(kept | columns), rows.positions


def _write_json(frames: Iterable["Result"], applied: "FilePredictor", out: IO[bytes]) -> None:
    """One object, written in pieces: the notes are known only at the end."""
    for number, (frame, _) in enumerate(frames):
        out.write(b",\n" if number else b'{"predictions": [\n')
        out.write(frame.write_ndjson().rstrip("\n").replace("\n", ",\n").encode())
    out.write(
        f'\n], "rows": {applied.count}, "notes": {json.dumps(worded(applied.notes))}}}\n'.encode()
    )
