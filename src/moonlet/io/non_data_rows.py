"""Rows among the data that are not data: blank rows, repeated headers, notes and footers."""

import re

import polars as pl

from moonlet.data.spelling import MISSING_VALUE
from moonlet.io.layout import CELLS, LINE, Layout, Row, is_value

TOTAL = r"(?:sub|zwischen|gesamt)?(?:totaa?l[es]?|summ?[ae]?|ergebnis)|gesamt|итого|合計|合计"
SUMMARY = re.compile(
    rf"(?i)(?:grand )?(?:{TOTAL}|average|mean|median|min|max|mittelwert|moyenne)"
    r"(?: g[eé]n[eé]ral| geral)?(?: \(.*\))?:?$"
)
PROSE = re.compile(r"[*(©†]|.*: |(?:\S+ ){5}")
FOOTER_ROWS = 12
_NEVER = pl.repeat(False, pl.len())


def label_extra_rows(frame: pl.DataFrame, layout: Layout) -> pl.Series:
    """For each row of a batch of trimmed cells, what it is if it is not data, or else null."""
    cells = frame.drop(LINE, CELLS)
    first, *rest = cells.columns
    rest_blank = _NEVER
    if all(cells.null_count().row(0)[1:]):
        rest_blank = pl.all_horizontal(~_NEVER, pl.col(rest).is_null())
    blank = rest_blank & pl.col(first).is_null()
    headers = [row for line, row in layout.above.items() if line >= layout.header_line]
    repeated = pl.any_horizontal(_NEVER, *(_repeats(cells, row) for row in headers))

    note = _NEVER
    if rest and cells[first].dtype == pl.String:
        # Words in the first cell alone may be a row with gaps, unless they are set apart.
        alone = rest_blank & pl.col(first).str.contains(r"^[#`]|\p{L}").fill_null(False)
        after_blank = pl.when(~alone).then(blank).forward_fill()
        before_header = pl.when(~alone & ~blank).then(repeated).backward_fill()
        short = pl.col(CELLS).is_not_null()
        is_comment = short & pl.col(first).str.contains("^[#`]")
        note = alone & ((after_blank & (short | (len(rest) > 1))) | before_header | is_comment)

    kinds = {"blank row": blank, "repeated header": repeated, "note": note}
    label = pl.coalesce(pl.when(rows).then(pl.lit(kind)) for kind, rows in kinds.items())
    return frame.select(label).to_series()


def label_footer(cells: pl.DataFrame, labels: pl.Series, layout: Layout) -> pl.Series:
    """Label the last rows from the first that cannot be data.

    That is a footnote with no separators, or a footnote or "Total" in a column of numbers or dates.
    """
    suspects: dict[int, str] = {}
    footer: dict[int, str] = {}
    for at in labels.is_null().arg_true()[2:].tail(FOOTER_ROWS).reverse():
        *row, _, length = cells.row(at)
        filled = {column: str(cell).strip() for column, cell in enumerate(row) if cell is not None}
        words = [c for c, t in filled.items() if not is_value(t) and t.lower() not in MISSING_VALUE]
        if len(words) != 1:
            break
        if list(filled) == [0] and PROSE.match(filled[0]):
            suspects[at] = "note"
        elif SUMMARY.match(filled[words[0]]):
            suspects[at] = "total"
        else:
            break
        word, is_first = filled[words[0]], words[0] == min(filled)
        if suspects[at] == "note":
            is_certain = bool(length) or 0 in layout.value_columns
        else:  # a max or a mean may be a setting among numbers
            is_total = is_first and bool(re.search(f"(?i){TOTAL}", word))
            is_certain = (is_total or bool(footer)) and words[0] in layout.value_columns
        if is_certain and (cells[:, words[0]].cast(pl.String) == word).sum() <= 1:
            footer = dict(sorted(suspects.items()))  # `scatter` may need them in order
    return labels.scatter(list(footer), list(footer.values())) if footer else labels


def _repeats(cells: pl.DataFrame, header: Row) -> pl.Expr:
    """Which rows equal `header`. One column is searched first, since hardly any batch has one."""
    pairs = list(zip(cells.columns, header, strict=False))
    name, word = next(((n, text) for n, text in pairs if text and not is_value(text)), ("", ""))
    if not word or cells[name].dtype != pl.String:
        return _NEVER
    if not cells[name].is_in([word, word.lower(), word.upper()]).any():
        return _NEVER
    return pl.all_horizontal(
        pl.col(name).fill_null("").str.to_lowercase() == text.lower()
        if cells[name].dtype == pl.String
        else pl.col(name).eq_missing(pl.lit(text).cast(pl.Float64, strict=False))
        for name, text in pairs
    )
