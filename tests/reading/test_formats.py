"""Encodings, JSON, Parquet's rarer types, and folders."""

import gzip
import io
import json
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from reading.test_reading import CLEAN, ROWS, opened, rows_of, workbook

from moonlet import MoonletError, read_table
from moonlet.io import blocks
from moonlet.io.reading import TableFile
from moonlet.notes import COMMAND_LINE

POLISH = (
    "Gdańsk Poznań Toruń Częstochowa Elbląg Dąbrowa Świnoujście Grudziądz Jastrzębie Przemyśl "
    "Chełm Łomża Ostrołęka Oświęcim Dębica Żyrardów Kołobrzeg Wałbrzych Bolesławiec Cieszyń "
    "Kędzierzyn Będzin Żywiec Sącz Świdnica Kraków Rzeszów Tarnów Głogów Zamość Oleśnica"
)


def table_of(words):
    return "city,n\n" + "".join(f"{word},{n}\n" for n, word in enumerate(words * 10))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(
            ("cp1252", [word])
            for word in ["Tromsø", "Forlì", "°C", "£", "naïve", "Garðabær", "Größe", "São"]
        ),
        ("cp1252", ["Ø", "µg/m³", "±0.5", *(f"from £{n}" for n in range(50))]),
        ("cp1251", ["Москва"]),
        ("cp866", ["Москва", "Казань"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("gbk", ["北京"]),
        ("cp950", ["台北", "高雄"]),
        ("cp932", ["東京", "大阪", "①番"]),  # The circled digit is Windows' addition.
        ("cp949", ["서울특별시", "부산광역시"]),
        ("cp1250", POLISH.split()),
    ],
)
def test_a_code_page_is_detected_and_named(encoding, words):
    file = opened(table_of(words).encode(encoding))
    assert file.read().frame["city"].to_list() == words * 10
    (note,) = file.notes
    assert note.fields["word"] == words[0].split()[0] and "--encoding" in note.text(COMMAND_LINE)


def test_a_wrong_guess_shows_in_the_note_and_the_option_settles_it():
    content = table_of(["Gdańsk"]).encode("cp1250")
    assert "'Gdañsk'" in str(opened(content).notes[0])
    file = opened(content, encoding="cp1250")
    assert file.read().frame["city"][0] == "Gdańsk" and not file.notes
    with pytest.raises(MoonletError, match=r"line 2.*not text in utf-8.*encoding="):
        opened(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_needs_no_note(encoding):
    file = opened(table_of(["São", "Łódź"]).encode(encoding))
    assert file.read().frame["city"][1] == "Łódź" and not file.notes


def test_a_code_page_far_down_a_file_is_named_too(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)
    content = (table_of(["Oslo"] * 50) + "Köln,1\n").encode("cp1252")
    file = opened(content)
    file.read()
    assert file.notes[0].fields["word"] == "Köln"
    file = opened(content)
    assert {part.notes[0].fields["encoding"] for part in file.parts(1000)} == {"cp1252"}


RECORDS = [dict(zip(["size", "city", "price"], row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAME_AS_CLEAN = {
    "array": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "lines": LINES,
    "indented records": "\r\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "as text": json.dumps([{key: str(cell) for key, cell in each.items()} for each in RECORDS]),
    "UTF-16": json.dumps(RECORDS).encode("utf-16"),
    "BOM": LINES.encode("utf-8-sig"),
    "gzip": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("block_bytes", [7, 10_000])
@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_json_gives_what_csv_does(content, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    frame = opened(content).read().frame
    assert (frame.columns, frame.rows()) == (["size", "city", "price"], ROWS)


def test_json_below_a_comment_or_in_a_markdown_fence():
    assert rows_of("// sales [1\n" + LINES) == rows_of(f"```json\n{LINES}```") == ROWS


def test_one_record_is_matched_to_a_model_by_name():
    model = opened("size;city;price\n1,5;Oslo;2\n")
    assert rows_of('{"price": 1.125, "city": 7, "size": null, "x": []}', model) == [
        (None, "7", 1.125)
    ]


def test_json_with_gaps_late_keys_dates_and_lists():
    file = opened('{"a": NaN, "tags": [1]}\n{}\n{"a": "$2", "day": "31 Jan 2024", "tags": 3}')
    assert file.read().frame.rows() == [(None, None), (None, None), (2, datetime(2024, 1, 31))]
    assert "'tags'" in str(file.notes[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES[:-5], "record 3 is not valid JSON"),
        (json.dumps(RECORDS)[:-1], "cut short"),
        ('[{"a": 1}, 2]', "record 2 is not an object"),
        ('{"a": {"0": 1, "1": 2}}', "JSON is read as records"),
        ("[]", "no records"),
        ('{"a": "\\ud800"}', "half a character"),
        ('{"\\ud800": 1}', "half a character"),
        ('{"a": ' + "[" * 10, "not valid JSON"),
    ],
    ids=range(8),
)
def test_broken_json(content, message):
    with pytest.raises(MoonletError, match=message):
        rows_of(content)


def as_parquet(cells):
    table = (
        pa.table({"a": cells})
        if isinstance(cells, pa.Array)
        else pa.table(pd.DataFrame({"a": cells}))
    )
    parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def through_parquet(cells, **options):
    return [row[0] for row in rows_of(as_parquet(cells), **options)]


@pytest.mark.parametrize("unit", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "min"])
def test_a_period_is_its_start(unit):
    periods = pd.PeriodIndex(["1965-03-02", "2024-01-31", "2024-11-05"], freq=unit)
    assert through_parquet(periods) == list(periods.start_time)


def test_rare_arrow_types():
    assert through_parquet(pa.array(['{"k": 1}', None], pa.json_())) == ['{"k": 1}', None]
    decimals = pa.array([Decimal("-2.25"), None], pa.decimal256(76, 38))
    assert through_parquet(decimals) == [-2.25, None]


def test_a_half_hour_zone_reads_as_in_a_text_file(monkeypatch):
    moments = ["2024-01-01T10:00+05:30", "2024-01-02T01:00+05:30"]
    content = as_parquet(pd.to_datetime(moments))
    assert rows_of(content) == rows_of("\n".join(["a", *moments]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MoonletError, match="pip install pyarrow"):
        rows_of(content)


def test_parquet_text_is_a_number_only_if_one_format_wrote_it():
    for versions in ["1.10", "1.1", "1.2"], ["2.9", "2.20"]:
        assert through_parquet(versions) == versions
    assert through_parquet(["1.10", "1.2"], numeric="a") == [1.1, 1.2]
    assert through_parquet(["1.10", "1.25", "3"]) == [1.1, 1.25, 3]
    assert through_parquet(["1.0", "1.25", "1.5"]) == [1, 1.25, 1.5]


def test_a_folder_reads_every_table_and_names_what_it_leaves_out(tmp_path):
    (tmp_path / "a.XLSM").write_bytes(workbook(s=[list(RECORDS[0]), *ROWS]))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "c.jsonl").write_text(LINES)
    for name in "b.csv.bak", "about.json", "_SUCCESS":
        (tmp_path / name).write_text(CLEAN)
    file = TableFile(tmp_path)
    assert file.read().frame.rows() == ROWS * 3
    assert file.notes[0].fields["names"] == ["about.json", "b.csv.bak"]


def delta_table(folder, *commits, first=0):
    (folder / "_delta_log").mkdir(parents=True)
    for number in range(3):
        pl.DataFrame({"a": [number]}).write_parquet(folder / f"part {number}.parquet")
    for version, actions in enumerate(commits, first):
        text = "\n".join(map(json.dumps, actions))
        (folder / f"_delta_log/{version:020}.json").write_text(text)
    return folder


def action(verb, number, **more):
    return {verb: {"path": f"part%20{number}.parquet", "partitionValues": {"year": "2024"}, **more}}


def test_a_delta_table_is_its_latest_version(tmp_path):
    commits = [action("add", 0), action("add", 1)], [action("remove", 0), action("add", 2)]
    delta_table(tmp_path / "lake", *commits)
    assert (
        read_table(tmp_path / "lake").rows()
        == read_table(tmp_path).rows()
        == [(1, 2024), (2, 2024)]
    )


def test_a_delta_table_whose_early_log_is_in_a_checkpoint(tmp_path):
    log = delta_table(tmp_path, [action("remove", 0)], first=11) / "_delta_log"
    with pytest.raises(MoonletError, match="version 0 is missing"):
        read_table(tmp_path)
    add = pa.struct({"path": pa.string(), "partitionValues": pa.map_(pa.string(), pa.string())})
    checkpoint = pa.Table.from_pylist([action("add", 0), action("add", 1)], pa.schema({"add": add}))
    parquet.write_table(checkpoint, log / f"{10:020}.checkpoint.parquet")
    (log / "_last_checkpoint").write_text('{"version": 10}')
    assert read_table(tmp_path).rows() == [(1, 2024)]


@pytest.mark.parametrize(
    "actions",
    [
        [action("add", 0, deletionVector={"cardinality": 1}), action("remove", 0)],
        [{"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}],
        [{"protocol": {"readerFeatures": ["somethingNew"]}}],
        [{"add": {"path": "../other.parquet"}}],
    ],
)
def test_a_delta_table_that_cannot_be_read_rightly_is_refused(actions, tmp_path):
    with pytest.raises(MoonletError, match="a Delta table that uses"):
        read_table(delta_table(tmp_path, [action("add", 0)], actions))


@pytest.mark.parametrize("url", ["https://example.invalid/a.csv", Path("s3://bucket/a.parquet")])
def test_a_url_is_told_apart_from_a_missing_file(url):
    with pytest.raises(MoonletError, match="is a URL"):
        read_table(url)


@pytest.mark.parametrize("cells", [[True, False], [True], [False, None], [None, True, False]])
def test_a_long_boolean_column_in_parquet_is_a_category(cells, tmp_path):
    pl.DataFrame({"n": range(600 * len(cells)), "paid": cells * 600}).write_parquet(tmp_path / "t")
    expected = [None if cell is None else str(cell).lower() for cell in cells]
    assert read_table(tmp_path / "t")["paid"].to_list() == expected * 600
