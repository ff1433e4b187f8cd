"""`moonlet export`: a saved model as an ONNX file or a C header."""

from pathlib import Path
from typing import Annotated

from typer import Option

from moonlet.cli.options import ModelArgument
from moonlet.cli.output import say
from moonlet.cli.paths import check_outputs
from moonlet.errors import MoonletError


def export(
    model: ModelArgument,
    out: Annotated[str, Option(metavar="FILE", help="X.onnx, or X.h for a C header.")],
    name: Annotated[
        str | None,
        Option(metavar="WORD", help="The start of a header's names. The default is its file's."),
    ] = None,
    float32: Annotated[
        bool, Option("--float32", help="Export a float64 network in float32, at half the size.")
    ] = False,
    interval: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add a range that holds this share of true values, as 0.9."),
    ] = None,
) -> None:
    """Write a model, with its preprocessing inside, as ONNX or as C."""
    suffix = Path(out).suffix.lower()
    if suffix not in (".onnx", ".h", ".hpp"):
        raise MoonletError(f"Cannot tell the format of {out}: end its name in .onnx or .h.")
    if suffix == ".onnx" and name is not None:
        raise MoonletError("--name is for a C header. An ONNX file has no use for it.")
    check_outputs([out], [model])

    from moonlet import to_c, to_onnx
    from moonlet.loading import load_bare
    from moonlet.notes import listing

    fitted, dtype = load_bare(model), "float32" if float32 else None
    if suffix == ".onnx":
        inputs, outputs = to_onnx(fitted, out, dtype=dtype, interval=interval)
        lines = [f"Inputs: {listing(inputs, spell=str)}", f"Outputs: {', '.join(outputs)}"]
    else:
        function, flash, stack = to_c(fitted, out, name=name, dtype=dtype, interval=interval)
        needs = f"It needs at most {flash:,} bytes of flash and {stack:,} bytes of stack."
        lines = [f"Call: {function}", needs]
    for line in f"Wrote {out}.", *lines:
        say(line)
