"""`sweep.py`'s cases for `TabularClassifier` and `TabularRegressor`, beside CatBoost's defaults."""

import pickle
from functools import cache, partial

import polars as pl
from sweep_cases import OURS, Extrapolated, Once, case, cores_here, growing, table

import moonlet

TREES = 1000  # CatBoost's default.
# Columns of numbers, columns of categories, and the levels of the first of those.
NUMBERS, MIXED, MANY_LEVELS = (14, 0), (9, 4), (9, 1, 50_000)


def models_for(X, y, trees=TREES):
    import catboost

    kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
    categories = X.select(pl.col(pl.String)).columns
    settings = {"verbose": False, "allow_writing_files": False, "thread_count": cores_here()}
    theirs = getattr(catboost, f"CatBoost{kind}")(trees, cat_features=categories, **settings)
    return getattr(moonlet, f"Tabular{kind}")(random_state=0), theirs


@case("Tabular fit", {
    "400 rows, mixed": [lambda: table(400, *MIXED), 200],
    "12,000 rows, regression": [lambda: table(12_000, *MIXED, classes=0), 300],
    "100 classes": [lambda: table(3000, *NUMBERS, classes=100), 40],
    "5,000 columns": [lambda: table(300, 5000, classes=2), 30],
    "50,000 levels": [lambda: table(150_000, *MANY_LEVELS, classes=2), 80],
})  # fmt: skip
def fit(make, trees):
    """Every tree costs about the same, so CatBoost grows only some."""
    X, y = make()
    frame = X.to_pandas()
    ours = partial(models_for(X, y)[0].fit, frame, y)
    return {
        OURS: ours if X.height * X.width < 10_000 else Once(ours),
        "CatBoost": Extrapolated(lambda n: models_for(X, y, n)[1].fit(frame, y), trees, TREES),
    }


@cache
def fitted(*columns, classes=2):
    X, y = table(500, *columns, classes=classes)
    return [model.fit(X.to_pandas(), y) for model in models_for(X, y)]


@case("Tabular predict", {
    "1 row of an array": [NUMBERS, 1, pl.DataFrame.to_numpy],
    "1 row of pandas": [MIXED, 1, pl.DataFrame.to_pandas],
    "1 row of Polars": [MIXED, 1, pl.DataFrame.clone],
    "1 dict": [MIXED, 1, pl.DataFrame.to_dicts],
    "100 rows of pandas": [MIXED, 100, pl.DataFrame.to_pandas],
    "50,000 rows of an array": [NUMBERS, 50_000, pl.DataFrame.to_numpy],
    "50,000 rows of pandas": [MIXED, 50_000, pl.DataFrame.to_pandas],
    "50,000 rows, 50,000 new levels": [MIXED, 50_000, pl.DataFrame.to_pandas, 50_000],
})  # fmt: skip
def predict(columns, rows, convert, levels=7):
    (ours, theirs), X = fitted(*columns), convert(table(50_000, *columns, levels)[0][:rows])
    cells = [list(row.values()) for row in X] if isinstance(X, list) else X
    return {
        OURS: partial(ours.predict_proba, X),
        "CatBoost": partial(theirs.predict_proba, cells, thread_count=cores_here()),
    }


@case("Tabular", {"save and load": []})
def files():
    ours, theirs = fitted(*MIXED)
    return {
        OURS: lambda: (ours.save("m.moonlet"), moonlet.load("m.moonlet")),
        "CatBoost": lambda: (theirs.save_model("m.cbm"), type(theirs)().load_model("m.cbm")),
    }


@case("Tabular", {"pickle": []})
def pickling():
    def there_and_back(model):
        return pickle.loads(pickle.dumps(model))

    ours, theirs = fitted(*MIXED)
    return {OURS: partial(there_and_back, ours), "CatBoost": partial(there_and_back, theirs)}


@case("Tabular", {"to ONNX": ["to_onnx", "onnx"], "to C": ["to_c", "cpp"]})
def export(function, format):
    ours, theirs = fitted(*NUMBERS)  # CatBoost's ONNX takes no categories.
    return {
        OURS: partial(getattr(moonlet, function), ours, "ours"),
        "CatBoost": partial(theirs.save_model, "theirs", format),
    }


@growing("TabularClassifier.fit, fast", 20_000)
def growing_fit(rows):
    return partial(moonlet.TabularClassifier("fast").fit, *table(rows, *MIXED))


@growing("TabularClassifier.predict", 50_000)
def growing_predict(rows):
    X, y = table(rows, *MIXED)
    return partial(moonlet.TabularClassifier("fast").fit(X[:300], y[:300]).predict, X)
