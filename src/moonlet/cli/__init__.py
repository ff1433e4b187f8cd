"""The `moonlet` command. Each subcommand is the function of its name in the module of its name.

A command imports what is heavy inside its function, so that `moonlet --help` stays quick, and it
reports a user's mistake by raising `MoonletError`.
"""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from moonlet.cli.options import Command
from moonlet.cli.output import complain, say, standard_streams
from moonlet.errors import MoonletError
from moonlet.extras import MissingExtraError, needing_extra
from moonlet.notes import COMMAND_LINE

COMMANDS = ["train", "predict", "evaluate", "inspect", "export", "demo", "playground"]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"moonlet {version('moonlet')}")
        raise typer.Exit


def _moonlet(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Train multi-layer perceptrons on your tables, fast, on a CPU."""


def make_app(arguments: list[str]) -> typer.Typer:
    """If the arguments start with a command, it has only that one, as each takes time to make."""
    app = typer.Typer(
        callback=_moonlet,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        app.command(name, cls=Command)(getattr(import_module(f"moonlet.cli.{name}"), name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 0, 1 for bad input, 2 for bad usage or 130 for Ctrl-C."""
    atexit.register(gc.freeze)  # Collecting objects at exit takes a third of a short command.
    gc.set_threshold(200_000)  # Imports make that many objects, and next to no garbage.
    command = typer.main.get_command(make_app(sys.argv[1:] if arguments is None else arguments))
    invoke = command.invoke

    def guarded(context: typer.Context) -> None:
        try:
            with needing_extra():
                invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            complain("Interrupted.")
            raise typer.Exit(128 + signal.SIGINT) from None
        except MoonletError as error:
            complain(f"Error: {error.text(COMMAND_LINE)}")
            raise typer.Exit(1) from None
        except (OSError, MemoryError, MissingExtraError) as error:
            reason = "There is not enough memory." if isinstance(error, MemoryError) else error
            complain(f"Error: {reason}")
            raise typer.Exit(1) from None

    command.invoke = guarded  # type: ignore[method-assign, assignment]
    # On Windows, Typer would take `d[1].csv` for a pattern, and read d1.csv in its stead.
    with standard_streams():
        command.main(arguments, prog_name="moonlet", windows_expand_args=False)
