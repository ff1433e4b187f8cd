"""How good the model is, in plain words."""

from typing import NamedTuple

import numpy as np

from moonlet.evaluation.metrics import share_interval
from moonlet.notes import counted, listing, percent
from moonlet.report.comparison import Comparison, Contender
from moonlet.report.evaluation import Evaluation

FEW_ROWS = 100
_SELDOM = 0.25
_LEAST_ROWS_OF_A_CLASS = 5


class Verdict(NamedTuple):
    headline: str
    sentences: list[str]


def judge(comparison: Comparison) -> Verdict:
    evaluation, model = comparison.evaluation, comparison.model
    describe = _for_numbers if evaluation.classes is None else _for_classes
    headline, sentences = describe(evaluation)
    if comparison.is_no_better_than_guessing:
        headline, sentences = "No better than guessing", [f"{headline}.", *sentences]
    if model and comparison.guess and not comparison.is_no_better_than_guessing:
        sentences.append(_compare(comparison, model, comparison.guess))
    if model and comparison.linear and not _neither_beats_guessing(model, comparison.linear):
        sentences.append(_compare(comparison, model, comparison.linear))
    return Verdict(headline, sentences + _caveats(comparison))


def _for_numbers(evaluation: Evaluation) -> Verdict:
    actual, amount = evaluation.actual, evaluation.amount
    misses = abs(actual - evaluation.predicted)
    median, most = map(amount, np.quantile(misses, [0.5, 0.9]))
    return Verdict(
        f"Off by {amount(np.average(misses, weights=evaluation.weights))} on average",
        [
            f"On {_rows(evaluation)}, with values from {amount(actual.min(), 4)} to "
            f"{amount(actual.max(), 4)}, half of its predictions were within {median} of the "
            f"truth, and nine in ten within {most}."
        ],
    )


def _for_classes(evaluation: Evaluation) -> Verdict:
    actual, positive = evaluation.actual, evaluation.positive
    rows, hits = len(actual), int(np.sum(evaluation.chosen == actual))
    right = f"It got {hits:,} of {_rows(evaluation)} right."
    if evaluation.units.max() + 1 > 0.8 * rows and not evaluation.held.in_training.size:
        low, high = share_interval(np.array(hits), np.array(rows)).round(9)
        right += f" On more rows like these, expect {percent(low)} to {percent(high)}."
    headline = f"Right {percent(hits / rows)} of the time"
    if positive is None or not (cases := int(np.sum(actual == positive))):
        return Verdict(headline, [right, *_seldom_found(evaluation)])

    is_called = evaluation.chosen == positive
    calls, found = int(is_called.sum()), int(np.sum(actual[is_called] == positive))
    name = f"“{evaluation.class_names[positive]}”"
    finds = f"{found:,} of {counted(cases, f'{name} row')}"
    precision = f"It never predicts {name}."
    if calls:
        precision = f"When it predicts {name}, it is right {percent(found / calls)} of the time."
    if (threshold := evaluation.threshold) is not None:
        precision += f" Its threshold for {name} is a probability of {threshold:.4g}."
    elif not evaluation.is_rare:
        return Verdict(headline, [right, f"It finds {finds}. {precision}"])
    if found < cases / 2:
        precision += " A lower threshold finds more: see the table of thresholds."
    return Verdict(f"Finds {finds}", [precision, right])


def _seldom_found(evaluation: Evaluation) -> list[str]:
    """The model's classes that it mostly misses, which its accuracy may hide."""
    actual, count = evaluation.actual, evaluation.predicted.shape[1]
    hits = actual[actual == evaluation.chosen]
    rows, found = (np.bincount(codes, minlength=count)[:count] for codes in (actual, hits))
    missed = np.flatnonzero((rows >= _LEAST_ROWS_OF_A_CLASS) & (found < _SELDOM * rows))
    parts = [
        f"{found[at]:,} of {rows[at]:,} “{evaluation.class_names[at]}” rows"
        for at in sorted(missed, key=lambda at: -rows[at])
    ]
    return [f"It misses most of some classes, finding {listing(parts, 3, str)}."] * bool(parts)


def _compare(comparison: Comparison, model: Contender, baseline: Contender) -> str:
    evaluation, rows, name = comparison.evaluation, comparison.rows, baseline.name
    lead = comparison.lead(comparison.losses(model), comparison.losses(baseline))
    if evaluation.classes and (evaluation.threshold is not None or np.ptp(evaluation.weights)):
        # The user has said that some mistakes matter more than others, so they are not counted.
        if lead > 0:
            return f"It gives better probabilities than {name}."
    elif evaluation.classes:
        wrong = (c.predicted.argmax(axis=1) != evaluation.actual[rows] for c in (model, baseline))
        ours, theirs = (mask.astype(int) for mask in wrong)
        if not (by_mistakes := comparison.lead(ours, theirs)) and lead:
            kind = "better" if lead > 0 else "worse"
            return f"It is right about as often as {name}, but gives {kind} probabilities."
        if (lead := by_mistakes) > 0:
            return (
                f"It beats {name}, with {counted(ours.sum(), 'mistake')} against {theirs.sum():,}."
            )
    else:
        measure, figure = "RMSE", "rmse"
        if comparison.quantile:
            measure, figure = evaluation.loss_name, "quantile_loss"
        ratio = model.score.figures[figure] / (baseline.score.figures[figure] or 1)
        if evaluation.loss and lead * (1 - ratio) < 0:  # The deviance and the RMSE disagree.
            lead = 0
        if lead > 0:
            return f"It beats {name}: its {measure} is {percent(1 - ratio)} lower."
    if lead:
        return f"It does worse than {name}."
    return f"It is not clearly better or worse than {name}."


def _neither_beats_guessing(model: Contender, linear: Contender) -> bool:
    """To beat a linear model that has only learned noise is no merit."""
    return not (model.score.beats_guessing or linear.score.beats_guessing)


def _caveats(comparison: Comparison) -> list[str]:
    evaluation, found = comparison.evaluation, []
    if comparison.model is None:
        found.append("These rows have fewer than two of its classes, so nothing can be compared.")
    else:
        if len(comparison.rows) < len(evaluation.actual):
            known = counted(len(comparison.rows), "row")
            found.append(f"The comparisons are on the {known} whose class it has met.")
        if comparison.absent.any():
            found.append("In the comparisons, each chooses among the classes that these rows have.")
        if comparison.quantile:
            aim = f"{comparison.quantile:g} quantile"
            found.append(f"It predicts the {aim}, and RMSE and R² favour a model of the mean.")
        elif comparison.linear is None:
            found.append("There are too few rows to fit a linear model for comparison.")
    if evaluation.fit is None:
        found.append("If it was trained on these rows, it will do worse on new ones.")
    if np.ptp(evaluation.weights):
        found.append("Scores count each row by its weight. Counts of rows and plots do not.")
    if evaluation.units.max() + 1 < FEW_ROWS:
        few = "rows" if len(evaluation.actual) < FEW_ROWS else "distinct rows or groups"
        found.append(f"With so few {few}, take every figure here as rough.")
    return found


def _rows(evaluation: Evaluation) -> str:
    """Only training can know that the model never saw them."""
    are_unseen = evaluation.fit and not evaluation.held.in_training.size
    return counted(len(evaluation.actual), "unseen row" if are_unseen else "row")
