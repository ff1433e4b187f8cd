"""From labelled rows in memory to a model with an honest score."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from moonlet.checks import check_choice, check_count, check_number
from moonlet.data.names import find_column
from moonlet.data.table import Table
from moonlet.engine.threads import allowed_threads
from moonlet.errors import MoonletError
from moonlet.features.encoder import Encoder
from moonlet.features.target import Target
from moonlet.files import PathLike
from moonlet.notes import listing, quoted
from moonlet.tabular.bagging import Bag, Bagging
from moonlet.tabular.calibration import Curve
from moonlet.tabular.checkpoint import Checkpoint, digest
from moonlet.tabular.columns import giveaway_notes, id_columns, outlier_notes
from moonlet.tabular.crew import OnProgress
from moonlet.tabular.examples import Examples, take
from moonlet.tabular.folds import units_of
from moonlet.tabular.intervals import Intervals
from moonlet.tabular.model import TableModel
from moonlet.tabular.recipe import PRESETS, Shape, lineup
from moonlet.tabular.scoring import score

_WARM_START_SECONDS = 0.3  # What warming up takes beyond this is compiling, which is not counted.
_FINISHING_SHARE = 0.04  # Of a time limit, kept for the last checks and the choices.


@dataclass(frozen=True)
class Settings:
    """`use` names columns to keep although they look like IDs, and `ignore` any to leave out."""

    preset: str = "default"
    time_limit: float | None = None
    seed: int | None = None
    n_jobs: int | None = None
    ignore: Collection[str] = ()
    use: Collection[str] = ()
    checkpoint: PathLike | None = None

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        allowed_threads(self.n_jobs)
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit)
        if self.seed is not None and check_count("the seed", self.seed, least=0) >= 2**32:
            raise MoonletError(f"the seed must be below 2**32, not {self.seed}")


class Labelled(NamedTuple):
    """Rows with their truth, as their `Target` defines it."""

    table: Table
    truth: np.ndarray
    weights: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.table.take(rows), self.truth[rows], take(self.weights, rows))

    def encode(self, encoder: Encoder, target: Target) -> Examples:
        weights = None if self.weights is None else self.weights / self.weights.max()
        return Examples(encoder.transform(self.table), target.encode(self.truth), weights)


@dataclass(frozen=True)
class HeldOut:
    """The rows behind the score."""

    table: Table
    truth: np.ndarray
    outputs: np.ndarray
    """As `Prediction.outputs`."""
    rows: np.ndarray
    """Where they are in the table that they came from."""
    judge: TableModel
    bag: Bag | None = None

    def predict(self, table: Table, origins: np.ndarray | None = None) -> np.ndarray:
        """`outputs` for altered rows, again from networks to which each is new.

        `origins` says which of these rows each came from. By default, all of them in order.
        """
        if self.bag is None:
            return self.judge.predict(table).outputs
        X = self.judge.encoder.transform(table)
        origins = np.arange(len(X)) if origins is None else origins
        return self.judge.target.decode(self.bag.predict_held_out(X, origins))


@dataclass(frozen=True)
class Fit:
    """A model, and what there is to show about its training."""

    model: TableModel
    held_out: HeldOut
    curves: list[Curve]


def fit_encoder(table: Table, settings: Settings) -> tuple[Encoder, list[str]]:
    """An encoder for the columns worth using, and notes on the others."""
    ignore, use = (
        {find_column(name, table.types) for name in names}
        for names in (settings.ignore, settings.use)
    )
    ids = id_columns(table, use | ignore)
    encoder = Encoder.fit(table, ignore | ids.keys())
    notes = [f"Left out {quoted(name)}: {reason}." for name, reason in ids.items()]
    mentioned = {*ignore, *ids, *encoder.used}
    if idle := [name for name in table.types if name not in mentioned]:
        notes.append(f"Left out {listing(idle)}: empty, constant or with no value that recurs.")
    if not encoder.width:
        raise MoonletError(" ".join(["No column is left to learn from.", *notes]))
    return encoder, notes


def suspicions(
    examples: Examples, units: np.ndarray, encoder: Encoder, target: Target, truth: np.ndarray
) -> list[str]:
    """Notes on columns that give the target away, and on wild values in `truth`."""
    notes = giveaway_notes(examples, units, encoder.origins)
    return notes if target.is_classifier else notes + outlier_notes(truth, target.names)


def scored_rows(groups: np.ndarray | None, validation: Labelled | None) -> str:
    """The rows that a fit's own score comes from, in words."""
    if validation:
        return "the validation rows"
    return "held-out rows" if groups is None else "held-out groups"


def fit(
    rows: Labelled,
    target: Target,
    settings: Settings,
    *,
    groups: np.ndarray | None = None,
    validation: Labelled | None = None,
    on_progress: OnProgress | None = None,
) -> Fit:
    """Train an ensemble. `groups` are numbers from 0; `validation` rows take the place of folds."""
    deadline = time.perf_counter() + (
        math.inf if settings.time_limit is None else settings.time_limit
    )
    checkpoint = Checkpoint(settings)
    encoder, notes = fit_encoder(rows.table, settings)
    examples = rows.encode(encoder, target)
    units = units_of(examples, groups)
    notes += suspicions(examples, units, encoder, target, rows.truth)
    shape = Shape(len(examples.X), encoder.width, target.is_classifier)
    bagging = Bagging(lineup(settings.preset, shape), encoder, target)
    checkpoint.match(
        lambda: digest(*rows, groups) + (digest(*validation) if validation else ""),
        target,
        bagging.lineup,
    )
    if deadline < math.inf:
        began = time.perf_counter()
        bagging.warm_up(examples)
        deadline += max(0.0, time.perf_counter() - began - _WARM_START_SECONDS)
        deadline -= _FINISHING_SHARE * (deadline - time.perf_counter())
    with checkpoint.saving():
        bag = bagging.run(
            examples,
            np.random.RandomState(checkpoint.seed),
            units=units,
            validation=validation.encode(encoder, target) if validation else None,
            n_jobs=settings.n_jobs,
            deadline=deadline,
            on_progress=on_progress,
            checkpoint=checkpoint if checkpoint.path else None,
        )
    method = scored_rows(groups, validation)
    return conclude(bag, validation or rows, encoder, target, settings, notes, method)


def conclude(
    bag: Bag,
    rows: Labelled,
    encoder: Encoder,
    target: Target,
    settings: Settings,
    notes: Sequence[str],
    method: str,
) -> Fit:
    """Make the model. `rows` are those that `bag.rows` counts."""
    held, outputs = rows.take(bag.rows), target.decode(bag.outputs)
    model = TableModel(
        encoder,
        bag.ensemble.pruned(),
        target,
        None if target.is_classifier else Intervals.fit(outputs, held.truth),
        rows.table.conventions,
        rows.table.named,
        score(target, outputs, held.truth, method, held.weights),
        list(notes),
        {
            "preset": settings.preset,
            "time_limit": settings.time_limit,
            "random_state": settings.seed,
        },
    )
    return Fit(model, HeldOut(held.table, held.truth, outputs, bag.rows, model, bag), bag.curves)


def scored_on(fitted: Fit, held_out: HeldOut, method: str) -> Fit:
    """The same model, with its score from other rows."""
    own = score(held_out.judge.target, held_out.outputs, held_out.truth, method)
    return replace(fitted, model=replace(fitted.model, score=own), held_out=held_out)
