import polars as pl
import pytest

from moonlet import load

pytestmark = pytest.mark.usefixtures("folder")
FAST = "train houses.csv --preset fast"


def test_it_says_what_it_read_chose_and_scored(moonlet):
    code, out, err = moonlet(f"{FAST} --target PRICE")
    assert code == 0
    assert "300 rows, 4 columns (3 number, 1 category)" in out
    assert "'price' by regression: the target is numbers with fractions" in out
    assert "guess the mean" in out and "no better" not in out
    assert "Left out 'id'" in err and "--use" in err


def test_the_default_name_replaces_nothing_and_a_seed_repeats_the_model(moonlet, folder):
    names = [moonlet(f"{FAST} --target price --json").json["model"] for _ in range(2)]
    assert names == ["houses.moonlet", "houses-2.moonlet"]
    assert (folder / names[0]).read_bytes() == (folder / names[1]).read_bytes()
    moonlet(f"{FAST} --target price --seed 1 --out {names[1]}")
    assert (folder / names[0]).read_bytes() != (folder / names[1]).read_bytes()


@pytest.mark.parametrize(
    ("options", "columns", "method"),
    [
        ("--use id --ignore city", ["id", "area"], "held-out rows"),
        ("--ignore id,CITY --time-limit 5", ["area"], "held-out rows"),
        ("--group id", ["area", "city"], "held-out groups"),
        ("--time-column id", ["area", "city"], "the latest rows"),
    ],
)
def test_the_part_each_column_plays(moonlet, options, columns, method):
    result = moonlet(f"{FAST} --target 4 --json {options}").json
    assert (result["columns"], result["score"]["method"]) == (columns, method)


def test_a_test_file_is_scored_as_evaluate_scores_it(moonlet, houses):
    houses[:200].write_csv("first.csv")
    houses[200:].write_csv("last.csv", separator=";", decimal_comma=True)
    score = moonlet("train first.csv --target price --preset fast --test last.csv --json").json
    again = moonlet("evaluate first.moonlet last.csv --json").json["score"]
    assert score["score"]["rows"] == again["rows"] == 100
    assert score["score"]["rmse"] == pytest.approx(again["rmse"]) and again["r2"] > 0.9


def test_an_ignored_column_may_be_broken_and_a_saved_index_can_be_used(moonlet, houses, folder):
    days = pl.Series("day", ["03/04/2024"] * 299 + ["soon"])
    text = houses.with_columns(days).write_csv().removeprefix("id")
    (folder / "houses.csv").write_text(text)
    assert moonlet(f"{FAST} --target price").code == 1
    result = moonlet(f"{FAST} --target price --ignore day --use 1 --json").json
    assert result["columns"] == ["column 1", "area", "city"]


def test_rows_with_no_target_and_a_giveaway_are_reported(moonlet, houses):
    gappy = pl.when(pl.col("id") >= 3).then("price")
    houses.with_columns(gappy, tax=pl.col("price") / 5).write_csv("houses.csv")
    houses[:5].with_columns(gappy, tax=1).write_csv("test.csv")
    err = moonlet(f"{FAST} --target price --test test.csv").err
    assert "Left out 3 rows of test.csv with no 'price'" in err
    assert "Left out 3 rows with no 'price'" in err
    assert "'tax' alone all but gives the target away" in err and "--ignore" in err


def test_no_header_and_whole_numbers_as_classes(moonlet, houses):
    coded = houses.select((pl.col("city") == "Oslo").cast(int), "area", "price")
    coded.write_csv("houses.csv", include_header=False)
    coded.drop("city").write_csv("new.csv", include_header=False)
    assert moonlet(f"{FAST} --target 1 --task regression --json").json["task"] == "regression"
    assert moonlet(f"{FAST} --target 1 --out m --json").json["task"] == "classification"
    rows = moonlet("predict m new.csv").rows
    assert rows == moonlet("predict m houses.csv").rows
    assert (pl.Series([int(row["prediction"]) for row in rows]) == coded["city"]).mean() > 0.95


def test_a_model_in_an_input_folder_can_be_replaced(moonlet):
    assert moonlet("train . --target price --preset fast --out price").code == 0


def test_reports(moonlet, folder):
    assert moonlet(f"{FAST} --target price --report a.html").code == 0
    assert moonlet("evaluate city houses.csv --report b.html").code == 0
    assert "area" in (folder / "a.html").read_text() and "Oslo" in (folder / "b.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FAST} --target prize", "Did you mean 'price'?"),
        (f"{FAST} --target city --out other.csv", "is for tables"),
        (f"{FAST} --target city --task regression", "holds text"),
        (f"{FAST} --target price --ignore price", "is the target"),
        (f"{FAST} --target price --out absent/m", "no folder"),
        (f"{FAST} --target price --out ./houses.csv", "is an input"),
        (f"{FAST} --target price --out m --report m", "two outputs"),
        (f"{FAST} --target price --test ./houses.csv", "another file"),
        (f"{FAST} --target price --checkpoint houses.csv", "is an input"),
        (f"{FAST} --target price --seed -1", "seed"),
        ("train absent.csv --target a", "No such file"),
        ("train price --target a", "is a Moonlet model"),
        ("predict houses.csv price", "not a Moonlet model"),
        ("predict price houses.csv --out price", "is an input"),
        ("predict price . --out new.csv", "in an input folder"),
        ("predict price houses.csv --out p.xlsx", "written as CSV"),
        ("predict price houses.csv --interval 90", "such as 0.9"),
        ("predict city houses.csv --interval 0.9", "for regression"),
        ("predict price houses.csv --keep aera", "Did you mean 'area'?"),
        ("evaluate price houses.csv --target area", "an input of the model"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(moonlet, folder, trained, line, message):
    code, out, err = moonlet(line)
    assert code == 1 and message in err and err.count("\n") == 1 and "Saved" not in out
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == trained


def test_the_test_file_needs_no_id_column(moonlet, houses):
    houses.drop("id").head(50).write_csv("test.csv")
    result = moonlet("train houses.csv --target price --preset fast --test test.csv --json")
    assert result.json["score"]["rows"] == 50


def test_streamed_with_a_report_and_a_checkpoint(moonlet, folder):
    line = "train houses.csv --target price --preset fast --stream --checkpoint saved --json"
    assert moonlet(f"{line} --report page.html").json["score"]["r2"] > 0.9
    assert "houses.csv" in (folder / "page.html").read_text()


def test_rows_in_order_of_date_are_scored_on_the_latest(moonlet, houses):
    houses.with_columns(sold=pl.int_range(300, 0, -1).cast(pl.Date)).write_csv("dated.csv")
    train = "train dated.csv --target price --preset fast --json"
    found, plain = moonlet(train).json, moonlet(f"{train} --no-time-column").json
    assert (found["score"]["method"], found["score"]["rows"]) == ("the latest rows", 60)
    assert "in order of 'sold'" in found["notes"][-1] and "--no-time-column" in found["notes"][-1]
    assert plain["score"]["method"] == "held-out rows"
    assert "cannot go together" in moonlet(f"{train} --no-time-column --time-column sold").err


def test_several_targets_from_training_to_export(moonlet, houses, folder):
    houses.with_columns(tax=pl.col("area") / 100).write_csv("two.csv")
    houses[:50].with_columns(tax=pl.col("area") / 100).write_csv("test.csv")
    train = "train two.csv --target price --target tax --preset fast --test test.csv --json"
    result = moonlet(train).json
    assert (result["target"], result["columns"]) == (["price", "tax"], ["area", "city"])
    again = moonlet("evaluate two.moonlet test.csv --json").json["score"]
    assert result["score"]["r2"] == pytest.approx(again["r2"]) and again["r2"] > 0.9
    assert moonlet("predict two.moonlet houses.csv --out new.csv").code == 0
    predicted = pl.read_csv("new.csv")
    assert (predicted["prediction_tax"] / (houses["area"] / 100) - 1).abs().median() < 0.05
    assert (predicted["prediction_price"] / houses["price"] - 1).abs().median() < 0.1
    assert moonlet("export two.moonlet --out two.h").code == 0
    assert "tax" in (folder / "two.h").read_text()


@pytest.mark.parametrize(
    ("line", "option"),
    [
        (f"{FAST} --target price --seed 1 --seed=2", "--seed"),
        (f"{FAST} --target price --json --json --group id --group city", "--group"),
        ("predict m.moonlet houses.csv --separator , --separator ,", "--separator"),
        ("export m.moonlet --out a.h --out b.h", "--out"),
    ],
)
def test_an_option_with_one_value_cannot_be_repeated(moonlet, line, option):
    code, _, err = moonlet(line)
    assert code == 2 and f"{option} takes one value, but was given 2 times" in err


def test_a_later_preset_overrules_an_earlier_one(moonlet):
    assert moonlet("train houses.csv --target price --preset best --preset fast --out m").code == 0
    assert load("m").preset == "fast"


def test_text_is_found_or_named(moonlet, folder):
    moods = ["poor", "fine"] * 40
    rows = [f"a {mood} day {n},{1000 + n * 7},{mood}" for n, mood in enumerate(moods)]
    (folder / "notes.csv").write_text("\n".join(["note,code,mood", *rows]))

    def types(options=""):
        return [c["type"] for c in moonlet(f"inspect notes.csv --json {options}").json["columns"]]

    assert types() == ["text", "number", "category"]
    assert types("--categorical note")[0] == "category"
    out = moonlet("train notes.csv --target mood --preset fast --text code --out notes.moonlet").out
    assert "(2 text, 1 category)" in out
    predicted = moonlet("predict notes.moonlet notes.csv --keep note")
    assert [
        list(row.values())[1] for row in predicted.rows
    ] == moods and "seen" not in predicted.err


def test_a_loss_and_bounds(moonlet, houses):
    line = f"{FAST} --target price --loss quantile --quantile 0.9 --bounds -5,600 --out q.moonlet"
    code, out, _ = moonlet(line)
    assert code == 0 and "quantile loss" in out and "no better" not in out
    moonlet("predict q.moonlet houses.csv --out q.csv")
    rows = pl.read_csv("q.csv").with_columns(houses["price"])
    assert rows["prediction"].max() == 600
    rows = rows.filter(pl.col("prediction") < 600)
    assert 0.8 < (rows["price"] < rows["prediction"]).mean() < 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target price --bounds 5", "--bounds takes LOW,HIGH"),
        ("--target price --bounds 9,1", "lower bound must be below"),
        ("--target price --bounds 0, --bounds 1,", "once for each --target"),
        ("--target city --loss poisson", "--task regression"),
    ],
)
def test_bounds_and_losses_that_make_no_sense(moonlet, options, message):
    code, _, err = moonlet(f"{FAST} {options}")
    assert code and message in " ".join(err.split())
