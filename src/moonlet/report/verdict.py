"""How good the model is, in figures and in plain words."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from moonlet.evaluation.inspection import commonest
from moonlet.evaluation.metrics import QuantityMetrics, log_losses, share_interval
from moonlet.notes import counted, percent
from moonlet.plot.style import one_line
from moonlet.report.evaluation import Evaluation
from moonlet.report.wording import like, number

MOST_CLASSES = 30
FEW_ROWS = 100


@dataclass
class Contender:
    name: str
    detail: str
    predicted: np.ndarray


@dataclass
class Verdict:
    headline: str
    sentences: list[str]
    contenders: list[Contender]
    scores: dict[str, list[str]]
    """Each measure's figure for each contender. The first measure is the headline's."""
    bars: list[float]
    """That first measure, from 0 to 1."""


def judge(evaluation: Evaluation) -> Verdict:
    model, *baselines = contenders = _contenders(evaluation)
    if evaluation.classes is None:
        verdict, compare = _for_numbers(evaluation, contenders), _compare_numbers
    else:
        verdict, compare = _for_classes(evaluation, contenders), _compare_classes
    verdict.sentences += [compare(evaluation, model, baseline) for baseline in reversed(baselines)]
    if evaluation.fit is None:
        verdict.sentences.append("If it was trained on these rows, it will do worse on new ones.")
    if len(baselines) < 2:
        verdict.sentences.append("There are too few rows to fit a linear model for comparison.")
    if evaluation.units.max() + 1 < FEW_ROWS:
        few = "rows" if len(evaluation.actual) < FEW_ROWS else "distinct rows or groups"
        verdict.sentences.append(f"With so few {few}, take every figure here as rough.")
    return verdict


def by_class(evaluation: Evaluation) -> list[tuple[str, ...]]:
    """For the commonest classes: name, rows, recall and precision."""
    classes, actual, chosen = (
        evaluation.classes or (),
        evaluation.actual,
        evaluation.predicted.argmax(axis=1),
    )
    rows, calls, hits = (
        np.bincount(codes, minlength=len(classes)).tolist()
        for codes in (actual, chosen, actual[actual == chosen])
    )
    return [
        (
            one_line(classes[index], 80),
            f"{rows[index]:,}",
            percent(hits[index] / rows[index]),
            percent(hits[index] / calls[index]) if calls[index] else "never predicted",
        )
        for index in np.sort(commonest(actual, MOST_CLASSES))
    ]


def _contenders(evaluation: Evaluation) -> list[Contender]:
    guess = evaluation.shaped(evaluation.held.guess[None])
    guess, linear = np.broadcast_to(guess, evaluation.predicted.shape), evaluation.linear_baseline()
    contenders = [Contender("this model", "a neural network", evaluation.predicted)]
    if linear is not None:
        method = "ridge regression" if evaluation.classes is None else "logistic regression"
        detail = f"{method}, fitted on {counted(linear.rows, 'row')}"
        if evaluation.fit is None:
            detail += " of this file at a time"
        name = "a linear model"
        if linear.share < 0.5:
            name += f" given only {percent(linear.share)} of the rows"
            detail += ", to save time"
        contenders.append(Contender(name, detail, linear.predicted))
    if evaluation.classes is None:
        trivial = Contender("guessing the average", f"always {number(guess.mean(), 4)}", guess)
    else:
        name = one_line(evaluation.classes[guess.mean(axis=0).argmax()], 40)
        trivial = Contender("guessing the commonest class", f"always “{name}”", guess)
    return [*contenders, trivial]


def _for_numbers(evaluation: Evaluation, contenders: list[Contender]) -> Verdict:
    actual = evaluation.actual
    found = [_figures(actual, contender) for contender in contenders]
    means, misses = [each["mae"] for each in found], abs(actual - evaluation.predicted)
    unit = evaluation.model.conventions.get("units", {}).get(evaluation.target, "")
    average, median, most = map(number, [means[0], *np.quantile(misses, [0.5, 0.9])])
    low, high = (number(end, 4) for end in (actual.min(), actual.max()))
    scores = {
        "Average error": [number(mean) for mean in means],
        "RMSE": [number(each["rmse"]) for each in found],
    }
    if np.ptp(actual):
        scores["R²"] = [like(each["r2"], 0.1) for each in found]
    return Verdict(
        f"Off by {f'{average} {unit}'.strip()} on average",
        [
            f"On {_rows(evaluation)}, with values from {low} to {high}, half of "
            f"its predictions were within {median} of the truth, and nine in ten within {most}."
        ],
        contenders,
        scores,
        [mean / (max(means) or 1) for mean in means],
    )


def _for_classes(evaluation: Evaluation, contenders: list[Contender]) -> Verdict:
    actual, rows = evaluation.actual, len(evaluation.actual)
    hits = [rows - int(_wrong(actual, contender).sum()) for contender in contenders]
    scores = {
        "Right": [percent(count / rows) for count in hits],
        "Log loss": [like(log_losses(c.predicted, actual).mean(), 0.1) for c in contenders],
    }
    if evaluation.predicted.shape[1] == 2 and np.ptp(actual):
        scores["AUC"] = [f"{roc_auc_score(actual, c.predicted[:, 1]):.3f}" for c in contenders]
    sentences = [f"It got {hits[0]:,} of {_rows(evaluation)} right."]
    if evaluation.units.max() + 1 > 0.8 * rows:  # Nearly independent.
        low, high = share_interval(np.array(hits[0]), np.array(rows)).round(9)
        sentences[0] += f" On more rows like these, expect {percent(low)} to {percent(high)}."
    headline = f"Right {scores['Right'][0]} of the time"
    return Verdict(headline, sentences, contenders, scores, [count / rows for count in hits])


def _compare_numbers(evaluation: Evaluation, model: Contender, baseline: Contender) -> str:
    ours, theirs = (abs(evaluation.actual - c.predicted) for c in (model, baseline))
    lead = _lead(ours, theirs, evaluation.units)
    if lead > 0:
        share = percent(1 - ours.mean() / theirs.mean())
        return f"It beats {baseline.name}, with {share} less error."
    return _no_better(baseline, lead)


def _compare_classes(evaluation: Evaluation, model: Contender, baseline: Contender) -> str:
    actual = evaluation.actual
    ours, theirs = _wrong(actual, model), _wrong(actual, baseline)
    lead = _lead(ours, theirs, evaluation.units)
    if lead > 0:
        mistakes = counted(int(ours.sum()), "mistake")
        return f"It beats {baseline.name}, with {mistakes} against {theirs.sum():,.0f}."
    finer = _lead(
        log_losses(model.predicted, actual),
        log_losses(baseline.predicted, actual),
        evaluation.units,
    )
    if finer and not lead:
        kind = "better" if finer > 0 else "worse"
        return f"It is right about as often as {baseline.name}, but gives {kind} probabilities."
    return _no_better(baseline, lead)


def _no_better(baseline: Contender, lead: int) -> str:
    if lead:
        return f"It does worse than {baseline.name}."
    return f"It is not clearly better or worse than {baseline.name}."


def _lead(ours: np.ndarray, theirs: np.ndarray, units: np.ndarray) -> int:
    """1 if our losses are clearly lower, -1 if clearly higher, and 0 if chance could explain it.

    Were the two alike, each gain would be as likely a loss, and the sum of the gains would have
    the variance used here. For right and wrong answers, this is McNemar's test.
    """
    gains = np.bincount(units, theirs - ours)
    gains = gains / (np.abs(gains).max() or 1)  # So that their squares cannot overflow.
    return int(np.sign(gains.sum())) if abs(gains.sum()) > 2 * np.linalg.norm(gains) else 0


def _rows(evaluation: Evaluation) -> str:
    """Only training knows for certain that the model never saw them."""
    return counted(len(evaluation.actual), "unseen row" if evaluation.fit else "row")


def _wrong(actual: np.ndarray, contender: Contender) -> np.ndarray:
    return (contender.predicted.argmax(axis=1) != actual).astype(float)


def _figures(actual: np.ndarray, contender: Contender) -> dict[str, float]:
    metrics = QuantityMetrics(np.abs(actual).max(keepdims=True).clip(1e-300))
    metrics.add(contender.predicted[:, None], actual[:, None], np.ones(len(actual)))
    return metrics.figures()
