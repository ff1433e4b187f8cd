"""Number, date and time columns to features of about unit size, whatever their units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from moonlet.data.words import TAGGED_NAN
from moonlet.engine import Matrix, Step, Work, inline, item, kernel, set_item
from moonlet.errors import MoonletError
from moonlet.features.calendar import YEAR, cycles, day_of_month, follows_day_of_month

VALUE, WAVE, MISSING, WORD, DAY_OF_MONTH = range(5)
"""The kinds of feature."""
BOUND = 1e6
"""Scaled values are first held within this, so that infinities are just very large."""

# A clip bends even ordinary values a little. So only a column with outliers gets a tight one.
_TIGHT_CLIP, _LOOSE_CLIP, _OUTLIER = 3.0, 10.0, 4.0
_SAMPLE_ROWS = 100_000  # Enough for a median.
_MOST_PLACEHOLDERS, _LEAST_ORDINARY = 4, 10  # Distinct values at either end, and rows between.
_PLACEHOLDER_SHARE = 0.1  # Of the rows. Fewer move the quartiles too little to matter.
_PLACEHOLDER_GAP = 5  # Times the range of the middle 90% of the rest.
# In about one year, the waves can follow any course. An embedded date would only compete with them,
# and keep the seasons from coming round again.
_ONE_TURN = 1.25
_FAR = 0.5  # Of the training range's width, beyond either end.
_FAR_DATE = 0.1  # Less, since new dates are the rule, and errors grow with their distance.


class _Feature(NamedTuple):
    is_plain: bool
    source: int
    kind: int
    center: float = 0.0
    scale: float = 1.0
    clip: float = 1.0


@dataclass(frozen=True)
class Numbers:
    """Features of the source columns. With u = (the source's value - center) * scale, in float64:

    VALUE    u / sqrt(1 + (u / clip)^2), with u first held within BOUND; 0 if missing
    WAVE     cos(2 pi u), for the cycles of a date or time; 0 if missing
    MISSING  1 if the value is missing, and otherwise 0
    WORD     1 if the value is the word whose tag is `center`, and otherwise 0
    DAY_OF_MONTH  `calendar.day_of_month` of u; 0 if missing
    """

    # For each feature:
    source: np.ndarray
    kind: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    clip: np.ndarray
    is_plain: np.ndarray
    """An embedding would add nothing, as when it has just two values. Such features come last."""
    # For each source, where "far outside the training range" begins:
    lowest: np.ndarray
    highest: np.ndarray

    def __len__(self) -> int:
        return len(self.source)

    @classmethod
    def fit(
        cls,
        columns: Sequence[tuple[np.ndarray, str, Sequence[int]]],
        truth: np.ndarray | None = None,
    ) -> tuple[Self, list[int]]:
        """From each column's values, its type, and the tags of the words to learn.

        `truth` decides whether a date gets its day of the month. Also says which columns vary: the
        sources.
        """
        features, limits = [], []
        kept: list[int] = []
        for at, (values, kind, tags) in enumerate(columns):
            values = np.array(values, np.float64)
            if found := _features_of(values, kind, source=len(kept)):
                features += found + [_Feature(True, len(kept), WORD, tag) for tag in tags]
                if kind == "date" and truth is not None and follows_day_of_month(values, truth):
                    features.append(_Feature(False, len(kept), DAY_OF_MONTH))
                limits.append(_limits(values, _FAR_DATE if kind == "date" else _FAR))
                kept.append(at)
        features.sort(key=lambda feature: feature.is_plain)
        is_plain, source, kinds, center, scale, clip = np.reshape(features, (-1, 6)).T
        lowest, highest = np.reshape(limits, (-1, 2)).T
        whole = source.astype(np.int64), kinds.astype(np.int64)
        return cls(*whole, center, scale, clip, is_plain.astype(bool), lowest, highest), kept

    def transform(self, sources: np.ndarray) -> np.ndarray:
        """From (rows, sources) to (rows, features), in float32."""
        features = np.empty((len(self), len(sources)), np.float32)
        self.step(np.array(sources.T, np.float64, order="C"), features).run(len(sources))
        return features.T

    def step(self, sources: np.ndarray, features: np.ndarray) -> Step:
        """`transform` between `[unit, row]` buffers."""
        whole = np.array([self.source, self.kind])
        return _encode(whole, np.array([self.center, self.scale, self.clip]), sources, features)

    def words(self) -> list[tuple[int, int]]:
        """The source and the tag of each WORD feature, in order."""
        places = np.flatnonzero(self.kind == WORD)
        return [(int(self.source[at]), int(self.center[at])) for at in places]

    def typical_sizes(self) -> dict[int, float]:
        """By source, about how far from zero its values lay in training."""
        own = self.kind == VALUE
        sizes = np.maximum(abs(self.center[own]), 0.5 / self.scale[own])
        return dict(zip(self.source[own].tolist(), sizes.tolist(), strict=True))

    def ranges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each number column's least and greatest value in training, and if it had no others."""
        with np.errstate(over="ignore", invalid="ignore"):
            margin = (self.highest - self.lowest) * _FAR / (1 + 2 * _FAR)
            low, high = self.lowest + margin, self.highest - margin
        plain_values = self.source[(self.kind == VALUE) & self.is_plain]
        return low, high, np.isin(np.arange(len(low)), plain_values)

    def describe(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def rebuild(cls, arrays: Mapping[str, np.ndarray], sources: int) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        self = cls(**arrays)
        layout = [(array.dtype.kind, array.shape) for array in self.describe().values()]
        if not (
            layout == [(kind, (len(self),)) for kind in "iifffb"] + [("f", (sources,))] * 2
            and np.isin(self.source, range(sources)).all()
            and np.isin(self.kind, (VALUE, WAVE, MISSING, WORD, DAY_OF_MONTH)).all()
            and np.isfinite([self.center, self.scale, self.clip]).all()
            and (self.scale > 0).all()
            and (self.clip >= 1).all()
        ):
            raise MoonletError("its number features do not match its columns")
        return self


@kernel
def _encode(work: Work, whole: Matrix, real: Matrix, sources: Matrix, features: Matrix) -> None:
    """Each kind has a plain loop over the rows, which LLVM vectorises."""
    for at in range(whole.width):
        source, kind, rows = item(whole, 0, at), item(whole, 1, at), range(work.rows)
        center, scale, clip = item(real, 0, at), item(real, 1, at), item(real, 2, at)
        if kind == VALUE:
            for row in rows:
                u = _clip((item(sources, source, row) - center) * scale, -BOUND, BOUND)
                value = u / np.sqrt(1 + u * u * (1 / (clip * clip)))
                set_item(features, at, row, value if u == u else 0)
        elif kind == MISSING:
            for row in rows:
                set_item(features, at, row, np.isnan(item(sources, source, row)))
        elif kind == WORD:
            for row in rows:
                bits = np.float64(item(sources, source, row)).view(np.int64)
                set_item(features, at, row, bits == TAGGED_NAN << 32 | int(center))
        else:
            for row in rows:
                u = (item(sources, source, row) - center) * scale
                if kind == WAVE:
                    value = np.cos(2 * np.pi * _clip(u, -1e12, 1e12))
                else:
                    value = day_of_month(u, np.floor, _clip)
                set_item(features, at, row, value if u == u else 0)


@inline
def _clip(x: float, low: float, high: float) -> float:
    """A NaN stays."""
    return low if x < low else high if x > high else x


def _features_of(values: np.ndarray, kind: str, source: int) -> list[_Feature]:
    present = values[~np.isnan(values)]
    features = []
    if 0 < len(present) < len(values):
        features.append(_Feature(True, source, MISSING))
    if not len(present) or (low := present.min()) == (high := present.max()):
        return features
    is_plain = bool(((present == low) | (present == high)).all())
    finite = present[np.isfinite(present)]
    center, scale = map(float, _center_and_scale(finite))
    has_outliers = max(float(high) - center, center - float(low)) * scale > _OUTLIER + 1e-6
    clip = _TIGHT_CLIP if has_outliers else _LOOSE_CLIP
    periods = cycles(finite, kind)
    is_plain |= YEAR in periods and bool(np.ptp(finite) < _ONE_TURN * YEAR)
    features.append(_Feature(is_plain, source, VALUE, center, scale, clip))
    for period in periods:
        features += [_Feature(False, source, WAVE, shift, 1 / period) for shift in (0, period / 4)]
    return features


def _center_and_scale(finite: np.ndarray) -> tuple[float, float]:
    """The median, and one over the spread between the quartiles."""
    if not len(finite):
        return 0.0, 1.0
    halves = _without_placeholders(np.sort(finite / 2))  # No difference of halves overflows.
    sample = halves[:: -(-len(halves) // _SAMPLE_ROWS)]
    lower, median, upper = (sample[round(q * (len(sample) - 1))] for q in (0.25, 0.5, 0.75))
    spread = upper - lower
    if spread == 0:  # Mostly one value, such as zero. The others then set the scale.
        others = np.abs(halves[halves != median] - median)
        spread = np.quantile(others, 0.5, method="lower") if len(others) else 0.5
    return 2 * median, 0.5 / max(spread, 1e-300)


def _without_placeholders(values: np.ndarray) -> np.ndarray:
    """Sorted values without common ones far beyond the rest, such as 9999999 or a year of 0.

    They would set the scale, and squeeze the rest into a point. As outliers they meet the clip.
    """
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    gaps = np.diff(values[starts])
    if len(gaps) < 2:
        return values
    # Where the rest could begin and end: past a few distinct values, at a gap that could be wide.
    wide = 1 + np.flatnonzero(gaps / _PLACEHOLDER_GAP > gaps.min())
    firsts = [0, *starts[wide[wide <= _MOST_PLACEHOLDERS]]]
    ends = [len(values), *starts[wide[wide >= len(starts) - _MOST_PLACEHOLDERS]]]
    for first, end in sorted(product(firsts, ends), key=lambda pair: pair[1] - pair[0]):
        rest = values[first:end]
        if _LEAST_ORDINARY <= len(rest) <= (1 - _PLACEHOLDER_SHARE) * len(values):
            spread = rest[-1 - len(rest) // 20] - rest[len(rest) // 20] or rest[-1] - rest[0]
            below = rest[0] - values[first - 1] if first else np.inf
            above = values[end] - rest[-1] if end < len(values) else np.inf
            if 0 < spread < min(below, above) / _PLACEHOLDER_GAP:
                return rest
    return values


def _limits(values: np.ndarray, far: float) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    finite = values[np.isfinite(values)]
    margin = far * (float(finite.max()) - float(finite.min())) if len(finite) else 0.0
    return low - margin, high + margin
