"""Files as people save them: each gives the clean table, or a message that names the fault."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import UTC, date, datetime, time

import openpyxl
import pandas as pd
import polars as pl
import pytest

from moonlet import MoonletError, read_table
from moonlet.data import limits
from moonlet.data.frames import as_table
from moonlet.io import blocks
from moonlet.io.options import ReadOptions
from moonlet.io.reading import ReadingWarning, TableFile
from moonlet.io.writing import write_csv

CLEAN = "size,city,price\n1,Oslo,1200.5\n2,Rome,-3\n3,Oslo,7.25\n"
ROWS = [(1, "Oslo", 1200.5), (2, "Rome", -3), (3, "Oslo", 7.25)]
BODY = CLEAN.partition("\n")[2]


def opened(content, model=None, keep=(), **options):
    content = content.encode() if isinstance(content, str) else content
    trained = {"types": model.types, "conventions": model.conventions} if model else {}
    return TableFile(io.BytesIO(content), ReadOptions(**options), keep=keep, name="f", **trained)


def said(file):
    return [str(note) for note in file.notes]


def rows_of(content, model=None, **options):
    return opened(content, model, **options).read().frame.rows()


def column(cells, model=None, **options):
    text = "a|b\n" + "".join(f"{cell}|1\n" for cell in cells)
    return [row[0] for row in rows_of(text, model, **options)]


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)


SAME_AS_CLEAN = {
    "semicolons with points": '"size";"city";"price"\n' + BODY.replace(",", ";"),
    "spaces after commas": "size,city,price\n" + BODY.replace(",", ", "),
    "quotes after spaces": CLEAN.replace("Oslo", ' "Oslo"'),
    "types and roles": "size,city,price\ncontinuous,discrete,continuous\n,,class\n" + BODY,
    "units": "size,city,price\nm,,EUR\n" + BODY,
    "export details": "Exported,2024-01-31\nBy,Finance\n\n" + CLEAN,
    "two parts": "North,,\n" + CLEAN.replace("\n3,", "\n,,\nSouth,,\nsize,city,price\n3,"),
    "totals": CLEAN + "Total,,1204.75\n",
    "footnote": CLEAN + "\nSource: survey\n",
    "pandas index": ",size,city,price\n0,1,Oslo,1200.5\n1,2,Rome,-3\n2,3,Oslo,7.25\n",
    "R row names": "size,city,price\n1,1,Oslo,1200.5\n2,2,Rome,-3\n3,3,Oslo,7.25\n",
    "data rows end in a comma": "size,city,price\n" + BODY.replace("\n", ",\n"),
    "doubled tabs": CLEAN.replace(",", "\t").replace("\tOslo", "\t\tOslo"),
    "aligned": "size  city    price\n   1  Oslo   1200.5\n   2  Rome       -3\n   3  Oslo  7.25\n",
    "Markdown": "|"
    + CLEAN.replace(",", "|").replace("\n1", "\n---|---|---\n1").replace("\n", "|\n|"),
    "DOS": CLEAN.strip().replace("\n", "\r\n") + "\x1a",
    "workbook": workbook(notes=[["Read me"]], data=[["size", "city", "price"], *ROWS]),
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_the_same_as_a_clean_file(content):
    frame = opened(content).read().frame
    assert (frame.columns, frame.rows()) == (["size", "city", "price"], ROWS)


def test_runs_of_spaces_with_no_header():
    text = '18.0   8   3504.\t"ford torino"\n15.0   8   ?    \t"buick 320"\n9.5    4   36.\t"a b"\n'
    assert rows_of(text)[:2] == [(18, 8, 3504, "ford torino"), (15, 8, None, "buick 320")]


def test_a_first_row_of_0_1_2_below_a_header_is_data():
    assert rows_of(",a,b\n0,1,2\n1,3,4\n") == [(1, 2), (3, 4)]
    assert opened("0,1,2\n5.5,3,4\n1.5,7,2\n").names == ["0", "1", "2"]


def test_a_repeated_header_of_years():
    assert rows_of("name,2020,2021\n" + "a,1.5,7\nb,2.5,9\nname,2020,2021\n" * 2)[1:3] == [
        ("b", 2.5, 9),
        ("a", 1.5, 7),
    ]


def test_valid_utf8_is_never_taken_for_windows_1252():
    assert {row[0] for row in rows_of("a|b\n" + "São Paulo|$1\n=1+1|$2\n" * 150)} == {
        "São Paulo",
        "=1+1",
    }


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "(3)", "4-", "\u22125", "12 %"], [1200.5, -3, -4, -5, 12]),
        (["1.234,5", "2.567", "1\xa0000"], [1234.5, 2567, 1000]),
        (["12 kg", "7 kg", "none", "#DIV/0!"], [12, 7, None, None]),
        (["NA", "EU", "APAC"], ["NA", "EU", "APAC"]),
        (["NA", "red", "None"], [None, "red", "None"]),
        (["none", "none"], ["none", "none"]),
        (["1.2.3", "1.2.10"], ["1.2.3", "1.2.10"]),
        (["9:30 PM", "10:00"], [time(21, 30), time(10)]),
        (["3rd Sept 2024", "Jan-24"], [datetime(2024, 9, 3), datetime(2024, 1, 1)]),
        (["13/2/24", "1/2/50"], [datetime(2024, 2, 13), datetime(1950, 2, 1)]),
        (
            ["2024-01-31T10:00Z", "2024-01-31 11:00+01:00"],
            [datetime(2024, 1, 31, 10, tzinfo=UTC)] * 2,
        ),
    ],
)
def test_cells(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("content", "message", "options", "last_row"),
    [
        ("a,b\n1,2\n3\n", "line 3 has 1 cell.*bad_rows=", {"bad_rows": "keep"}, (3, None)),
        ("a,b\n1,2\n1,2\n3,4,5\n", "line 4 has 3 cells", {"bad_rows": "skip"}, (1, 2)),
        ("a,b\n1,2\n3,4\n14.6 9,6\n", "line 4, column 'a'.*skip", {"bad_rows": "skip"}, (3, 4)),
        ("a;b\n1.5;2\n3.5;4\n4,5;6\n", "line 4, column 'a'.*skip", {"bad_rows": "skip"}, (3.5, 4)),
        ("a,b\n9:00,2\n9:30,4\nlost,6\n", "line 4.*missing=", {"missing": "lost"}, (None, 6)),
        ("a,b\n9:00,2\n9:30,4\nlate,6\n", "categorical=", {"categorical": "a"}, ("late", 6)),
        ("a;b\n1,500;2\n", "line 2, column 'a'.*decimal=", {"decimal": "comma"}, (1.5, 2)),
        (
            "a,b\n03/04/2024,2\n",
            "line 2, column 'a'.*date_order=",
            {"date_order": "month"},
            (datetime(2024, 3, 4), 2),
        ),
    ],
)
def test_a_fault_names_its_line_and_the_option_that_settles_it(content, message, options, last_row):
    with pytest.raises(MoonletError, match=message):
        rows_of(content)
    assert rows_of(content, **options)[-1] == last_row


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        ("a,b\n13/04/2024,1\n14/04/2024,1\n05/16/2024,2\n", "line 4.*day first"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("<html><table>", "not a table"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (workbook(a=ROWS)[:-50], "damaged"),
    ],
    ids=range(7),
)
def test_broken_files(content, message):
    with pytest.raises(MoonletError, match=message):
        rows_of(content)


def test_faults_and_evidence_far_down_a_file(small_blocks):
    top = "a,b,c\n" + '1,"x\ny",\n' * 200
    with pytest.raises(MoonletError, match="line 402, column 'a'"):
        rows_of(top + "1O,x,\n", opened("a,b,c\n1,x,\n"))
    assert rows_of(top + "1.6, x ,late\n")[-1] == (1.6, "x", "late")
    assert column(["03/04/2024"] * 200 + ["03/25/2024"])[0] == datetime(2024, 3, 4)
    assert column(["-"] * 200 + ["5"])[-2:] == [None, 5]
    assert rows_of((top + "1,Zürich,\n").encode("cp1252"))[-1][1] == "Zürich"
    with pytest.raises(MoonletError, match=r"line 202.*decimal="):
        rows_of("a;b\n" + "1;2\n" * 200 + "1,500;2\n")


def test_blank_lines_keep_their_numbers_and_hide_no_short_row(small_blocks):
    text = "a,b,c\n" + "1,2,3\n\n\n" * 100
    assert opened(text).read().lines.tolist() == list(range(2, 302, 3))
    with pytest.raises(MoonletError, match="line 302 has 1 cell"):
        rows_of(text + "1\n")


def test_nothing_is_skipped_or_assumed_in_silence():
    file = opened("Title\n\na\tb\n1.500\tAa\n\n2\taa\n3\n4\tAa\n", bad_rows="skip")
    assert file.read().lines.tolist() == [4, 6, 8]
    assert said(file) == [
        "Skipped titles, units or blank rows above the data: f, line 1.",
        "'1.500' in column 'a' has two readings: a decimal point was assumed.",
        "Skipped 1 blank row: f, line 5.",
        "Skipped 1 row of the wrong length: f, line 7.",
        "Column 'b' has 'Aa' and 'aa', kept as different categories.",
    ]


def test_a_model_gives_the_types_and_the_file_its_conventions():
    model = opened("zip code;price;day\nA1;1.234,5;25/01/2024\n")
    text = 'extra,DAY,price,zip_code\n=x,01/25/2024,"1,234.5",007\n'
    rows = opened(text, model, keep=["extra", "price"]).read()
    assert rows.frame.rows() == [("007", 1234.5, datetime(2024, 1, 25))]
    assert rows.kept.rows() == [("=x", "1,234.5")]
    with pytest.raises(MoonletError, match=r"no column 'price'.*Did you mean 'prize'"):
        opened("zip code,prize,day\nA1,1,\n", model)


def test_a_short_file_takes_the_training_conventions_and_says_so():
    model = opened("price;day\n1,5;01/25/2024\n")
    file = opened("price;day\n1,500;03/04/2024\n", model)
    assert file.read().frame.rows() == [(1.5, datetime(2024, 3, 4))]
    assert ["as in the training data" in note for note in said(file)] == [True, True]


def test_a_table_of_numbers_keeps_its_conventions():
    assert opened("a;b\n1,5;2\n").read().table.conventions["decimal"] == "comma"


@pytest.mark.parametrize("name", ["*", "^a.*$", "", "name", "column_0"])
def test_any_column_name(name, tmp_path):
    cells = {name: ["1.5", "NA", "2"], "b": ["x", "y", "y"], "c": [1, 2, 3]}
    pd.DataFrame(cells).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame(cells).to_csv(tmp_path / "a.csv", index=False)
    files = [TableFile(path).read().table for path in tmp_path.iterdir()]
    for table in *files, as_table(cells), as_table(pd.DataFrame(cells)):
        assert list(table.types.values()) == ["number", "category", "number"]
        assert table.numbers[[0, 2]].tolist() == [[1.5, 1], [2, 3]]
    assert list(as_table({"": [1, 2], "x": [3, 4]}).types) == ["", "x"]


@pytest.mark.parametrize(
    ("training", "later", "value", "note"),
    [
        ("a,b\n5%,1\n40%,2\n", workbook(s=[["a", "b"], [0.25, 1]]), 0.25, "12 as 12%"),
        ("a,b\n5%,1\n40%,2\n", "a,b\n25,1\n", 25, "12 as 12%"),
        ("a,b\n0.05,1\n0.4,2\n1.5,3\n", "a,b\n25%,1\n", 0.25, "12% as 0.12"),
        ("a,b\n0,1\n0,2\n40,3\n", "a,b\n25%,1\n", 25, "12% as 12"),
    ],
    ids=range(4),
)
def test_percentages_take_the_scale_that_they_had_in_training(training, later, value, note):
    file = opened(later, opened(training))
    assert file.read().table.numbers[0, 0] == value
    assert said(file) == [f"Read {note}, to match the training data: 'a'."]


def test_a_sheet_with_no_header_takes_the_names_of_the_model():
    assert rows_of(workbook(s=ROWS), opened(CLEAN)) == ROWS


def test_sheets():
    book = workbook(first=[["a", "b"], [1, True]], second=[["c", "d"], [date(2024, 1, 2), 1.5]])
    assert rows_of(book) == [(1, "true")]
    assert rows_of(book, sheet="Second") == rows_of(book, sheet=2) == [(datetime(2024, 1, 2), 1.5)]
    with pytest.raises(MoonletError, match="only 'first', 'second'"):
        rows_of(book, sheet="third")


def test_a_folder_of_parquet_and_csv(tmp_path):
    for year, frame in (2023, pl.DataFrame({"a": [1]})), (2024, pl.DataFrame({"a": [2.5]})):
        (tmp_path / f"year={year}").mkdir()
        frame.write_parquet(tmp_path / f"year={year}" / "part[0].parquet")
    (tmp_path / "z.csv").write_text("year,a\n2025,3\n")
    assert read_table(tmp_path).rows() == [(1, 2023), (2.5, 2024), (3, 2025)]


def test_an_impossible_date_in_parquet_is_a_bad_cell(tmp_path):
    days = pl.Series("day", [0, 1, None, 2**31 - 1]).cast(pl.Date)
    days.to_frame().write_parquet(tmp_path / "a.parquet")
    content = (tmp_path / "a.parquet").read_bytes()
    with pytest.raises(MoonletError, match="row 4, column 'day'"):
        rows_of(content)
    assert rows_of(content, bad_rows="keep")[1:] == [(datetime(1970, 1, 2),), (None,), (None,)]


def test_read_table_gives_natural_dtypes_and_warns():
    text = b"Title\n\nn,x,day,big\n1,1.5,2024-01-31,12345678901234567891\nNaN,2,,1\n"
    with pytest.warns(ReadingWarning, match="line 1|too many digits"):
        frame = read_table(io.BytesIO(text))
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.Date, pl.Categorical]
    assert frame["n"].to_list() == [1, None]


def test_limits():
    with pytest.raises(MoonletError, match="columns, and the limit"):
        rows_of(",".join("a" * (limits.MAX_COLUMNS + 1)))
    with pytest.raises(MoonletError, match=r"line 3.*longer than the limit"):
        rows_of("a,b\n1,x\n2," + "x" * (limits.MAX_CELL_BYTES + 1))
    book, far = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(far)
    with pytest.raises(MoonletError, match="too many cells"):
        rows_of(far.getvalue())
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(limits.ANY_RATIO_BYTES + 1))
    with pytest.raises(MoonletError, match="unpacks to more than"):
        rows_of(bomb.getvalue())


def test_written_text_cannot_run_as_a_formula():
    file = io.BytesIO()
    frame = pl.DataFrame({"=h": ["=1+1", "@a", "-2+3", "-2.5", "ok"], "n": [-1.5] * 5})
    write_csv([(frame, range(5))], file)
    cells = ["'=1+1", "'@a", "'-2+3", "-2.5", "ok"]
    assert file.getvalue().decode().split() == ["'=h,n", *(f"{cell},-1.5" for cell in cells)]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packed_files(pack, small_blocks):
    assert rows_of(pack((CLEAN + BODY * 99).encode())) == ROWS * 100
