import json
import os
import tempfile
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from training import FAST

from moonlet import MoonletError, TabularClassifier, TabularRegressor, load
from moonlet.cli import main
from moonlet.dataset import files, memory, sharding
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.files import FilePartition
from moonlet.dataset.roles import Roles
from moonlet.dataset.sharding import ShardLayout
from moonlet.dataset.spill import LocalStream
from moonlet.features.encoder import Encoder
from moonlet.io.reading import ReadingWarning, TableFile
from moonlet.tabular.fit import fit
from moonlet.tabular.members.schedule import plan_rounds

pytestmark = pytest.mark.usefixtures("in_small_doses")


@pytest.fixture
def written(tmp_path):
    def write(frame, name="table.parquet"):
        frame.write_parquet(tmp_path / name)
        return tmp_path / name

    return write


def first_pass(path, stream=LocalStream, **roles):
    file = TableFile(path)
    roles = Roles.resolve(file.types, ["price"], **roles)
    return Dataset.of_stream(stream(FilePartition(file)), roles)


def shards_of(path, **roles):
    """What members would be given: each shard for fold 0, each whole, and that fold's own rows."""
    found = {}

    class Spy(LocalStream):
        @contextmanager
        def shards(self, records, replicas):
            with super().shards(records, replicas) as shards:
                for fold in 0, 99:
                    found[fold] = [shards.load(at, fold) for at in range(shards.layout.shards)]
                yield shards

    fitted = fit(first_pass(path, Spy, **roles), FAST)
    held = fitted.held_out.rows.table.take(fitted.held_out.out_of_fold.positions[0])
    return found[0], found[99], fitted.model.encoder.transform(held)


def as_set(*matrices):
    return {row.tobytes() for matrix in matrices for row in matrix}


@pytest.mark.parametrize("has_classes", [False, True])
def test_files_sorted_by_the_target_give_as_good_a_model(has_classes, sales, tmp_path):
    train, test = sales(9000), sales(5000, seed=1)
    if has_classes:
        band = pl.col("price").floordiv(3).clip(-1, 1).cast(pl.String)
        train, test = (frame.with_columns(band) for frame in (train, test))
    for at, part in enumerate(train.iter_slices(3000)):
        part.write_csv(tmp_path / f"{at}.csv")

    def loss(model):
        if not has_classes:
            return np.mean((model.predict(test) - test["price"].to_numpy()) ** 2)
        is_true = test["price"].to_numpy()[:, None].astype(float) == model.classes_.astype(float)
        return -model.predict_log_proba(test)[is_true].mean()

    estimator = (TabularClassifier if has_classes else TabularRegressor)("fast", random_state=0)
    in_memory = loss(estimator.fit(train.drop("price"), train["price"]))
    assert loss(estimator.fit(tmp_path, "price")) < 1.03 * in_memory


def test_every_row_is_in_one_shard_and_each_shard_is_a_fair_sample(sales, written):
    _, shards, _ = shards_of(written(sales(6000)))
    assert len(shards) == 4
    assert sum(len(shard.X) for shard in shards) == len(as_set(*(p.X for p in shards))) == 6000
    assert np.ptp([shard.y.mean() for shard in shards]) < 0.2  # In standard deviations.


def test_past_the_limit_a_fair_part_of_the_rows_is_kept(sales, written, monkeypatch):
    monkeypatch.setattr(sharding, "MOST_SHARDED_BYTES", 2000 * 28)  # A record has 28 bytes.
    y = np.concatenate([shard.y for shard in shards_of(written(sales(6000)))[1]])
    assert len(y) == pytest.approx(2000, rel=0.1)
    assert abs(y.mean()) < 0.15


def test_a_member_meets_neither_its_held_out_rows_nor_their_copies(sales, written):
    own, whole, held = shards_of(written(pl.concat([sales(2000)] * 3)))
    own, whole = (as_set(*(shard.X for shard in shards)) for shards in (own, whole))
    assert whole - own == as_set(held) != set()


def test_a_member_meets_no_row_of_a_held_out_group(sales, written):
    number = pl.int_range(pl.len()) % 50
    frame = sales(5000).with_columns(a=number, team="team " + number.cast(pl.String))
    own, _, held = shards_of(written(frame), group="team")
    met = {a for shard in own for a in shard.X[:, 0]}
    assert met.isdisjoint(held[:, 0])
    assert len(met) + len(set(held[:, 0])) == 50


def test_a_coarse_table_loses_no_kind_of_row(sales, written):
    own, whole, _ = shards_of(written(sales(5000).select("shop", "price")))
    assert len(as_set(*(shard.X for shard in own))) == 8
    assert sum(len(p.X) for p in whole) - sum(len(p.X) for p in own) == 200


def test_what_the_sample_misses_is_known_all_the_same(sales, written):
    row = pl.int_range(pl.len())
    frame = sales(8000).with_columns(
        b=pl.when(row != 5000).then("b"),
        flag=(row == 777).cast(pl.Int8),
        street="street " + (row % 1500).cast(pl.String),
        price=pl.when(row == 4321).then(2).when(row % 400 != 1).then(row % 2),
    )
    dataset = first_pass(written(frame))
    model, known = fit(dataset, FAST).model, frame.drop_nulls("price")
    expected = Encoder.fit(TableFile(written(known.drop("price"), "all.parquet")).read().table)
    assert len(dataset.sample.table) < 1100
    assert model.encoder.categories == expected.categories
    assert model.encoder.origins == expected.origins
    assert model.encoder.numbers.highest.tolist() == expected.numbers.highest.tolist()
    assert model.target.shares == pytest.approx(np.bincount(known["price"]) / len(known))
    assert "Left out 20 rows with no 'price'." in map(str, model.notes)


def test_the_model_depends_on_the_seed_and_not_on_the_threads(sales, written, saved):
    path = written(sales(2000))
    one, two, other = (
        saved(TabularRegressor("fast", random_state=seed, n_jobs=n_jobs).fit(path, "price"))
        for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert one == two != other


@pytest.mark.parametrize("replicas", [1, 3])
def test_members_take_every_shard_before_any_twice_and_begin_apart(replicas):
    layout, recipe = ShardLayout(60_000, 12, replicas, 5000), SimpleNamespace(batch=100, steps=3000)
    first, second = (plan_rounds(recipe, layout, 1, offset, seed=0) for offset in (0, 0.5))
    assert sorted(at for each in first[: 12 // replicas] for at in each.shards) == list(range(12))
    halves = (rounds[: 6 // replicas] for rounds in (first, second))
    assert len({at for half in halves for each in half for at in each.shards}) == 12
    assert [each.start for each in first] + [1] == [0] + [each.end for each in first]


def test_weights_and_validation_rows(sales, written):
    frame, held = sales(2000), sales(300, seed=1)
    wrong = frame.with_columns(pl.col("price") + 50, weight=pl.int_range(pl.len()) % 2 * 1e-6)
    path = written(pl.concat([frame.with_columns(weight=1.0), wrong]))
    model = TabularRegressor("fast", random_state=0)
    model.fit(path, "price", "weight", X_val=held.drop("price"), y_val=held["price"])
    assert model.feature_names_in_.tolist() == ["a", "b", "shop"]
    assert (model.validation_score_.rows, model.validation_score_.method[4:]) == (
        300,
        "validation rows",
    )
    assert model.validation_score_.figures["rmse"] < 1.3


def test_class_weights_hold_across_batches_of_one_class_each(sales, written):
    frame = sales(5000).with_columns(price=pl.int_range(5000).shuffle(0) % 5 == 0).sort("price")
    model = TabularClassifier("fast", class_weight="balanced", random_state=0)
    assert model.fit(written(frame), "price").predict_proba(frame).mean(axis=0) == pytest.approx(
        [0.5, 0.5], abs=0.12
    )


def test_a_time_column_is_scored_on_rows_later_than_any_learned(sales, written):
    day = pl.int_range(pl.len()).shuffle(0)
    frame = sales(3000).with_columns(day=day, price=pl.col("price") + 30 * (day >= 2700))
    model = fit(first_pass(written(frame), time="day"), FAST).model
    assert model.score.method == "the latest rows"
    assert model.score.figures["rmse"] > 15  # The jump could not be foreseen,
    assert model.predict(frame.filter(day=2900)).values > 20  # but the final model knows it.


def test_a_time_limit_hurries_the_members(sales, written):
    model = TabularRegressor(time_limit=0.3, random_state=0).fit(written(sales(5000)), "price")
    assert model.validation_score_.figures["r2"] > 0


def test_prediction_from_a_path(sales, written):
    frame = sales(2500)
    model = TabularRegressor("fast", random_state=0).fit(path := written(frame), "price")
    np.testing.assert_allclose(model.predict_interval(path), model.predict_interval(frame), 0, 1e-4)
    odd = written(frame.with_columns(shop=pl.lit("new")), "odd.parquet")
    assert model.unfamiliar(odd) == {"unseen": 2500, "far_out": 0}


def test_a_table_too_large_for_memory_is_streamed_unasked(sales, tmp_path, monkeypatch, capsys):
    def train(*options):
        line = "train a.csv --target price --preset fast --json --out m --test b.csv"
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*line.split(), *options])
        return json.loads(capsys.readouterr().out), (tmp_path / "m").read_bytes()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    sales(2000).write_csv("a.csv")
    sales(100, seed=1).write_csv("b.csv")
    monkeypatch.setattr(files, "is_too_large", memory.is_too_large)
    assert not memory.is_too_large(TableFile("a.csv"))
    _, asked = train("--stream", "--report", "r.html")
    monkeypatch.setattr(memory, "total_memory", lambda: 100_000)
    result, unasked = train()
    assert unasked == asked
    assert "so it is streamed" in result["notes"][0]
    assert (result["rows"], result["score"]["rows"], load("m").n_features_in_) == (2000, 100, 3)
    assert not os.listdir("scratch")  # noqa: PTH208


def test_what_cannot_be_streamed_is_refused(sales, written):
    frame, model = sales(50), TabularRegressor("fast")
    for arguments, message in [
        ((frame["price"].to_numpy(),), "names of columns"),
        (("cost",), "no column 'cost'"),
        (("shop",), "holds text"),
        (("price", "a"), "not negative"),
        (("price", "price"), "two parts"),
    ]:
        with pytest.raises(MoonletError, match=message):
            model.fit(written(frame), *arguments)
    with pytest.raises(MoonletError, match="No row has a value for 'price'"):
        model.fit(written(frame.with_columns(price=None)), "price")
    with pytest.raises(MoonletError, match="infinite"):
        model.fit(written(frame.with_columns(price=1 / pl.int_range(50))), "price")


def test_a_wild_target_is_pointed_out_wherever_it_is(sales, written):
    frame = sales(8000).with_columns(pl.col("price") + 1e6 * (pl.int_range(8000) == 6543))
    notes = TabularRegressor(time_limit=0.1).fit(written(frame), "price").notes_
    assert any("far beyond" in note for note in notes)


def test_a_classifier_refuses_a_quantity(sales, written):
    with pytest.raises(MoonletError, match="continuous"):
        TabularClassifier().fit(written(sales(50)), "price")


def test_a_skipped_row_is_warned_of(sales, tmp_path):
    (path := tmp_path / "a.csv").write_text(sales(50).write_csv() + "Total,1,,2\n")
    with pytest.warns(ReadingWarning, match="Skipped 1 total"):
        model = TabularRegressor("fast").fit(path, "price")
    with pytest.warns(ReadingWarning, match="Skipped 1 total"):
        assert len(model.predict(path)) == 50


def test_a_file_that_changes_between_the_passes_is_noticed(sales, tmp_path):
    sales(100).write_csv(tmp_path / "a.csv")
    dataset = first_pass(tmp_path / "a.csv")
    sales(101).write_csv(tmp_path / "a.csv")
    with pytest.raises(MoonletError, match="changed while"):
        fit(dataset, FAST)
