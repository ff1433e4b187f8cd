"""A tab's run: its weights, its script, its model file and what is said about it."""

import base64
import json
import re
from itertools import pairwise

import numpy as np
import pytest

import moonlet
from moonlet import MoonletError
from moonlet.demos import circles, moons
from moonlet.io.options import ReadOptions
from moonlet.playground.curves import BUCKETS, Curves
from moonlet.playground.inputs import INPUTS
from moonlet.playground.settings import PRESETS, Settings
from moonlet.playground.shapes import SHAPES
from moonlet.playground.tab import Tab
from moonlet.playground.table import OwnTable


def train(tab, epochs, row=None, **settings):
    """The frame at `epochs`, which must be strict JSON."""
    frame = tab.frame(settings, 0, False, row)
    while frame["epoch"] < epochs and not frame["diverged"]:
        frame = tab.frame(settings, epochs - frame["epoch"], False, row)
    return json.loads(json.dumps(frame, allow_nan=False))


def rerun(tab):
    """Run the copied script, check that its weights are the tab's, and return its variables."""
    names = {}
    exec(tab.export()["script"], names)
    np.testing.assert_array_equal(names["net"].stack.flat, tab.view.run.network.stack.flat)
    return names


def downloaded(tab, folder):
    (folder / "m.moonlet").write_bytes(tab.model())
    return moonlet.load(folder / "m.moonlet")


def table_tab(folder, header, rows, **options):
    path = folder / "it's.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]), "utf-8")
    return Tab(OwnTable(path, ReadOptions(**options)))


@pytest.mark.parametrize(("name", "demo"), [("circles", circles), ("moons", moons)])
def test_a_preset_is_the_demo(name, demo):
    tab = Tab(None)
    frame = train(tab, demo.EPOCHS, **PRESETS[name].texts())
    net, history = demo.train()
    np.testing.assert_array_equal(tab.view.run.network.stack.flat, net.stack.flat)
    assert frame["scores"][1] == pytest.approx(history.val_accuracy[-1])
    assert frame["advice"] is None
    assert Settings.parse(frame["settings"]) == PRESETS[name]


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_script_repeats_every_shape(shape, loss, capsys):
    tab = Tab(None)
    frame = train(tab, 5, data=shape, loss=loss, inputs=",".join(INPUTS), seed="3", data_seed="4")
    rerun(tab)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(frame["scores"][1])


def test_the_script_repeats_changes_made_in_mid_run():
    tab, settings = Tab(None), {"dropout": "0.2", "bias": "off"}
    epoch = 0
    for change in [
        {},
        {"optimizer": "momentum"},
        {"batch": "0", "l2": "0.01"},
        {"optimizer": "adam"},
        {"rate": "0.003", "batch": "7"},
    ]:
        settings |= change
        train(tab, epoch := epoch + 3, row=0, **settings)
    assert [stage.epochs for stage in tab.view.run.stages] == [3] * 5
    rerun(tab)


@pytest.mark.parametrize("target", ["species", "sex", "year", "body_mass_g"])
def test_the_model_takes_the_tables_own_units(target, penguins, tmp_path):
    tab = Tab(OwnTable(penguins, ReadOptions()))
    frame = train(tab, 20, data="table", target=target, bias="off")
    names = rerun(tab)
    outputs, y = downloaded(tab, tmp_path).predict(names["test"]), names["y_test"]
    if target == "body_mass_g":
        score = np.sqrt(np.mean((outputs[:, 0] - y) ** 2))
        assert 300 < score < 800
    else:
        score = np.mean((outputs[:, 0] > 0.5 if target == "sex" else outputs.argmax(axis=1)) == y)
    assert frame["scores"][1] == pytest.approx(score)
    np.testing.assert_allclose(names["centre"], names["train"].mean(axis=0))


def test_a_model_with_derived_inputs_says_how_to_make_them(penguins, tmp_path):
    tab = Tab(OwnTable(penguins, ReadOptions()))
    train(tab, 2, data="table", inputs="x1,square2")
    names = rerun(tab)
    X = names["inputs"](names["test"])
    np.testing.assert_array_equal(downloaded(tab, tmp_path).predict(X), names["net"].predict(X))
    assert f"x₁, x₂², where x₁ = (bill_length_mm - {names['centre'][0]})" in tab.export()["usage"]


def test_a_long_untidy_table_is_sampled_alike_by_the_script(tmp_path):
    values = np.random.RandomState(0).normal(size=(6000, 3)).round(3).tolist()
    values[5][0], values[6][1], values[7][2], values[8][2] = "inf", "", "-999", "nan"
    tab = table_tab(tmp_path, '"a\'\'\'""",größe\\,y', values, missing=["-999"])
    train(tab, 1, data="table")
    assert tab.view.problem.notes == [
        "Left out 4 rows with a missing value.",
        "Using a random 5,000 of 5,996 rows.",
    ]
    rerun(tab)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([(i, 7, "ab"[i % 2]) for i in range(20)], {}, "needs two columns of numbers"),
        ([(i, -i, f"name{i}") for i in range(20)], {}, "2 to 10 classes"),
        ([(i, -i, i % 2) for i in range(5)], {}, "needs 10 rows"),
        ([(i, -i if i else "", "b" if i else "a") for i in range(20)], {}, "only one class"),
        ([(i, f"{i}e200", i % 2) for i in range(20)], {}, "beyond 1e"),
        ([(i, -i, "ab"[i % 2]) for i in range(20)], {"x1": "y"}, "cannot be used there"),
        ([(i, -i, "ab"[i % 2]) for i in range(20)], {"target": "a"}, "two other columns"),
        ([(i, -i, i % 2) for i in range(20)], {"target": "z"}, "no column 'z'"),
    ],
)
def test_an_unsuitable_table_is_explained(rows, settings, message, tmp_path):
    with pytest.raises(MoonletError, match=message):
        train(table_tab(tmp_path, "a,b,y", rows), 0, data="table", **settings)


@pytest.mark.parametrize("bias", ["on", "off"])
@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_the_step_view_shows_textbook_backpropagation(loss, bias):
    tab = Tab(None)
    trace = train(tab, 3, row=7, hidden="3", dropout="0.5", loss=loss, bias=bias)["trace"]
    first, last = tab.view.run.dense.values()
    x, y = tab.view.problem.points[7], tab.view.problem.y[7]
    z = x @ first.weights + (first.bias if bias == "on" else 0)
    h = np.tanh(z)
    logit = h @ last.weights + (last.bias if bias == "on" else 0)
    p = 1 / (1 + np.exp(-logit))
    is_squared = loss == "squared_error"
    delta = (p - y) * (p * (1 - p) if is_squared else 1)
    hidden_delta = last.weights @ delta * (1 - h**2)
    expected = {
        "values": [x, h, p],
        "sums": [z, logit],
        "slopes": [1 - h**2, p * (1 - p)],
        "deltas": [hidden_delta, delta],
        "gradients": [np.outer(x, hidden_delta).ravel(), h * delta],
    }
    for name, layers in expected.items():
        np.testing.assert_allclose(np.concatenate(trace[name]), np.concatenate(layers), atol=1e-12)
    assert [trace["loss"]] == pytest.approx(
        (p - y) ** 2 / 2 if is_squared else -np.log(abs(1 - y - p))
    )


def test_the_plot_shows_the_network_the_right_way_up():
    tab = Tab(None)
    frame = train(tab, 30, data="blobs", classes="4")
    scene = tab.view.scene()
    side, (across, up) = scene["plotSide"], scene["bounds"]
    winners = np.frombuffer(base64.b64decode(frame["plot"]["winners"]), np.uint8).reshape(side, -1)
    x1, x2 = np.array(scene["points"]).T
    cells = np.interp(x2, up, [side, 0]).astype(int), np.interp(x1, across, [0, side]).astype(int)
    assert np.mean(winners[cells] == scene["y"]) > 0.97


@pytest.mark.filterwarnings("ignore:overflow")
def test_divergence_stops_at_the_last_finite_epoch():
    tab, settings = Tab(None), {"data": "plane", "hidden": "", "batch": "0", "rate": "3"}
    frame = train(tab, 10_000, row=0, **settings)
    assert frame["advice"]["title"] == f"Training diverged in epoch {frame['epoch'] + 1}"
    names = rerun(tab)
    with pytest.raises(moonlet.DivergenceError):
        names["net"].fit(names["train"], names["targets"], optimizer=moonlet.SGD(3.0), epochs=1)
    cured = train(tab, 50, **settings | frame["advice"]["remedies"][0]["settings"])
    assert (cured["epoch"], cured["advice"]) == (50, None)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"rate": "30"}, "Training is diverging"),
        ({"rate": "10", "l2": "1"}, "10 times its size"),
        ({"rate": "0.3", "l2": "1"}, "has gone flat"),
        ({"rate": "3", "activation": "relu"}, "have died"),
    ],
)
def test_other_troubles_are_named(settings, words):
    assert words in str(train(Tab(None), 30, row=0, **settings)["advice"])


def test_every_remedy_for_dead_units_helps():
    for settings in {"hidden": "2,2", "seed": "1"}, {"rate": "1.5", "batch": "2"}:
        settings["activation"] = "relu"
        remedies = train(Tab(None), 40, **settings)["advice"]["remedies"]
        assert len(remedies) == 2
        for remedy in remedies:
            frame = train(Tab(None), 40, **settings | remedy["settings"])
            assert not re.search("dead|died", str(frame["advice"])), remedy


def test_advice_is_steady_while_the_loss_swings():
    tab, settings = Tab(None), {"data": "spiral", "optimizer": "adam", "rate": "1"}
    shown = [str(train(tab, epoch, **settings)["advice"]) for epoch in range(300)]
    assert 1 <= sum(a != b for a, b in pairwise(shown)) <= 2


def test_advice_goes_once_the_run_recovers():
    tab = Tab(None)
    train(tab, 2000, batch="0")
    assert train(tab, 2003, batch="0", rate="100")["advice"]["title"] == "Training is diverging"
    assert train(tab, 2010, batch="0", rate="1")["advice"] is None


def test_curves_keep_the_extremes_of_every_span():
    losses, curves = np.random.RandomState(0).rand(4 * BUCKETS, 2), Curves()
    for part in np.split(losses, [1, 2, 255, 258, 700]):
        curves.extend(part)
    np.testing.assert_array_equal(curves.low, losses.reshape(BUCKETS, 4, 2).min(axis=1))
    np.testing.assert_array_equal(curves.high, losses.reshape(BUCKETS, 4, 2).max(axis=1))
