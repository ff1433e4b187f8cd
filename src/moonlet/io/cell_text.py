"""Typed cells of a workbook or JSON file as text, so that they are read as a CSV file's are."""

from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from moonlet.data.schema.evidence import Evidence
from moonlet.data.schema.inference import LEAST_PROOF
from moonlet.data.spelling import as_text
from moonlet.io import notes
from moonlet.notes import Note


class Percent(Decimal):
    """A number as its cell shows it before a % sign: 12 for 12%."""


def choose_decimal(cells: Iterable[Any], trained: str | None) -> tuple[str, list[Note]]:
    """The decimal mark of the numbers that were typed as text, or else training's, or a point."""
    evidence, usual = Evidence(), trained or "point"
    evidence.add(sorted({cell for cell in cells if type(cell) is str}))
    doubtful = evidence.doubtful["decimal"][:1]
    if votes := evidence.votes["decimal"]:
        proven = max(("point", "comma"), key=lambda decimal: votes.get(decimal, 0))
        is_slip = trained and doubtful and votes[proven] < LEAST_PROOF
        # A slip then stops the reading, as any cell in the other convention does.
        return usual if is_slip else proven, []
    return usual, [notes.assumed_decimal_in_text(cell, usual) for cell in doubtful]


def cell_text(cell: Any, decimal: str) -> str:
    """Numbers are written with the file's decimal mark, to agree with those typed as text."""
    if type(cell) is float:
        text = repr(cell).removesuffix(".0") if abs(cell) < 1e16 else as_text(cell) or ""
    elif type(cell) is Percent:
        text = f"{cell:f}%"
    elif type(cell) is timedelta:
        return cell_text(cell.total_seconds(), decimal)
    else:
        return as_text(cell) or ""
    return text.replace(".", ",") if decimal == "comma" else text
