"""`moonlet demo`: the two classic recipes."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from moonlet.cli.output import progress, say, show_table
from moonlet.cli.paths import unused_path
from moonlet.files import atomic_open, check_writable

if TYPE_CHECKING:
    from moonlet.network import History

MOST_LAYERS, MOST_UNITS = 8, 256


def demo(
    name: Annotated[Literal["circles", "moons"], Argument(metavar="circles|moons")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the picture, by default the current one."),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="Draws the starting weights.")
    ] = 0,
    hidden: Annotated[
        str | None, Option(metavar="UNITS", help="The units in each hidden layer, such as 3,3.")
    ] = None,
) -> None:
    """Train a classic small network, improve on it, and draw both."""
    asked = None if hidden is None else _widths(hidden)
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
    path = unused_path(f"{name}.png") if out is None else out / f"{name}.png"
    check_writable(path)

    with progress("Training"):
        from moonlet.demos import improved, picture

        recipe = import_module(f"moonlet.demos.{name}")
        widths = asked or recipe.HIDDEN
        classic, better = recipe.train(seed, widths), improved.train(recipe, seed, widths)
    shape = "-".join(map(str, [2, *widths, 1]))
    titles = [
        f"The classic recipe: {shape} sigmoid units, no biases, squared error, gradient descent",
        "The same network with biases, cross-entropy and Adam",
    ]
    _show(titles[0], classic[1], recipe.PRINT_EVERY, recipe.PRINTED)
    printed = {
        "val_loss": f"{recipe.HELD_OUT} loss",
        "val_accuracy": recipe.PRINTED["val_accuracy"],
    }
    _show(titles[1], better[1], recipe.IMPROVED_EPOCHS // 6, printed)

    X, _, y, _ = recipe.data()
    figure = picture.draw(X, y, dict(zip(titles, [classic, better], strict=True)))
    with atomic_open(path) as file:
        figure.savefig(file, format="png", dpi=110)
    say(f"Saved {path}")


def _widths(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    widths = [int(part) if part.isdecimal() and len(part) < 10 else 0 for part in parts]
    if len(widths) > MOST_LAYERS or not all(1 <= units <= MOST_UNITS for units in widths):
        raise BadParameter(
            f"give up to {MOST_LAYERS} numbers from 1 to {MOST_UNITS}, such as 3,3.",
            param_hint="--hidden",
        )
    return widths


def _show(title: str, history: "History", every: int, printed: Mapping[str, str]) -> None:
    """Epochs count from 1, as they do in the playground and in a fit's own progress."""
    shown = sorted({*range(0, history.epochs, every), history.epochs - 1})
    say(title)
    show_table(
        ["epoch", *printed.values()],
        [[i + 1, *(f"{history[name][i]:.4f}" for name in printed)] for i in shown],
        align=">" * (len(printed) + 1),
    )
    say()
