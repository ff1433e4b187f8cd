"""The settings of a fit, which its model remembers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from moonlet.checks import check_choice, check_count, check_number
from moonlet.errors import MoonletError
from moonlet.notes import Column

PRESETS = "fast", "default", "best"
LOSSES = "auto", "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters, under the same names. `n_jobs` cannot affect a model."""

    preset: str = "default"
    time_limit: float | None = None
    random_state: int | None = None
    categorical: Sequence[Column] | None = None
    text: Sequence[Column] | None = None
    ignore: Sequence[Column] | None = None
    use: Sequence[Column] | None = None
    time_column: Column | Literal[False] | None = None
    class_weight: str | Mapping[Any, float] | None = None
    bounds: tuple[Any, Any] | None = None
    loss: str = "auto"
    quantile: float = 0.5
    threshold: float | str | None = None
    compact: bool | int = False

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        check_choice("loss", self.loss, LOSSES)
        check_number("quantile", self.quantile, least=1e-9, below=1)
        if self.quantile != 0.5 and self.loss != "quantile":
            raise MoonletError(f'a quantile of {self.quantile} needs the loss "quantile"')
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit)
        if not _is_threshold(self.threshold):
            raise MoonletError(
                "the threshold must be a probability between 0 and 1, 'f1' or 'balanced', "
                f"not {self.threshold!r}"
            )
        if not isinstance(self.compact, Integral | np.bool_) or self.compact < 0:
            raise MoonletError(
                "compact must be True, False or a number of bytes, such as 64_000, "
                f"not {self.compact!r}"
            )
        object.__setattr__(self, "compact", np.asarray(self.compact).item())  # For JSON.
        seed = self.random_state
        if seed is not None and check_count("the seed", seed, least=0) >= 2**32:
            raise MoonletError(f"the seed must be below 2**32, not {seed}")

    @property
    def flash_bytes(self) -> int | None:
        """The most that the C export may take, if there is a limit."""
        return None if isinstance(self.compact, bool) else self.compact

    def describe(self) -> dict[str, Any]:
        """Those that are set, as JSON values."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        if isinstance(self.class_weight, Mapping):  # The keys of a JSON object are all text.
            values["class_weight"] = [list(pair) for pair in self.class_weight.items()]
        if self.bounds is not None:
            values["bounds"] = [np.asarray(end).tolist() for end in self.bounds]
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def rebuild(cls, description: Mapping[str, Any]) -> Self:
        values = dict(description)
        if isinstance(values.get("class_weight"), list):
            values["class_weight"] = dict(values["class_weight"])
        if "bounds" in values:
            values["bounds"] = tuple(values["bounds"])
        return cls(**values)


def _is_threshold(value: Any) -> bool:
    if isinstance(value, Real):
        return 0 < float(value) < 1
    return value is None or (isinstance(value, str) and value in ("f1", "balanced"))
