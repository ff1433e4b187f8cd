"""Every two features work together, or are refused before training with the reason.

Each case is one fit with many features, and between them the cases have every pair. Every model is
also saved, pickled, exported both ways and reported on, so those meet every feature too.
"""

import pickle
import time
from contextlib import nullcontext
from itertools import combinations

import joblib
import numpy as np
import pandas as pd
import pytest
from exported import check_exports, raw_columns
from report.pages import Page
from sklearn.metrics import r2_score

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor
from moonlet.dataset import files, sharding, summary
from moonlet.dataset.notes import too_large_for_memory
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.splitting.folds import NO_FOLD

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore::moonlet.MoonletWarning")

FEATURES = "text time skew targets classes compact streaming dask checkpoint weights groups"
CASES = [
    "text time skew targets compact streaming checkpoint weights",
    "text skew targets compact streaming dask checkpoint weights groups",
    "text time classes compact streaming dask checkpoint weights",
    "text classes weights groups",
    "text time skew targets weights groups",
    "time skew dask checkpoint weights race",  # The default preset, whose recipes race.
]
REFUSED = {"targets classes": "A classifier predicts one column"}
MEANINGLESS = ["skew classes"]
ROWS, NEW_ROWS, PATIENT_ROWS, FLASH = 1600, 300, 8, 60_000
MOODS = ["poor", "fine"]


def table(features):
    """Training rows, and later rows of other patients. A model that ignores a feature fails."""
    random, count = np.random.default_rng(0), ROWS + NEW_ROWS
    a, shop, at = random.normal(size=count), random.integers(4, size=count), np.arange(count)
    frame = pd.DataFrame({"a": a, "shop": [f"shop {n}" for n in shop]})
    level = a + (shop - 1.5) / 3 + random.normal(0, 0.2, count)
    if "text" in features:
        words = ["".join(random.choice(list("abcdefgh"), 5)) for _ in range(300)]
        mood, others = random.integers(2, size=count), random.choice(words, (count, 3))
        frame["note"] = [" ".join([MOODS[m], *rest]) for m, rest in zip(mood, others, strict=True)]
        level += 2 * mood - 1
    if "time" in features:
        frame["day"] = np.datetime64("2020-01-01", "s") + at * np.timedelta64(1, "D")
        level += at / ROWS - 0.5
    if "groups" in features:  # The badge gives away a patient's own level, which no new one shares.
        frame["patient"] = patient = at // PATIENT_ROWS
        frame["badge"] = [f"badge {n}" for n in patient]
        level += random.normal(0, 0.7, count)[patient]
    if "weights" in features:  # The light rows say the opposite.
        is_light = (random.random(count) < 0.4) & (at < ROWS)
        frame["weight"], level = np.where(is_light, 0.002, 1), np.where(is_light, -level, level)
    frame["y"] = np.exp(0.6 * level) if "skew" in features else level
    if "classes" in features:
        frame["y"] = np.where(level > 0, "yes", "no")
    if "targets" in features:
        frame["z"] = 1e4 * (random.normal(0, 0.2, count) - a)
    return frame[:ROWS], frame[ROWS:]


def target_of(features):
    return ["y", "z"] if "targets" in features else "y"


@pytest.fixture(scope="module")
def client():
    """Its worker is in this process, and so sees the smaller sample too."""
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **local
        ) as own,
        distributed.Client(own, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def fit(client, tmp_path, monkeypatch):
    """A streamed table is a file that outgrows its sample and makes several shards."""
    monkeypatch.setattr(files, "is_too_large", lambda file: True)
    monkeypatch.setattr(summary, "SAMPLE_ROWS", 1200)
    monkeypatch.setattr(sharding, "SHARD_ROWS", 1000)

    def fit(features, rows, checkpoint=None):
        if "streaming" in features:
            rows.to_parquet(path := tmp_path / "table.parquet", index=False)
            rows = dd.read_parquet(path) if "dask" in features else path
        elif "dask" in features:
            rows = dd.from_pandas(rows, npartitions=3)
        preset = "default" if "race" in features else "fast"
        model = (TabularClassifier if "classes" in features else TabularRegressor)(preset)
        model.set_params(random_state=0, n_jobs=1, compact="compact" in features and FLASH)
        if {"time", "groups"} <= {*features}:  # With groups, none is looked for.
            model.set_params(time_column="day")
        with client.as_current() if "dask" in features else nullcontext():
            return model.fit(
                rows,
                target_of(features),
                "weight" if "weights" in features else None,
                groups="patient" if "groups" in features else None,
                checkpoint=checkpoint,
            )

    return fit


@pytest.fixture
def checks(monkeypatch):
    """Counts the members' checks, and presses Ctrl-C after the one that is `last`."""

    def check(member, *loss):
        real(member, *loss)
        check.count += member.fold != NO_FOLD  # A checkpoint holds no pilot or student.
        if check.count == check.last:
            check.last = None
            raise KeyboardInterrupt

    real, check.count, check.last = MemberTrainer.check, 0, None
    monkeypatch.setattr(MemberTrainer, "check", check)
    return check


def test_every_pair_has_a_case():
    cases = [case.split() for case in (*CASES, *REFUSED, *MEANINGLESS)]
    covered = {frozenset(pair) for case in cases for pair in combinations(case, 2)}
    assert covered >= set(map(frozenset, combinations(FEATURES.split(), 2)))


@pytest.mark.parametrize("case", CASES)
def test_features_work_together(case, fit, checks, client, tmp_path):
    features = case.split()
    rows, new = table(features)
    began = time.time()
    client.get_task_stream()  # The first call starts the recording.
    model = fit(features, rows)
    check_quality(features, model, new)
    check_each_feature_shows(features, model, new, tmp_path)
    check_copies_agree(model, new, tmp_path)
    check_report(features, model, tmp_path)
    if "dask" in features:
        assert len(client.get_task_stream(start=began)) > len(model.curves_)
    if "checkpoint" in features:
        needed, checks.count, checks.last = checks.count, 0, checks.count // 2
        with pytest.raises(KeyboardInterrupt):
            fit(features, rows, tmp_path / "state")
        fit(features, rows, tmp_path / "state").save(tmp_path / "resumed")
        assert (tmp_path / "resumed").read_bytes() == (tmp_path / "saved").read_bytes()
        assert checks.count == needed


@pytest.mark.parametrize("case", REFUSED)
def test_features_that_clash_are_refused_before_training(case, fit, checks):
    features = case.split()
    with pytest.raises(MoonletError, match=REFUSED[case]):
        fit(features, table(features)[0])
    assert not checks.count


def check_quality(features, model, new):
    """It is good on new rows, and its own score does not flatter it."""
    figure = "accuracy" if "classes" in features else "r2"
    truth, score = new[target_of(features)], model.validation_score_
    if "classes" in features:
        each = model.score(new, truth)
    else:
        each = r2_score(truth, model.predict(new), multioutput="raw_values")
    assert np.min(each) > (0.55 if "groups" in features and figure == "r2" else 0.75)
    assert score.beats_guessing and score.figures[figure] < np.mean(each) + 0.07


def check_each_feature_shows(features, model, new, folder):
    inner = model.model_
    method = "held-out groups" if "groups" in features else "held-out rows"
    assert model.validation_score_.method == ("the latest rows" if "time" in features else method)
    assert not {"weight", "patient"} & inner.types.keys()
    assert [text.name for text in inner.encoder.texts] == ["note"] * ("text" in features)
    if "skew" in features:
        assert model.predict_interval(new.assign(a=-5.0)).reshape(len(new), -1)[:, 0].min() >= 0
        assert inner.loss_of(0) == moonlet.losses.Poisson()
    assert (len(inner.ensemble.networks) == 1) == ("compact" in features)
    if "compact" in features:
        interval = None if "classes" in features else 0.9
        assert moonlet.to_c(model, folder / "m.h", interval=interval).flash_bytes <= FLASH
    if "streaming" in features and "dask" not in features:
        assert too_large_for_memory().text() in model.notes_


def check_copies_agree(model, new, folder):
    model.save(folder / "saved")
    method = "predict_proba" if hasattr(model, "classes_") else "predict_interval"
    for copy in moonlet.load(folder / "saved"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(getattr(copy, method)(new), getattr(model, method)(new))
    check_exports(model, new, folder, raw_columns(new), tolerance=1e-3)


def check_report(features, model, folder):
    model.report(folder / "report.html")
    page = Page(folder / "report.html")
    split = "groups of rows with the same “patient”" if "groups" in features else "some rows"
    assert ("the latest rows, those with “day”" if "time" in features else split) in page.text
    if "classes" in features:
        own = model.validation_score_.figures["log_loss"]
        assert page.scores("Log loss")[0] == pytest.approx(own, abs=0.001)
    else:
        assert page.scores("R²")[0] > 0.5


def test_members_spread_through_joblib_to_a_single_thread(fit, client):
    features = ["text", "time", "skew"]
    rows, new = table(features)
    with client.as_current(), joblib.parallel_config("dask"):
        spread = fit(features, rows[:300])
    np.testing.assert_array_equal(spread.predict(new), fit(features, rows[:300]).predict(new))
