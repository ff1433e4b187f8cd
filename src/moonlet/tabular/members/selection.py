"""What held-out rows choose: where the members stop, their temperatures, and their weights.

One fold is too few rows to choose well, so the members that share a recipe choose together. The
saved model takes the choice of both halves of the rows. For the reported score each half is
predicted with the choice of the *other*, so that no row is scored on a choice that it made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.members.validation import INVERSE_TEMPERATURES, Curve, ValidationHistory
from moonlet.tabular.variance import error_sizes

_PRIOR_ROWS = 6  # How strongly the recipes' weights are drawn towards being equal.
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class OutOfFold:
    """The members that held rows out, and what they made of those rows."""

    ensemble: Ensemble
    rows: np.ndarray
    """The rows that some member held out."""
    positions: list[np.ndarray]
    """For each member, where its held-out rows are in `rows`."""
    outputs: np.ndarray
    """For those rows, from those members, with nothing chosen by the row itself."""

    def predict(self, X: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Outputs for altered copies of `rows[origins]`, from the members that held each out."""
        if self.ensemble.trend:  # Each of its members held out every row.
            return self.ensemble.predict(X)
        positions = [np.flatnonzero(np.isin(origins, own)) for own in self.positions]
        networks = self.ensemble.networks
        outputs = [network.predict(X[at]) for network, at in zip(networks, positions, strict=True)]
        return self.ensemble.with_floor(_pool(outputs, positions, self.ensemble.weights))


class Selected(NamedTuple):
    ensemble: Ensemble
    out_of_fold: OutOfFold
    curves: list[Curve]


class _Choice(NamedTuple):
    """For one member."""

    check: int
    inverse_temperature: float
    share: float
    """Its recipe's weight in the ensemble."""


def select(members: Sequence[MemberTrainer], is_by_time: bool = False) -> Selected:
    """Finish trained members. By time, fold 0 gives the score and the others make the model."""
    validated = [member for member in members if not (is_by_time and member.fold)]
    final = [member for member in members if is_by_time and member.fold]
    rows = np.unique(np.concatenate([member.held_out for member in validated]))
    positions = [np.searchsorted(rows, member.held_out) for member in validated]
    outputs, is_classifier = members[0].network.outputs, members[0].history.is_classifier
    floor = 0.1 / (outputs * (len(rows) + 1)) if is_classifier else 0.0

    def ensemble_of(some: Sequence[MemberTrainer], choices: Sequence[_Choice]) -> Ensemble:
        networks = [
            member.history.network(member.network, check, inverse_temperature)
            for member, (check, inverse_temperature, _) in zip(some, choices, strict=True)
        ]
        return Ensemble(networks, _weights(some, choices), floor)

    checked, places = _with_comparable_losses(validated, final) if final else (validated, positions)
    choices = _choose([*validated, *final], checked, places, [0, 1])
    own, others = choices[: len(validated)], choices[len(validated) :]
    ensemble = ensemble_of(validated, own)
    honest = np.empty((len(rows), outputs))
    for half in 0, 1:
        chosen = _choose(validated, validated, positions, [1 - half])
        answers = [m.history.outputs(*c[:2]) for m, c in zip(validated, chosen, strict=True)]
        pooled = ensemble.with_floor(_pool(answers, positions, _weights(validated, chosen)))
        for member, at in zip(validated, positions, strict=True):
            honest[at[member.history.halves == half]] = pooled[at[member.history.halves == half]]
    return Selected(
        ensemble_of(final, others) if final else ensemble,
        OutOfFold(ensemble, rows, positions, honest),
        [member.history.curve(choice.check) for member, choice in zip(validated, own, strict=True)],
    )


def recipe_shares(members: Sequence[MemberTrainer], is_by_time: bool) -> dict[Recipe, float]:
    """The weight that each recipe would get in an ensemble of these members."""
    final = [member for member in members if is_by_time and member.fold]
    if final:
        validated, positions = _with_comparable_losses([m for m in members if not m.fold], final)
    else:
        validated, positions = list(members), [member.held_out for member in members]
    choices = _choose(members, validated, positions, [0, 1])
    return {member.recipe: choice.share for member, choice in zip(members, choices, strict=True)}


def _with_comparable_losses(
    forecasters: Sequence[MemberTrainer], final: Sequence[MemberTrainer]
) -> tuple[list[MemberTrainer], list[np.ndarray]]:
    """In a split by time, all members that held out rows, and the positions of those rows.

    The forecasters' losses are divided by their least, and so are the final members'. Otherwise a
    change that no forecaster could foresee would outweigh what the held-out blocks show.
    """
    members, positions, start = [], [], 0
    for kind in forecasters, [member for member in final if len(member.held_out)]:
        least = 1e-30
        for fold in {member.fold for member in kind}:
            least += min(np.sum(m.history.losses, axis=2).min() for m in kind if m.fold == fold)
        members += [replace(member, history=member.history.scaled(1 / least)) for member in kind]
        positions += [start + member.held_out for member in kind]
        start = 1 + max(at.max() for at in positions)
    return members, positions


def _weights(members: Sequence[MemberTrainer], choices: Sequence[_Choice]) -> list[float]:
    """The members of a recipe split its share."""
    recipes = [member.recipe for member in members]
    weights = np.array([c.share / recipes.count(r) for r, c in zip(recipes, choices, strict=True)])
    return (weights / weights.sum()).tolist()


def _pool(
    outputs: Sequence[np.ndarray], positions: Sequence[np.ndarray], weights: Sequence[float]
) -> np.ndarray:
    """For each row, the weighted mean of the members that have an output for it."""
    rows = max(at.max(initial=0) for at in positions) + 1
    totals, sums = np.zeros((rows, outputs[0].shape[1])), np.zeros((rows, 1))
    for own, at, weight in zip(outputs, positions, weights, strict=True):
        totals[at] += weight * own
        sums[at] += weight
    return totals / sums


def _choose(
    members: Sequence[MemberTrainer],
    validated: Sequence[MemberTrainer],
    positions: Sequence[np.ndarray],
    halves: list[int],
) -> list[_Choice]:
    """For each of `members`, the choice of the rows that `validated` held out in `halves`."""
    recipes = list(dict.fromkeys(member.recipe for member in validated))
    histories = {r: [member.history for member in validated if member.recipe == r] for r in recipes}
    stops = {
        id(member): _stop(member.history, histories.get(member.recipe, []), halves)
        for member in {*members, *validated}
    }
    is_classifier = members[0].history.is_classifier
    # For each recipe and row: the probability of the true class, or the errors.
    columns = 1 if is_classifier else members[0].network.outputs
    rows = max(at.max() for at in positions) + 1
    totals, counts = np.zeros((len(recipes), rows, columns)), np.zeros((len(recipes), rows, 1))
    weights, truth = np.zeros(rows), np.zeros((rows, columns))
    for member, at in zip(validated, positions, strict=True):
        history, recipe = member.history, recipes.index(member.recipe)
        outputs, y = history.outputs(*stops[id(member)]), history.rows.y
        totals[recipe, at] += (
            np.take_along_axis(outputs, y[:, None], 1) if is_classifier else outputs - y
        )
        counts[recipe, at] += 1
        truth[at] = y.reshape(len(at), columns)
        weights[at] = history.weights * np.isin(history.halves, halves)
    shared = np.flatnonzero(weights * counts[:, :, 0].all(axis=0))
    shared = shared[:: len(shared) // _MOST_ROWS + 1]
    results, weights = totals[:, shared] / counts[:, shared], weights[shared]
    quantile = members[0].history.loss.aims_at
    if quantile is None and any(member.history.link == "exp" for member in validated):
        results /= error_sizes(results + truth[shared], truth[shared], weights)
    mixture = _mix(results, weights, is_classifier, quantile)
    shares = dict(zip(recipes, mixture.tolist(), strict=True))
    return [_Choice(*stops[id(member)], shares.get(member.recipe, 1e-9)) for member in members]


def _stop(
    own: ValidationHistory, recipe: Sequence[ValidationHistory], halves: list[int]
) -> tuple[int, float]:
    """The check and inverse temperature at which a recipe does best. Ties go to the latest."""
    checks = sorted(own.snapshots, reverse=True)
    progress = np.array(own.progress)[checks, None]
    nearest = (np.array(h.losses)[abs(progress - h.progress).argmin(axis=1)] for h in recipe)
    losses = sum(nearest, np.zeros((len(checks), 1, 2)))[:, :, halves].sum(axis=2)
    check, temperature = np.unravel_index(losses.argmin(), losses.shape)
    is_calibrated = own.is_classifier and losses.any()
    return checks[check], float(INVERSE_TEMPERATURES[temperature]) if is_calibrated else 1.0


def _mix(
    results: np.ndarray, weights: np.ndarray, is_classifier: bool, quantile: float | None
) -> np.ndarray:
    """Shares of the recipes that minimise the logarithm of their mixture's loss.

    It is found by exponentiated gradient descent, which keeps them positive with a sum of 1.
    """
    count, rows, _ = results.shape
    shares = np.full(count, 1 / count)
    if count == 1 or not rows:
        return shares
    weights, chances = weights / weights.sum(), results[:, :, 0] + 1e-5
    products = np.einsum("frt,grt,r->fg", results, results, weights) + 1e-30
    for _ in range(100):
        if is_classifier:
            mixed = np.einsum("f,fr->r", shares, chances)
            loss = max(-np.sum(weights * np.log(mixed)), 1e-3)
            gains = np.einsum("fr,r->f", chances, weights / mixed) / loss
        elif quantile is not None:
            slopes = weights[:, None] * ((np.einsum("f,frt->rt", shares, results) > 0) - quantile)
            losses = np.einsum("frt,rt->f", results, slopes)
            gains = -losses / (shares @ losses + 1e-30)
        else:
            gains = -(products @ shares) / (shares @ products @ shares)
        gains += _PRIOR_ROWS / (rows * count * shares)
        shares *= np.exp(0.5 * np.clip(gains - shares @ gains, -1, 1))
        shares /= shares.sum()
    return shares
