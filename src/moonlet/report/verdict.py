"""How good the model is, in figures and in plain words."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from moonlet.notes import counted, percent
from moonlet.plot.probing import commonest, errors
from moonlet.plot.scores import share_interval
from moonlet.plot.style import one_line
from moonlet.report.baselines import constant_guess, linear_model
from moonlet.report.trial import Trial
from moonlet.report.wording import like, number
from moonlet.tabular.scoring import figures
from moonlet.tabular.tally import LEAST_PROBABILITY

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


def judge(trial: Trial) -> Verdict:
    model, *baselines = contenders = _contenders(trial)
    if trial.classes is None:
        verdict, compare = _for_numbers(trial, contenders), _compare_numbers
    else:
        verdict, compare = _for_classes(trial, contenders), _compare_classes
    verdict.sentences += [compare(trial, model, baseline) for baseline in reversed(baselines)]
    if trial.fit is None:
        verdict.sentences.append("If it was trained on these rows, it will do worse on new ones.")
    if len(baselines) < 2:
        verdict.sentences.append("There are too few rows to fit a linear model for comparison.")
    if trial.units.max() + 1 < FEW_ROWS:
        few = "rows" if len(trial.actual) < FEW_ROWS else "distinct rows or groups"
        verdict.sentences.append(f"With so few {few}, take every figure here as rough.")
    return verdict


def by_class(trial: Trial) -> list[tuple[str, ...]]:
    """For the commonest classes: name, rows, recall and precision."""
    classes, actual, chosen = trial.classes or (), trial.actual, trial.predicted.argmax(axis=1)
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


def _contenders(trial: Trial) -> list[Contender]:
    guess, linear = constant_guess(trial), linear_model(trial)
    contenders = [Contender("this model", "a neural network", trial.predicted)]
    if linear is not None:
        method = "ridge regression" if trial.classes is None else "logistic regression"
        detail = f"{method}, fitted on {counted(linear.rows, 'row')}"
        if trial.fit is None:
            detail += " of this file at a time"
        name = "a linear model"
        if linear.share < 0.5:
            name += f" given only {percent(linear.share)} of the rows"
            detail += ", to save time"
        contenders.append(Contender(name, detail, linear.predicted))
    if trial.classes is None:
        trivial = Contender("guessing the average", f"always {number(guess.mean(), 4)}", guess)
    else:
        name = one_line(trial.classes[guess.mean(axis=0).argmax()], 40)
        trivial = Contender("guessing the commonest class", f"always “{name}”", guess)
    return [*contenders, trivial]


def _for_numbers(trial: Trial, contenders: list[Contender]) -> Verdict:
    actual = trial.actual
    found = [figures(trial.model.target, c.predicted[:, None], actual[:, None]) for c in contenders]
    means, misses = [each["mae"] for each in found], errors(actual, trial.predicted)
    unit = trial.model.conventions.get("units", {}).get(trial.target, "")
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
            f"On {_rows(trial)}, with values from {low} to {high}, half of "
            f"its predictions were within {median} of the truth, and nine in ten within {most}."
        ],
        contenders,
        scores,
        [mean / (max(means) or 1) for mean in means],
    )


def _for_classes(trial: Trial, contenders: list[Contender]) -> Verdict:
    actual, rows = trial.actual, len(trial.actual)
    hits = [rows - int(_wrong(actual, contender).sum()) for contender in contenders]
    scores = {
        "Right": [percent(count / rows) for count in hits],
        "Log loss": [like(_surprise(actual, c).mean(), 0.1) for c in contenders],
    }
    if trial.predicted.shape[1] == 2 and np.ptp(actual):
        scores["AUC"] = [f"{roc_auc_score(actual, c.predicted[:, 1]):.3f}" for c in contenders]
    sentences = [f"It got {hits[0]:,} of {_rows(trial)} right."]
    if trial.units.max() + 1 > 0.8 * rows:  # Nearly independent.
        low, high = share_interval(np.array(hits[0]), np.array(rows)).round(9)
        sentences[0] += f" On more rows like these, expect {percent(low)} to {percent(high)}."
    headline = f"Right {scores['Right'][0]} of the time"
    return Verdict(headline, sentences, contenders, scores, [count / rows for count in hits])


def _compare_numbers(trial: Trial, model: Contender, baseline: Contender) -> str:
    ours, theirs = (errors(trial.actual, c.predicted) for c in (model, baseline))
    lead = _lead(ours, theirs, trial.units)
    if lead > 0:
        share = percent(1 - ours.mean() / theirs.mean())
        return f"It beats {baseline.name}, with {share} less error."
    return _no_better(baseline, lead)


def _compare_classes(trial: Trial, model: Contender, baseline: Contender) -> str:
    actual = trial.actual
    ours, theirs = _wrong(actual, model), _wrong(actual, baseline)
    lead = _lead(ours, theirs, trial.units)
    if lead > 0:
        mistakes = counted(int(ours.sum()), "mistake")
        return f"It beats {baseline.name}, with {mistakes} against {theirs.sum():,.0f}."
    finer = _lead(_surprise(actual, model), _surprise(actual, baseline), trial.units)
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


def _rows(trial: Trial) -> str:
    """Only training knows for certain that the model never saw them."""
    return counted(len(trial.actual), "unseen row" if trial.fit else "row")


def _wrong(actual: np.ndarray, contender: Contender) -> np.ndarray:
    return (contender.predicted.argmax(axis=1) != actual).astype(float)


def _surprise(actual: np.ndarray, contender: Contender) -> np.ndarray:
    chances = contender.predicted[np.arange(len(actual)), actual].astype(np.float64)
    return -np.log(np.maximum(chances, LEAST_PROBABILITY))
