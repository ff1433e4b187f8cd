"""The arguments and options that several commands share."""

from collections import Counter
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from moonlet.io.options import BadRows, DateOrder, DecimalMark, ReadOptions

TableArgument = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="A CSV, JSON, Excel or Parquet file, a folder of them, or - for standard input.",
    ),
]
ModelArgument = Annotated[str, Argument(metavar="MODEL", help="A model file, as train saves it.")]
ReportOption = Annotated[
    str | None, Option(metavar="HTML", help="Write a page that shows how good the model is.")
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]

# For each field of ReadOptions: its type, the placeholder for its value, and its help.
_READING: dict[str, tuple[Any, str | None, str]] = {
    "sheet": (str, "NAME", "The workbook's sheet, by name or position."),
    "separator": (str, "CHAR", "The character between cells, or tab or space."),
    "encoding": (str, "NAME", "The text encoding, such as cp1251 or shift_jis."),
    "header_row": (int, "LINE", "The line with the column names; 0 if there is none."),
    "decimal": (DecimalMark, None, "The decimal mark."),
    "date_order": (DateOrder, None, "What comes first in a date such as 01/02/03."),
    "missing": (list[str], "TEXT", "Another spelling of a missing value. Repeatable."),
    "categorical": (list[str], "COLUMNS", "Read these columns as categories."),
    "numeric": (list[str], "COLUMNS", "Read these columns as numbers."),
    "bad_rows": (
        BadRows,
        None,
        "At a ragged row or an unreadable cell: stop (the default), skip the row, or keep it "
        "with missing values.",
    ),
}


class Command(TyperCommand):
    """It refuses a second value for an option that takes one, where Typer would keep the last.

    A later --preset does overrule an earlier one, so that a script can set a quick default: no
    column, row or file is lost by it.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)  # which answers --help first
        for option, count in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and count > 1 and option.name != "preset":
                ctx.fail(f"{option.opts[0]} takes one value, but was given {count} times.")
        return rest


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as its parameter `reading`.

    Examples
    --------
    >>> @reads_tables
    ... def count(file: TableArgument, reading: ReadOptions) -> None: ...
    """
    offered = dict(_READING)
    if "model" in signature(command).parameters:  # which settles the columns' types
        del offered["categorical"], offered["numeric"]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in offered if (value := arguments.pop(name)) is not None}
        command(**arguments, reading=ReadOptions(**given))

    own = [p for p in signature(command).parameters.values() if p.name != "reading"]
    shared = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(metavar=placeholder, help=text)],
        )
        for name, (kind, placeholder, text) in offered.items()
    ]
    with_options.__signature__ = signature(command).replace(parameters=own + shared)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in own + shared}
    return with_options
