"""Members for tables that are nearly free of noise, such as the runs of a simulation.

There Adam's own noise limits the error, and a tiny network that Levenberg-Marquardt solves does
many times better. One is tried where the other members leave little unexplained. If it beats them
on its held-out rows, each of the other folds gets one too.
"""

import math
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.features.encoder import Encoder
from moonlet.layers import CategoryLookup, Dense, Layer, Select
from moonlet.network import Network
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.executor import Executor
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.schedule import CHECKS, check_at
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.members.validation import ValidationHistory
from moonlet.tabular.members.views import view
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.folds import Method

_MOST_UNEXPLAINED = 0.05  # Of each target's variance.
_MOST_INPUTS, _MOST_TARGETS = 30, 20  # Each level of a category is an input.
_LEAST_ROWS, _MOST_ROWS = 40, 4000  # For one member. More would add little to so few parameters.
_UNITS = {"fast": 12, "default": 12, "best": 18}
_ITERATIONS = {"fast": 80, "default": 300, "best": 500}
_USUAL_WORK = 2e8  # Rows x targets x parameters². With more, a member gets fewer iterations.
_LEAST_SHARE = 0.25  # Of them.
_PATIENCE, _LEAST_GAIN = 3, 0.02  # Checks, and the share by which they must lower the loss.
_FAR_BETTER = 10  # Times less squared error, with which they make the model alone.
_LEAST_SECONDS = 0.2


def with_precise_members(
    members: list[MemberTrainer],
    bagging: Bagging,
    settings: Settings,
    executor: Executor,
    seconds: float,
) -> list[MemberTrainer]:
    """`members` are the trained lineup, and `seconds` are what it has left of a time limit."""
    if seconds < _LEAST_SECONDS or not _is_small(bagging, settings):
        return members
    folds = list(dict.fromkeys(member.fold for member in members))
    rival = min((m for m in members if m.fold == folds[0]), key=lambda m: _errors(m).sum())
    if _errors(rival).max() > _MOST_UNEXPLAINED:
        return members
    link = rival.recipe.link if bagging.sample.y.min() > 0 else "identity"
    hidden, steps = (_UNITS[settings.preset],) * 2, _ITERATIONS[settings.preset]
    recipe = Recipe(hidden, 0.0, 0.0, _MOST_ROWS, steps, basis=None, link=link)
    peers = [next(member for member in members if member.fold == fold) for fold in folds]
    if seconds < math.inf:  # Compiling is not counted.
        _solved(recipe, bagging, peers, 0, Budget(1e-9))
    deadline = time.perf_counter() + seconds
    solved = executor.map(partial(_solved, recipe, bagging, peers), 1, seconds / len(folds))
    if _errors(solved[0]).sum() >= _errors(rival).sum():
        return members
    if len(folds) > 1:
        task = partial(_solved, recipe, bagging, peers[1:])
        solved += executor.map(task, len(folds) - 1, deadline - time.perf_counter())
    if max(_errors(member).sum() for member in solved) < _errors(rival).sum() / _FAR_BETTER:
        return solved
    # A fold that time has left without one would be scored by far worse members.
    kept = {member.fold for member in solved}
    return [member for member in members if member.fold in kept] + solved


def _is_small(bagging: Bagging, settings: Settings) -> bool:
    encoder, target = bagging.encoder.plain, bagging.target
    return (
        not target.is_classifier
        and settings.loss in ("auto", "squared_error")
        and bagging.split.method is not Method.TIME
        and len(bagging.sample.X) >= _LEAST_ROWS
        and target.outputs <= _MOST_TARGETS
        and encoder.width + sum(each.size - 1 for each in encoder.coded) <= _MOST_INPUTS
    )


def _errors(member: MemberTrainer) -> np.ndarray:
    """At its best check, each target's mean squared error as a share of its variance."""
    history = member.history
    outputs = history.outputs(history.best_check, 1.0)
    return np.average(np.square(outputs - history.rows.y), 0, history.weights)


def _solved(
    recipe: Recipe, bagging: Bagging, peers: list[MemberTrainer], at: int, budget: Budget
) -> MemberTrainer:
    """A member that holds out the same rows as `peers[at]`."""
    peer = peers[at]
    random = np.random.RandomState([bagging.seeds[0], peer.fold])
    rows = bagging.sample.take(random.permutation(bagging.split.learned_by(peer.fold))[:_MOST_ROWS])
    network = unsolved(recipe, bagging.encoder, rows.y.shape[1])
    history = ValidationHistory(peer.history.rows, peer.history.halves, network, None)
    for progress, loss in solve(network, recipe, rows, random, budget):
        history.add(network, progress, loss if recipe.link == "identity" else math.nan)
        losses = np.sum(history.losses, axis=(1, 2))
        earlier = losses[:-_PATIENCE].min(initial=np.inf)
        if losses[-_PATIENCE:].min() > (1 - _LEAST_GAIN) * earlier:
            break
    return MemberTrainer(recipe, network, history, peer.fold, peer.held_out)


def unsolved(recipe: Recipe, encoder: Encoder, targets: int) -> Network:
    """With the recipe's units for each target, and no weights yet."""
    levels = [column.size for column in encoder.coded]
    first: list[Layer] = [Select(view("plain", encoder).positions)] if encoder.derived else []
    first += [CategoryLookup(levels, one_hot=max(levels))] if levels else []
    layers = [Dense(units * targets, recipe.activation) for units in recipe.hidden]
    network = Network.blank(
        encoder.width, [*first, *layers, Dense(targets, recipe.link)], "float32"
    )
    network.n_jobs = 1
    return network


def solve(
    network: Network, recipe: Recipe, rows: Examples, random: np.random.RandomState, budget: Budget
) -> Iterator[tuple[float, float]]:
    """Give an `unsolved` network its weights, and pause at each check with the progress and loss.

    Each target gets a small network, as the solver's cost grows with the parameters' square.
    """
    before = len(network.layers) - len(recipe.hidden) - 1
    X = (network.output_of(before - 1, rows.X) if before else rows.X).astype(np.float64)
    y = np.log(rows.y, dtype=np.float64) if recipe.link == "exp" else rows.y.astype(np.float64)
    layers = [Dense(units, recipe.activation) for units in recipe.hidden]
    parts = [Network(X.shape[1], [*layers, Dense(1)], "float64", random, 1) for _ in y.T]

    work = y.size * parts[0].stack.count ** 2
    iterations = recipe.steps * np.clip(_USUAL_WORK / work, _LEAST_SHARE, 1)
    done = 0
    for progress in map(check_at, range(CHECKS)):
        epochs = max(1, round(progress * iterations) - done)
        loss = _iterate(parts, Examples(X, y, rows.weights), epochs, budget)
        done += epochs
        _join(parts, network)
        if recipe.link == "exp":  # The mean of the logarithms falls short of the mean.
            ratios = np.exp(y - np.column_stack([part.predict(X) for part in parts]))
            network.stack.last.bias += np.log(np.average(ratios, 0, rows.weights))
        budget.on_progress(progress)
        yield progress, loss
        if not budget.seconds_left:
            return


def _iterate(parts: list[Network], rows: Examples, epochs: int, budget: Budget) -> float:
    """Take each target's network further, and give the sum of their losses."""
    from moonlet.optimizers.levenberg_marquardt import LevenbergMarquardt  # It loads SciPy.

    loss = 0.0
    for at, part in enumerate(parts):
        seconds = budget.seconds_left / (len(parts) - at)
        history = part.fit(
            rows.X,
            rows.y[:, at],
            sample_weight=rows.weights,
            optimizer=LevenbergMarquardt(tolerance=1e-12),
            epochs=epochs,
            time_limit=seconds if seconds < math.inf else None,
            warn=False,
        )
        loss += sum(history["loss"][-1:])  # It has none if it had converged already.
    return loss


def _join(parts: list[Network], network: Network) -> None:
    """Lay the parts side by side in the network's last layers. They share only their inputs."""
    from scipy.linalg import block_diag

    depth = len(parts[0].layers)
    for at, layer in enumerate(network.layers[-depth:]):
        weights = [part.layers[at].weights for part in parts]
        layer.weights = block_diag(*weights) if at else np.hstack(weights)
        layer.bias = np.concatenate([part.layers[at].bias for part in parts])
