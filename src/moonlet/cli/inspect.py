"""`moonlet inspect`: how a file is read, or what a model is."""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from moonlet.cli.model_summary import is_model_file, show_model
from moonlet.cli.options import JsonOption, TableArgument, reads_tables
from moonlet.cli.output import progress, say, show_json, show_table, worded
from moonlet.io.options import ReadOptions
from moonlet.notes import counted, shortened

if TYPE_CHECKING:
    from moonlet.io.reading import TableFile

EXAMPLES = 4
_JUDGED_ROWS = 100_000  # The first of which tell text from categories.


@reads_tables
def inspect(file: TableArgument, reading: ReadOptions, as_json: JsonOption = False) -> None:
    """Show how a table is read, or what a saved model is and what it learned from."""
    if is_model_file(file):
        show_model(file, as_json)
        return
    from moonlet.data.notes import except_on_texts
    from moonlet.io.reading import TableFile

    with progress(f"Reading {file}"):
        table = TableFile(file, reading)
        rows, columns = _profile(table)
    texts = [column["name"] for column in columns if column["type"] == "text"]
    notes = except_on_texts(table.notes, texts)
    if as_json:
        details = {"format": table.summary, "conventions": table.conventions, "notes": notes}
        show_json({"rows": rows, "columns": columns} | details)
        return
    say(short_form(table, rows, texts))
    say()
    show_table(
        ["column", "type", "missing", "values"],
        [[c["name"], c["type"], f"{c['missing']:,}", _values(c)] for c in columns],
        align="<<><",
    )
    for line in ["", *(f"Note: {note}" for note in worded(notes))] if notes else ():
        say(line)


def short_form(table: "TableFile", rows: int, texts: Collection[str] = ()) -> str:
    """What was read, in one line."""

    types = {
        **table.types,
        **dict.fromkeys(texts, "text"),
        **dict.fromkeys(table.ignored, "ignored"),
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(types.values()).items())
    size = f"{counted(rows, 'row')}, {counted(len(table.types), 'column')}"
    return f"{table.name}: {size} ({kinds}); {table.summary}."


def _profile(table: "TableFile") -> tuple[int, list[dict[str, Any]]]:
    """The number of rows, and each column's gaps and its range or first few categories."""
    import polars as pl

    from moonlet.data.names import find_columns
    from moonlet.features.text.detection import is_text

    total, declared = 0, find_columns(table.options.categorical, table.names)
    columns: list[dict[str, Any]] = [
        {"name": name, "type": kind, "missing": 0} for name, kind in table.types.items()
    ]
    seen: list[list[Any]] = [[] for _ in columns]
    strings = [name for name, kind in table.types.items() if kind == "category"]
    first: list[pl.DataFrame] = []
    for rows in table.batches():
        if total < _JUDGED_ROWS:
            first.append(rows.frame[strings])
        total += len(rows)
        for column, values, cells in zip(columns, seen, rows.frame, strict=True):
            present: Any
            if column["type"] == "number":  # in NumPy, whose calls cost less on a wide table
                present = (numbers := cells.to_numpy())[numbers == numbers]
            else:
                present = cells.drop_nulls()
            column["missing"] += len(rows) - len(present)
            if column["type"] == "category":
                values.extend(present.unique(maintain_order=True).head(EXAMPLES + 1))
            elif len(present):
                values += [present.min(), present.max()]
    for column, values in zip(columns, seen, strict=True):
        if column["type"] == "category":
            column["examples"] = list(dict.fromkeys(values))[: EXAMPLES + 1]
        elif values:
            plain = float if column["type"] == "number" else str
            column["min"], column["max"] = plain(min(values)), plain(max(values))
    for column in columns if first else ():
        if column["type"] == "category" and column["name"] not in declared:
            cells = pl.concat([frame[column["name"]] for frame in first]).drop_nulls()
            levels, counts = cells.rename("level").value_counts().sort("level")
            if is_text(counts.to_numpy(), levels.to_list(), len(cells)):
                column["type"] = "text"
    return total, columns


def _values(column: dict[str, Any]) -> str:
    if "min" in column:
        ends = (column[end] for end in ("min", "max"))
        return " to ".join(
            end.removesuffix(" 00:00:00") if isinstance(end, str) else f"{end:.10g}" for end in ends
        )
    examples = [shortened(text, 20) for text in column.get("examples", [])]
    return ", ".join(examples[:EXAMPLES] + ["..."] * (len(examples) > EXAMPLES))
