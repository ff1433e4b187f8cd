"""Workbooks in each format give what the same cells give as text."""

import io
import json
import re
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from reading.test_reading import opened, rows_of

from moonlet import MoonletError, TabularRegressor


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def formatted(rows):
    """A cell is a value, or a value and its number format."""
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def xlsx(rows, from_1904=False, merged_down=False):
    book = openpyxl.Workbook()
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    for row, column, value, number_format in formatted(rows):
        book.active.cell(row + 1, column + 1, value).number_format = number_format
    if merged_down:
        book.active.merge_cells("A2:A3")
    return saved(book)


def xls(rows, from_1904=False, merged_down=False):
    book = xlwt.Workbook()
    book.dates_1904, sheet = from_1904, book.add_sheet("S", cell_overwrite_ok=True)
    if merged_down:
        sheet.merge(1, 2, 0, 0)
    for row, column, value, number_format in formatted(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format))
    return saved(book)


def ods(rows, from_1904=False, merged_down=False):
    lines = [""] * len(rows)
    for row, column, value, number_format in formatted(rows):
        if value is None:
            lines[row] += "<table:covered-table-cell/>"
            continue
        if str(value).startswith("="):
            lines[row] += f'<table:table-cell table:formula="of:{value}"/>'
            continue
        kind = f'"{"percentage" if "%" in number_format else "float"}" office:value="{value}"'
        kind = {str: '"string"', date: f'"date" office:date-value="{value}"'}.get(type(value), kind)
        if merged_down and (row, column) == (1, 0):
            kind += ' table:number-rows-spanned="2"'
        text = f"<text:p>{value}</text:p>"
        lines[row] += f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    epoch = '<table:null-date table:date-value="1904-01-01"/>' * from_1904
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f"<table:calculation-settings>{epoch}</table:calculation-settings>"
            f'<table:table table:name="S">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def with_sheet_xml(content, pattern, replacement):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, re.sub(pattern, replacement, part) if "sheet1" in name else part)
    return file.getvalue()


each_format = pytest.mark.parametrize("write", [xlsx, xls, ods])


@each_format
def test_numbers_text_dates_and_merged_cells(write):
    day = date(2024, 1, 31), "yyyy-mm-dd"
    content = write([["city", "n", "day"], ["Köln", 1.5, day], [None, 2, day]], merged_down=True)
    assert rows_of(content) == [("Köln", n, datetime(2024, 1, 31)) for n in (1.5, 2)]


@each_format
@pytest.mark.parametrize("last", [0.9, 1.2])
def test_a_percentage_reads_as_its_text_would(write, last):
    shares = [0.07, -0.125, 0.00001, 1, 0, last]
    content = write([["rate", "plain"], *([(share, "0.0%"), share] for share in shares)])
    text = "rate,plain\n" + "".join(f"{100 * share:.3f}%,{share}\n" for share in shares)
    assert rows_of(content) == rows_of(text) and rows_of(content)[0] == (7, 0.07)
    assert opened(content).conventions == opened(text).conventions
    for training in "rate,plain\n5%,0.5\n40%,0.1\n", "rate,plain\n0.05,0.5\n0.4,0.1\n":
        assert rows_of(content, opened(training)) == rows_of(text, opened(training))


@pytest.mark.parametrize("write", [xlsx, xls])
@pytest.mark.parametrize(
    ("number_format", "value"),
    [("0%", 50), ("0.0 %;[Red]-0.0 %", 50), ('0"%"', 0.5), (r"0\%", 0.5), ("0.0_%", 0.5)],
)
def test_only_a_bare_percent_sign_multiplies(write, number_format, value):
    assert rows_of(write([["a", "b"], [(0.5, number_format), ("x", number_format)]])) == [
        (value, "x")
    ]


@pytest.mark.filterwarnings("ignore::moonlet.MoonletWarning")
@pytest.mark.parametrize(
    ("largest", "factor", "is_clear"),
    [(0.9, 1, True), (1.5, 1, True), (0.009, 1, True), (1.5, 100, True), (0.009, 100, False)],
)
def test_a_model_of_a_frame_reads_percentages_at_its_scale(largest, factor, is_clear, tmp_path):
    shares, path = [largest * n / 40 for n in range(1, 41)], tmp_path / "a.xlsx"
    path.write_bytes(xlsx([["rate"], *([(share, "0.0%")] for share in shares)]))
    frame = {"rate": [factor * share for share in shares]}
    model = TabularRegressor("fast", random_state=0, n_jobs=1).fit(frame, range(40))
    if is_clear:
        assert model.predict(path) == pytest.approx(model.predict(frame), abs=1e-3)
    else:
        with pytest.raises(MoonletError, match=r"12 or 0\.12"):
            model.predict(path)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_slip_in_text_does_not_overrule_the_decimal_mark_of_training(as_json):
    cells = ["1,500", "2,5"]
    content = json.dumps([{"a": cell} for cell in cells])
    content = content if as_json else xlsx([["a"], *([cell] for cell in cells)])
    with pytest.raises(MoonletError, match="'2,5' is not a number with a decimal point"):
        rows_of(content, opened("a\n2.5\n"))
    assert rows_of(content, opened("a\n2.5\n"), decimal="comma") == [(1.5,), (2.5,)]


def test_percentages_beside_decimal_commas():
    assert rows_of(xlsx([["a", "b"], [(0.125, "0%"), "1.234,5"]])) == [(12.5, 1234.5)]


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(rb' r="[A-Z]+[0-9]+"', b""), (rb"<v>", b"<f>1/2</f><v>"), (rb"(</?)(c|v)\b", rb"\1x:\2")],
    ids=["no addresses", "formulas", "namespace"],
)
def test_percentages_as_other_programs_write_them(pattern, replacement):
    content = with_sheet_xml(xlsx([["a", "b"], [3, (0.5, "0%")]]), pattern, replacement)
    assert rows_of(content) == [(3, 50)]


@each_format
@pytest.mark.parametrize(("from_1904", "serial"), [(False, 45322.5), (True, 43860.5)])
def test_serial_dates_count_from_the_workbooks_epoch(write, from_1904, serial):
    content = write([["a", "b"], [serial, serial]], from_1904)
    model = opened("a,b\n2024-01-31,1\n")
    assert rows_of(content, model) == [(datetime(2024, 1, 31, 12), serial)]


FORMULAS = [["a", "b"], [1, 2], [3, "=A3*2"], [4, "=A4*2"]]


@pytest.mark.parametrize(
    "content",
    [
        xlsx(FORMULAS),
        ods(FORMULAS),
        with_sheet_xml(xlsx(FORMULAS), rb"<v ?/>|<v></v>", b"<v>0</v>"),
    ],
    ids=["openpyxl", "ods", "XlsxWriter"],
)
def test_formulas_with_no_result_are_pointed_out(content):
    file = opened(content)
    assert file.read().frame["b"].to_list() == [2, None, None]
    assert [note.fields for note in file.notes] == [{"count": 2, "where": "f, rows 3, 4"}]


def test_formulas_with_results_are_not():
    results = iter([b"<v>0</v>", b"<v>8</v>"])
    file = opened(with_sheet_xml(xlsx(FORMULAS), rb"<v ?/>|<v></v>", lambda _: next(results)))
    assert file.read().frame["b"].to_list() == [2, 0, 8] and not file.notes
