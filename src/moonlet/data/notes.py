"""What is said about a table's columns, the same for a file and for its frame.

These notes may quote cells, so they are not saved with a model.
"""

from collections.abc import Collection, Iterable, Sequence

from moonlet.notes import Column, Interface, Note, listing, note, quoted


def reading_option(interface: Interface, name: str) -> str:
    """An option for reading files. In Python only `read_table` takes those."""
    option = interface.option(name)
    return option if interface.is_command_line else f"read_table's {option}"


def _cell_in(interface: Interface, cell: str, column: Column) -> str:
    return f"{quoted(cell)} in {_the_column(interface, column)}"


def _the_column(interface: Interface, column: Column) -> str:
    return "column " * isinstance(column, str) + interface.column(column)


_WHY_CATEGORIES = {
    "mixed": "they mix values with other text",
    "codes": "they hold codes, or have leading zeros or too many digits for a number",
    "unknown form": "they are not numbers or dates in a known form",
}


@note
def read_as_categories(
    interface: Interface, columns: list[Column], reason: str, has_numbers: bool
) -> str:
    advice = f" To read numbers, use {reading_option(interface, 'numeric')}" * has_numbers
    if advice:
        advice += "." if interface.is_command_line else " or a float dtype."
    why = _WHY_CATEGORIES[reason]
    return f"Read as categories, as {why}: {interface.columns(columns)}.{advice}"


@note
def words_among_numbers(interface: Interface, column: Column, cells: list[str]) -> str:
    return (
        f"The numbers in {_the_column(interface, column)} have words among them"
        f"{': ' * bool(cells)}{listing(cells, 5)}. An input's words are learned as levels, and a "
        "target's count as missing."
    )


@note
def new_words_among_numbers(interface: Interface, column: Column, cells: list[str]) -> str:
    return (
        f"Read as missing, since {_the_column(interface, column)} had only numbers in training: "
        f"{listing(cells, 5)}."
    )


@note
def similar_levels(interface: Interface, column: Column, cells: list[list[str]]) -> str:
    groups = "; ".join(" and ".join(map(quoted, group)) for group in cells)
    subject = _the_column(interface, column).removeprefix("column")
    return f"Column{subject} has {groups}, kept as different categories."


def except_on_texts(notes: Iterable[Note], texts: Collection[Column]) -> list[Note]:
    """Without what they say of these columns as categories, since they are read as text."""
    kept = []
    for each in notes:
        if each.code == read_as_categories.__name__:
            if others := [column for column in each.fields["columns"] if column not in texts]:
                kept.append(Note(each.code, each.fields | {"columns": others}))
        elif each.code != similar_levels.__name__ or each.fields["column"] not in texts:
            kept.append(each)
    return kept


@note
def assumed_whole_number(interface: Interface, column: Column, cell: str) -> str:
    return (
        f"{_cell_in(interface, cell, column)} has two readings: a whole number was assumed, as "
        "in the training data."
    )


@note
def assumed_decimal(
    interface: Interface, column: Column, cell: str, decimal: str, as_trained: bool
) -> str:
    return (
        f"{_cell_in(interface, cell, column)} has two readings: a decimal {decimal} was "
        f"assumed{', as in the training data' * as_trained}."
    )


@note
def assumed_date_order(
    interface: Interface, column: Column, cell: str, order: str, as_trained: bool
) -> str:
    reason = "as in the training data" if as_trained else "as is usual with dots"
    return (
        f"{_cell_in(interface, cell, column)} has two readings: {order} first was assumed, "
        f"{reason}."
    )


@note
def other_convention(
    interface: Interface, column: Column, cell: str, convention: str, choice: str
) -> str:
    reading = f"a decimal {choice}" if convention == "decimal" else f"the {choice} first"
    return (
        f"{_cell_in(interface, cell, column)} was read with {reading}, as other cells here show, "
        "and unlike the training data."
    )


@note
def several_currencies(interface: Interface, columns: list[Column], has_model: bool) -> str:
    where = ", here or in training" * has_model
    return f"Several currencies{where}, not converted: {interface.columns(columns)}."


@note
def matched_percentages(interface: Interface, columns: list[Column], reading: str) -> str:
    return f"Read {reading}, to match the training data: {interface.columns(columns)}."


@note
def some_percent_signs(interface: Interface, column: Column) -> str:
    return (
        f"Only some numbers in {_the_column(interface, column)} have a % sign. Both 12% and 12 "
        "were read as 12."
    )


@note
def unit_not_in_training(interface: Interface, column: Column, unit: str) -> str:
    return (
        f"The numbers in {_the_column(interface, column)} have the unit {quoted(unit)}, and those "
        "of the training data had none. They were taken to be in the same unit."
    )


@note
def zone_not_in_training(interface: Interface, columns: list[Column]) -> str:
    return (
        "The training data had no time zone, so times were read as their own zone's clocks show "
        f"them: {interface.columns(columns)}."
    )


def by_position(found: Note, names: Sequence[str]) -> Note:
    """The same note for a table whose columns have no names."""
    fields = dict(found.fields)
    if "column" in fields:
        fields["column"] = names.index(fields["column"])
    if "columns" in fields:
        fields["columns"] = [names.index(name) for name in fields["columns"]]
    return Note(found.code, fields)


# Errors.


@note
def no_such_position(interface: Interface, position: int, width: int) -> str:
    first, last = interface.position(0), interface.position(width - 1)
    return (
        f"There is no column {interface.position(position)}: positions run from {first} to {last}."
    )


@note
def columns_have_no_names(interface: Interface, name: str, width: int) -> str:
    first, last = interface.position(0), interface.position(width - 1)
    if interface.is_command_line:
        advice = f"No header was found: give a position from {first} to {last}, or --header-row"
    else:
        advice = f"The columns have no names: give a position, as an int from {first} to {last}"
    return f"There is no column {quoted(name)}. {advice}."


@note
def ambiguous_cell(
    interface: Interface, where: str, column: Column, cell: str, convention: str, or_year: bool
) -> str:
    """`where` is a place in a file, and is empty for a frame."""
    if convention == "decimal":
        readings, choices = "a decimal mark or a thousands separator", ["point", "comma"]
    else:
        readings = f"the day{', the month or the year' if or_year else ' or the month'} first"
        choices = ["day", "month", *["year"] * or_year]
    options = " or ".join(interface.option(convention, choice) for choice in choices)
    advice = f"Say which with {options}{' in read_table' * (not interface.is_command_line)}."
    if not where:
        kind = "numeric" if convention == "decimal" else "date"
        advice = f"Convert the column to a {kind} dtype first."
    place = f"{where}, c" if where else "C"
    return (
        f"{place}{_the_column(interface, column)[1:]}: {quoted(cell)} could have {readings}. "
        f"{advice}"
    )


@note
def ambiguous_percentage(interface: Interface, column: Column, cell: str) -> str:
    return (
        f"{_cell_in(interface, cell, column)} has two readings, since the model was fitted on a "
        "frame, which does not show whether 12% was 12 or 0.12. Give it plain numbers: read these "
        "rows as that frame was read."
    )


@note
def unreadable_in_frame(
    interface: Interface, column: Column, kind: str, row: int, cell: str, has_model: bool
) -> str:
    other = "" if has_model else f", or name the column in {interface.option('categorical')}"
    return (
        f"C{_the_column(interface, column)[1:]} should hold {kind}s, but row "
        f"{interface.position(row)} (from {interface.position(0)}) has {quoted(cell)}. "
        f"Correct it or make it missing{other}."
    )


@note
def words_among_classes(interface: Interface, column: str, cells: list[str]) -> str:
    categorical, missing = (reading_option(interface, name) for name in ("categorical", "missing"))
    return (
        f"The target {quoted(column)} has words among its numbers: {listing(cells, 5)}. If they "
        f"are classes, use {categorical}. If they stand for gaps, name them with {missing}."
    )
