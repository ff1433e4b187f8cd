"""Text columns: which they are, their terms, and what a model learns and keeps of them."""

import pickle
import re
import uuid
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from exported import check_exports, raw_columns
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor
from moonlet.data.frames import as_table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.features.parts import FITS, LATEST, RANDOM_PARTS
from moonlet.features.text import fitting as text_fitting
from moonlet.features.text.terms import Alphabet
from moonlet.features.text.vocabulary import Vocabulary, padded

SHOPS = [
    ["grocer", "bäckerei", "寿司屋"],
    ["rail", "такси", "地下鉄"],
    ["cinema", "θέατρο", "映画館"],
]
ODD_CELLS = [
    *("", None, "N/A", " null ", "Nan", "?", "x", "  GROCER\t\n rail\xa0ДЖ ", "\uff52\uff41il"),
    *("a\0b", "😀𠮷 unknown ñ", "地下鉄rail,寿司屋!!", "grocer" * 40, "rail cinema 7 " * 300),
]


def memos(rows, seed=0):
    """One word of each memo decides its class."""
    random = np.random.default_rng(seed)
    kinds = random.integers(3, size=rows)
    texts = [f"CARD {random.integers(1e8)} {random.choice(SHOPS[k])} ref" for k in kinds]
    return pd.DataFrame({"memo": texts}), kinds


def nonsense(rows, random):
    words = ["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(rows // 2)]
    return [" ".join(random.choice(words, 8)) for _ in range(rows)]


def texts_and_ids(column, **roles):
    table = as_table({"x": column, "y": np.arange(len(column)) % 2})
    dataset = Dataset.of_table(table, Roles(["y"], **roles))
    return dataset.texts, dataset.ids


@pytest.fixture(scope="module")
def model():
    return TabularClassifier("fast", random_state=0).fit(*memos(600))


@pytest.fixture(scope="module")
def matrix():
    """A tf-idf matrix, and the same as a dense array."""
    texts, rows = nonsense(120, np.random.default_rng(0)), np.ones(120, int)
    alphabet = Alphabet.fit(texts, rows)
    vocabulary = Vocabulary.fit(alphabet, texts, rows)
    matrix = vocabulary.matrix(alphabet.split(texts))
    dense = np.zeros((120, len(vocabulary)))
    dense[np.arange(120).repeat(np.diff(matrix.starts)), matrix.columns] = matrix.cells
    return matrix, dense


def test_words_in_any_script_decide_the_class(model):
    X, y = memos(300, seed=1)
    with warnings.catch_warnings(action="error"):  # Every text is new, and that is no surprise.
        assert model.score(X, y) > 0.98
    assert model.score(X.assign(memo=X.memo.str.upper()), y) > 0.98
    assert model.unfamiliar(X) == {"unseen": 0, "far_out": 0}
    assert model.notes_ == ["Read as text: 'memo'. categorical= overrules this."]


def test_nothing_is_said_of_text_as_categories():
    X = {"memo": [f"{paid} 1.5 to shop {n}" for n in range(20) for paid in ("Paid", "PAID")]}
    y = np.arange(40)
    assert len(as_table(X).notes) == 2
    with warnings.catch_warnings(action="error"):
        TabularRegressor("fast", random_state=0).fit(X | {"x": y + y % 3 * 9}, y)


@pytest.mark.parametrize(
    ("cell", "is_text"),
    [
        ("the order {n} came late".format, True),
        (lambda n: f"注文{n}が遅れて届きました", True),
        (lambda n: f"คำสั่งซื้อ{n}มาช้า", True),
        ("drama|comedy|{n}".format, True),
        ("Customer {n}".format, False),
        ("INV-2024-{n}-EU".format, False),
        ("first.last{n}@example.com".format, False),
        (lambda n: str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))), False),
    ],
)
def test_distinct_cells_are_text_or_an_id(cell, is_text):
    found = texts_and_ids([cell(n=n) for n in range(200)])
    assert found == ((["x"], []) if is_text else ([], ["x"]))


def test_names_are_text_only_if_many_have_few_rows():
    def titles(numbers):
        return [f"senior clerk {n}" for n in numbers]

    assert texts_and_ids(titles(np.arange(3000) % 150))[0] == []
    messy = titles(np.random.default_rng(0).zipf(1.5, 3000))
    assert texts_and_ids(messy)[0] == ["x"]
    assert texts_and_ids(messy, categorical=["x"])[0] == []


def test_text_reads_the_pieces_of_codes():
    codes = np.random.default_rng(0).permutation(np.arange(10_000, 14_000))[:900]
    X, y = pd.DataFrame({"code": codes}), codes // 1000 % 2
    model = TabularClassifier("fast", text=["code"], random_state=0).fit(X[:600], y[:600])
    assert [text.name for text in model.model_.encoder.texts] == ["code"]
    assert model.score(X[600:], y[600:]) > 0.95
    with pytest.raises(MoonletError, match="both text and categorical"):
        TabularClassifier(text="code", categorical=[0]).fit(X, y)


def test_texts_share_a_hash_for_each_term_that_they_share():
    def terms(text):
        words = re.findall(r"[a-z0-9é]+|\S", text := " ".join(text.lower().split()))
        spaced = f" {text} "
        pieces = {spaced[at : at + size] for size in (3, 4) for at in range(len(spaced) - size + 1)}
        return {
            *((word,) for word in words),
            *pairwise(["", *words]),
            *pieces,
            text[0],
        }

    random = np.random.default_rng(0)
    texts = ["a" + "".join(random.choice(list("abAé É1 ,寿司\n"), 30)) for _ in range(20)]
    found = Alphabet.fit(texts, np.ones(20, int)).split(texts)
    hashes = [set(each.tolist()) for each in np.split(found.hashes, found.starts[1:-1])]
    for other in range(20):
        assert len(hashes[0] & hashes[other]) == len(terms(texts[0]) & terms(texts[other]))


def test_each_fit_is_a_ridge_regression_without_its_part(matrix, monkeypatch):
    monkeypatch.setattr(text_fitting, "_PENALTIES", np.array([2.0]))
    monkeypatch.setattr(text_fitting, "_STEPS", 30)
    (matrix, dense), random = matrix, np.random.default_rng(0)
    texts, parts = random.integers(120, size=200), random.integers(LATEST + 1, size=200)
    y, weights = random.normal(size=(200, 3)), random.uniform(0.5, 1.5, 200)
    ridge = text_fitting.cross_fitted_ridge(matrix, dense.shape[1], texts, y, weights, parts)
    for at in range(FITS):
        own = (parts != at) & (parts < RANDOM_PARTS) | (at == FITS - 1)
        centred = y[own] - np.average(y[own], axis=0, weights=weights[own])
        X, w = dense[texts[own]], weights[own]
        for target, found in zip(centred.T, ridge.weights[:, at].T, strict=True):
            squares = 0.1 + abs((w * target) @ X) / (w @ X + 0.5)
            scale = np.sqrt(squares / np.average(squares, weights=w @ X))
            expected = Ridge(2.0, fit_intercept=False).fit(X * scale, target, w)
            np.testing.assert_allclose(found, scale * expected.coef_, atol=1e-4)


def test_the_components_are_the_principal_ones(matrix, monkeypatch):
    monkeypatch.setattr(text_fitting, "_POWER_STEPS", 40)
    matrix, dense = matrix
    directions = text_fitting.principal_components(matrix, np.ones(120), dense.shape[1], 3)
    expected = PCA(3, svd_solver="full").fit_transform(dense)
    agreement = np.corrcoef(matrix.times(padded(directions)).T, expected.T).diagonal(3)
    np.testing.assert_allclose(abs(agreement), 1, atol=1e-3)


@pytest.mark.parametrize("copies", [1, 2, 4])
def test_text_that_says_nothing_is_not_flattered(copies):
    random = np.random.default_rng(0)
    X, y = {"note": nonsense(400, random) * copies}, np.tile(random.normal(size=400), copies)
    with warnings.catch_warnings(action="ignore"):
        model = TabularRegressor("fast", random_state=0).fit(X, y)
    assert model.validation_score_.figures["r2"] < 0.03


def test_words_that_only_the_latest_rows_have_do_not_flatter_their_score():
    (X, kinds), random = memos(600), np.random.default_rng(0)
    shops = ["".join(random.choice(list("bdfhjkpqvwz"), 7)) for _ in range(15)]
    X.loc[480:, "memo"] = [f"CARD {random.choice(shops[k::3])} ref" for k in kinds[480:]]
    model = TabularClassifier("fast", time_column="day", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X.assign(day=np.arange(600.0)), kinds)
    assert model.validation_score_.figures["accuracy"] < 0.6
    assert model.score(X[480:].assign(day=600.0), kinds[480:]) > 0.9  # New rows gain from them.


def test_the_file_is_the_same_whatever_two_rows_alone_say(tmp_path):
    """So no guess at a rare word, character or whole text can be checked against it."""
    (X, y), files = memos(300), []
    for secret in "wxyzq ЖЖЖ", "qzyxw 秘秘秘":
        X.loc[:1, "memo"] = secret
        TabularClassifier("fast", random_state=0).fit(X, y).save(tmp_path / "m.moonlet")
        files.append(moonlet.load(tmp_path / "m.moonlet").model_.encoder.describe())
    assert files[0][0] == files[1][0]
    for name, array in files[0][1].items():
        np.testing.assert_allclose(array, files[1][1][name], atol=1e-4, rtol=0, err_msg=name)


def test_saved_pickled_and_row_by_row(model, tmp_path):
    X = pd.DataFrame({"memo": [*ODD_CELLS, *memos(20, seed=2)[0].memo]})
    expected = model.predict_proba(X)
    model.save(tmp_path / "m.moonlet")
    for copy in moonlet.load(tmp_path / "m.moonlet"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(X), expected)
    alone = [model.predict_proba({"memo": [cell]})[0] for cell in X.memo]
    np.testing.assert_allclose(alone, expected, atol=1e-5)


def test_the_exports_of_text_alone(model, tmp_path):
    for cells in [*ODD_CELLS, *memos(200, seed=2)[0].memo], ["", ""]:
        X = pd.DataFrame({"memo": cells})
        check_exports(model, X, tmp_path, raw_columns(X))


def test_a_messy_name_is_a_category_too_and_exports(tmp_path):
    random = np.random.default_rng(0)
    (X, kinds), numbers = memos(900), random.zipf(1.3, 900)
    X = X.assign(size=random.normal(size=900), title=[f"senior clerk {n}" for n in numbers])
    X = X.assign(colour=random.choice(["red", "green"], 900))
    X.loc[::20, "title"] = None
    y = kinds + X["size"] + 2 * (numbers % 2) + (X.colour == "red")
    model = TabularRegressor("fast", random_state=0).fit(X, y)
    memo, title = model.model_.encoder.texts
    counts = X.title.value_counts(dropna=False)
    assert (memo.size, title.size) == (0, (counts >= 3).sum() + 1)
    X.loc[: len(ODD_CELLS) - 1, "title"] = ODD_CELLS
    check_exports(model, X[:200], tmp_path, raw_columns(X[:200]))
