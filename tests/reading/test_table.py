import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from moonlet import MoonletError
from moonlet.data.frames import as_table
from moonlet.data.spelling import UNSEEN, match_levels

NAN = np.nan
NOON_IN_OSLO = datetime(1970, 1, 2, 12, tzinfo=UTC).astimezone(timezone(timedelta(hours=1)))
# name: (cells, type, values)
COLUMNS = {
    "float": ([1.5, None, np.inf], "number", [1.5, NAN, np.inf]),
    "nan": ([NAN, 2.0, 3.0], "number", [NAN, 2, 3]),
    "int": ([1, None, 3], "number", [1, NAN, 3]),
    "decimal": ([Decimal("1.50"), None, Decimal("2.00")], "number", [1.5, NAN, 2]),
    "duration": ([timedelta(minutes=1), None, timedelta(0)], "number", [60, NAN, 0]),
    "numerals": (["1.5", "?", " 2 "], "number", [1.5, NAN, 2]),
    "bool": ([True, None, False], "category", ["true", None, "false"]),
    "text": (["e\u0301 ", None, "None"], "category", ["é", None, "None"]),
    "region": (["EU", "NA", "APAC"], "category", ["EU", "NA", "APAC"]),
    "colour": (["red", "NA", "blue"], "category", ["red", None, "blue"]),
    "date": ([date(1970, 1, 2), None, date(1969, 12, 31)], "date", [86400, NAN, -86400]),
    "zoned": ([NOON_IN_OSLO, None, NOON_IN_OSLO], "date", [129600, NAN, 129600]),
    "written": (["13/01/1970", None, "02/01/1970"], "date", [12 * 86400, NAN, 86400]),
    "time": ([time(1, 30), None, time(0)], "time", [5400, NAN, 0]),
    "nothing": ([None, None, None], "empty", [NAN] * 3),
}
CELLS = {name: cells for name, (cells, _, _) in COLUMNS.items()}
BACKENDS = {
    "dict": lambda cells: cells,
    "records": lambda cells: pd.DataFrame(cells, dtype=object).to_dict("records"),
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
    "rows": lambda cells: list(zip(*cells.values(), strict=True)),
}


def values(table, name):
    return table.labels(name) if name in table.levels else table.column(name)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_gives_the_same_columns(backend, repeats):
    data = BACKENDS[backend]({name: cells * repeats for name, cells in CELLS.items()})
    trained = as_table(data)
    for table in trained, as_table(data, trained.types, trained.conventions):
        for name, (_, kind, expected) in zip(table.types, COLUMNS.values(), strict=True):
            assert table.types[name] == kind, name
            assert_array_equal(values(table, name), expected * repeats, name)


@pytest.mark.parametrize("backend", ["dict", "pandas", "pandas nullable", "polars", "arrow"])
def test_numbers_become_the_categories_that_a_model_expects(backend):
    cells = {"a": [1.0, None, 2.5], "b": [7, 8, 2**60 + 1], "c": ["007", "1", "1.0"]}
    table = as_table(BACKENDS[backend](cells), dict.fromkeys("cab", "category"))
    assert table.levels == {
        "c": ["007", "1", "1.0"],
        "a": ["1", "2.5"],
        "b": [str(2**60 + 1), "7", "8"],
    }


def test_an_unseen_level_matches_only_when_the_match_is_unique():
    known = ["007", "Aa", "Oslo", "aa", "true"]
    levels = ["7", "OSLO", "AA", "aa", "1", "Rome"]
    assert match_levels(levels, known).tolist() == [0, 2, UNSEEN, 3, 4, UNSEEN, -1]


def test_a_categorical_dtype_is_a_category_whatever_it_holds():
    for frame in (
        pd.DataFrame({"zip": pd.Categorical([10, 2, None])}),
        pl.DataFrame({"zip": ["10", "2", None]}, schema={"zip": pl.Categorical}),
    ):
        assert as_table(frame).labels("zip").tolist() == ["10", "2", None]
    assert as_table(np.eye(2), categorical=["2"]).levels == {"column 2": ["0", "1"]}


def test_na_keeps_its_training_meaning_in_a_single_row():
    trained = as_table({name: CELLS[name] for name in ("region", "colour")})
    row = as_table({"region": ["NA"], "colour": ["NA"]}, trained.types, trained.conventions)
    assert row.levels == {"region": ["NA"], "colour": []}


def test_columns_match_by_name_in_any_order_and_case():
    types = {"Size": "number", "age": "number"}
    table = as_table(pd.DataFrame({"extra": [[1]], "AGE ": [3], "size": [2]}), types)
    assert table.types == types and table.numbers.tolist() == [[2, 3]]
    assert as_table(pl.DataFrame({"age": [3], "Size": [2]}), types).numbers.tolist() == [[2, 3]]
    assert as_table(np.array([[2, 3]]), types).numbers.tolist() == [[2, 3]]
    with pytest.raises(MoonletError, match=r"no column 'Size'.*Did you mean 'sise'"):
        as_table({"sise": [2], "age": [3]}, types)
    with pytest.raises(MoonletError, match=r"3 columns.*needs 2"):
        as_table(np.ones((1, 3)), types)


def test_integer_column_names_follow_their_columns():
    frame = pd.DataFrame([[1.0, "a", 5.0]])
    trained = as_table(frame)
    assert as_table(frame[[2, 0, 1]], trained.types).numbers.tolist() == [[1, 5]]


def test_take_and_select():
    table = as_table(CELLS).select(["text", "int", "bool", "float"]).take(np.array([2, 0]))
    assert table.numbers.tolist() == [[3, np.inf], [1, 1.5]]
    assert table.labels("bool").tolist() == ["false", "true"]
    again = as_table(table, {"INT": "category", "float": "number"})
    assert again.labels("INT").tolist() == ["3", "1"]


def test_a_float_array_is_shared_and_loads_no_polars():
    array = np.array([[1, NAN, NAN], [2, NAN, 3]], np.float32)
    table = as_table(array)
    assert table.numbers is array and list(table.types.values()) == ["number", "empty", "number"]
    program = (
        "import sys, numpy; from moonlet.data.frames import as_table;"
        "as_table(numpy.eye(2)); sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "more than one column named 'a'"),
        ({"a": ["1.5", "2.5", "3", "4,5"]}, "row 3 .* has '4,5'"),
        ({"a": ["01/02/2024"]}, "day or the month"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        (pd.DataFrame({"a": [[1], [2]]}), "one number, date or text"),
        (pl.DataFrame({"a": [[1], [2]]}), "one number, date or text"),
        (np.ones((2, 2), complex), "Complex"),
        (np.ones(3), "2D"),
        ([[1, 2], [3]], "equal length"),
        (np.ones((0, 2)), "empty"),
        (pd.DataFrame(), "empty"),
        ("data.csv", "read_table"),
    ],
)
def test_bad_input_names_its_cause(data, message):
    with pytest.raises(MoonletError, match=message):
        as_table(data)
