"""Members trained on folds of rows in memory, and what becomes of trained members from anywhere."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moonlet.features.encoder import Encoder
from moonlet.features.target import Target
from moonlet.tabular.calibration import Checks, Curve
from moonlet.tabular.checkpoint import Checkpoint
from moonlet.tabular.choices import choose
from moonlet.tabular.crew import Allowance, Crew, OnProgress
from moonlet.tabular.ensemble import Ensemble
from moonlet.tabular.examples import Examples
from moonlet.tabular.folds import make_folds, units_of
from moonlet.tabular.member import build
from moonlet.tabular.recipe import Lineup, Recipe
from moonlet.tabular.spreading import crew_for
from moonlet.tabular.trainee import Trainee

_LEAST_STEPS = 100


@dataclass(frozen=True)
class Bag:
    """An ensemble, and what its members made of the rows that they held out."""

    ensemble: Ensemble
    rows: np.ndarray
    """The rows that some member held out."""
    outputs: np.ndarray
    """For those rows, from those members, with nothing chosen by the row itself."""
    places: list[np.ndarray]
    """For each member, where its held-out rows are in `rows`."""
    curves: list[Curve]

    def predict_held_out(self, X: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Outputs for altered copies of `rows[origins]`, from the members that held each out."""
        places = [np.flatnonzero(np.isin(origins, own)) for own in self.places]
        networks = self.ensemble.networks
        outputs = [network.predict(X[own]) for network, own in zip(networks, places, strict=True)]
        return self.ensemble.finish(_pool(outputs, places, self.ensemble.weights))


def assemble(trainees: Sequence[Trainee], held_out: Sequence[np.ndarray]) -> Bag:
    """Finish trained members. `held_out` numbers the rows of each one's `checks`."""
    rows = np.unique(np.concatenate(held_out))
    places = [np.searchsorted(rows, own) for own in held_out]
    records = [trainee.checks for trainee in trainees]

    choices = choose(trainees, places, [0, 1])
    networks = [
        trainee.checks.network(trainee.network, check, sharpness)
        for trainee, (check, sharpness, _) in zip(trainees, choices, strict=True)
    ]
    floor = 0.1 / (networks[0].outputs * (len(rows) + 1)) if records[0].is_classifier else 0.0
    ensemble = Ensemble(networks, [choice.weight for choice in choices], floor)
    curves = [own.curve(choice.check) for own, choice in zip(records, choices, strict=True)]

    honest = np.empty((len(rows), networks[0].outputs))
    for half in 0, 1:
        others = choose(trainees, places, [1 - half])
        outputs = [
            own.outputs(check, sharpness)
            for own, (check, sharpness, _) in zip(records, others, strict=True)
        ]
        pooled = ensemble.finish(_pool(outputs, places, [choice.weight for choice in others]))
        for own, at in zip(records, places, strict=True):
            honest[at[own.halves == half]] = pooled[at[own.halves == half]]
    return Bag(ensemble, rows, honest, places, curves)


def _pool(outputs: list[np.ndarray], places: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """For each row, the weighted mean of the members that have an output for it."""
    rows = max(own.max(initial=0) for own in places) + 1
    totals, sums = np.zeros((rows, outputs[0].shape[1])), np.zeros((rows, 1))
    for own, at, weight in zip(outputs, places, weights, strict=True):
        totals[at] += weight * own
        sums[at] += weight
    return totals / sums


@dataclass(frozen=True)
class Bagging:
    """A lineup for one table, ready to be trained."""

    lineup: Lineup
    encoder: Encoder
    target: Target

    def run(
        self,
        rows: Examples,
        random: np.random.RandomState,
        *,
        units: np.ndarray,
        validation: Examples | None = None,
        n_jobs: int | None = None,
        deadline: float = math.inf,
        on_progress: OnProgress | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Bag:
        """Each member holds out its fold or, if there is a `validation`, just that."""
        members = self.lineup.members
        if validation is None:
            folds = make_folds(rows, units, self.lineup.folds, random)
        else:
            folds = make_folds(validation, validation_units(validation), 1, random)
        seeds = random.randint(2**31, size=len(members))

        def train(at: int, allowance: Allowance) -> tuple[Trainee, np.ndarray]:
            recipe, fold = members[at]
            is_held = folds.fold == fold % folds.filled
            held = (validation or rows).take(is_held)
            if validation is None:
                held = held._replace(X=self.encoder.as_if_new(held.X, rows.X))
            checks = Checks(held, folds.half[is_held])
            own = np.arange(len(rows.X)) if validation else np.flatnonzero(~is_held)
            # Past its budget a member takes a stretch of the rows, and the next takes the next.
            if len(own) > (most := max(recipe.steps * recipe.batch, 2 * len(own) // len(members))):
                own = np.sort(own[np.argsort((own - at) % len(members), kind="stable")[:most]])
            resume = partial(checkpoint.attach, at) if checkpoint else None
            trainee = self._train(recipe, rows.take(own), checks, int(seeds[at]), allowance, resume)
            return trainee, np.flatnonzero(is_held)

        crew = Crew if checkpoint else crew_for  # Only members in this process can be saved.
        results = crew(len(members), n_jobs, deadline).run(train, on_progress)
        return assemble([trainee for trainee, _ in results], [held for _, held in results])

    def warm_up(self, rows: Examples) -> None:
        """Compile or load every kernel, so that a time limit is spent on training."""
        few = rows.take(slice(512))
        allowance = Allowance(lambda progress: progress, None, 1)
        kinds = {(r.basis, r.activation): r for r, _ in self.lineup.members}
        for recipe in kinds.values():
            checks = Checks(few, np.zeros(len(few.X)))
            self._train(replace(recipe, steps=1), few, checks, 0, allowance)

    def _train(
        self,
        recipe: Recipe,
        rows: Examples,
        checks: Checks,
        seed: int,
        allowance: Allowance,
        resume: Callable[[Trainee], None] | None = None,
    ) -> Trainee:
        trainee = Trainee(recipe, build(recipe, self.encoder, self.target, rows, seed), checks)
        epochs = max(1, round(recipe.steps / -(-len(rows.X) // recipe.batch)))
        if resume:
            resume(trainee)
        trainee.learn(rows, epochs, done=trainee.passes, checking=True, **allowance._asdict())
        steps = min(recipe.steps, _LEAST_STEPS)
        if allowance.time_limit is not None and trainee.effort < 0.3 * steps:
            # The clock left it no time to learn. A little late is better than useless.
            few = rows.take(slice(None, None, -(-len(rows.X) // (steps * recipe.batch))))
            trainee = Trainee(recipe, trainee.network, Checks(checks.rows, checks.halves))
            trainee.learn(few, max(1, steps // -(-len(few.X) // recipe.batch)))
            trainee.check()
        trainee.network.reset_optimizer()  # Frees its buffers while the others train.
        return trainee


def validation_units(validation: Examples) -> np.ndarray:
    """As `units_of`, but never just one: the rows must fall in two halves."""
    units = units_of(validation)
    return units if np.ptp(units) else np.arange(len(units))
