"""Scores are honest in memory, for a streamed file larger than the sample, and on Dask."""

import numpy as np
import pandas as pd
import pytest

import moonlet
from moonlet import MoonletWarning, TabularRegressor
from moonlet.dataset import summary


@pytest.fixture(params=["memory", "streamed", "dask"])
def fit(request, tmp_path, monkeypatch):
    """Fits the column y of a frame, by one route."""
    if request.param != "memory":
        request.getfixturevalue("in_small_doses")
        monkeypatch.setattr(summary, "SAMPLE_ROWS", 3000)

    def fit(frame, groups=None, **settings):
        model = TabularRegressor(**{"preset": "fast", "random_state": 0} | settings)
        if request.param == "memory":
            return model.fit(frame, "y", groups=groups)
        if request.param == "streamed":
            frame.to_parquet(tmp_path / "table.parquet", index=False)
            return model.fit(tmp_path / "table.parquet", "y", groups=groups)
        import dask.dataframe as dd
        from distributed import Client

        # Workers in this process see the smaller sample too.
        with Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None):
            return model.fit(dd.from_pandas(frame, npartitions=3), "y", groups=groups)

    return fit


@pytest.mark.parametrize("repeats", ["even", "uneven"])
def test_repeated_measurements_of_noise_score_as_noise(fit, repeats):
    random = np.random.default_rng(0)
    specimens = pd.DataFrame(random.normal(size=(200, 5)), columns=[*"abcd", "y"])
    times = 60 if repeats == "even" else random.geometric(1 / 60, 200)
    frame = specimens.loc[specimens.index.repeat(times)].reset_index(drop=True)
    with pytest.warns(MoonletWarning, match="no better than guessing"):
        model = fit(frame.assign(y=frame.y + 0.1 * random.normal(size=len(frame))))
    assert model.validation_score_.figures["r2"] < 0.1


def test_groups_of_noise_score_as_noise(fit):
    random = np.random.default_rng(0)
    patient = random.integers(100, size=6000)
    frame = pd.DataFrame(random.normal(size=(100, 4))[patient], columns=[*"abc", "y"])
    frame = (frame + random.normal(0, 0.01, frame.shape)).assign(patient=patient)
    assert fit(frame, groups="patient").validation_score_.figures["r2"] < 0.15


def test_rare_levels_are_not_overrated(fit):
    random = np.random.default_rng(0)
    shop, x = random.integers(1500, size=14_000), random.normal(size=14_000)
    y = random.normal(size=1500)[shop] + 0.3 * x
    frame = pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": x, "y": y})
    model, later = fit(frame[:4000]), frame[4000:]
    assert model.validation_score_.figures["r2"] < model.score(later, later.y) + 0.08


def test_words_are_learned_and_not_overrated(fit):
    """Each note is there three times, and most of its words say nothing."""
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(3000)])
    mood, others = random.integers(2, size=3000), random.choice(words, (3000, 6))
    notes = [" ".join([["poor", "fine"][m], *rest]) for m, rest in zip(mood, others, strict=True)]
    frame = pd.DataFrame({"note": notes, "y": 2 * mood + random.normal(size=3000)})
    model, later = fit(pd.concat([frame[:2000]] * 3, ignore_index=True)), frame[2000:]
    assert model.validation_score_.figures["r2"] == pytest.approx(0.5, abs=0.07)
    assert model.score(later, later.y) == pytest.approx(0.5, abs=0.07)


def test_a_random_walk_is_scored_on_its_future(fit):
    y = np.random.default_rng(0).normal(size=4000).cumsum()
    score = fit(pd.DataFrame({"t": range(4000), "y": y}), time_column="t").validation_score_
    assert (score.method, score.figures["rmse"] > 5) == ("the latest rows", True)


def test_a_file_that_fits_in_memory_gives_the_model_of_its_frame():
    path, model = "examples/penguins.csv", TabularRegressor("fast", random_state=0)
    frame = moonlet.read_table(path).drop_nulls("body_mass_g")
    expected = model.fit(frame.drop("body_mass_g"), frame["body_mass_g"]).predict(frame)
    np.testing.assert_array_equal(model.fit(path, "body_mass_g").predict(frame), expected)


def test_skewed_prices_with_wild_values_that_the_sample_mostly_lacks(fit):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(12_000, 2)), columns=["a", "b"])
    mean = np.exp(5 + frame.a + 0.5 * frame.b)
    frame["y"] = mean * random.gamma(10, 0.1, 12_000)
    frame.loc[::2500, "y"] = [1e9, 2e9, 3e9, -1e7, 5e9]
    with pytest.warns(MoonletWarning, match="the target 'y' is 5000000000"):
        model = fit(frame)
    assert np.median(abs(model.predict(frame) / mean - 1)) < 0.04


def test_a_simulation_is_learned_precisely(fit):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (600, 2)), columns=["a", "b"])
    model = fit(frame.assign(y=frame.a / frame.b)[:400])
    assert np.std(model.predict(frame) - frame.a / frame.b) < 2e-4


def test_target_means_do_not_flatter_the_score(fit):
    random = np.random.default_rng(0)
    shop, item = random.integers(40, size=(2, 12_000))
    y = random.normal(size=(40, 40))[shop, item] + random.normal(size=12_000)
    frame = pd.DataFrame({"shop": shop, "item": item, "x": random.random(12_000), "y": y})
    model, later = fit(frame[:5000], preset="default"), frame[5000:]
    assert model.model_.encoder.derived.lookups
    assert 0.1 < model.validation_score_.figures["r2"] < model.score(later, later.y) + 0.05


def test_a_model_explains_itself_and_notices_drift(fit, sales):
    frame = sales(5000).rename({"price": "y"}).to_pandas()
    model, X = fit(frame), frame.drop(columns="y")
    # The variances of 3 sin(2a) + ab, of ab and of the shop's effect.
    assert model.feature_importances_ == pytest.approx(np.array([5.5, 1, 1.3]) / 7.8, abs=0.07)
    assert model.explain(X[:1]).base_values == pytest.approx(frame.y.mean(), abs=0.3)
    assert model.model_.profile.provenance.rows == 5000
    assert model.held_out_.truth.std() == pytest.approx(frame.y.std(), rel=0.1)
    with pytest.warns(MoonletWarning, match="'a', which is much higher"):
        model.predict(X.assign(a=X.a + 3))


def test_a_dask_frame_is_explained_lazily_and_judged_as_a_whole(sales, recwarn):
    import dask.dataframe as dd

    frame = sales(600).sort("a").to_pandas()
    model, X = TabularRegressor("fast", random_state=0).fit(frame, "price"), frame.iloc[:, :3]
    rows = dd.from_pandas(X, npartitions=4)
    found = model.explain(rows).compute()
    assert list(found) == [*X, "(base value)"]
    np.testing.assert_allclose(found[list(X)], model.explain(X).values, atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X), atol=1e-4)
    model.unfamiliar(rows)
    assert not [each for each in recwarn if each.category is MoonletWarning]
    with pytest.warns(MoonletWarning, match="'a', which is much higher"):
        model.unfamiliar(rows.assign(a=rows.a + 3))
