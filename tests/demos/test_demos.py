"""The classic recipes against plain NumPy loops that share no code, or constants, with them."""

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import make_circles, make_moons
from sklearn.model_selection import train_test_split

from moonlet.cli import main
from moonlet.demos import circles, improved, moons


def forward(weights, X):
    outputs = [X]
    for W in weights:
        outputs.append(1 / (1 + np.exp(-outputs[-1] @ W)))
    return outputs


def descend(weights, X, y, rate):
    """One step on the gradient of half the squared error, summed over the rows."""
    outputs = forward(weights, X)
    error = outputs[-1] - y[:, None]
    for layer in reversed(range(len(weights))):
        delta = error * outputs[layer + 1] * (1 - outputs[layer + 1])
        error = delta @ weights[layer].T
        weights[layer] -= rate * outputs[layer].T @ delta


def figures(weights, X, y):
    output = forward(weights, X)[-1][:, 0]
    return np.mean((output - y) ** 2), np.mean(abs(output - y)), np.mean((output > 0.5) == y)


def numpy_circles(seed):
    X, y = make_circles(n_samples=400, factor=0.3, noise=0.05, random_state=2017)
    X, X_val, y, y_val = train_test_split(X + 1, y, test_size=0.2, random_state=2017)
    random = np.random.RandomState(seed)
    weights, rows = [random.randn(2, 50), random.randn(50, 1)], []
    for _ in range(1000):
        descend(weights, X, y, 1 / len(X))
        rows.append(figures(weights, X_val, y_val)[::2])
    return weights, np.array(rows)


def numpy_moons(seed, widths, epochs):
    X, y = make_moons(n_samples=1000, noise=0.05, random_state=0)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    random, rows = np.random.RandomState(seed), []
    weights = [random.randn(a, b) / a**0.5 for a, b in zip([2, *widths], [*widths, 1], strict=True)]
    for _ in range(epochs):
        before = figures(weights, X, y)[1:]
        descend(weights, X, y, 0.05)
        rows.append([*before, figures(weights, X_test, y_test)[2]])
    return weights, np.array(rows)


def assert_same_run(recipe, run, expected):
    (net, history), (weights, rows) = run, expected
    for layer, W in zip(net.layers, weights, strict=True):
        np.testing.assert_allclose(layer.weights, W, rtol=0, atol=1e-9)
    recorded = np.column_stack([history[name] for name in recipe.PRINTED])
    np.testing.assert_allclose(recorded, rows, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", [0, 2017])
def test_circles_matches_numpy_in_every_epoch(seed):
    assert_same_run(circles, circles.train(seed), numpy_circles(seed))


@pytest.mark.parametrize(("seed", "widths"), [(0, [3]), (7, [3]), (0, [3, 3])])
def test_moons_matches_numpy_for_twenty_epochs(seed, widths):
    assert_same_run(moons, moons.train(seed, widths, 20), numpy_moons(seed, widths, 20))


@pytest.mark.parametrize(("recipe", "widths"), [(circles, [50]), (moons, [3]), (moons, [3, 3])])
def test_biases_cross_entropy_and_adam_reach_99_percent_far_sooner(recipe, widths):
    for seed in range(10):
        history = improved.train(recipe, seed, widths)[1]
        assert history.val_accuracy[-1] >= 0.99
        assert history.epochs < recipe.EPOCHS / 5


def run_demo(capsys, *arguments, code=0):
    with pytest.raises(SystemExit) as stop:
        main(["demo", *map(str, arguments)])
    assert stop.value.code == code
    return capsys.readouterr()


def first_table(printed):
    return np.loadtxt(printed.out.split("\n\n")[0].splitlines()[2:])


def test_circles_command_prints_the_recipes_table_and_saves_a_picture(capsys, tmp_path):
    table = first_table(run_demo(capsys, "circles", "--seed", 3, "--out", tmp_path / "new"))
    epochs = np.array([*range(1, 1000, 100), 1000])
    np.testing.assert_allclose(table, np.c_[epochs, numpy_circles(3)[1][epochs - 1]], atol=5.1e-5)
    assert imread(tmp_path / "new" / "circles.png")[..., :3].std() > 0.05


def test_moons_command_takes_two_layers_and_spares_an_existing_file(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "moons.png").write_text("mine")
    printed = run_demo(capsys, "moons", "--hidden", "3,3")
    table = first_table(printed)
    assert table[:, 0].tolist() == list(range(1, 30_002, 5000))
    np.testing.assert_allclose(table[0, 1:], numpy_moons(0, [3, 3], 1)[1][0], atol=5.1e-5)
    assert "2-3-3-1" in printed.out
    assert (tmp_path / "moons.png").read_text() == "mine"
    assert (tmp_path / "moons-2.png").exists()


@pytest.mark.parametrize("hidden", ["", "0", "3,", "3x3", "-1", "100000", "1," * 9 + "1"])
def test_bad_widths_are_refused(capsys, hidden):
    assert "such as 3,3" in run_demo(capsys, "moons", f"--hidden={hidden}", code=2).err
