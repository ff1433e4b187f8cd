"""All that precedes training: the target, the encoder, the folds and the lineup."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Examples, Labelled
from moonlet.errors import MoonletError
from moonlet.features.categorical import Category, count_levels
from moonlet.features.encoder import Encoder
from moonlet.features.search.find import find_derived
from moonlet.features.search.target_means import MANY_LEVELS
from moonlet.features.target import Classes, Quantities, Target
from moonlet.network.arrays import weights_of_classes
from moonlet.notes import Note
from moonlet.tabular import notes
from moonlet.tabular.leaks import leak_notes
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.recipe import FOLDS, MOST_MEMBERS, TableShape, lineup
from moonlet.tabular.members.views import views_of
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.folds import Method, Split, has_rare_class
from moonlet.tabular.splitting.parts import assign_parts
from moonlet.tabular.targets import skew
from moonlet.tabular.targets.threshold import check_threshold
from moonlet.tabular.targets.wild import tame_validation, without_wild_rows


@dataclass(frozen=True)
class Prepared:
    """A dataset, ready for its members to be trained."""

    dataset: Dataset
    """Without any rows whose targets are wild."""
    rows: Labelled
    """The drawn rows of its sample that have a weight, which `bagging.sample` encodes."""
    in_sample: np.ndarray
    """Where those rows are in the sample."""
    validation: Labelled | None
    class_weights: np.ndarray | None
    bagging: Bagging
    notes: list[Note]


def prepare(
    dataset: Dataset, settings: Settings, validation: Labelled | None, seed: int
) -> Prepared:
    dataset, wild = without_wild_rows(dataset, settings.loss)
    if validation:
        validation, others = tame_validation(validation, dataset, settings.loss)
        wild += others
    target = _target_for(dataset, settings)
    encoder, found = _fit_encoder(dataset)
    class_weights = class_weights_for(target, settings)
    rows, in_sample = dataset.sample.take(slice(dataset.drawn)), np.arange(dataset.drawn)
    if class_weights is not None:
        in_sample = np.flatnonzero(class_weights[rows.truth])
    rows = rows.weighted(class_weights)
    validation = validation and validation.weighted(class_weights)

    # The folds come first, since the features that learn from the target must respect them.
    sample, random = rows.encode(encoder, target), np.random.RandomState(seed)
    given = validation.encode(encoder, target) if validation else None
    is_rare = target.is_classifier and has_rare_class(rows.truth, dataset.size)
    split = Split.of(rows, sample, given, FOLDS, random, every_row=is_rare)
    rows = replace(rows, parts=(parts := assign_parts(split, sample, seed)))
    if encoder.texts:
        encoder = encoder.learn(rows.table, sample.y, sample.weights, parts)
        sample = rows.encode(encoder, target)
    found += _leaks(dataset, encoder, sample, split) + wild
    if settings.preset != "fast":
        encoder, kept = _with_derived(encoder, dataset, target, rows, sample, split, settings)
        sample, found = rows.encode(encoder, target) if encoder.derived else sample, found + kept
    if split.method is Method.TIME and dataset.roles.finds_time and dataset.roles.time:
        found.append(notes.time_order([*map(rows.table.reference, dataset.roles.time_columns)]))
    if split.timeline and target.is_classifier and not np.ptp(rows.truth[split.folds.fold == 0]):
        found.append(notes.latest_rows_of_one_class())

    width, views = encoder.plain.width, views_of(encoder)
    members = lineup(
        settings.preset, TableShape(dataset.size, width, target.is_classifier, is_rare, views)
    )
    seeds = random.randint(2**31, size=MOST_MEMBERS).tolist()
    given = validation.encode(encoder, target) if validation else None
    bagging = Bagging(members, seeds, encoder, target, sample, given, split)
    return Prepared(dataset, rows, in_sample, validation, class_weights, bagging, found)


def _target_for(dataset: Dataset, settings: Settings) -> Target:
    target = dataset.target
    if isinstance(target, Quantities):
        target = skew.for_settings(target, dataset.sample, settings)
    elif settings.loss != "auto" or settings.bounds is not None:
        raise MoonletError(notes.only_for_regression())
    check_threshold(target, settings.threshold)
    return target


def _fit_encoder(dataset: Dataset) -> tuple[Encoder, list[Note]]:
    """An encoder for the columns worth using, and notes on all that is left out."""
    table = dataset.sample.table
    encoder = Encoder.fit(
        table, dataset.left_out, dataset.level_counts, dataset.texts, dataset.sample.truth
    )
    if not encoder.width:
        raise MoonletError(notes.nothing_to_learn_from(list(dataset.ids)))
    mentioned = {*dataset.left_out, *encoder.used}
    idle = [table.reference(name) for name in table.types if name not in mentioned]
    return encoder, dataset.notes + [notes.idle_columns(idle)] * bool(idle)


def _with_derived(
    encoder: Encoder,
    dataset: Dataset,
    target: Target,
    rows: Labelled,
    sample: Examples,
    split: Split,
    settings: Settings,
) -> tuple[Encoder, list[Note]]:
    """With the derived inputs that the search finds, and a note if they hold single rows' answers.

    In a table of codes, much lies in the levels and combinations that only one row has. Storing
    those comes close to storing the rows, so only `best` does it, and only where crosses pay.
    """
    assert rows.parts is not None
    arguments = rows.parts, split.units, dataset.roles.time
    derived = find_derived(encoder, target, rows.table, sample, *arguments)
    pairs = (each.cross.inputs for each in derived.lookups) if derived else ()
    crossed = {at for inputs in pairs if len(inputs) > 1 for at in inputs}
    codes = encoder.category_outputs.items()
    names = [c.name for at, c in codes if at in crossed and c.size > MANY_LEVELS and len(c.pooled)]
    if settings.preset != "best" or settings.compact or not names:
        return replace(encoder, derived=derived), []
    counts = count_levels(rows.table)
    categories = [
        Category.from_counts(c.name, *counts[c.name], least_rows=1) if c.name in names else c
        for c in encoder.categories
    ]
    encoder = replace(encoder, categories=categories)
    sample = rows.encode(encoder, target)
    derived = find_derived(encoder, target, rows.table, sample, *arguments, least_rows=1)
    note = notes.keeps_single_rows([*map(rows.table.reference, names)])
    return replace(encoder, derived=derived), [note]


def class_weights_for(target: Target, settings: Settings) -> np.ndarray | None:
    """As in scikit-learn, a dict may name other classes too if it names all of these."""
    wanted = settings.class_weight
    if wanted is None:
        return None
    if not isinstance(target, Classes):
        raise MoonletError(notes.only_for_classes())
    if isinstance(wanted, Mapping):
        numbers = {label: target.number_of(label) for label in wanted}
        unknown = [label for label, number in numbers.items() if number is None]
        if unknown and len(wanted) - len(unknown) < target.outputs:
            raise MoonletError(notes.unknown_weighted_class(repr(unknown[0])))
        wanted = {numbers[label]: wanted[label] for label in wanted if label not in unknown}
    weights = weights_of_classes(wanted, np.arange(target.outputs), target.outputs, target.shares)
    if not (weights * target.shares).any():
        raise MoonletError("class_weight gives every row a weight of zero")
    return weights


def _leaks(dataset: Dataset, encoder: Encoder, sample: Examples, split: Split) -> list[Note]:
    """Notes on columns that give the target away."""
    target, table = dataset.target, dataset.sample.table
    origins = [table.reference(name) for name in encoder.origins]
    # A text is meant to tell, and the time will be known.
    fair = {table.reference(n) for n in table.types if n in (*dataset.texts, dataset.roles.time)}
    found = leak_notes(sample, split.units, origins, target.is_classifier)
    return [note for note in found if note.fields["column"] not in fair]
