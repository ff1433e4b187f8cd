"""What there is to say about a table before training."""

from moonlet.notes import Column, Interface, counted, informative, note, quoted


@note
def unlabelled_rows(say: Interface, count: int, targets: list[str], file: str = "") -> str:
    names = " or ".join(map(quoted, targets))
    return f"Left out {counted(count, 'row')}{file and f' of {file}'} with no {names}."


@note
def id_column(say: Interface, column: Column, is_text: bool) -> str:
    what = "text" if is_text else "whole number"
    return (
        f"Left out {say.column(column)}: it looks like an ID, with a different {what} in every "
        f"row. {say.option('use')} keeps it."
    )


@informative
@note
def text_columns(say: Interface, columns: list[Column]) -> str:
    return f"Read as text: {say.columns(columns)}. {say.option('categorical')} overrules this."


@informative
@note
def too_large_for_memory(say: Interface) -> str:
    return "The table is too large to train on in memory, so it is streamed."
