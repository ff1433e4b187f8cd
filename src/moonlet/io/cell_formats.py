"""What calamine does not report of a workbook: percent formats, formulas with no result, epoch.

Excel and OpenDocument workbooks are zipped XML. In a copy, such cells are rewritten as text that
starts with a marker. calamine then works out where they are, as it does for any other cell.
"""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from moonlet.io.cell_text import Percent

# Unicode reserves these noncharacters for a program's own use.
FRACTION, PERCENTAGE, NO_RESULT = "\ufdd0", "\ufdd1", "\ufdd2"  # 0.12 as 12%; 12 as 12%
Span = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|\\.')
_NOT_SHOWN = re.compile(r"[_*].|\[[^\]]*\]")
# Some writers put a namespace before each tag, as <x:c>. Tags are c (cell), f (formula), v (value).
_FORMULA = rb"<(?P=ns)f\b[^>]*(?:/>|>[^<]*</(?P=ns)f>)\s*"
_FORMULA_CELL = rb"<(?P<ns>(?:\w+:)?)c\b(?P<attributes>[^>/]*)>\s*" + _FORMULA
_OPEN_DOCUMENT_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Workbook:
    """A workbook's content with its cells marked, and what else is known of it."""

    content: IO[bytes]
    has_markers: bool = False
    starts_in_1904: bool = False
    has_unread_formats: bool = False
    merged_cells: dict[str, list[Span]] | None = None  # by sheet, if calamine cannot tell
    percent_cells: dict[str, dict[tuple[int, int], str]] = field(default_factory=dict)  # of .xls


def open_workbook(path: Path) -> Workbook:
    content = io.BytesIO(path.read_bytes())
    if not content.getvalue().startswith(b"PK"):
        return _open_xls(content)
    with zipfile.ZipFile(content) as archive:
        names = archive.namelist()
        if "content.xml" in names:
            return _open_ods(content, archive)
        if "xl/workbook.bin" in names:
            return Workbook(content, has_unread_formats=True)
        return _open_xlsx(content, archive)


def unmark(cell: str) -> str | Percent:
    """A marked percentage as a `Percent`, and a formula with no result as an empty cell."""
    if not cell.startswith((FRACTION, PERCENTAGE, NO_RESULT)):
        return cell
    if cell == NO_RESULT:
        return ""
    # The shortest digits that give the same float: files hold 0.07 as 7.0000000000000007E-2.
    number = Decimal(repr(float(cell[1:])))
    return Percent(number.scaleb(2 if cell[0] == FRACTION else 0).normalize())


def _marker(number_format: str) -> str | None:
    """A % sign multiplies by 100, unless it is in quotes or follows a backslash."""
    if "%" in _NOT_SHOWN.sub("", _LITERAL.sub("", number_format)):
        return FRACTION
    is_literal = any(text.strip('"\\ ') == "%" for text in _LITERAL.findall(number_format))
    return PERCENTAGE if is_literal else None


def _open_xlsx(content: IO[bytes], archive: zipfile.ZipFile) -> Workbook:
    def part(name: str) -> bytes:
        found = [each for each in archive.namelist() if each.lower() == name]
        return archive.read(found[0]) if found else b"<none/>"

    styles, settings = ElementTree.fromstring(part("xl/styles.xml")), part("xl/workbook.xml")
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    markers = {
        b"%d" % index: marker.encode()
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (marker := _marker(codes.get(style.get("numFmtId", ""), "")))
    }
    is_uncalculated = bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))

    def mark(xml: bytes) -> bytes:
        return _mark_percentages(_mark_formulas(xml, is_uncalculated), markers)

    sheets = [name for name in archive.namelist() if re.match(r"xl/worksheets/[^/]+$", name)]
    book = _marked(content, archive, sheets, mark)
    book.starts_in_1904 = bool(re.search(rb'date1904="(1|true)"', settings))
    return book


def _mark_formulas(xml: bytes, is_uncalculated: bool) -> bytes:
    if not any(ending in xml for ending in (b"</f>", b":f>")):
        return xml
    result = rb"(?:<(?P=ns)v\s*/>|<(?P=ns)v></(?P=ns)v>)?"
    if is_uncalculated and not re.search(rb"</f><v>(?!0<|<)", xml):
        result += rb"(?:<v>0</v>)?"  # XlsxWriter saves 0 as the result of every formula

    def mark(cell: re.Match[bytes]) -> bytes:
        is_empty_text = b't="str"' in cell["attributes"] and b"v" in cell["result"]
        return cell[0] if is_empty_text else _text_cell(cell, NO_RESULT.encode())

    return re.sub(rb"%b(?P<result>%b)\s*</(?P=ns)c>" % (_FORMULA_CELL, result), mark, xml)


def _mark_percentages(xml: bytes, markers: dict[bytes, bytes]) -> bytes:
    if not markers:
        return xml
    number_cell = (
        rb'<(?P<ns>(?:\w+:)?)c(?P<attributes> [^>]*?\bs="(?P<style>%b)"[^>/]*)>\s*'
        rb"(?:%b)?<(?P=ns)v>(?P<value>[-+.0-9eE]+)</(?P=ns)v>\s*</(?P=ns)c>"
    ) % (b"|".join(markers), _FORMULA)

    def mark(cell: re.Match[bytes]) -> bytes:
        if b' t="' in cell["attributes"].replace(b' t="n"', b""):
            return cell[0]  # the index of a shared string, or a boolean
        return _text_cell(cell, markers[cell["style"]] + cell["value"])

    return re.sub(number_cell, mark, xml)


def _text_cell(cell: re.Match[bytes], text: bytes) -> bytes:
    _, _, rest = cell["attributes"].partition(b' r="')
    place = b' r="%b"' % rest.partition(b'"')[0] if rest else b""
    ns = cell["ns"]
    return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (ns, place, ns, text, ns, ns)


def _open_ods(content: IO[bytes], archive: zipfile.ZipFile) -> Workbook:
    xml = archive.read("content.xml")
    book = _marked(content, archive, ["content.xml"], _mark_ods_cells)
    book.starts_in_1904 = bool(re.search(rb'<table:null-date [^>]*"1904-', xml))
    has_merges = re.search(rb'number-rows-spanned="(?!1")', xml)
    book.merged_cells = _merged_in_ods(xml) if has_merges else {}
    return book


def _mark_ods_cells(xml: bytes) -> bytes:
    def as_text(marker: str, cell: re.Match[bytes]) -> bytes:
        value = re.search(rb'office:value="([^"]*)"', cell[0])
        if marker == FRACTION and not value:
            return cell[0]
        rest = re.sub(rb' office:value(-type)?="[^"]*"', b"", cell[1])
        text = marker.encode() + (value[1] if value else b"")
        return b'<table:table-cell office:value-type="string" office:string-value="%b"%b' % (
            text,
            rest,
        )

    if b'"percentage"' in xml:
        percentage = rb'<table:table-cell((?=[^>]*office:value-type="percentage")[^>]*>)'
        xml = re.sub(percentage, partial(as_text, FRACTION), xml)
    if b"table:formula=" in xml:
        no_result = rb"<table:table-cell((?=[^>]*table:formula=)(?![^>]*value-type=)[^>]*/>)"
        xml = re.sub(no_result, partial(as_text, NO_RESULT), xml)
    return xml


def _merged_in_ods(xml: bytes) -> dict[str, list[Span]]:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_OPEN_DOCUMENT_TABLE}number-{what}", 1))

    merged: dict[str, list[Span]] = {}
    for sheet in ElementTree.fromstring(xml).iter(f"{_OPEN_DOCUMENT_TABLE}table"):
        spans, top = merged.setdefault(sheet.get(f"{_OPEN_DOCUMENT_TABLE}name", ""), []), 0
        for row in sheet.iter(f"{_OPEN_DOCUMENT_TABLE}table-row"):
            left = 0
            for cell in row:
                if (height := count(cell, "rows-spanned")) > 1:
                    last = top + height - 1, left + count(cell, "columns-spanned") - 1
                    spans.append(((top, left), last))
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")
    return merged


def _marked(
    content: IO[bytes], archive: zipfile.ZipFile, sheets: list[str], mark: Callable[[bytes], bytes]
) -> Workbook:
    """A copy of the archive with its sheets marked, or the original if that changes nothing."""
    changed = {}
    for name in sheets:
        xml = archive.read(name)
        if (marked := mark(xml)) != xml:
            changed[name] = marked
    if not changed:
        return Workbook(content)
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
        for name in dict.fromkeys(archive.namelist()):
            new.writestr(name, changed.pop(name) if name in changed else archive.read(name))
    return Workbook(copy, has_markers=True)


def _open_xls(content: io.BytesIO) -> Workbook:
    """The binary format of Excel 97 to 2003 is not XML, but xlrd can read its formats."""
    import xlrd

    with xlrd.open_workbook(
        file_contents=content.getvalue(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,  # calamine judges that
        logfile=io.StringIO(),
    ) as xls:
        markers = {
            style.xf_index: marker
            for style in xls.xf_list
            if not style.is_style
            and (marker := _marker(xls.format_map[style.format_key].format_str or ""))
        }
        book = Workbook(content, has_markers=bool(markers), starts_in_1904=xls.datemode == 1)
        for sheet in xls.sheets() if markers else ():
            book.percent_cells[sheet.name] = {
                (row, column): markers[cell.xf_index] + repr(cell.value)
                for row, cells in enumerate(sheet.get_rows())
                for column, cell in enumerate(cells)
                if cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in markers
            }
    return book
