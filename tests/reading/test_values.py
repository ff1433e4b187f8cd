"""Words among numbers, times, zones and containers, and that a file and its frame agree."""

import io
from datetime import UTC, datetime, time, timedelta
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reading.test_reading import column, opened, said

from moonlet import MoonletError, read_table
from moonlet.data.frames import as_table
from moonlet.data.names import find_column
from moonlet.data.schema.dates import parse_dates
from moonlet.data.schema.numbers import parse_numbers
from moonlet.data.spelling import UNSEEN, match_levels
from moonlet.data.words import tag_of, tags_in
from moonlet.io import blocks
from moonlet.notes import COMMAND_LINE

pytestmark = pytest.mark.filterwarnings("ignore::moonlet.MoonletWarning")
COUNTS = [str(n) for n in range(1, 41)]


def file_of(cells):
    return "a|b\n" + "".join(f"{cell}|1\n" for cell in cells)


def later(training, cells):
    """The values of `cells` for a model of `training`."""
    trained = as_table({"a": training})
    return as_table({"a": cells}, trained.types, trained.conventions).column("a").tolist()


def test_numbers_are_read_as_python_reads_them():
    random = Random(0)
    values = [random.uniform(-1, 1) * 10 ** random.randrange(-3, 15) for _ in range(2000)]
    assert parse_numbers([f"${value:,}" for value in values], "point").tolist() == values
    swapped = [f"{value:,} kg".translate(str.maketrans(",.", ".,")) for value in values]
    assert parse_numbers(swapped, "comma", "kg").tolist() == values
    assert np.isnan(parse_numbers(["1_000", "012,345", "1,23", "5 kg", "1\0002"], "point")).all()


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S", "%a, %B %d, %Y %I:%M %p", "%FT%T.%f"])
def test_dates_are_read_as_strptime_reads_them(form):
    random, form = Random(0), form.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    moments = (datetime(1900, 1, 1) + timedelta(random.uniform(0, 70_000)) for _ in range(1000))
    cells = [moment.strftime(form) for moment in moments]
    assert parse_dates(cells, "day").clock.tolist() == [datetime.strptime(c, form) for c in cells]
    impossible = ["29/02/2023", "31/04/2024", "0/1/2024", "1/1/2024 13:00 pm", "1/1/2024 10:61"]
    assert np.isnat(parse_dates(impossible, "day").clock).all()


@pytest.mark.parametrize("word", [">20", "V56", "bhp", "No home", "17.3 km/kg"])
def test_a_word_among_numbers_is_kept_and_named(word):
    cells = [*(f"{n} kmpl" if "/" in word else n for n in COUNTS), word, word.upper(), "n/a"]
    file = opened(file_of(cells))
    frame = as_table({"a": cells})
    for table in file.read().table, frame:
        assert table.column("a")[:40].tolist() == list(range(1, 41))
        assert tags_in(table.column("a")[39:]).tolist() == [-1, tag_of(word), tag_of(word), -1]
    assert file.notes == frame.notes and repr(word) in said(file)[0]


def test_a_word_far_down_a_file(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)
    file = opened(file_of([*COUNTS * 10, "late"]))
    assert file.read().table.spellings == {"a": {"late"}} and "'late'" in said(file)[0]


@pytest.mark.parametrize("word", [" bhp", ">20", "No home"])
def test_a_new_word_is_a_gap_with_a_note(word):
    training, cells = [f"{n} bhp" for n in COUNTS], ["7 bhp", word]
    trained = as_table({"a": training})
    frame = as_table({"a": cells}, trained.types, trained.conventions)
    file = opened(file_of(cells), opened(file_of(training)))
    for table in file.read().table, frame:
        assert_array_equal(table.column("a"), [7, np.nan])
    assert file.notes == frame.notes and repr(word.strip()) in said(file)[0]


@pytest.mark.parametrize("cells", [["lots"], ["a", "b", "1"], ["1 kg", "12 lb"], ["1", "1O0"]])
def test_a_column_of_words_or_a_number_in_another_form_is_no_gap(cells):
    training = [f"{n} kg" for n in COUNTS]
    assert np.isnan(later([*training, ">40"], cells)).any()
    with pytest.raises(MoonletError, match="should hold numbers"):
        later(training, cells)
    with pytest.raises(MoonletError, match="is not a number"):
        column(cells, opened(file_of(training)))


def test_a_column_of_codes_is_a_category_and_the_advice_works():
    cells = [*COUNTS * 5, "250.01", "V56", "E878"]
    file = opened(file_of(cells))
    assert file.types["a"] == "category" and "--numeric" in file.notes[0].text(COMMAND_LINE)
    assert column(cells, numeric="a")[-3] == 250.01


@pytest.mark.parametrize(
    "form", ["{:,} mi.", "{}bhp", "{} sq. ft.", "{} miles or so", '"{}"""', "{} g/m2"]
)
def test_numeric_reads_any_unit(form):
    cells = [form.format(117_070 + n) for n in range(30)]
    assert column([*cells, "12 km"], numeric="a", decimal="point")[0] == 117_070


@pytest.mark.parametrize("unit", [" m2", " ft3", " l/100 km", "cc", "bhp"])
def test_a_usual_unit_may_have_digits_or_no_space(unit):
    cells = [f"{n}.5{unit}" for n in COUNTS]
    assert column(cells) == later(cells, cells) == [n + 0.5 for n in range(1, 41)]
    assert opened(file_of(cells)).conventions["units"] == {"a": unit.strip()}


def test_durations_keep_their_nanoseconds():
    assert as_table({"a": np.array([350, 999], "m8[ns]")}).column("a").tolist() == [350e-9, 999e-9]


def test_arrow_extension_types_in_pandas():
    texts = ['{"a": 1}', "[]"]
    frame = pa.table({"a": pa.array(texts, pa.json_())}).to_pandas(types_mapper=pd.ArrowDtype)
    assert as_table(frame).labels("a").tolist() == texts


def test_a_saved_series_of_text_keeps_its_header():
    file = opened(pd.Series(list("abca"), name="grade").to_csv())
    assert file.read().frame.to_dict(as_series=False) == {"grade": list("abca")}


def test_a_unit_may_be_singular():
    assert column(["1 year", "2 years", "10 years"]) == [1, 2, 10]


def test_times_with_dots_and_durations():
    assert column(["18.00.00", "10.11.12", "9.30.00", ""])[:3] == [
        time(18),
        time(10, 11, 12),
        time(9, 30),
    ]
    assert column(["18.01.02", "10.11.12"])[0] == datetime(2002, 1, 18)
    assert column(["3.10.12", "3.11.14"]) == ["3.10.12", "3.11.14"]
    cells = ["30:00:00", "0:01:30.5", "-1:00:00", "1 days 06:00:00", "-1 day, 23:00:00"]
    assert column(cells) == [108_000, 90.5, -3600, 108_000, -3600]
    assert later([timedelta(hours=30), timedelta(0)], ["10:00:00"]) == [36_000]


def test_a_percentage_does_not_depend_on_the_other_rows():
    for others in [], ["0.5"], ["150"], ["3%"]:
        assert later(["12%", "40%"], ["0.25", *others])[0] == 0.25
        assert later(["12%", "40%"], ["25%", *others])[0] == 25
    file = opened(file_of(["12%"] * 300 + ["1"]))
    assert file.read().table.numbers[[0, -1], 0].tolist() == [12, 1] and "%" in said(file)[0]


@pytest.mark.parametrize("backend", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_zone_on_one_side_only_shifts_nothing(backend):
    bare = [datetime(2024, 1, 15, 9), datetime(2024, 7, 15, 9)]
    zoned = [moment.replace(tzinfo=ZoneInfo("Europe/Oslo")) for moment in bare]
    for training in bare, zoned:
        trained = as_table(backend({"a": training}))
        for cells in bare, zoned, [*map(str, bare)], [*map(str, zoned)]:
            table = as_table(backend({"a": cells}), trained.types, trained.conventions)
            assert_array_equal(table.numbers, trained.numbers)
    in_utc = [moment.astimezone(UTC) for moment in zoned]
    assert later(zoned, in_utc) == [moment.timestamp() for moment in zoned]


@pytest.mark.parametrize(
    ("training", "doubtful", "proof", "value"),
    [
        ("25/04/2024", "03/04/2024", "04/2{}/2024", datetime(2024, 3, 4)),
        ("2.5", "1,500", "2,{}", 1.5),
    ],
)
def test_a_slip_does_not_overrule_the_convention_of_training(training, doubtful, proof, value):
    model, cells = opened(file_of([training])), [doubtful, *map(proof.format, range(3))]
    with pytest.raises(MoonletError, match=f"line 2.*{doubtful}.*Say which"):
        column(cells[:3], model)
    file = opened(file_of(cells), model)
    assert file.read().frame["a"][0] == value
    assert [note.code for note in file.notes] == ["other_convention"]


def test_a_file_remembers_its_offset():
    model = opened(file_of(["2024-01-15 09:00+05:30"]))
    table = opened(file_of(["2024-01-15 09:00"]), model).read().table
    assert table.numbers[0, 0] == datetime(2024, 1, 15, 3, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("known", [["no", "yes"], ["N", "Y"], ["false", "true"], ["0", "1"]])
def test_yes_and_no_have_many_spellings(known):
    answers = ["No", "YES", "n", "y", "false", "TRUE", "0", "1.0"]
    assert match_levels(answers, known)[:-1].tolist() == [0, 1] * 4


def test_north_is_not_no():
    assert match_levels(["no", "0"], ["E", "N", "S", "W"])[:-1].tolist() == [UNSEEN] * 2


WAITS = np.array([90, 3600], "m8[s]").astype("m8[ns]")
DAYS = np.array(["1970-01-02", "1970-01-03"], "M8[ns]")


@pytest.mark.parametrize(
    "data",
    [
        {"day": DAYS, "wait": WAITS},
        {"day": list(DAYS), "wait": list(WAITS)},
        {"day": pd.DatetimeIndex(DAYS), "wait": pd.Series(WAITS)},
        {"day": pl.Series(DAYS), "wait": pa.array(WAITS)},
        np.rec.fromarrays([DAYS, WAITS], names=["day", "wait"]),
        pa.record_batch({"day": DAYS, "wait": WAITS}),
        pd.DataFrame({"day": pd.period_range("1970-01-02", periods=2), "wait": WAITS}),
    ],
    ids=range(7),
)
def test_containers_keep_names_dates_and_durations(data):
    assert as_table(data).types == {"day": "date", "wait": "number"}
    table = as_table(data, {"wait": "number", "day": "date"})
    assert table.numbers.tolist() == [[90, 86_400], [3600, 172_800]]


@pytest.mark.parametrize("keys", [[2**53, 2**53 + 1], [-(2**60) - 1, -(2**60)]])
def test_long_integers_keep_every_digit(keys, tmp_path):
    cells = {"a": keys, "b": [0.5, 1.5]}
    pd.DataFrame(cells).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame(cells).to_csv(tmp_path / "a.csv", index=False)
    frames = [backend(cells) for backend in (dict, pd.DataFrame, pl.DataFrame, pa.table)]
    for data in *frames, *map(read_table, tmp_path.iterdir()), np.array([keys]).T:
        table = as_table(data)
        assert table.labels(next(iter(table.types))).tolist() == list(map(str, keys))


CELLS = {
    "short years": "13/01/{}",
    "unit": "{}.5 kg",
    "unit that may be a factor": "{}.5 m",
    "multiplier": "{} k",
    "currency": "$1,2{}.50",
    "percent": "{}%",
    "small percent": "0.{}%",
    "decimal comma": "1.2{},5",
    "duration": "{}:00:00",
    "dotted time": "18.00.{}",
    "zone": "2024-01-15 09:{}+05:30",
    "leading zeros": "00{}",
}
SAME_FILES = {name: [*map(form.format, range(30, 60)), "n/a"] for name, form in CELLS.items()} | {
    "words": [*(f"{n},5 kg" for n in COUNTS), ">40", ">40", "3 lb", "-"],
    "codes": ["EU", "NA", "APAC", ""],
    "NA is missing": ["red", "NA", "blue"],
    "NA among few codes": ["1", "2", "3+", "NA"] * 20,
}


@pytest.mark.parametrize("cells", SAME_FILES.values(), ids=SAME_FILES)
def test_read_table_gives_the_table_of_its_file(cells):
    text = file_of(cells)
    frame = as_table(read_table(io.BytesIO(text.encode())))
    for table in opened(text).read().table, opened(text, frame).read().table:
        assert (table.types, table.levels) == (frame.types, frame.levels)
        assert_array_equal(table.codes, frame.codes)
        assert_array_equal(table.numbers, frame.numbers)
        assert_array_equal(tags_in(table.numbers), tags_in(frame.numbers))


def test_each_interface_hears_its_own_options_and_positions():
    with pytest.raises(MoonletError, match="no column 9: positions run from 0 to 1"):
        find_column(9, ["a", "b"])
    with pytest.raises(MoonletError, match="from 0 to 1") as caught:
        find_column("price", ["column 1", "column 2"])
    assert "--" not in str(caught.value) and "--header-row" in caught.value.text(COMMAND_LINE)
    (note,) = as_table([[1, "Aa"], [2, "aa"]]).notes
    assert str(note).startswith("Column 1 ") and note.text(COMMAND_LINE).startswith("Column 2 ")
