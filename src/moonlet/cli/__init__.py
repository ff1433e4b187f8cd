"""The `moonlet` command. Each subcommand is the function of its name in the module of its name.

A command imports what is heavy inside its function, so that `moonlet --help` stays quick, and it
reports a user's mistake by raising `MoonletError`.
"""

import io
import os
import signal
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from moonlet.cli.output import complain
from moonlet.errors import MoonletError

COMMANDS = ["train", "predict", "evaluate", "inspect", "export", "demo", "playground"]
# The extra that installs each optional package.
EXTRAS = {
    "onnx": "onnx",
    "dask": "dask",
    "distributed": "dask",
    "starlette": "playground",
    "uvicorn": "playground",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("moonlet", version("moonlet"))
        raise typer.Exit


def _moonlet(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Train multi-layer perceptrons on your tables, fast, on a CPU."""


def make_app() -> typer.Typer:
    app = typer.Typer(
        callback=_moonlet,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in (name for name in COMMANDS if find_spec(f"moonlet.cli.{name}")):
        app.command(name)(getattr(import_module(f"moonlet.cli.{name}"), name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 0, 1 for bad input, 2 for bad usage or 130 for Ctrl-C."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # an ASCII terminal must not stop a command
            stream.reconfigure(errors="backslashreplace")
    command = typer.main.get_command(make_app())
    invoke = command.invoke

    def guarded(context: typer.Context) -> None:
        try:
            invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            complain("Interrupted.")
            raise typer.Exit(128 + signal.SIGINT) from None
        except (MoonletError, OSError, MemoryError, ModuleNotFoundError) as error:
            complain(f"Error: {_explain(error)}")
            raise typer.Exit(1) from None

    command.invoke = guarded  # type: ignore[method-assign, assignment]
    command.main(arguments, prog_name="moonlet")


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, ModuleNotFoundError):
        if (package := (error.name or "").partition(".")[0]) not in EXTRAS:
            raise error
        return f'This needs {package}. In your clone of Moonlet, run: pip install ".[{EXTRAS[package]}]"'
    return str(error)
