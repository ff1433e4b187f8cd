"""What spreadsheets, banks and instruments export: totals, merged headers, codes, odd dates."""

import io
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from reading.test_reading import column, opened, rows_of, said

from moonlet import MoonletError
from moonlet.io import blocks
from moonlet.io.reading import TableFile

HEADER = "city,units,price\n"
ROWS = [(["Oslo", "Rome", "Bern"][at % 3], 10 + 3 * at, 100.5 + 7.25 * at**2) for at in range(12)]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)


@pytest.mark.parametrize("block_bytes", [100, 10_000])
@pytest.mark.parametrize(
    "footer",
    [
        ",318,4874.5\n",
        "All,318,406.2\n",
        "Összesen,,4874.49\n",
        "Total (12 items),-,4874.5\n",
    ],
)
def test_a_footer_is_skipped_with_a_note(footer, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    file = opened(HEADER + BODY + footer)
    assert file.read().frame.rows() == ROWS and "line" in said(file)[0]


def test_totals_above_among_and_below_the_rows():
    assert rows_of(HEADER + "Total,318,4874.5\n" + BODY) == ROWS
    assert rows_of(HEADER + BODY + "Total,318,4874.5\nAverage,26.5,406\nSource: us,,\n") == ROWS
    assert rows_of(HEADER + BODY + "Source: a survey\n* provisional,,\n") == ROWS
    parts = "a,1,2\na,3,4\na Total,4,6\nb,5,6\nb Total,5,6\nc,1,1\nGrand Total,10,13\n"
    assert [row[0] for row in rows_of(HEADER + parts)] == list("aabc")


@pytest.mark.parametrize(
    "body",
    [
        BODY + "Average,20,300\n",
        "BP,2020,5\nTotal,2020,7\nShell,2020,4\nTotal,2021,8\n",
        "a,100,100\na,-100,-100\n" * 5 + "a,100,100\na,100,100\n",
        "a,1,1\nb,2,2\nc,3,3\n",
        "Minor damage,5,3\nTotal loss,5,3\n",
        "BP,280,67\nEni,94,33\nShell,316,103\nTotal,218,102\n",
        BODY + "Total,218,102\n",
        "a,1,2\nb,2,3\nTotal,3,5\n",
        "Mint,1,3.5\nHerbal,1,2.5\nMint Total,2,4.1\nPlain,1,2.0\nKids,3,2.2\n",
        BODY + "Oslo,318,4874.5\n",
        BODY + "this one is good and so on too,,\n",
        BODY + "Verdict: good,,\n",
        "Paris,unknown,unknown\n" + BODY,
        "Paris,absent,ill\n" + BODY,
        ",pending,not given\n" + BODY,
        "".join(f"a,{2**at},1\n" for at in range(14)),
        "".join(f"type: {at},,\n" for at in range(5)),
    ],
)
def test_rows_that_only_look_like_totals_or_notes_are_data(body):
    assert len(rows_of(HEADER + body, bad_rows="keep")) == body.count("\n")


def test_a_total_that_is_kept_is_pointed_out():
    file = opened(HEADER + BODY + "Total,300,4000\n")
    assert len(file.read()) == 13 and [note.code for note in file.notes] == ["kept_unproven_total"]


def test_a_name_that_adds_up_by_chance_is_kept_beside_a_real_total():
    body = "Mint,1,3\nHerbal,1,2\nMint Total,2,5\nPlain,1,2\nKids,3,2\n"
    assert len(rows_of(HEADER + body + "Total,8,14\n")) == 5


def test_an_average_above_a_total():
    assert rows_of(HEADER + BODY + "Average,26.5,406\nTotal,318,4874.5\n") == ROWS


@pytest.mark.parametrize("last", ["Total,318,4874.5\n", "All,318,4874.5\n", "\nParis,,\n"])
def test_a_level_that_the_model_knows_is_never_skipped(last):
    def count(levels):
        model, content = opened(HEADER + BODY), io.BytesIO((HEADER + BODY + last).encode())
        return len(TableFile(content, types=model.types, levels={"city": levels}).read())

    assert (count(["Oslo"]), count(["Total", "All", "Paris"])) == (12, 13)


@pytest.mark.parametrize("row", [",pcs,€", "name,[1],kg/m3", ",Stück,Kronen", ",-,years"])
def test_a_row_of_units_is_skipped(row):
    assert rows_of(f"{HEADER}{row}\n{BODY}") == ROWS


@pytest.mark.parametrize("name", ["price", None])
@pytest.mark.parametrize("index", [None, list("abcde"), pd.date_range("2024", periods=5)])
def test_a_saved_series_keeps_its_header(name, index):
    prices = [0.5, 2, 3.25, 4, 9]
    frame = opened(pd.Series(prices, index, name=name).to_csv()).read().frame
    assert frame[name or "0"].to_list() == prices


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("City,Sales,,Cost,\n,Q1,Q2,Q1,Q2", ["City", "Sales Q1", "Sales Q2", "Cost Q1", "Cost Q2"]),
        (",a,a,b,b\nc,min,max,min,max", ["c", "a min", "a max", "b min", "b max"]),
        ("Sales,,,,\nc,a,a,b,d", ["c", "a", "a (2)", "b", "d"]),
        ("c,2024,2023,2022,2021", ["c", "2024", "2023", "2022", "2021"]),
        ("c,2024-01,2024-02,2024-03,all", ["c", "2024-01", "2024-02", "2024-03", "all"]),
    ],
)
def test_headers(header, names):
    file = opened(header + "\n" + BODY.replace("\n", ",1.5,2\n"))
    assert (file.names, len(file.read())) == (names, len(ROWS))


def test_wavelengths_as_names_and_a_cell_of_two_lines_in_the_header():
    spectra = np.random.default_rng(0).random((9, 30)).round(3)
    rows = [400.5 + 1.93 * np.arange(30), *spectra]
    text = "".join(",".join(f"{x:.2f}" for x in row) + "\n" for row in rows)
    assert opened(text).names[0] == "400.50"
    file = opened('"the\ncity",units,price\n' + BODY)
    assert file.read().positions[0] == 0 and not said(file)


def test_a_first_row_of_readings_below_a_limit_is_not_units():
    file = opened(HEADER + "Paris,<0.5,<0.5\n" + BODY)
    assert len(file.read()) == 1 + len(ROWS) and "'<0.5'" in said(file)[0]


@pytest.mark.parametrize("cells", [["01234", "90210"], ["12345678901234567891", "2" * 20]])
def test_codes_keep_every_digit(cells):
    assert column(cells) == cells
    assert column(cells, numeric="a") == [float(cell) for cell in cells]


@pytest.mark.parametrize("odd", ["12 k", "1.2 M", "12.50 DR"])
def test_a_factor_or_sign_is_not_dropped_as_a_unit(odd):
    assert np.isnan(column([odd, *range(100, 130)])[0])
    with pytest.raises(MoonletError, match=f"line 2.*{odd}"):
        column([odd], opened("a,b\n12000,1\n"))


def test_values_in_an_unknown_form_are_announced():
    file = opened("a,b\n" + "".join(f"{at}:30 min,1\n" for at in range(30, 60)))
    assert "not numbers or dates in a known form: 'a'" in said(file)[0]


def test_accounting_formats_write_zero_as_a_dash():
    assert column([" $ 1,200.50 ", " $ (3.00)", " $ -   "]) == [1200.5, -3, 0]
    assert column([" 1.200,50 € ", " -   € ", "#NV"]) == [1200.5, 0, None]
    assert rows_of("a,b\n 1.50 , -   \n -   ,-\n") == [(1.5, 0), (0, None)]


def test_another_currency_than_in_training_is_pointed_out():
    assert "Several currencies" in said(opened("a,b\n€5,1\n", opened("a,b\n$4,1\n")))[0]


@pytest.mark.parametrize(
    "cell",
    [
        "01. Mrz 24 13:00",
        "1 de marzo de 2024 13:00",
        "1st March 2024 1:00\u202fPM",
        "2024年3月1日 13:00",
        "01MAR2024:13:00:00",
        "2024-03-01 14:00 CET",
        "2024/03/01 8:00:00 a.m. GMT-5",
        "2024-03-01 13:00:00,000",
    ],
)
def test_dates(cell):
    cells = [cell, "2024-03-01T13:00Z", "2024-03-01 13:00Z"]
    assert column(cells) == [datetime(2024, 3, 1, 13, tzinfo=UTC)] * 3


def test_two_digit_years_stay_together():
    def years(cells, model=None):
        return [day.year for day in column([f"25/03/{cell}" for cell in cells], model)]

    assert years(["38", "49", "50", "70", "85", "02"]) == [1938, 1949, 1950, 1970, 1985, 2002]
    assert years(["35", "49", "55"]) == [2035, 2049, 2055]
    assert years(["38", "02"], opened("a,b\n1935-01-31,1\n2004-01-31,2\n")) == [1938, 2002]


def test_a_short_year_may_come_first():
    cells = ["24-01-31", "24-02-15", "24-03-05"]
    with pytest.raises(MoonletError, match="or the year first"):
        column(cells)
    model = opened("a|b\n" + "|1\n".join(cells) + "|1\n", date_order="year")
    assert column(["25-01-13"], model) == [datetime(2025, 1, 13)]


def test_a_column_of_whole_numbers_settles_a_short_file():
    file = opened("a;b\n5.682;1\n", opened("a,b\n5682,1.5\n900,2\n"))
    assert file.read().frame.rows() == [(5682, 1)] and "a whole number" in said(file)[0]


def test_dates_that_lost_their_format():
    model = opened("a,b\n2024-01-31,1\n")
    assert column(["45322.5", "20240131"], model) == [datetime(2024, 1, 31, h) for h in (12, 0)]


def test_a_column_that_lost_its_values_is_pointed_out():
    file = opened("a,b\n,1\n,2\n,3\n", opened("a,b\n1,2\n"))
    assert said(file) == ["f has no value at all for 'a'."]
