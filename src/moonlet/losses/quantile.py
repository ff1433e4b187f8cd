"""The quantile (pinball) loss, and absolute error, which is twice that of the median."""

from dataclasses import dataclass

from moonlet.checks import check_number
from moonlet.engine import Lanes, inline, where
from moonlet.losses.base import Loss


@inline
def _quantile_rule(output: Lanes, target: Lanes, quantile: float) -> tuple[Lanes, Lanes]:
    error = output - target
    slope = where(error > 0, 1 - quantile, where(error < 0, -quantile, 0))
    return slope * error, slope


@inline
def _absolute_rule(output: Lanes, target: Lanes) -> tuple[Lanes, Lanes]:
    value, slope = _quantile_rule(output, target, 0.5)
    return 2 * value, 2 * slope


@dataclass(frozen=True)
class Quantile(Loss):
    """The loss whose best prediction is the given quantile of the target.

    Examples
    --------
    >>> from moonlet import Dense, Network, Quantile
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], loss=Quantile(0.9))
    """

    name = "quantile"
    rule = _quantile_rule

    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_number("quantile", self.quantile, least=1e-9, below=1)


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """The absolute error. Its best prediction is the median."""

    name = "absolute_error"
    rule = _absolute_rule
